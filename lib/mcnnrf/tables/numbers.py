"""Read columns of cells as numbers, whichever decimal mark the table uses."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcnnrf.errors import InputError
from mcnnrf.tables.formats import cell_text
from mcnnrf.tables.names import folded

MISSING: tuple[str, ...] = (
    "",
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "null",
    ".",
    "-",
    "–",
    "?",
    "missing",
)
MISSING += ("unknown", "#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?")
GAPS = " \u00a0\u202f'’"  # what else may stand between thousands


def number_pattern(decimal: str, thousands: str) -> str:
    whole = f"(?:[1-9][0-9]{{0,2}}(?:[{thousands}{GAPS}][0-9]{{3}})+|[0-9]+)"
    size = f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    return f"^[+−-]?(?:{size}|inf|infinity)$"


# Such as (1.5), <0.1 or 12 uV, but not a date, a version or 3T.
NEARLY_A_NUMBER = r"[(<>~+−-]?\d+(?:[.,]\d+)?(?:[)%-]|[a-zµμ]{2,}\d?| \D+\d?)?$"
NUMBER = {".": number_pattern(".", ","), ",": number_pattern(",", ".")}


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\0", "").strip()


def as_text(column: Any) -> pd.Series:
    cells = column if isinstance(column, list) else column.to_pylist()
    return pd.Series([tidy(cell_text(cell)) or None for cell in cells], dtype="str")


def unmarked(number: float) -> str:
    """1.234 as 1234e-3, which reads the same under either decimal mark."""
    sign, digits, exponent = Decimal(repr(number)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def as_arrow(column: Any) -> Any:
    """A column as floats or strings."""
    if isinstance(column, list):
        if all(isinstance(cell, int | float) or cell == "" for cell in column):
            return pa.array([None if cell == "" else float(cell) for cell in column], pa.float64())
        return pa.array([unmarked(c) if isinstance(c, float) else str(c) for c in column])
    if column.type == pa.string():
        return column
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    if any(is_kind(column.type) for is_kind in kinds):
        return pc.cast(column, pa.float64(), safe=False)
    return pa.array(as_text(column)).cast(pa.string())


def floats(cells: Any) -> np.ndarray:
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)


def readings(cells: Any, missing: Sequence[str]) -> dict[str, np.ndarray]:
    """The column's values under each decimal mark that makes every cell a number."""
    if cells.type != pa.string():
        return dict.fromkeys(NUMBER, floats(cells))
    sample = [cell for cell in cells[:3].to_pylist() if cell]
    # Nearly every column is plain numbers, which one look shows to have no other reading.
    if any(re.fullmatch(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))(e.\d+)?", cell) for cell in sample):
        with suppress(pa.ArrowInvalid):
            return {".": floats(cells)}
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    codes = pa.array([*MISSING, *map(folded, missing)])
    cells = pc.if_else(pc.is_in(cells, codes), pa.scalar(None, pa.string()), cells)
    found = {}
    for mark, thousands in (".,", ",."):
        if all(re.match(NUMBER[mark], cell) for cell in cells[:5].to_pylist() if cell):
            with suppress(pa.ArrowInvalid):
                if mark == ".":
                    found[mark] = floats(cells)
                    continue
            if pc.all(pc.match_substring_regex(cells, NUMBER[mark]), min_count=0).as_py():
                plain = pc.replace_substring_regex(cells, f"[{thousands}{GAPS}]", "")
                plain = pc.replace_substring(pc.replace_substring(plain, "−", "-"), ",", ".")
                found[mark] = floats(plain)
    return found


def read_numbers(
    columns: dict[str, Any], missing: dict[str, list[str]], decimal: str | None, semicolons: bool
) -> dict[str, np.ndarray]:
    """The columns that hold only numbers. Those with one reading settle how the others read."""
    options = {
        name: readings(as_arrow(cells), missing.get(name, [])) for name, cells in columns.items()
    }
    marks = {decimal} if decimal else {next(iter(one)) for one in options.values() if len(one) == 1}
    numbers = {}
    for name, found in options.items():
        if len(found) == 1 or (found and np.array_equal(found["."], found[","], equal_nan=True)):
            numbers[name] = next(iter(found.values()))
        elif found and len(marks) == 1:
            numbers[name] = found[next(iter(marks))]
        elif (
            found and not marks and not semicolons and not np.any(abs(found["."]) > abs(found[","]))
        ):
            numbers[name] = found["."]
    return numbers


def refuse_stray_text(column: pd.Series, where: str, advice: str = "") -> None:
    """Stop at a column that was meant to be numbers; one of words or dates passes."""
    cells = column.dropna()
    cells = cells[~cells.str.lower().isin(MISSING)]
    fits = [cells.str.lower().str.match(pattern) for pattern in NUMBER.values()]
    meant = fits[0] | fits[1] | cells.str.lower().str.match(NEARLY_A_NUMBER)
    if cells.empty or max(meant.mean(), meant[~cells.duplicated()].mean()) < 0.3:
        return
    best = max(fits, key=sum)
    if best.all():
        value = max(cells, key=lambda cell: "," in cell or "." in cell)
        raise InputError(
            f"{where}: {value!r} in column {column.name!r} could have a decimal mark or a "
            'thousands separator. Set decimal = "." or decimal = "," in the study file, or save '
            "the numbers with a decimal point and no separator."
        )
    row = int(np.argmin(best))
    raise InputError(
        f"{where}: column {column.name!r} holds numbers, but the row {cells.index[row]!r} has "
        f"{cells.iloc[row]!r}. Write it as a plain number like the others, list it under `missing` "
        f"if it means no value, or delete the row if it holds units or notes.{advice}"
    )
