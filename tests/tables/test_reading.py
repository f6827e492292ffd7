import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from mcnnrf.errors import InputError
from mcnnrf.tables import formats
from mcnnrf.tables.reading import read_table

CLEAN = "id,volume,ratio\n007,4308.9,-0.5\nNA,1200,\n010,987.25,1.234\n"
EXPECTED = pd.DataFrame(
    {"id": ["007", "NA", "010"], "volume": [4308.9, 1200, 987.25], "ratio": [-0.5, np.nan, 1.234]}
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces around": CLEAN.replace(",", " , "),
    "space-separated": CLEAN.replace(",\n", ",NA\n").replace(",", " "),
    "capitals": CLEAN.replace("id", "ID"),
    "title": "Memory clinic, by id, 2024, wave 1, draft\n\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\nNA", "\n\n  \n,,\nNA") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": CLEAN.replace("\n", ",\n").replace("ratio,", "ratio"),
    "error cell": CLEAN.replace("1200,", "1200,#DIV/0!"),
    "minus sign": CLEAN.replace("-", "−"),
    "thousands": CLEAN.replace("4308.9", '"4,308.9"').replace("1200", '"1,200"'),
    "decimal comma": EUROPEAN,
    "Excel's Unicode Text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "thousands points": EUROPEAN.replace("4308", "4.308").replace("1200", "1.200"),
}


def read(folder, text, **options):
    (folder / "table.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_table(folder / "table.csv", **{"required": ["id"]} | options)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_ordinary_files_read_alike(text, tmp_path):
    pd.testing.assert_frame_equal(read(tmp_path, text), EXPECTED)


@pytest.mark.parametrize("ending", ["xlsx", "sav", "parquet"])
def test_every_format_reads_alike(ending, tmp_path):
    path = tmp_path / f"table.{ending}"
    if ending == "sav":
        pyreadstat.write_sav(EXPECTED, path)
    else:
        getattr(EXPECTED, "to_excel" if ending == "xlsx" else "to_parquet")(path, index=False)
    pd.testing.assert_frame_equal(read_table(path, required=["id"]), EXPECTED)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be read"):
        read_table(path, required=["id"])


@pytest.mark.parametrize("seed", range(20))
def test_random_numbers_survive_any_convention(seed, tmp_path):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(12, 6)) * 10.0 ** rng.integers(0, 7, 6)
    table = pd.DataFrame({f"x{k}": values[:, k].round(k) for k in range(6)})
    table = table.mask(rng.random(table.shape) < 0.1)
    marks = [",.", ".,", " ,", "'."][seed % 4]
    cells = pd.DataFrame(
        {
            name: [f"{v:,.{k}f}".translate(str.maketrans(",.", marks)) for v in table[name]]
            for k, name in enumerate(table)
        }
    )
    text = cells.to_csv(index_label="id", sep=rng.choice([",", ";", "\t"]))
    pd.testing.assert_frame_equal(read(tmp_path, text).drop(columns="id"), table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,a\n", "no rows"),
        ("idd,a\n1,2\n", "no column 'id'. Did you mean 'idd'"),
        ("id,a,a\n1,2,3\n", "several columns named 'a'"),
        ("id,a,b\n1,2,3\n2,4", "row that starts '2,4' has 2"),
        ("id,a\n1,2,5\n", "decimal comma"),
        ("id,a\nx,1,\ny,2,3\n", "more columns than names"),
        ('id,note\n1,"open\n2,x\n3,y\n', "quote before 'open' is not closed"),
        ("id,a\né,1\n".encode("cp1252"), "not utf-8 text.*cp1252"),
    ],
)
def test_a_broken_file_gets_its_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_used(encoding, tmp_path):
    assert read(tmp_path, "id,a\né,1\n".encode(encoding), encoding=encoding)["id"][0] == "é"


def test_a_cell_may_hold_a_line_break(tmp_path):
    assert read(tmp_path, 'id,note\n1,"a\nb"\n2,c\n')["note"].tolist() == ["a\nb", "c"]


@pytest.mark.parametrize(("text", "mark"), [('id,a\nx,"1,234"\n', ","), ("id;a\nx;1.234\n", ".")])
def test_an_ambiguous_number_is_never_guessed(text, mark, tmp_path):
    assert read(tmp_path, text)["a"].dtype == "str"
    assert read(tmp_path, text, decimal=mark)["a"][0] == 1.234
    assert read(tmp_path, text, decimal=".,".replace(mark, ""))["a"][0] == 1234


def test_missing_codes_spare_ids_and_other_columns(tmp_path):
    table = read(
        tmp_path,
        "id,a,b\n99,99.0,99\n2,not done,1\n",
        missing={"?d": ["99"], "a": ["99", "Not done"]},
    )
    assert (table["id"][0], table["b"][0]) == ("99", 99)
    assert table["a"].isna().all()


def test_stored_numbers_are_not_reread_as_thousands(tmp_path):
    rows = [["Title"], [], ["ID", "a", "b"], [7, 1.234, "12,5"], [8, "n/a", 2.125]]
    table = read_table(
        workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=rows), required=["id"]
    )
    assert (table["id"].tolist(), table["a"][0], table["b"].tolist()) == (
        ["7", "8"],
        1.234,
        [12.5, 2.125],
    )


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "family"], ["a", "F1"], ["b"], ["c"]):
        book.active.append([None, *row])
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx")["family"].fillna("").tolist() == ["F1", "F1", ""]


@pytest.mark.parametrize("ids", [range(7, 9), [7, 9], ["07", "08"]])
def test_a_parquet_index_can_be_the_id(ids, tmp_path):
    pd.DataFrame({"a": [1, 2]}, pd.Index(ids, name="id")).to_parquet(tmp_path / "t.parquet")
    assert list(read_table(tmp_path / "t.parquet", required=["id"])["id"]) == list(map(str, ids))


def test_two_likely_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "t.xlsx", EEG=[["id", "a"], [1, 2]], MRI=[["id", "b"], [1, 3]])
    assert read_table(path, required=["id"], sheet="mri")["b"][0] == 3
    with pytest.raises(InputError, match=r"several sheets.*'EEG', 'MRI'"):
        read_table(path, required=["id"])
    with pytest.raises(InputError, match="no sheet 'PET'"):
        read_table(path, required=["id"], sheet="PET")


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_BYTES", "limit of"), ("MAX_COLUMNS", "3 columns")]
)
def test_limits_are_enforced(limit, message, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, limit, 2)
    with pytest.raises(InputError, match=message):
        read(tmp_path, CLEAN)


@pytest.mark.parametrize("name", ["sample.sav", "sample.zsav", "sample_missing.sav"])
def test_files_written_by_spss(name, real_data):
    path = real_data / "formats/spss" / name
    table = read_table(path, required=["MYCHAR", "mylabl"])
    reference = pd.read_spss(path).dropna(how="all")
    np.testing.assert_array_equal(table["mynum"].dropna(), reference["mynum"].dropna())
    assert table["mylabl"][:5].tolist() == reference["mylabl"][:5].tolist()
