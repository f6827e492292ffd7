"""How much more alike two rows are than strangers, as a z-score. It reads no label."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri

MOST_COLUMNS = 3000  # more add time, and no certainty
FEW_COLUMNS = 5
ENOUGH_SHARED = 15
WHITENING = 0.8  # components with more than this share of the mean variance count about equally
STEADYING = 200  # a row's spread leans towards the cohort's as if from this many more rows


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Each column's ranks on a normal scale. Equal values share the mean of their stretch."""
    scores = np.full(values.shape[::-1], np.nan, np.float32)
    for own, column in zip(scores, values.T, strict=True):
        known = ~np.isnan(column)
        _, level, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        edges = np.append(0, counts.cumsum()) / max(known.sum(), 1)
        own[known] = (-np.diff(np.exp(-(ndtri(edges) ** 2) / 2)) / np.diff(edges))[level]
    return scores.T / np.sqrt(2 * np.pi)


def likeness(values: np.ndarray) -> np.ndarray:
    """Rows × rows, for one table whose rows each have some value; 0 on the diagonal."""
    scores = normal_scores(values[:, :: -(-values.shape[1] // MOST_COLUMNS)])
    scores = scores[:, (np.abs(scores) > 1e-6).any(axis=0)]
    if not scores.size or len(scores) < 10:
        return np.zeros((len(scores), len(scores)), np.float32)
    z = _by_distance(scores) if scores.shape[1] < FEW_COLUMNS else _by_angle(scores)
    np.fill_diagonal(z, 0)
    return z


def _by_distance(scores: np.ndarray) -> np.ndarray:
    """So few columns cannot single out a pair, but can bear out a column of people."""
    distances = pdist(np.nan_to_num(scores))
    closer = normal_scores(-distances[:, None])[:, 0]
    return squareform(np.minimum(closer, 3))


def _by_angle(scores: np.ndarray) -> np.ndarray:
    # Ties and gaps hide part of a row. Without that part, two rows of zeros would be twins.
    resolved = float(np.nanmean(scores**2))
    hidden = 1 - resolved * (~np.isnan(scores)).mean(axis=1, dtype=np.float32)
    # What everyone shares, such as overall power or head size, says little about who is who.
    Z = np.nan_to_num(scores)
    wide = Z.shape[1] >= len(Z)
    variance, vectors = np.linalg.eigh(Z @ Z.T if wide else Z.T @ Z)
    variance = np.maximum(variance, 0)
    points = vectors * np.sqrt(variance) if wide else Z @ vectors
    points *= np.sqrt(resolved / (variance + WHITENING * variance.mean()))
    squares = (points**2).sum(axis=1)
    points /= np.sqrt(squares + hidden * squares.mean() / resolved)[:, None]
    angles = np.arctanh((points @ points.T).clip(-0.9999, 0.9999))

    # Each row is judged against its own strangers, and a pair by the more doubtful of its two.
    np.fill_diagonal(angles, 0)
    middle, high = np.quantile(angles, [0.5, 0.9], axis=1)
    spread = (high - middle) / ndtri(0.9)
    usual = max(float(np.median(spread)), 1e-3)
    spread = np.maximum((len(Z) * spread + STEADYING * usual) / (len(Z) + STEADYING), 0.8 * usual)
    z = ((angles - middle[:, None]) / spread[:, None]).astype(np.float32)
    # A handful of cells can agree by luck. Neither a gap nor a column's usual zero is one of them.
    middling = scores == np.nanmedian(scores, axis=0)
    telling = ~np.isnan(scores) & ~(middling & (middling.mean(axis=0) > 0.5))
    if not telling.all():
        cells = telling.astype(np.float32)
        z[cells @ cells.T < min(scores.shape[1] / 2, ENOUGH_SHARED)] = 0
    return np.minimum(z, z.T)


def likenesses(tables: Iterable[np.ndarray]) -> list[np.ndarray]:
    """That of each table, with 0 for people who lack it; then, of several, that of all."""
    found, present = [], []
    for values in tables:
        present.append(has := ~np.isnan(values).all(axis=1))
        found.append(np.zeros((len(has), len(has)), np.float32))
        found[-1][np.ix_(has, has)] = likeness(values[has])
    if len(found) > 1:
        shared = np.array(present, np.float32).T @ np.array(present, np.float32)
        together = sum(found) / np.sqrt(np.maximum(shared, 1))
        # Tables that repeat each other are not separate witnesses.
        found.append(together / max(np.quantile(together, 0.9) / ndtri(0.9), 1))
    return found
