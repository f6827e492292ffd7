"""The one reader of tables, as people really save them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from mcnnrf.errors import InputError
from mcnnrf.tables.formats import read_grid
from mcnnrf.tables.names import examples, matching, name_key, suggestion
from mcnnrf.tables.numbers import as_text, read_numbers, tidy


def read_table(
    path: str | Path,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    numeric: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    missing: Mapping[str, Sequence[str]] | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, SPSS or Parquet file, without its titles and empty rows.

    `required` and `optional` columns are found in any letter case, or else by their `aliases`, and
    come back under the spelling asked for, as text unless they are listed in `numeric`. Any other
    column is floats if all its cells are numbers or missing, and text if not. `missing` maps
    column patterns to further codes for a missing number.

    `attrs["value_labels"]` gives the code behind each SPSS value label.
    """
    path = Path(path)

    def find(name: str, header: Sequence[str]) -> list[str]:
        if name in header:
            return [name]
        keys = {cell: name_key(cell) for cell in header}
        for spelling in (name, *(aliases or {}).get(name, ())):
            key = name_key(spelling)
            if found := [cell for cell in header if keys[cell] == key]:
                return found
        return matching(header[:1], (aliases or {}).get(name, ()))

    def score(row: Sequence[str]) -> float:
        words = [cell for cell in row if not cell.lstrip(" -")[:1].isdigit() or cell in required]
        return sum(bool(find(name, words)) for name in required) / len(required) if required else 1

    grid = read_grid(path, score, sheet, encoding)
    header = [" ".join(tidy(cell).split()) for cell in grid.header]
    spelling: dict[str, str] = {}
    for name in (*required, *optional):
        found = find(name, header)
        if len(found) > 1:
            raise InputError(f"{path} has several columns {examples(found)}. Rename or delete one.")
        if found:
            spelling[name] = found[0]
        elif name in required:
            raise InputError(
                f"{path} has no column {name!r}.{suggestion(name, header)} "
                f"Its columns are {examples(filter(None, header), 8) or 'not named'}."
            )
    if len(grid.columns) != len(header):
        raise InputError(f"{path} has no header that names {examples(required)}. Add one.")

    columns = {}
    for position, (name, cells) in enumerate(zip(header, grid.columns, strict=True)):
        if name or as_text(cells).notna().any():
            columns[name or f"Unnamed: {position}"] = cells
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path} has several columns named {examples(twice)}. Rename them.")
    asked = {name: columns[found] for name, found in spelling.items()}
    columns = asked | {
        name: cells for name, cells in columns.items() if name not in spelling.values()
    }
    if not columns or not len(next(iter(columns.values()))):
        raise InputError(f"{path} has a header but no rows. Export it again.")

    value_labels = {}
    for name, original in spelling.items():
        labels = grid.value_labels.get(original, {})
        values = set(columns[name].drop_null().to_pylist()) if labels else set()
        # A few labels on a scale, such as 30 = "best", do not make it a category.
        if 2 * len(values & set(labels)) > len(values):
            cells = columns[name].to_pylist()
            columns[name] = ["" if cell is None else labels.get(cell, cell) for cell in cells]
            value_labels[name] = {str(code): label for code, label in labels.items()}

    codes: dict[str, list[str]] = {}
    for pattern, listed in (missing or {}).items():
        for name in matching(columns, [pattern]):
            codes.setdefault(name, []).extend(listed)
    may_be_numbers = {n: c for n, c in columns.items() if n not in spelling or n in numeric}
    numbers = read_numbers(may_be_numbers, codes, decimal, grid.semicolons)
    table = assemble(columns, numbers, codes)
    if table.empty:
        raise InputError(f"{path} has a header but no rows. Export it again.")
    if value_labels:
        table.attrs["value_labels"] = value_labels
    return table


def assemble(
    columns: Mapping[str, object], numbers: dict[str, np.ndarray], codes: dict[str, list[str]]
) -> pd.DataFrame:
    """One frame, with its floats in a single block: wide tables are slow otherwise."""
    for name in codes.keys() & numbers.keys():
        for code in codes[name]:
            with suppress(ValueError):  # codes that are words never became numbers
                numbers[name] = np.where(numbers[name] == float(code), np.nan, numbers[name])
    texts = {name: as_text(cells) for name, cells in columns.items() if name not in numbers}
    parts = [pd.DataFrame(texts)] if texts else []
    if numbers:
        parts.append(
            pd.DataFrame(np.stack(list(numbers.values())).T, columns=list(numbers), copy=False)
        )
    table = pd.concat(parts, axis=1)
    filled = table.notna().to_numpy().any(axis=1)
    return table if filled.all() else table[filled].reset_index(drop=True)
