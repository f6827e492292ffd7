"""Columns of a feature table that are not of its kind, such as a clinical score among spectra."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from mcnnrf.cohort.clinical_names import is_score
from mcnnrf.cohort.volumes import is_volume

HIGHEST_SCORE = 300
SIBLINGS = 5
KINDRED = 0.6  # a correlation
SAMPLED_ROWS = 300


def has_siblings(names: pd.Index, among: pd.Index) -> np.ndarray:
    """Whether each name is a volume's, or starts or ends like several `among` the others."""

    def ends(name: str) -> tuple[str, str]:
        words = re.findall(r"[^\W\d_]+", name.lower()) or [""]
        return f"{words[0]}…", f"…{words[-1]}"

    counts = Counter(end for name in among for end in ends(name))
    return np.array(
        [max(counts[end] for end in ends(name)) >= SIBLINGS or is_volume(name) for name in names],
        bool,
    )


def foreign_columns(table: pd.DataFrame) -> list[str]:
    """Counts and scores in a table of measurements, and lone names in a table of families."""
    values = table.iloc[:: max(len(table) // SAMPLED_ROWS, 1)].to_numpy(float)
    counts = ~((2 * values > np.floor(2 * values)) | (np.abs(values) > HIGHEST_SCORE)).any(axis=0)
    counts[counts] = [not is_volume(name) for name in table.columns[counts]]
    alone = ~has_siblings(table.columns, table.columns)
    counts |= np.array([*map(is_score, table.columns)], bool)
    if alone.mean() > 1 / 3 or alone.sum() > SIBLINGS:
        alone[:] = False
    elif alone.any():
        # A summary of the other columns, such as a ratio of two bands, goes with some of them.
        alone[alone] = _shared(table.loc[:, alone], table.loc[:, ~alone]).max(axis=1) < KINDRED**2
    return list(table.columns[(counts & (counts.mean() <= 0.5)) | alone])


def _shared(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    """Roughly, the squared correlation of each column of one table with each of the other's."""

    def scores(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        values = table.iloc[:: max(len(table) // SAMPLED_ROWS, 1)]
        values = values.mask(np.isinf(values))
        z = ((values - values.mean()) / values.std()).to_numpy(np.float32)
        return np.nan_to_num(z), np.isfinite(z).astype(np.float32)

    (x, has_x), (y, has_y) = scores(first), scores(second)
    return (x.T @ y) ** 2 / ((x.T**2 @ has_y) * (has_x.T @ y**2) + 1e-9) * (has_x.T @ has_y > 9)


def copies(features: pd.DataFrame, others: pd.DataFrame) -> dict[str, str]:
    """The features that repeat one of the `others`, in any unit or rounding, and which."""
    others = others.reindex(features.index)
    roughly = _shared(features, others)
    best = roughly >= np.maximum(roughly.max(axis=1, initial=0, keepdims=True) - 0.01, 0.9)
    found = {}
    for at, other in np.argwhere(best):
        both = np.column_stack([features.iloc[:, at], others.iloc[:, other]])
        both = both[~np.isnan(both).any(axis=1)]
        varies = ((both != np.median(both, axis=0)).sum(axis=0) >= 5).all()
        if varies and abs(np.corrcoef(both.T)[0, 1]) > 0.995:
            found[features.columns[at]] = others.columns[other]
    return found
