"""Rows that repeat another's very numbers, perhaps rounded or edited. It reads no label.

Likeness needs many columns to single out a pair. A copy gives itself away by its digits.
"""

import numpy as np
import pandas as pd

MOST_CELLS = 100  # of an average row; more add time, and no certainty
BY_LUCK = 0.05  # pairs of strangers that may pass for copies in a whole table
RARE = 0.05  # an edited copy must show in values that at most this share of strangers have


def copies(values: np.ndarray) -> np.ndarray:
    """Rows × rows: whether two agree in far more than strangers could."""
    people = len(values)
    sample = values[:, :: 1 + values.shape[1] // (30 * MOST_CELLS)]
    known = ~np.isnan(sample)
    # A column's usual zero says nothing of who is who.
    usual = sample == pd.DataFrame(sample).median().to_numpy()
    telling = known & ~(usual & (2 * usual.sum(axis=0) > known.sum(axis=0)))
    every = 1 + telling.sum() // (MOST_CELLS * people + 1)
    sample, known, telling = (one[:, ::every] for one in (sample, known, telling))

    agreeing, surprise, rare_surprise = np.zeros((3, people, people), np.float32)
    for column, has, tells in zip(sample.T, known.T, telling.T, strict=True):
        if len(rows := np.flatnonzero(tells)) > 1:
            first, second, chance = _agreements(column[rows], column[has])
            pairs = rows[first], rows[second]
            agreeing[pairs] += 1
            surprise[pairs] -= np.log(chance)
            rare_surprise[pairs] -= np.log(chance) * (chance <= RARE)

    has, tells = known.astype(np.float32), telling.astype(np.float32)
    differing = tells @ has.T + has @ tells.T - tells @ tells.T - agreeing
    needed = np.log(people**2 / 2 / BY_LUCK)
    found = (differing == 0) & (surprise > needed)
    found |= (2 * differing <= agreeing) & (rare_surprise > needed)
    np.fill_diagonal(found, False)
    return found | found.T


def _agreements(cells: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, ...]:
    """Pairs of which the second rounds to the first, and the chance that a stranger's would."""
    rounding = 1e-6 * np.abs(cells)  # as when saved in single precision
    for decimals in range(6, -1, -1):
        ends_there = np.abs(cells - cells.round(decimals)) <= 1e-12 * np.abs(cells)
        rounding[ends_there] = np.maximum(rounding[ends_there], 0.5001 / 10**decimals)
    order = np.argsort(cells)
    low = cells[order].searchsorted(cells - rounding)
    counts = cells[order].searchsorted(cells + rounding, "right") - low
    first = np.repeat(np.arange(len(cells)), counts)
    second = order[np.arange(len(first)) + np.repeat(low + counts - counts.cumsum(), counts)]
    # A value that nobody else has is as likely as any two of its column are to coincide.
    least = np.clip((counts - 1).mean(), 2 / len(column), 1)
    return first, second, np.maximum(counts - 2, least)[first] / len(column)
