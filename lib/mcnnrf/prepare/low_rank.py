"""Fill missing cells from a few shared factors, so that no training row has to be kept."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

MOST_FACTORS = 20
PEOPLE_PER_FACTOR = 10  # far fewer factors than people, so that they cannot span anyone's row
LEAST_NOISE = 0.2
CAP = 4.0  # standard scores are capped, so that one outlier cannot steer a person's factors


class LowRank(NamedTuple):
    """Standard scores are loadings·factors plus noise; a missing one gets its conditional mean."""

    centre: np.ndarray
    spread: np.ndarray
    loadings: np.ndarray

    def fill(self, X: np.ndarray) -> np.ndarray:
        known, rank = ~np.isnan(X), self.loadings.shape[1]
        if known.all():
            return X
        scores = np.where(known, ((X - self.centre) / self.spread).clip(-CAP, CAP), 0)
        noise = np.maximum(1 - (self.loadings**2).sum(axis=1), LEAST_NOISE)
        weighted = self.loadings / noise[:, None]
        each = (weighted[:, :, None] * self.loadings[:, None]).reshape(len(noise), rank**2)
        precision = np.eye(rank) + (known @ each).reshape(len(X), rank, rank)
        factors = np.linalg.solve(precision, (scores @ weighted)[..., None])[..., 0]
        return np.where(known, X, self.centre + self.spread * (factors @ self.loadings.T))


def fit_loadings(scores: np.ndarray) -> np.ndarray:
    """Features × factors, from the training people's standard scores, which may be missing."""
    scores = np.nan_to_num(scores.astype(float)).clip(-CAP, CAP)
    rank = min(MOST_FACTORS, len(scores) // PEOPLE_PER_FACTOR, scores.shape[1] // 2)
    if not rank:
        return np.zeros((scores.shape[1], 0))
    _, lengths, axes = randomized_svd(scores, rank, random_state=0)
    variance = lengths**2 / len(scores)
    # As in probabilistic PCA, each factor gives up the variance that noise alone would have.
    noise = ((scores**2).sum() / len(scores) - variance.sum()) / (min(scores.shape) - rank)
    return axes.T * np.sqrt(np.maximum(variance - noise, 0))
