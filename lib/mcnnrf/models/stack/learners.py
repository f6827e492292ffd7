"""Linear learners whose leave-one-out scores come in closed form, and their blend.

"One" is a person or a family: all rows of a group are left out together. Building a learner is
the slow part and reads no label, so a permutation test builds it once and calls `fit` many times.
Every `Z` here has centred columns, and scores have the rows of people on their last axis.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.linalg import _umath_linalg

PENALTIES = np.logspace(-2, 1.5, 8)  # times √(p·max(n, p)), the scale of ZᵀZ's eigenvalues
SPARSE_PENALTIES = (0.5, 1.5)  # times max(n, p)
THRESHOLDS = (0.4, 0.6, 0.8)  # times √(2 log p), the largest z that noise alone would give


class Rule(NamedTuple):
    """A linear rule; or several, one to a row of each array."""

    held_out: np.ndarray
    """Each row's score from the rule fitted without its group."""
    coef: np.ndarray
    """Each feature's weight in the rule fitted on all rows."""


class Groups:
    """Which rows are left out together."""

    def __init__(self, codes: np.ndarray) -> None:
        _, unit, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        self.people = len(sizes)
        rows = np.argsort(unit, kind="stable")
        self.shared = [  # for each size above 1: groups × their rows
            rows[sizes[unit[rows]] == size].reshape(-1, size)
            for size in np.unique(sizes[sizes > 1])
        ]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the rows of its group."""
        totals = values.copy() if self.shared else values
        for members in self.shared:
            totals[..., members] = values[..., members].sum(axis=-1, keepdims=True)
        return totals


class Target:
    """The standardised labels."""

    def __init__(self, labels: np.ndarray, groups: Groups) -> None:
        self.groups, self.values = groups, (labels - labels.mean()) / labels.std()
        others = len(labels) - groups.sums(np.ones(len(labels)))
        self.held_out_mean = -groups.sums(self.values) / others


class Spectrum(NamedTuple):
    """Z·Zᵀ = axes·diag(variance)·axesᵀ, largest last, without its null space."""

    axes: np.ndarray
    variance: np.ndarray


def spectrum(Z: np.ndarray) -> Spectrum:
    wide = Z.shape[1] >= len(Z)
    # np.linalg.eigh would convert to double precision, and SciPy's would hold Python's lock.
    variance, vectors = _umath_linalg.eigh_lo(Z @ Z.T if wide else Z.T @ Z)
    first = np.searchsorted(variance, max(1e-9, 4 * np.finfo(Z.dtype).eps) * max(variance[-1], 1))
    variance, vectors = variance[first:], vectors[:, first:]
    return Spectrum(vectors if wide else Z @ (vectors / np.sqrt(variance)), variance)


class Smoother:
    """Ridge regression at several penalties: H = 1/n + axes·diag(kept)·axesᵀ for each."""

    def __init__(self, basis: Spectrum, penalties: np.ndarray, groups: Groups) -> None:
        self.axes, rows = basis.axes, len(basis.axes)
        self.inverse = 1 / (basis.variance + penalties[:, None].astype(self.axes.dtype))
        self.kept = basis.variance * self.inverse
        self._alone = 1 / (1 - 1 / rows - (self.kept @ (self.axes**2).T).astype(float))
        self._together = []
        for members in groups.shared:
            own = self.axes[members]
            hat = 1 / rows + (own * self.kept[:, None, None]) @ own.mT
            self._together.append((members, np.linalg.inv(np.eye(members.shape[1]) - hat)))

    def along(self, target: Target) -> np.ndarray:
        return target.values.astype(self.axes.dtype) @ self.axes

    def errors(self, target: Target, along: np.ndarray) -> np.ndarray:
        """Penalties × rows: the errors of the fits without each row's group."""
        return self.leave_out(target.values - (self.kept * along) @ self.axes.T)

    def leave_out(self, residuals: np.ndarray) -> np.ndarray:
        """(I − H_gg)⁻¹·residuals_g; a row for each penalty, or any number if there is one."""
        result = residuals * self._alone.astype(residuals.dtype)
        for members, inverse in self._together:
            result[:, members] = np.einsum("...ij,...j->...i", inverse, residuals[:, members])
        return result


def ridge_penalties(Z: np.ndarray) -> np.ndarray:
    return PENALTIES * np.sqrt(Z.shape[1] * max(Z.shape))


class Ridges:
    """A ridge regression on each of `parts`, averaged over its penalties and then over the parts.

    `whole` is the spectrum of Z, for a single part that holds every column.
    """

    def __init__(
        self,
        Z: np.ndarray,
        parts: Sequence[np.ndarray | slice],
        groups: Groups,
        whole: Spectrum | None = None,
    ) -> None:
        self.width, self.parts, self.tables = Z.shape[1], parts, [Z[:, part] for part in parts]
        self.smoothers = [
            Smoother(whole or spectrum(table), ridge_penalties(table), groups)
            for table in self.tables
        ]

    def candidates(self, target: Target) -> tuple[np.ndarray, list[np.ndarray]]:
        """Held-out scores as parts × penalties × rows, and each part's weights on its axes."""
        errors, duals = [], []
        for smoother in self.smoothers:
            along = smoother.along(target)
            errors.append(smoother.errors(target, along))
            duals.append(smoother.inverse * along)
        # The intercept goes: with one row out it leans to the other group, which reads as signal.
        return target.values - target.held_out_mean - np.array(errors), duals

    def fit(self, target: Target) -> Rule:
        candidates, duals = self.candidates(target)
        of_parts, by_penalty = blend(candidates, target, likelihood(1.0))
        held_out, by_part = blend(of_parts, target, np.square)
        coef = np.zeros(self.width)
        for at, weights in enumerate(by_penalty * by_part[:, None]):
            dual = (weights @ duals[at]).astype(duals[at].dtype)
            coef[self.parts[at]] = self.smoothers[at].axes @ dual @ self.tables[at]
        return Rule(held_out, coef)


class Sparse:
    """Rules from the few features that differ once what the others explain is taken out.

    Each feature's ridge weight, as a z-score, is soft-thresholded; the survivors weigh the part
    of their feature that a ridge regression on all features leaves unexplained.
    """

    def __init__(self, Z: np.ndarray, basis: Spectrum, groups: Groups) -> None:
        self.Z, self.penalties = Z, np.multiply(SPARSE_PENALTIES, max(Z.shape))
        self.cuts = np.multiply(THRESHOLDS, np.sqrt(2 * np.log(Z.shape[1])))
        self.smoothers = [Smoother(basis, penalty[None], groups) for penalty in self.penalties]
        self.loadings = Z.T @ basis.axes
        squares = self.loadings**2
        self.spreads = [np.sqrt(squares @ (1 - one.kept[0]) ** 2) + 1e-9 for one in self.smoothers]
        # Features × rows, filled in as features come near a cut.
        self._unexplained = np.empty((len(self.penalties), *Z.T.shape), Z.dtype)
        self._filled = np.zeros(self._unexplained.shape[:2], dtype=bool)

    def unexplained(self, at: int, features: np.ndarray) -> np.ndarray:
        """At one penalty, what the others leave of these features, scaled to length 1."""
        new, smoother = features[~self._filled[at, features]], self.smoothers[at]
        left = self.loadings[new] @ (smoother.axes * (1 - smoother.kept)).T
        left /= self.spreads[at][new, None]
        self._unexplained[at, new], self._filled[at, new] = left, True
        return left if len(new) == len(features) else self._unexplained[at, features]

    def candidates(self, target: Target) -> Rule:
        """A rule for each penalty and cut."""
        along, held_out, coefs, pulls = self.smoothers[0].along(target), [], [], []
        for at, (smoother, spread) in enumerate(zip(self.smoothers, self.spreads, strict=True)):
            z = self.loadings @ ((1 - smoother.kept[0]) * along) / spread
            # Features that no one group's absence could lift over the lowest cut cost nothing more.
            near = np.flatnonzero(np.abs(z) > self.cuts[0] - 12 / np.sqrt(target.groups.people))
            own, errors = self.unexplained(at, near), smoother.errors(target, along)
            z_without = z[near, None] - target.groups.sums(own * errors.astype(own.dtype))
            new = smoother.leave_out(own)
            for cut in self.cuts.tolist():
                held_out.append(np.einsum("ji,ji->i", shrink(z_without, cut), new))
                coefs.append(shrink(z, cut) / spread)
                pulls.append(shrink(z[near], cut) @ own / float(self.penalties[at]))
        return Rule(np.array(held_out, float), np.array(coefs) - np.array(pulls) @ self.Z)

    def fit(self, target: Target) -> Rule:
        return blended(self.candidates(target), target, likelihood(0.5))


def strongest(Z: np.ndarray, target: Target, cut: float) -> Rule:
    """One rule from the columns whose own z-score passes `cut`."""
    spread = np.sqrt((Z**2).sum(axis=0) * len(Z) / target.groups.people) + 1e-9
    columns = Z.T / spread[:, None]
    terms = target.values * columns
    z = terms.sum(axis=1)
    held_out = (shrink(z[:, None] - target.groups.sums(terms), cut) * columns).sum(axis=0)
    return Rule(held_out, shrink(z, cut) / spread)


def shrink(z: np.ndarray, cut: float) -> np.ndarray:
    return z - z.clip(-cut, cut)


Favour = Callable[[np.ndarray], np.ndarray]


def blend(held_out: np.ndarray, target: Target, favour: Favour) -> tuple[np.ndarray, np.ndarray]:
    """Standardise (…, rules, rows) scores and average them with weights `favour(evidence)`.

    Evidence is the z-score of a rule's held-out correlation with the labels. A row's own score
    uses weights without its group, which enters that correlation twice: scored by the others,
    and in scoring them. So choosing among many rules does not flatter the blend.

    Returns the blend's held-out scores, and each rule's weight for new people.
    """
    rows = held_out.shape[-1]
    spread = np.sqrt((held_out**2).sum(axis=-1, keepdims=True) / rows)
    unit = (spread > 1e-9) / np.maximum(spread, 1e-9)
    scores = held_out * unit
    terms = scores * (target.values * (np.sqrt(target.groups.people) / rows))
    total = terms.sum(axis=-1, keepdims=True)
    evidence = np.concatenate([total - 2 * target.groups.sums(terms), total], axis=-1)
    weights = favour(np.maximum(evidence, 1e-3))
    weights /= weights.sum(axis=-2, keepdims=True)
    return (weights[..., :-1] * scores).sum(axis=-2), weights[..., -1] * unit[..., 0]


def blended(rules: Rule, target: Target, favour: Favour) -> Rule:
    held_out, weights = blend(rules.held_out, target, favour)
    return Rule(held_out, weights @ rules.coef)


def likelihood(sharpness: float) -> Favour:
    """Weights exp(sharpness·z²); at ½ they are the rules' likelihoods."""

    def favour(z: np.ndarray) -> np.ndarray:
        exponent = sharpness * z * z
        return np.exp(exponent - exponent.max(axis=-2, keepdims=True))

    return favour
