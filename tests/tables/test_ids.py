"""Exports whose rows or first column are not quite one to an id."""

import pytest

from mcnnrf.errors import InputError
from mcnnrf.tables.ids import read_by_id

EXPECTED = {"a": {"dx": "AD", "age": 70.5}, "b": {"dx": "CN", "age": 64.0}}
EXPORTS = {
    "write.table": '"id" "dx" "age"\n"1" "a" "AD" 70.5\n"2" "b" "CN" 64\n',
    "write.table, tabs, no quotes": "id\tdx\tage\n1\ta\tAD\t70.5\n2\tb\tCN\t64\n",
    "write.table, commas": '"id","dx","age"\n"1","a","AD",70.5\n"2","b","CN",64\n',
    "write.table, ids as row names": '"dx" "age"\n"a" "AD" 70.5\n"b" "CN" 64\n',
    "write.csv, ids as row names": '"","dx","age"\n"a","AD",70.5\n"b","CN",64\n',
    "events": "id,event,dx,age\na,bl,AD,70.5\na,m12,,71.5\nb,m12,,\nb,bl,CN,64\n",
    "the diagnosis at each event": "id,dx,age\na,AD,70.5\na,AD,\nb,CN,64\nb,CN,64\n",
    "forms": "id,form,dx,age\na,intake,NA,70.5\na,clinic,AD,\nb,intake,,64\nb,clinic,CN,\n",
}


def read(folder, text, required=("dx",)):
    (folder / "table.txt").write_text(text)
    return read_by_id(folder / "table.txt", {"id": "id", "label": "dx"}, required)


@pytest.mark.parametrize("text", EXPORTS.values(), ids=EXPORTS)
def test_each_export_gives_the_same_people(text, tmp_path):
    assert read(tmp_path, text)[["dx", "age"]].to_dict("index") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,dx\na,CN\na,AD\n", "several rows for 'a'"),
        ('"dx" "age"\n"1" "AD" 70\n"2" "CN" 64\n', "no column 'id'"),
        ("id,dx,age\n1,AD,70,5\n2,CN,64,0\n", "decimal comma"),
    ],
)
def test_nothing_is_guessed(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_events_may_disagree_only_on_what_the_study_does_not_name(tmp_path):
    text = "id,dx,age\na,AD,\na,,70\na,,71\n"
    assert read(tmp_path, text).loc["a", "age"] == 70
    with pytest.raises(InputError, match="several rows for 'a', which differ in 'age'"):
        read(tmp_path, text, ("dx", "age"))


def test_an_id_can_be_declared_to_stand_for_nobody(tmp_path):
    (tmp_path / "table.csv").write_text("id,dx\nnone,AD\nnone,CN\na,AD\n")
    settings = {"id": "id", "label": "dx", "missing": {"ID": ["none"]}}
    assert list(read_by_id(tmp_path / "table.csv", settings, ["dx"]).index) == ["a"]


def test_a_modality_takes_the_row_with_its_measurements(tmp_path):
    table = read(tmp_path, "id,event,tau\na,bl,\na,lab,2.5\nb,lab,1.5\nb,m12,\n", ())
    assert table["tau"].to_dict() == {"a": 2.5, "b": 1.5}
