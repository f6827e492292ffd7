"""Who must stay on one side of every split: one person's rows, and relatives.

A *tie* is a Series by id, in which equal values mean one person or one family.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr

from mcnnrf.cohort.copies import copies
from mcnnrf.cohort.likeness import likenesses
from mcnnrf.cohort.participants import known, role_columns
from mcnnrf.tables.names import folded, in_words, matching

SURELY_ALIKE = 6.2  # real strangers stay below this z-score
FALSE_PAIRS = 0.1  # the share that is put up with in a cohort that is plainly made of repeats
FEWEST_PEOPLE = 10  # anything with fewer values, or a value on over a tenth of rows, is no person
USUAL_VISITS = 6
ALIKE = "measurements far more alike than strangers'"
# The person in an id of FreeSurfer's longitudinal stream, OASIS-3, ADNI, BIDS, or with a visit.
PERSON_IN_ID = re.compile(
    r".*\.long\.(.+)|.*?(OAS\d{5})_.*|.*?(\d{3}_S_\d{4,5})(?!\d).*|(.+)_ses-.+"
    r"|(.+)[_-](?:mr|v|visit|tp)\d\d?",
    re.IGNORECASE,
)


def stated_ties(table: pd.DataFrame, settings: Mapping[str, Any]) -> list[pd.Series]:
    """Those that the study file, or a well-known way of naming, states."""
    roles = role_columns(table, settings)
    ties = [
        known(table, roles[role], settings).map(folded, na_action="ignore")
        for role in ("person", "family")
        if role in roles
    ]
    ids = table.index.to_series()
    if settings["visit"]:
        ties.append(ids.str.rpartition("/")[0])
    elif not settings["person"]:
        person = ids.map(_person_in)  # but SCAN_MR01 to SCAN_MR80 are eighty people
        too_many = max(2 * USUAL_VISITS, len(ids) / FEWEST_PEOPLE)
        ties.append(person.mask(person.map(person.value_counts()) > too_many))
    return ties


def _person_in(identifier: str) -> str:
    found = PERSON_IN_ID.fullmatch(identifier)
    return found[found.lastindex or 0] if found else identifier


def join_groups(index: pd.Index, ties: Sequence[pd.Series]) -> pd.Series:
    """One code for all rows that any chain of ties connects."""
    sets = DisjointSet(index)
    for tie in ties:
        first: dict[object, str] = {}
        for one, value in tie.dropna().items():
            sets.merge(first.setdefault(value, one), one)
    return pd.Series(pd.factorize(np.array([sets[one] for one in index]))[0], index=index)


def find_groups(
    stated: pd.Series,
    labels: pd.Series,
    tables: Sequence[np.ndarray],
    columns: pd.DataFrame | None = None,
    unrelated: Sequence[str] = (),
) -> tuple[pd.Series, list[str]]:
    """The `stated` groups, joined wherever the data show one person twice; and notes that say so.

    Parameters
    ----------
    stated, labels : Series
        By id, in the order of the rows of each modality's `tables`.
    columns : DataFrame, optional
        Of the participants table. Any of them may say whose visit a row is.
    unrelated : sequence of str
        Patterns of the ids that only `stated` may tie to others.
    """
    groups, causes = stated, list[str]()
    if (free := ~stated.index.isin(matching(stated.index, unrelated))).any():
        columns = pd.DataFrame(index=stated.index) if columns is None else columns
        own = tables if free.all() else [values[free] for values in tables]
        found, causes = _with_repeats(stated[free], labels[free], own, columns[free])
        groups = join_groups(stated.index, [stated, found])
    notes = []
    if groups.duplicated().any():
        notes.append(
            f"{len(groups):,} records come from {groups.nunique():,} unrelated people or "
            "families, each kept on one side of every split."
        )
    if causes:
        tied = (stated.groupby(groups).transform("nunique") > 1).sum()
        notes[0] += (
            f" The data tie {tied:,} of the records to others, through {in_words(causes)}. "
            "`unrelated` in [participants] overrules that."
        )
    return pd.Series(pd.factorize(groups)[0], stated.index, name="group"), notes


def _with_repeats(
    groups: pd.Series, labels: pd.Series, tables: Sequence[np.ndarray], columns: pd.DataFrame
) -> tuple[pd.Series, list[str]]:
    ids, truth, causes = groups.index, labels.to_numpy(), []

    def join(tie: pd.Series, cause: str) -> None:
        nonlocal groups
        joined = join_groups(ids, [groups, tie])
        if joined.nunique() < groups.nunique():
            causes.append(cause)
        groups = joined

    keys = [(column, f"the column {name!r}", False) for name, column in columns.items()]
    keys += [(stem, "ids that share a stem", leading) for stem, leading in _stems(ids)]
    keys = [(_repeats(key), cause, leading) for key, cause, leading in keys]
    # The finest first: a person's visits share their age too, and that must not tie strangers.
    keys = [key for key in keys if _could_be_people(key[0], truth)]
    keys.sort(key=lambda key: -key[0].nunique() - key[0].isna().sum())
    for values in tables:
        join(_repeats(pd.Series(_linked(copies(values)), ids)), "copied measurements")
    alike = likenesses(tables)
    for z in alike:
        join(pd.Series(_linked(z > SURELY_ALIKE), ids), ALIKE)
    for key, cause, leading in keys:
        visits = leading and key.value_counts().median() <= USUAL_VISITS
        if visits or _bear_out(alike, key, groups.to_numpy()):
            join(key, cause)
    for z in alike:
        join(pd.Series(_in_a_cohort_of_repeats(z, truth, groups.to_numpy()), ids), ALIKE)
    return groups, list(dict.fromkeys(causes))


def _linked(pairs: np.ndarray) -> np.ndarray:
    return connected_components(pairs, directed=False)[1]


def _stems(ids: pd.Index) -> Iterator[tuple[pd.Series, bool]]:
    """The ids' first few parts, and their last few; each with whether it is how they start."""
    parts = ids.to_series().str.findall(r"[^\W_]+")
    for count in range(1, min(parts.map(len).max(), 6)):
        yield parts.str[:count].str.join("_"), True
        yield parts.str[-count:].str.join("_"), False
    yield parts.str.join("_").str.replace(r"(?<=\d\d)[^\W\d_]+\d{0,2}$", "", regex=True), True


def _repeats(key: pd.Series) -> pd.Series:
    """Codes in the order of the values, without any that is too common to be a person."""
    codes = key.rank(method="dense")
    return codes.mask(codes.map(codes.value_counts()) > len(key) / FEWEST_PEOPLE)


def _pairs(key: pd.Series, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of rows whose codes are `step` apart."""
    rows = pd.DataFrame({"code": key.to_numpy(), "at": range(len(key))}).dropna()
    both = rows.assign(code=rows["code"] + step).merge(rows, on="code")
    both = both if step else both[both["at_x"] < both["at_y"]]
    return both["at_x"].to_numpy(), both["at_y"].to_numpy()


def _differing(labels: np.ndarray, codes: np.ndarray) -> float:
    """Of the pairs of rows that share a code, the share whose outcomes differ."""
    sizes = [np.unique(one, return_counts=True)[1] for one in (codes, codes + 1j * labels)]
    pairs, agreeing = (own @ (own - 1) for own in sizes)
    return float(1 - agreeing / pairs) if pairs else 1


def _like_visits(differing: float, labels: np.ndarray) -> bool:
    """Whether pairs differ in outcome half as often as strangers do, or less."""
    return differing <= _differing(labels, np.zeros(len(labels))) / 2


def _could_be_people(key: pd.Series, labels: np.ndarray) -> bool:
    rows = key.notna().to_numpy()
    differing = _differing(labels[rows], key.to_numpy()[rows])
    return key.nunique() >= FEWEST_PEOPLE and _like_visits(differing, labels)


def _bear_out(alike: Sequence[np.ndarray], key: pd.Series, groups: np.ndarray) -> bool:
    """Whether rows of one value are more alike than those of neighbouring values.

    People of 70 are as like those of 71 as each other; person 70 is nothing like person 71.
    """
    same, near = _pairs(key, 0), _pairs(key, 1)
    apart = groups[same[0]] != groups[same[1]]
    if not apart.any():
        return False
    # A column of people is filled in. Others, such as a remark that one site makes, need more.
    least = 0.5 if key.notna().mean() > 0.8 else 3
    for z in alike:
        excess = z[same][apart].mean() - max(z[near].mean() if len(near[0]) else 0, 0)
        if excess > max(least, 5 / np.sqrt(apart.sum())):
            return True
    return False


def _in_a_cohort_of_repeats(z: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Weaker resemblances count too, if they follow the outcome and many rows are repeats."""
    pairs = groups[:, None] == groups
    first, second = np.nonzero(np.triu((z > 3) & ~pairs))
    p = ndtr(-z[first, second].astype(float))
    ranked = np.sort(p)  # Benjamini and Hochberg's rule
    passing = ranked[ranked * len(z) ** 2 / 2 <= FALSE_PAIRS * np.arange(1, len(p) + 1)]
    kept = p <= passing.max(initial=-1)
    first, second = first[kept], second[kept]
    pairs[first, second] = True
    sizes = np.bincount(linked := _linked(pairs))
    many = sizes[sizes > 1].sum() >= len(z) / 4 and sizes.max() <= len(z) / 4
    agree = len(first) >= 5 and _like_visits((labels[first] != labels[second]).mean(), labels)
    return linked if many and agree else groups
