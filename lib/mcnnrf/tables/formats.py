"""Find the header and the columns in a text, Excel, SPSS or Parquet file."""

import codecs
import csv
import io
import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import webencodings

from mcnnrf.errors import InputError
from mcnnrf.tables.names import examples, folded

MAX_BYTES = 1_500_000_000
MAX_COLUMNS = 50_000
HEADER_ROWS = 50  # how far down the header may lie
SEPARATORS = ",\t;| "
ROW_NAMES = "row.names"  # what R calls a first column that has no heading
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

Score = Callable[[Sequence[str]], float]
"""The share of the required columns that a row names."""


@dataclass
class Grid:
    header: list[str]
    columns: list[Any]
    """Arrow arrays, or lists of a workbook's cells."""
    semicolons: bool = False
    """Such files mostly come from countries where 1.234 is over a thousand."""
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)


def check_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB a table. Save fewer columns."
        )
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Export it again.")
    return path


def read_grid(path: Path, score: Score, sheet: str | None, encoding: str) -> Grid:
    suffix = check_file(path).suffix.lower()
    try:
        if suffix in WORKBOOKS:
            return read_workbook(path, score, sheet)
        if suffix in (".sav", ".zsav"):
            return read_spss(path)
        if suffix in (".parquet", ".pq"):
            return read_parquet(path)
        return read_text(path, score, encoding)
    except (InputError, MemoryError):
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as CSV UTF-8, or name its encoding in the "
            'study file, as in encoding = "cp1252" or "utf-16". Other formats need their own '
            "ending: .xlsx, .sav or .parquet."
        ) from None
    except Exception as error:  # each reader has its own exceptions for a damaged file
        raise InputError(
            f"{path} cannot be read as a {suffix or 'text'} table ({error}). Export it again."
        ) from error


def check_width(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Save fewer columns."
        )


def merit(row: Sequence[Any], score: Score) -> tuple[float, int]:
    """The header is the first of the fullest rows that name the required columns."""
    words = [cell for cell in row if isinstance(cell, str) and cell.strip()]
    return score(words), len(words)


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    """A byte-order mark, as in Excel's "Unicode Text", states a file's own encoding."""
    stated = webencodings.Encoding(encoding, codecs.lookup(encoding))
    text, _ = webencodings.decode(path.read_bytes(), stated, errors="strict")
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def read_text(path: Path, score: Score, encoding: str) -> Grid:
    with open_text(path, encoding) as file:
        lines = list(itertools.islice(file, HEADER_ROWS))
        best: tuple[tuple[float, int], str, list[str], int] = ((-1, 0), ",", [], 0)
        for separator in SEPARATORS:
            # Names hold spaces and commas, so a split at spaces must find more to win.
            weight = separator != " "
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            try:
                for row in reader:
                    found, words = merit(row, score)
                    if (found, words * weight) > best[0]:
                        best = (found, words * weight), separator, row, reader.line_num
                    if found == 1 and words > 100:  # no title is this wide
                        break
            except csv.Error:  # with the wrong separator, a wide line is one over-long field
                continue
        (found, _), separator, header, above = best
        if found < 1 and (named_rows := ids_as_row_names(lines, score)):
            found, (separator, header), above = 1, named_rows, 1
        check_width(path, len(header))
        if found < 1:
            return Grid(header, [])
        body = [line for line in lines[above:] if not line.startswith("```")]
        content = "".join([*body, file.read(), "\n"]).encode()

    named = len(header)
    # Some exports end either the header or the rows with one more separator.
    first = next(csv.reader(filter(str.strip, body), delimiter=separator), header)
    if len(first) == len(header) + 1 and not first[-1].strip():
        header.append("")
    elif len(first) == len(header) + 1 and has_row_names(body, separator):
        header, named = ["", *header], named + 1
    elif len(first) == len(header) - 1 and not header[-1].strip():
        header.pop()

    ragged = []

    def skip(row: Any) -> str:
        if row.text.strip(SEPARATORS + "`"):
            ragged.append(row)
        return "skip"

    names = [str(position) for position in range(len(header))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 27, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=skip
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    if ragged:
        raise InputError(
            f"{path} has {len(header):,} columns, but the row that starts {ragged[0].text[:40]!r} "
            f"has {ragged[0].actual_columns:,}. Delete it if it is a note; otherwise look for a "
            "stray separator or quote, a decimal comma without quotes, or a file cut short."
        )
    if b'"' in content and content.count(b"\n") > table.num_rows + 1:
        check_quotes(path, table, separator)
    if len(header) > named and table.columns[-1].null_count < table.num_rows:
        raise InputError(f"{path} has more columns than names. Name each column in the header.")
    return Grid(header, table.columns, semicolons=separator == ";")


def has_row_names(body: list[str], separator: str) -> bool:
    """R's write.table starts each row with its name, quoted or a number, and gives it no heading.

    Between bare commas, the extra cell could be the decimals of a number.
    """
    starts = [line.partition(separator)[0] for line in body if line.strip()]
    quoted = all(start.startswith('"') for start in starts)
    return quoted or (separator != "," and all(start.isdigit() for start in starts))


def ids_as_row_names(lines: list[str], score: Score) -> tuple[str, list[str]] | None:
    """The separator and header of a table whose unnamed first column is its only id.

    Row names that are numbers are no ids: they would join one person's row to another's.
    """
    for separator in SEPARATORS:
        with suppress(csv.Error, ValueError):
            names, *rows = filter(None, csv.reader(lines, delimiter=separator))
            header = [ROW_NAMES, *(names if names[0] else names[1:])]
            named = all(len(row) == len(header) and not row[0].isdigit() for row in rows)
            if rows and named and len(header) > 1 and score(header) == 1:
                return separator, header
    return None


def check_quotes(path: Path, table: pa.Table, separator: str) -> None:
    """A quote that is never closed turns the rows below it into one cell."""
    for column in table.columns:
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            start, _, below = cell.partition("\n")
            if below.count(separator) >= table.num_columns - 1:
                raise InputError(
                    f"{path}: the quote before {start[:40]!r} is not closed on its line, and "
                    "hides the rows below. Close it or delete it."
                )


def sheet_rows(book: Any, name: str, has_merges: bool) -> list[list[Any]]:
    """A cell merged downwards, such as a family's id, counts for each row that it spans."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def read_workbook(path: Path, score: Score, sheet: str | None) -> Grid:
    from python_calamine import CalamineWorkbook

    tables = {}
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if sheet is not None and len(names) > 1:
            names = [name for name in names if folded(name) == folded(sheet)]
            if not names:
                raise InputError(
                    f"{path} has no sheet {sheet!r}. Its sheets are {examples(book.sheet_names)}."
                )
        for name in names:
            rows = sheet_rows(book, name, has_merges=path.suffix.lower() != ".ods")
            merits = [merit(row, score) for row in rows[:HEADER_ROWS]]
            if merits:
                tables[name] = max(merits), rows[merits.index(max(merits)) :]
    if not tables:
        raise InputError(f"{path} is empty. Export it again.")
    complete = [name for name, ((found, words), _) in tables.items() if found == 1 and words > 1]
    if len(complete) > 1:
        raise InputError(
            f"{path} has several sheets that could be the table: {examples(complete)}. Name one "
            f'in the study file, as in sheet = "{complete[0]}", or save it as a file of its own.'
        )
    header, *rows = max(tables.values(), key=lambda table: table[0])[1]
    columns = [[row[position] for row in rows] for position in range(len(header))]
    return Grid([cell_text(cell) for cell in header], columns)


def read_spss(path: Path) -> Grid:
    import pyreadstat

    # Values that the file declares missing arrive as NaN.
    table, meta = pyreadstat.read_sav(path)
    columns = [pa.array(column, from_pandas=True) for _, column in table.items()]
    return Grid(list(table.columns), columns, value_labels=meta.variable_value_labels)


def read_parquet(path: Path) -> Grid:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_width(path, file.metadata.num_columns)
        table = file.read()
    # pandas stores an index of consecutive numbers as its ends alone.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            ids = range(index["start"], index["stop"], index["step"])
            table = table.append_column(index["name"], pa.array(ids))
    return Grid(table.column_names, table.columns)


def cell_text(cell: Any) -> str:
    """A stored value as its program shows it: 7, not 7.0."""
    if cell is None or cell != cell:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
