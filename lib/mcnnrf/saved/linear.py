"""Stack as format 1 stores it.

The arithmetic belongs to the format, so it stays as it is when the estimator changes, and it
needs NumPy alone.
"""

from collections.abc import Mapping

import numpy as np

from mcnnrf.saved.container import Arrays, take

SCORES = ("eeg", "mri", "covariate")  # the columns of `stack/mix`; the last is EEG × MRI


class LinearForm:
    needs_every_modality = False

    def __init__(self, columns: Mapping[str, slice], arrays: Arrays) -> None:
        self.columns, count = columns, max(at.stop for at in columns.values())
        self.logged = take(arrays, "stack/logged", "bool", count)
        self.centre, self.gain, self.weight = (
            take(arrays, f"stack/{name}", "float64", count) for name in ("centre", "gain", "weight")
        )
        self.cap = take(arrays, "stack/cap", "float64")
        self.factors = take(arrays, "stack/factors", "float64", count, None)
        self.cross = take(arrays, "stack/cross", "float64", *[self.factors.shape[1]] * 2)
        self.mix = take(arrays, "stack/mix", "float64", 8, 4)
        self.intercept = take(arrays, "stack/intercept", "float64", 8)

    def explain(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's probability, and each feature's share of their log-odds."""
        known, values = ~np.isnan(X), X.copy()
        values[:, self.logged] = np.log(np.maximum(X[:, self.logged], np.finfo(float).tiny))
        Z = np.where(known, ((values - self.centre) * self.gain).clip(-self.cap, self.cap), 0)
        pattern = sum(
            known[:, at].any(axis=1) * 2 ** SCORES.index(name) for name, at in self.columns.items()
        )
        mix, slopes = self.mix[pattern], np.empty_like(Z)
        for name, at in self.columns.items():
            slopes[:, at] = np.outer(mix[:, SCORES.index(name)], self.weight[at])
        if self.cross.size and {"eeg", "mri"} <= set(self.columns):
            eeg, mri = self.columns["eeg"], self.columns["mri"]
            for own, other, cross in ((eeg, mri, self.cross.T), (mri, eeg, self.cross)):
                partner = Z[:, other] @ self.factors[other] @ cross
                slopes[:, own] += mix[:, -1:] / 2 * partner @ self.factors[own].T
        shares = slopes * Z
        return np.exp(-np.logaddexp(0, -self.intercept[pattern] - shares.sum(axis=1))), shares

    def probability(self, X: np.ndarray) -> np.ndarray:
        return self.explain(X)[0]
