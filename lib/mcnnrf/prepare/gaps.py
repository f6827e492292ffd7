"""Keep a model from learning the diagnosis from which cells are empty."""

import numpy as np
from scipy import stats

LEVEL = 0.01


def gaps_follow(blank: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the groups differ in how many cells they lack, or in any one column's gaps."""
    patterns = np.unique(np.packbits(blank[:, blank.any(axis=0)], axis=0), axis=1)
    if not patterns.size:
        return False
    columns = np.unpackbits(patterns, axis=0, count=len(blank))
    people, patients = len(labels), int(labels.sum())
    pairs = np.unique([columns.sum(axis=0), columns[labels == 1].sum(axis=0)], axis=1).astype(int)
    fisher = stats.hypergeom(people, patients, pairs[0])
    least = 2 * np.minimum(fisher.cdf(pairs[1]), fisher.sf(pairs[1] - 1)).min() * columns.shape[1]
    counts = blank.sum(axis=1)
    overall = stats.mannwhitneyu(counts[labels == 1], counts[labels == 0], method="asymptotic")
    return bool(least < LEVEL or overall.pvalue < LEVEL)


def with_even_gaps(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Training rows in which both groups have the same gaps, if they did not.

    However a gap is filled, a flexible model can tell it from a measurement. So each person
    also takes on the gaps of someone in the other group.
    """
    blank = np.isnan(X)
    if not gaps_follow(blank, labels):
        return X
    random, partner = np.random.default_rng(0), np.empty(len(X), int)
    sides = [random.permutation(np.flatnonzero(labels == side)) for side in (0, 1)]
    for own, other in (sides, sides[::-1]):
        partner[own] = np.resize(other, len(own))
    return np.where(blank[partner], np.nan, X)
