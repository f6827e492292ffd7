"""Standard scores that outliers, skew, and empty or constant columns do not upset."""

from typing import NamedTuple

import numpy as np

CAP = 3.0  # standard scores are capped here
OUTLIER = 4.0  # values further out than this play no part in the centre and scale


class Scaling(NamedTuple):
    """Built from means alone: a median or a range would store some person's own value."""

    logged: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    """One over the spread; 0 for a column that is constant or empty."""

    def scores(self, X: np.ndarray, cap: float = CAP) -> np.ndarray:
        """Capped standard scores, 0 where a cell is missing."""
        Z = _logs(X, self.logged) - self.centre
        Z *= self.gain
        np.clip(Z, -cap, cap, out=Z)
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
    at = np.arange(X.shape[1])
    for _ in range(3):  # one gross outlier hides the lesser ones
        far = np.abs(deviation, out=deviation) > OUTLIER * spread[at]
        if not (again := far.any(axis=0)).any():
            break
        at, known = at[again], known[:, again] & ~far[:, again]
        new_centre, new_spread, deviation = _moments(X[:, at], known)
        varies = new_spread > 0  # else the far values are all there is, as in a rare category
        centre[at[varies]], spread[at[varies]] = new_centre[varies], new_spread[varies]
    gain = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)
    return Scaling(logged, centre, gain)


def _moments(X: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    whole = used.all()
    count = len(X) if whole else np.maximum(used.sum(axis=0, dtype=np.int32), 1)
    mean = (X if whole else np.where(used, X, 0)).sum(axis=0, dtype=float) / count
    deviation = X - mean
    if not whole:
        deviation[~used] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", deviation, deviation) / count)
    spread[spread <= 1e-12 * np.abs(mean)] = 0  # a constant, but for rounding
    return mean, spread, deviation


def _logs(X: np.ndarray, logged: np.ndarray) -> np.ndarray:
    if logged.any():
        X = X.copy()
        X[:, logged] = np.log(np.maximum(X[:, logged], np.finfo(float).tiny))
    return X
