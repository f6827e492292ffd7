"""What else could be behind a gain. These screens only choose what is put to a refit."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from mcnnrf.cohort.cohort import Cohort
from mcnnrf.cohort.columns import Modality
from mcnnrf.study import COVARIATE

LEVEL = 0.05
STRICT_LEVEL = 0.01  # shared among the columns that go with the outcome
MOST_BLANK = 0.5
MORE_BLANK = 0.15  # than in the most complete tenth of people
SUSPECT = "goes with the outcome and the measurements"
APART_FROM_OUTCOME = "does not go with the outcome, beyond the covariates"
APART_FROM_MODALITY = "goes with the measurements only as far as the outcome does"
UNTESTABLE = "hardly varies, or is known in one group only"


class Candidate(NamedTuple):
    """One way in which people differ, other than in what was measured."""

    name: str
    values: pd.Series
    """By id: floats, or categories as text; empty where unknown."""
    follows: bool = False
    """Whether it would mirror the diagnosis anyway, as the numbers of a sorted sheet do."""


def candidates(cohort: Cohort, subject: Iterable[Modality]) -> Iterator[Candidate]:
    """Every covariate and other column, whether it is filled in, and the subject's gaps."""
    covariates = cohort.block(COVARIATE).rename(columns=lambda name: name.partition(":")[2])
    for name, column in covariates.loc[:, covariates.nunique() > 2].items():
        yield Candidate(str(name), column)
    for name, column in cohort.others.reindex(cohort.labels.index).items():
        if pd.api.types.is_datetime64_any_dtype(column):
            yield Candidate(str(name), (column - column.min()).dt.total_seconds())
        elif pd.api.types.is_numeric_dtype(column):
            whole = column.dropna()
            numbering = whole.is_unique and (whole % 1 == 0).all() and not column.hasnans
            yield Candidate(str(name), column.astype(float), numbering)
        elif column.nunique() > column.count() / 3:
            # Too many categories to weigh; but sorted, paths and serial numbers show their source.
            yield Candidate(str(name), column.rank(method="dense"), follows=True)
        else:
            yield Candidate(str(name), column)
        if column.hasnans:
            yield Candidate(f"whether {name} is filled in", column.isna() * 1.0, follows=True)
    if (ids := cohort.labels.index).inferred_type == "string":
        source = ids.to_series().str.extract(r"^(?:sub-)?(\d+(?=\D)|[^\W\d_]*)")[0]
        if 1 < source.nunique() <= len(source) / 5:
            yield Candidate("how the ids start", source, follows=True)
    for modality in subject:
        blank = cohort.block(modality.name).isna().astype(np.float32)
        if blank.to_numpy().any():
            yield Candidate(f"how many cells of {modality.title} are empty", blank.mean(axis=1))
            commonest = blank.iloc[:, blank.var().to_numpy().argmax()].astype(float)
            yield Candidate(f"which cells of {modality.title} are empty", commonest)


def screen(
    cohort: Cohort, found: Iterable[Candidate], own: pd.Series, rival: pd.Series
) -> list[tuple[Candidate, str]]:
    """Each candidate with what a look at it shows.

    A confound shifts the modality's held-out score, `own`, among people of one diagnosis, or
    leaves the diagnosis nothing to explain. What merely follows from the disease does neither.
    `rival` is the score of the model that the modality is set against.
    """
    ids = own.index[~cohort.groups[own.index].duplicated()]  # relatives are not more evidence
    covariates = cohort.block(COVARIATE).loc[ids]
    given = np.column_stack([np.ones(len(ids)), covariates.fillna(covariates.mean()).fillna(0)])
    labels, score, other = (one[ids].to_numpy(float) for one in (cohort.labels, own, rival))

    results, tests = [], {}
    for number, candidate in enumerate(found):
        column = candidate.values[ids]
        rows = column.notna().to_numpy()
        y, base = labels[rows], given[rows]
        if column.nunique() < 2 or np.minimum((y == y[0]).sum(), (y != y[0]).sum()) < 3:
            results.append((candidate, UNTESTABLE))
            continue
        designs = _designs(column[rows])
        with_outcome = [_p_value(y, base, design) for design in designs]
        results.append((candidate, APART_FROM_OUTCOME))
        if min(with_outcome) < LEVEL:
            base, best = np.column_stack([base, other[rows]]), designs[np.argmin(with_outcome)]
            shifts = min(_p_value(score[rows], np.c_[base, y], design) for design in designs)
            left = _p_value(score[rows], np.c_[base, best], y[:, None])
            # Where few are known, the diagnosis may explain too little to begin with.
            absorbs = left > max(LEVEL, 10 * _p_value(score[rows], base, y[:, None]))
            tests[number] = shifts, absorbs and not candidate.follows
    for number, (shifts, absorbs) in tests.items():
        suspect = absorbs or shifts < STRICT_LEVEL / len(tests)
        results[number] = results[number][0], SUSPECT if suspect else APART_FROM_MODALITY
    return results


def _designs(column: pd.Series) -> list[np.ndarray]:
    """Ways in which a column could act: by its categories; or by rank, and in stretches."""
    codes = pd.factorize(column, sort=True)[0]
    designs = [np.eye(codes.max() + 1)[codes]] if codes.max() < max(len(codes) / 4, 2) else []
    if pd.api.types.is_numeric_dtype(column) and codes.max() > 1:
        share = column.rank().to_numpy() / (len(column) + 1)
        stretches = int(np.clip(len(column) // 20, 3, 20))
        bins = np.eye(stretches)[(share * stretches).astype(int)]
        designs += [share[:, None], np.c_[share, (share - 0.5) ** 2], bins]
    return designs or [np.eye(codes.max() + 1)[codes]]


def _p_value(target: np.ndarray, base: np.ndarray, added: np.ndarray) -> float:
    """The F test of whether `added` explains more of `target` than `base` does."""
    fits = []
    for design in (base, np.column_stack([base, added])):
        design = design / (np.linalg.norm(design, axis=0) + 1e-300)
        weights, _, rank, _ = np.linalg.lstsq(design, target, rcond=1e-9)
        fits.append((((target - design @ weights) ** 2).sum(), rank))
    (before, fewer), (after, more) = fits
    if more == fewer or more >= len(target):
        return 1.0
    ratio = (before - after) / (more - fewer) / max(after / (len(target) - more), 1e-300)
    return float(stats.f.sf(ratio, more - fewer, len(target) - more))


def strengths(table: pd.DataFrame, target: pd.Series) -> pd.Series:
    """Each column's squared correlation with `target`, less what luck could give it."""
    values, known = table.loc[target.index].to_numpy(float), table.loc[target.index].notna()
    counts = np.maximum(known.sum().to_numpy(), 1)
    values = np.nan_to_num(values - np.nansum(values, axis=0) / counts)
    centred = (target - target.mean()).to_numpy()
    squares = np.einsum("ij,ij->j", values, values) * (centred**2 @ known.to_numpy())
    explained = (centred @ values) ** 2 / np.maximum(squares, 1e-300)
    return pd.Series(np.maximum(explained - 4 / counts, 0), table.columns)


def really_there(cohort: Cohort, modality: str) -> np.ndarray:
    """Who has about as much of a modality as anyone, counting the columns that matter most."""
    has, table = cohort.has(modality), cohort.block(modality)
    blank = np.isnan(values := table.to_numpy()[has]) | _filled_in(values)
    if not blank.any():
        return np.ones(len(cohort), bool)
    weights = strengths(table[has].mask(blank), cohort.labels[has]).to_numpy()
    weights = (weights + 0.01 / len(weights)) * ~blank.all(axis=0)
    share = blank @ weights / weights.sum()
    there = ~has
    there[has] = share <= min(np.quantile(share, 0.1) + MORE_BLANK, MOST_BLANK)
    return there


def _filled_in(values: np.ndarray) -> np.ndarray:
    """Cells that someone set to the column's mean or median: one value, far commoner than any."""
    filled = np.zeros(values.shape, bool)
    ordered = np.sort(values, axis=0)
    tenth = max(len(values) // 10, 5)
    for at in np.flatnonzero((ordered[tenth:] == ordered[:-tenth]).any(axis=0)):
        levels, counts = np.unique(values[~np.isnan(values[:, at]), at], return_counts=True)
        top = counts.argmax()
        if 5 <= top < len(levels) - 5 and counts[top] > 4 * np.delete(counts, top).max():
            filled[:, at] = values[:, at] == levels[top]
    return filled
