"""The participants table's other columns, any of which might explain a gain."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcnnrf.cohort.foreign import DIAGNOSTIC, HIGHEST_SCORE
from mcnnrf.cohort.participants import categories, known
from mcnnrf.cohort.values import codes_in
from mcnnrf.errors import InputError
from mcnnrf.tables.ids import DEFAULT_ID, stripped
from mcnnrf.tables.names import chosen
from mcnnrf.tables.reading import read_table

# These lists only excuse. A column that is not on them is tried.
SYMPTOMS = re.compile(
    r"(?<![a-z])(i?adl|npi|npiq|gds|fab|r?avlt|cerad|tmt|cdt|fcsrt|ados|adi|srs|scq)(?![a-z])"
    r"|fluency|recall|clock|severity|cognit|memory|mmst"
)
ANOTHER_LABEL = re.compile(r"diagnos|(?<![a-z])(dx|group|label|class|status|case|ad)(?![a-z])")
DATE = r"\d{1,4}[./-]\w{1,9}[./-]\d{2,4}|\d{4}-\d\d$|\d\d?:\d\d|.*[a-z]{3}.* \d{4}$"
MOSTLY = 0.8
# Of a quality table: how a measurement was taken, which no disease changes.
EQUIPMENT = ("sampling_hz", "highpass_hz", "lowpass_hz", "freesurfer_version")


def equipment(settings: Mapping[str, Any], title: str) -> pd.DataFrame:
    """By id, what the quality tables of `mcnnrf features` say of a modality's equipment."""
    paths = [path.with_stem(f"{path.stem}_quality") for path in settings["file"]]
    found = [pd.DataFrame()]
    for path in filter(Path.is_file, paths):
        with suppress(InputError):  # a file of that name need not be ours
            table = read_table(path, required=[DEFAULT_ID, "included"], optional=EQUIPMENT)
            table = table[table["included"].str.lower() == "true"]
            ids = stripped(table[DEFAULT_ID], settings["strip_id"])
            found.append(table.filter(EQUIPMENT).set_axis(ids))
    table = pd.concat(found)
    return table[~table.index.duplicated()].add_suffix(f" of {title}")


def readable(table: pd.DataFrame, settings: Mapping[str, Any]) -> pd.DataFrame:
    """Each column as numbers, dates or categories, without codes for a missing value."""
    columns = {}
    for name, column in table.items():
        if column.dtype != float:
            column = _parsed(known(table, str(name), settings))
        if column.dtype == float:
            column = column.mask(np.isinf(column))
            column = column.mask(column.isin(codes_in(column.to_numpy())))
        columns[name] = column
    return pd.DataFrame(columns, index=table.index)


def _parsed(cells: pd.Series) -> pd.Series:
    """A few stray words do not make a category of each number or date."""
    needed = MOSTLY * max(cells.count(), 1)
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    if numbers.count() >= needed:
        return numbers
    if cells.str.match(DATE, case=False).sum() >= needed:
        day_first = cells.str.match(r"\d\d?\.|(1[3-9]|[23]\d)[/-]").any()
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(cells, "coerce", bool(day_first), utc=True, format="mixed")
        if dates.count() >= needed:
            return dates
        # A month in another language: the year still puts the dates in order.
        if (years := cells.str.extract(r"((?:19|20)\d\d)")[0].astype(float)).count() >= needed:
            return years
    return categories(cells)


def excuses(others: pd.DataFrame, labels: pd.Series, settings: Mapping[str, Any]) -> dict[str, str]:
    """The columns that are not tried, each with the reason."""
    found = {}
    for name, column in others.items():
        words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", str(name)).lower()
        is_score = column.dtype == float and not column.abs().max() > HIGHEST_SCORE
        if is_score and (DIAGNOSTIC.search(words) or SYMPTOMS.search(words)):
            found[str(name)] = "a score that follows from the disease"
        elif ANOTHER_LABEL.search(words) and _gives(column, labels):
            found[str(name)] = "the diagnosis in other words"
    listed = chosen(list(others.columns), settings["excuse"], "`excuse`")
    return found | dict.fromkeys(listed, "listed under `excuse`")


def _gives(column: pd.Series, labels: pd.Series) -> bool:
    return column.nunique() <= len(column) / 5 and (labels.groupby(column).nunique() == 1).all()
