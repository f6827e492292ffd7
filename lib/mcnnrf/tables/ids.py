"""Tables indexed by id, and joined on nothing else."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcnnrf.errors import InputError
from mcnnrf.tables.formats import ROW_NAMES
from mcnnrf.tables.names import examples, folded, matching, value_key
from mcnnrf.tables.numbers import MISSING
from mcnnrf.tables.reading import read_table

DEFAULT_ID = "participant_id"
# What `mcnnrf features`, asegstats2table and aparcstats2table call their first column.
ID_ALIASES = (DEFAULT_ID, "Measure:*", "?h.aparc*", "?h.BA*", ROW_NAMES)
# What pandas and R call a saved row number. In a file sorted by diagnosis it is the label.
ROW_NUMBERS = ("Unnamed: *", "__index_level_?__", "index", "level_0", "row", "X", "...1")
SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")
READING = ("missing", "sheet", "encoding", "decimal")
OWN_READING = ("id", "sheet", "encoding", "decimal", "strip_id")  # new people's may differ in these


def read_by_id(
    path: Path,
    settings: Mapping[str, Any],
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    numeric: Sequence[str] = (),
) -> pd.DataFrame:
    """One file, indexed by id or `id/visit`; `attrs["without_id"]` counts the rows left out."""
    column, visit = settings.get("id") or DEFAULT_ID, settings.get("visit")
    keys = [column, visit] if visit else [column]
    table = read_table(
        path,
        required=list(dict.fromkeys([*keys, *required])),
        optional=optional,
        numeric=[name for name in numeric if name not in keys],
        aliases={column: ID_ALIASES},
        **{name: settings[name] for name in READING if name in settings},
    )
    codes = [
        own for name, own in settings.get("missing", {}).items() if folded(name) == folded(column)
    ]
    ids = table[column].mask(table[column].isin([code for own in codes for code in own]))
    # A row of totals would pass for a person.
    keep = ids.notna() & ~ids.str.lower().str.rstrip(":").isin(SUMMARY_ROWS)
    without_id = int(ids.isna().sum())
    if not keep.any():
        raise InputError(f"{path}: the id column {column!r} is empty. Fill it, or name another.")
    if not keep.all():
        table, ids = table[keep], ids[keep]
    ids = stripped(ids, settings.get("strip_id", ()))
    if visit:
        ids = ids + "/" + table[visit].fillna("").map(folded).str.removeprefix("ses-")
    table = table.set_axis(pd.Index(ids, name=column, dtype="str"))
    for name in keys:
        if name not in required:
            del table[name]
    if table.index.has_duplicates:
        table = one_row_each(table, settings, required, path)
    table.attrs["without_id"] = without_id
    return table


def stripped(ids: pd.Series, affixes: Sequence[str]) -> pd.Series:
    for affix in affixes:
        ids = ids.str.removeprefix(affix).str.removesuffix(affix)
    return ids


def one_row_each(
    table: pd.DataFrame, settings: Mapping[str, Any], required: Sequence[str], path: Path
) -> pd.DataFrame:
    """One row from each id's several, as in a REDCap export of events, if nothing is in doubt.

    The rows with the diagnosis speak first, then the others. Those that speak must agree on each
    column that the table is read for; any other column takes its first value.
    """
    numbers = list(table.select_dtypes(float))
    named = matching(numbers, settings.get("features") or settings.get("columns") or ["*"])
    unused = matching(named, [*ROW_NUMBERS, *settings.get("exclude", ())])
    listed = [settings.get("label"), *settings.get("covariates", ()), *required]
    needed = [name for name in dict.fromkeys(listed) if name in table]
    needed = needed or [name for name in named if name not in unused]

    words = table.select_dtypes(exclude=float).map(folded, na_action="ignore").isin(MISSING)
    cells = table.mask(words.reindex(columns=table.columns, fill_value=False))
    label = settings.get("label")
    first = cells[label].notna() if label in cells else pd.Series(True, cells.index)
    spoken = cells[first].groupby(level=0).count().reindex(cells.index, fill_value=0) > 0
    cells = cells.mask(spoken.to_numpy() & ~first.to_numpy()[:, None])
    by_id = cells.groupby(level=0, sort=False)
    if (differ := by_id[needed].nunique() > 1).any(axis=None):
        twice = differ.index[differ.any(axis=1)]
        raise InputError(
            f"{path} has several rows for {examples(twice)}, which differ in "
            f"{examples(differ.columns[differ.any()], 3)}. Keep one row for each, such as the "
            "baseline's. If every table has a row per visit, name the column that tells them "
            'apart: visit = "..." in [participants]. If that id stands for nobody, add '
            f'missing = {{ "{table.index.name}" = ["{twice[0]}"] }}.'
        )
    merged = by_id.first()
    merged.attrs = table.attrs
    return merged


def read_files(
    files: Sequence[str | Path],
    settings: Mapping[str, Any],
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    numeric: Sequence[str] = (),
) -> pd.DataFrame:
    """Files that hold other columns, other people, or both, as one table by id."""
    if len(files) == 1:
        return read_by_id(Path(files[0]), settings, required, optional, numeric)
    tables = [read_by_id(Path(f), settings, (), [*required, *optional], numeric) for f in files]
    attrs = [table.attrs for table in tables]
    where = " and ".join(map(str, files))
    merged = merge_tables(tables, where, [*ROW_NUMBERS, *settings.get("exclude", ())])
    if absent := [name for name in required if name not in merged]:
        raise InputError(f"{where} have no column {examples(absent)}. Check its spelling.")
    merged.attrs = {
        "without_id": sum(one["without_id"] for one in attrs),
        "value_labels": dict(ChainMap(*(one.get("value_labels", {}) for one in attrs))),
    }
    return merged


def merge_tables(tables: Sequence[pd.DataFrame], where: str, unused: Sequence[str]) -> pd.DataFrame:
    """Cells that two tables share must agree, unless their column is `unused`."""
    merged = tables[0]
    for table in tables[1:]:
        spelling = {folded(name): name for name in merged.columns}
        table = table.set_axis([spelling.get(folded(n), n) for n in table.columns], axis=1)
        people = merged.index.intersection(table.index)
        shared = merged.columns.intersection(table.columns)
        for name in shared.difference(matching(shared, unused)) if len(people) else []:
            ours, theirs = merged.loc[people, name], table.loc[people, name]
            both = ours.notna() & theirs.notna()
            if ours.dtype == theirs.dtype == float:
                agree = np.isclose(ours[both], theirs[both], rtol=1e-4, atol=0)
            else:
                agree = np.array(
                    [
                        value_key(str(a)) == value_key(str(b))
                        for a, b in zip(ours[both], theirs[both], strict=True)
                    ],
                    dtype=bool,
                )
            if not agree.all():
                raise InputError(
                    f"{where}: they give different values of {name!r} for "
                    f"{examples(people[both][~agree])}. Rename the column in one file if it "
                    "measures something else, or keep one row for each id."
                )
        if not len(people):
            merged = pd.concat([merged, table])
            continue
        merged = pd.concat([merged, table.drop(columns=shared)], axis=1)
        for name in shared:
            merged[name] = merged[name].combine_first(table[name])
    return merged


def loose(identifier: str) -> str:
    """What remains of an id after the changes that programs and typists make to it."""
    text = re.sub(r"^sub-|\.0$", "", folded(identifier))
    return re.sub(r"(?<!\d)0+(?=\d)", "", text)


def check_ids_meet(ours: pd.Index, theirs: pd.Index, our_name: str, their_name: str) -> None:
    """Stop when two tables share no id, or miss each other only by the ids' spelling."""
    only_ours, only_theirs = ours.difference(theirs), theirs.difference(ours)
    spelling = {loose(one): one for one in only_ours}
    near = [(spelling[loose(one)], one) for one in only_theirs if loose(one) in spelling]
    fix = (
        "Ids are compared as text, so write them alike; "
        'strip_id = ["sub-"] cuts a beginning or an ending from one table\'s ids '
        "(with `mcnnrf predict`, --strip-id sub-)."
    )
    if near:
        raise InputError(
            f"Some ids are written differently: {our_name} has {examples(a for a, _ in near)}, "
            f"where {their_name} has {examples(b for _, b in near)}. {fix}"
        )
    if len(only_theirs) == len(theirs):
        raise InputError(
            f"No id is in both tables: {our_name} has {examples(ours)}; {their_name} has "
            f"{examples(theirs)}. {fix}"
        )
