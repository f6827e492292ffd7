"""Standard scores that outliers, skew, and empty or constant columns do not upset."""

from typing import NamedTuple

import numpy as np

CLIP = 3.0  # standard scores are capped here
OUTLIER = 4.0  # values further out than this play no part in the centre and scale


class Scaling(NamedTuple):
    """Built from means alone: a median or a range would store some person's own value."""

    logged: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    """Infinite for a column that is constant or empty, whose scores are then 0."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Capped standard scores, 0 where a cell is missing."""
        Z = _logs(X, self.logged) - self.centre
        Z /= self.scale
        np.clip(Z, -CLIP, CLIP, out=Z)
        Z[np.isnan(Z)] = 0
        return Z


def fit_scaling(X: np.ndarray) -> Scaling:
    known = ~np.isnan(X)
    centre, spread, deviation = _moments(X, known)
    # Positive columns with a long right tail, such as raw power, are read on a log scale.
    logged = (spread > 0.5 * centre) & ~(X <= 0).any(axis=0)
    if logged.any():
        tail = deviation[:, logged] / spread[logged]
        logged[logged] = (tail * tail * tail).sum(axis=0) > known[:, logged].sum(axis=0)
        X = _logs(X, logged)
        centre[logged], spread[logged], deviation[:, logged] = _moments(
            X[:, logged], known[:, logged]
        )
    for _ in range(3):  # one gross outlier hides the lesser ones
        far = np.abs(deviation) > OUTLIER * spread
        at = np.flatnonzero(far.any(axis=0))
        if not len(at):
            break
        inner = known[:, at] & ~far[:, at]
        new_centre, new_spread, new_deviation = _moments(X[:, at], inner)
        varies = new_spread > 0  # else the far values are all there is, as in a rare category
        at = at[varies]
        centre[at], spread[at] = new_centre[varies], new_spread[varies]
        known[:, at], deviation[:, at] = inner[:, varies], new_deviation[:, varies]
    return Scaling(logged, centre, np.where(spread > 0, spread, np.inf))


def _moments(X: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = np.maximum(used.sum(axis=0), 1)
    deviation = np.where(used, X, 0.0)
    mean = deviation.sum(axis=0) / count
    deviation -= mean
    deviation *= used
    spread = np.sqrt(np.einsum("ij,ij->j", deviation, deviation) / count)
    spread[spread <= 1e-12 * np.abs(mean)] = 0  # a constant, but for rounding
    return mean, spread, deviation


def _logs(X: np.ndarray, logged: np.ndarray) -> np.ndarray:
    if logged.any():
        X = X.copy()
        X[:, logged] = np.log(np.maximum(X[:, logged], np.finfo(float).tiny))
    return X
