"""Columns of a feature table that are not of its kind, such as a clinical score among spectra."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from mcnnrf.cohort.volumes import is_volume

# Scores that clinicians consult to make the diagnosis.
DIAGNOSTIC = re.compile(r"(?<![a-z])(mmse|moca|cdr|adas|faq|ace|dx)(?![a-z])|cdrs|diagnos|mmse")
HIGHEST_SCORE = 300
SIBLINGS = 5
SAMPLED_ROWS = 300


def has_siblings(names: pd.Index) -> np.ndarray:
    """Whether each name starts or ends like several others, as features of one kind do."""
    words = [re.findall(r"[^\W\d_]+", name.lower()) or [""] for name in names]
    first, last = Counter(own[0] for own in words), Counter(own[-1] for own in words)
    named = [max(first[own[0]], last[own[-1]]) >= SIBLINGS for own in words]
    return np.array([one or is_volume(name) for one, name in zip(named, names, strict=True)], bool)


def foreign_columns(table: pd.DataFrame) -> list[str]:
    """Counts in a table of measurements, and lone names in a table of families."""
    values = table.iloc[:: max(len(table) // SAMPLED_ROWS, 1)].to_numpy(float)
    counts = ~((2 * values > np.floor(2 * values)) | (np.abs(values) > HIGHEST_SCORE)).any(axis=0)
    counts[counts] = [not is_volume(name) for name in table.columns[counts]]
    alone = ~has_siblings(table.columns)
    odd = (counts & (counts.mean() < 0.5)) | (alone & (alone.mean() <= 1 / 3))
    return list(table.columns[odd])


def copies(features: pd.DataFrame, others: pd.DataFrame) -> dict[str, str]:
    """The features that repeat one of the `others`, in any unit or rounding, and which."""
    others = others.reindex(features.index)

    def directions(table: pd.DataFrame) -> np.ndarray:
        values = table.iloc[:: max(len(table) // SAMPLED_ROWS, 1)]
        centred = np.nan_to_num((values - values.mean()).to_numpy(np.float32))
        return centred / (np.linalg.norm(centred, axis=0) + 1e-30)

    found = {}
    for at, other in np.argwhere(np.abs(directions(features).T @ directions(others)) > 0.6):
        both = np.column_stack([features.iloc[:, at], others.iloc[:, other]])
        both = both[~np.isnan(both).any(axis=1)]
        varies = ((both != np.median(both, axis=0)).sum(axis=0) >= 5).all()
        if varies and abs(np.corrcoef(both.T)[0, 1]) > 0.995:
            found[features.columns[at]] = others.columns[other]
    return found
