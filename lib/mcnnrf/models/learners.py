"""Linear learners whose leave-one-out scores come in closed form, and their blend.

"One" is a person or a family: all rows of a group are left out together. Every `Z` here has
centred columns.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

PENALTIES = np.logspace(-2, 1.5, 8)  # times √(p·max(n, p)), the scale of ZᵀZ's eigenvalues
SPARSE_PENALTIES = (0.5, 1.5)  # times max(n, p)
THRESHOLDS = (0.4, 0.6, 0.8)  # times √(2 log p), the largest z that noise alone would give


class Rules(NamedTuple):
    """Linear rules side by side, one to a column."""

    held_out: np.ndarray
    """Rows × rules: each row's score from the rule fitted without its group."""
    coef: np.ndarray
    """Features × rules, fitted on all rows."""


def side_by_side(rules: Sequence[Rules]) -> Rules:
    return Rules(*(np.concatenate(part, axis=1) for part in zip(*rules, strict=True)))


class Target:
    """The standardised labels, and which rows are left out together."""

    def __init__(self, labels: np.ndarray, groups: np.ndarray | None) -> None:
        share = labels.mean()
        self.values = ((labels - share) / np.sqrt(share * (1 - share)))[:, None]
        self.people = len(labels)
        self.shared: list[np.ndarray] = []  # for each group size above 1: groups × their rows
        if groups is not None:
            _, unit, sizes = np.unique(groups, return_inverse=True, return_counts=True)
            self.people = len(sizes)
            if self.people < len(labels):
                self._unit, rows = unit, np.argsort(unit, kind="stable")
                self._members = csr_array((np.ones(len(unit)), (unit, np.arange(len(unit)))))
                self.shared = [
                    rows[sizes[unit[rows]] == size].reshape(-1, size)
                    for size in np.unique(sizes[sizes > 1])
                ]
        others = len(labels) - self.group_sum(np.ones_like(self.values))
        self.held_out_mean = -self.group_sum(self.values) / others

    def group_sum(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the rows of its group."""
        return (self._members @ values)[self._unit] if self.shared else values

    def leave_out(self, axes: np.ndarray, kept: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Residuals of ridge fits, turned into those of the fits without each row's group.

        The hat matrix is H = 1/n + axes·diag(kept)·axesᵀ, and the answer (I − H_gg)⁻¹·residuals_g.
        `kept` has one column for each column of `residuals`, or one for them all.
        """
        result = residuals / (1 - 1 / len(axes) - axes**2 @ kept)
        for rows in self.shared:
            own = axes[rows][:, None]
            hat = 1 / len(axes) + (own * kept.T[:, None]) @ own.mT
            system, known = np.eye(rows.shape[1]) - hat, residuals[rows]
            if kept.shape[1] == 1:
                result[rows] = np.linalg.solve(system[:, 0], known)
            else:
                result[rows] = np.linalg.solve(system, known.mT[..., None])[..., 0].mT
        return result


class Spectrum(NamedTuple):
    """Z·Zᵀ = axes·diag(variance)·axesᵀ, largest last, without its null space."""

    axes: np.ndarray
    variance: np.ndarray


def spectrum(Z: np.ndarray) -> Spectrum:
    wide = Z.shape[1] >= len(Z)
    variance, vectors = np.linalg.eigh(Z @ Z.T if wide else Z.T @ Z)
    first = np.searchsorted(variance, 1e-9 * max(variance[-1], 1))
    variance, vectors = variance[first:], vectors[:, first:]
    return Spectrum(vectors if wide else Z @ (vectors / np.sqrt(variance)), variance)


def ridge_penalties(Z: np.ndarray) -> np.ndarray:
    return PENALTIES * np.sqrt(Z.shape[1] * max(Z.shape))


def ridge(Z: np.ndarray, basis: Spectrum, target: Target) -> Rules:
    """Ridge regression of the labels, once for each of `ridge_penalties`."""
    axes, variance = basis.axes, basis.variance[:, None]
    inverse = 1 / (variance + ridge_penalties(Z))
    dual = inverse * (axes.T @ target.values)
    errors = target.leave_out(axes, variance * inverse, target.values - axes @ (variance * dual))
    # The intercept goes: without a patient it leans towards the controls, which reads as signal.
    return Rules(target.values - errors - target.held_out_mean, Z.T @ (axes @ dual))


def sparse(Z: np.ndarray, basis: Spectrum, target: Target) -> Rules:
    """Rules from the few features that differ once what the others explain is taken out.

    Each feature's ridge weight, as a z-score, is soft-thresholded; the survivors weigh the part
    of their feature that a ridge regression on all features leaves unexplained.
    """
    axes, variance = basis.axes, basis.variance[:, None]
    loadings, along = axes.T @ Z, axes.T @ target.values
    cuts = np.multiply(THRESHOLDS, np.sqrt(2 * np.log(Z.shape[1])))
    squares, rules = loadings**2, []
    for penalty in np.multiply(SPARSE_PENALTIES, max(Z.shape)):
        kept = variance / (variance + penalty)
        spread = np.sqrt(((1 - kept[:, 0]) ** 2) @ squares) + 1e-9
        z = ((1 - kept) * along)[:, 0] @ loadings / spread
        # Features that no one group's absence could lift over the lowest cut cost nothing more.
        near = np.flatnonzero(np.abs(z) > cuts[0] - 12 / np.sqrt(target.people))
        z, spread = z[near], spread[near]
        own = np.hstack([target.values - axes @ (kept * along), Z[:, near]])
        own[:, 1:] -= axes @ (kept * loadings[:, near])
        own[:, 1:] /= spread
        new = target.leave_out(axes, kept, own)
        z_without = z - target.group_sum(own[:, 1:] * new[:, :1])
        held_out = [np.einsum("ij,ij->i", _shrink(z_without, cut), new[:, 1:]) for cut in cuts]
        weights = _shrink(z[:, None], cuts) / spread[:, None]
        coef = -loadings.T @ (loadings[:, near] @ weights / (variance + penalty))
        coef[near] += weights
        rules.append(Rules(np.stack(held_out, axis=1), coef))
    return side_by_side(rules)


def strongest(Z: np.ndarray, target: Target, cut: float) -> Rules:
    """One rule from the columns whose own z-score passes `cut`."""
    spread = np.sqrt((Z**2).sum(axis=0) * len(Z) / target.people) + 1e-9
    terms = target.values * Z / spread
    z = terms.sum(axis=0)
    held_out = (_shrink(z - target.group_sum(terms), cut) * Z / spread).sum(axis=1)
    return Rules(held_out[:, None], (_shrink(z, cut) / spread)[:, None])


def _shrink(z: np.ndarray, cut: float | np.ndarray) -> np.ndarray:
    return z - np.minimum(np.maximum(z, -cut), cut)


def blend(rules: Rules, target: Target, favour: Callable[[np.ndarray], np.ndarray]) -> Rules:
    """One rule: the standardised rules, averaged with weights `favour(evidence)`.

    Evidence is the z-score of a rule's held-out correlation with the labels. A row's own score
    uses weights without its group, which enters that correlation twice: scored by the others,
    and in scoring them. So choosing among many rules does not flatter the blend.
    """
    rows = len(rules.held_out)
    spread = np.sqrt(np.einsum("ij,ij->j", rules.held_out, rules.held_out) / rows)
    unit = (spread > 1e-9) / np.maximum(spread, 1e-9)
    scores = rules.held_out * unit
    terms = scores * (target.values * (np.sqrt(target.people) / rows))
    total = terms.sum(axis=0, keepdims=True)
    weights = favour(np.maximum(np.vstack([total - 2 * target.group_sum(terms), total]), 1e-3))
    weights /= weights.sum(axis=1, keepdims=True)
    held_out = np.einsum("ij,ij->i", weights[:-1], scores)
    return Rules(held_out[:, None], rules.coef @ (weights[-1] * unit)[:, None])


def likelihood(sharpness: float) -> Callable[[np.ndarray], np.ndarray]:
    """Weights exp(sharpness·z²); at ½ they are the rules' likelihoods."""

    def favour(z: np.ndarray) -> np.ndarray:
        exponent = sharpness * z * z
        return np.exp(exponent - exponent.max(axis=1, keepdims=True))

    return favour
