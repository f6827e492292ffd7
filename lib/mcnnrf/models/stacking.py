"""Stack's arithmetic, on plain arrays: one score per modality, then their combination."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from mcnnrf.errors import InputError
from mcnnrf.models import learners
from mcnnrf.models.columns import BLOCKS
from mcnnrf.models.families import cluster_families
from mcnnrf.models.learners import Rules, Spectrum, Target, blend, likelihood, side_by_side
from mcnnrf.models.scaling import Scaling, fit_scaling
from mcnnrf.prepare.folds import most_folds

LEARNERS = ("dense", "families", "clusters", "sparse", "cross")
EEG, MRI, CROSS = BLOCKS.index("eeg"), BLOCKS.index("mri"), len(BLOCKS)
FACTORS = 3  # principal components of each modality whose products may enter
CROSS_CUT = 2.0  # the z-score that such a product must pass
CROSS_DOUBT = 1.0  # standard errors taken off the cross-modal score's held-out effect
LARGE = 500  # with more people and features than this, clusters beside families cost too much
PRIOR_PEOPLE = 50  # the combiner leans towards independent scores as if from this many people


class Weights(NamedTuple):
    """All that a fitted Stack knows. No array has an axis of people.

    A person's pattern is the sum of 2^b over the blocks b (of `BLOCKS`) that they have.
    """

    block: np.ndarray
    """Per feature: its position in `BLOCKS`, or -1 if the model does not use it."""
    logged: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    coef: np.ndarray
    """Per feature: its weight in its block's score."""
    factors: np.ndarray
    """Features × FACTORS: loadings on the principal components of the feature's modality."""
    cross: np.ndarray
    """EEG components × MRI components: the weights of their products."""
    mix: np.ndarray
    """Patterns × 4: log-odds per unit of each block's score, then of the cross-modal one."""
    intercept: np.ndarray
    """Per pattern."""
    cutoff: np.ndarray
    """One number: the probability above which the wanted specificity is reached."""

    def patterns(self, X: np.ndarray) -> np.ndarray:
        members = self.block[:, None] == np.arange(len(BLOCKS))
        has = (~np.isnan(X)).astype(np.float32) @ members.astype(np.float32) > 0
        return has @ 2 ** np.arange(len(BLOCKS))

    def contributions(self, X: np.ndarray) -> np.ndarray:
        Z, mix = self._scores(X), self.mix[self.patterns(X)]
        slopes = mix[:, self.block] * self.coef
        if self.cross.any():  # a product is shared equally between its two sides
            eeg, mri = self._loadings()
            pull = Z @ mri @ self.cross.T @ eeg.T + Z @ eeg @ self.cross @ mri.T
            slopes += mix[:, [CROSS]] / 2 * pull
        return slopes * Z

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        Z, pattern = self._scores(X), self.patterns(X)
        scores = Z @ (self.coef[:, None] * (self.block[:, None] == np.arange(CROSS + 1)))
        if self.cross.any():
            eeg, mri = self._loadings()
            scores[:, CROSS] = (Z @ eeg @ self.cross * (Z @ mri)).sum(axis=1)
        return (scores * self.mix[pattern]).sum(axis=1) + self.intercept[pattern]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return Scaling(self.logged, self.centre, self.scale).scores(X)

    def _loadings(self) -> list[np.ndarray]:
        return [self.factors * (self.block == side)[:, None] for side in (EEG, MRI)]


def fit_weights(
    X: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray | None,
    blocks: Mapping[str, np.ndarray],
    families: Mapping[str, Sequence[np.ndarray]],
    using: Collection[str] = LEARNERS,
    specificity: float = 0.9,
) -> Weights:
    """`blocks` holds column positions in X, and `families` positions within a block."""
    people, width = X.shape
    block, logged = np.full(width, -1), np.zeros(width, dtype=bool)
    centre, scale, coef = np.zeros(width), np.full(width, np.inf), np.zeros(width)
    factors, cross = np.zeros((width, FACTORS)), np.zeros((FACTORS, FACTORS))
    held_out = np.full((people, CROSS + 1), np.nan)
    components = np.full((len(BLOCKS), people, FACTORS), np.nan)
    everyone = Target(labels, groups) if _enough(labels, groups) else None

    def target_of(rows: np.ndarray) -> Target | None:
        if rows.all():
            return everyone
        part = labels[rows], None if groups is None else groups[rows]
        return Target(*part) if _enough(*part) else None

    for name, columns in blocks.items():
        at, values = BLOCKS.index(name), X[:, columns]
        rows = ~np.isnan(values).all(axis=1)
        # A block learns only from the people who have it, so its absence can teach nothing.
        if (target := target_of(rows)) is None:
            continue
        values = values if rows.all() else values[rows]
        scaling = fit_scaling(values)
        block[columns] = at
        logged[columns], centre[columns], scale[columns] = scaling
        Z = scaling.scores(values)
        mean = Z.sum(axis=0) / len(Z)  # not quite 0, after capping
        Z -= mean
        basis = learners.spectrum(Z)
        rule = _block_rule(Z, basis, target, families.get(name, ()), using)
        coef[columns] = rule.coef[:, 0]
        held_out[rows, at] = rule.held_out[:, 0] + mean @ rule.coef[:, 0]
        if "cross" in using and at in (EEG, MRI) and len(basis.variance) >= FACTORS:
            factors[columns] = loadings = (
                Z.T @ basis.axes[:, -FACTORS:] * np.sqrt(len(Z)) / basis.variance[-FACTORS:]
            )
            components[at, rows] = Z @ loadings + mean @ loadings
    if (block < 0).all():
        raise InputError(
            "Stack needs at least 2 unrelated people in each group who have one of "
            f"{', '.join(blocks)}. Add people, or check that these columns are not empty."
        )

    products = (components[EEG, :, :, None] * components[MRI, :, None, :]).reshape(people, -1)
    rows = ~np.isnan(products[:, 0])
    if rows.any() and (target := target_of(rows)) is not None:
        mean = products[rows].mean(axis=0)
        rule = learners.strongest(products[rows] - mean, target, CROSS_CUT)
        if rule.coef.any():
            cross = rule.coef.reshape(cross.shape)
            held_out[rows, CROSS] = rule.held_out[:, 0] + mean @ rule.coef[:, 0]

    assert everyone is not None  # some block had enough people
    mix, intercept = _combine(held_out, labels, everyone.people / people)
    cutoff = _cutoff(held_out[labels == 0], mix, intercept, specificity)
    return Weights(block, logged, centre, scale, coef, factors, cross, mix, intercept, cutoff)


def _enough(labels: np.ndarray, groups: np.ndarray | None) -> bool:
    if groups is None:
        return 2 <= labels.sum() <= len(labels) - 2
    return most_folds(labels, groups) >= 2


def _block_rule(
    Z: np.ndarray,
    basis: Spectrum,
    target: Target,
    families: Sequence[np.ndarray],
    using: Collection[str],
) -> Rules:
    rules = []
    if "families" in using and len(families) > 1:
        rules.append(_by_family(Z, families, target))
    redundant = bool(rules) and min(Z.shape) > LARGE
    if (
        "clusters" in using
        and not redundant
        and len(clusters := cluster_families(Z, basis.axes)) > 1
    ):
        rules.append(_by_family(Z, clusters, target))
    if "sparse" in using and Z.shape[1] >= 5:
        rules.append(blend(learners.sparse(Z, basis, target), target, likelihood(0.5)))
    if "dense" in using or not rules:
        rules.append(_tuned_ridge(Z, basis, target))
    return rules[0] if len(rules) == 1 else blend(side_by_side(rules), target, likelihood(0.1))


def _tuned_ridge(Z: np.ndarray, basis: Spectrum, target: Target) -> Rules:
    return blend(learners.ridge(Z, basis, target), target, likelihood(1.0))


def _by_family(Z: np.ndarray, families: Sequence[np.ndarray], target: Target) -> Rules:
    each = Rules(np.empty((len(Z), len(families))), np.zeros((Z.shape[1], len(families))))
    for at, columns in enumerate(families):
        part = Z[:, columns]
        rule = _tuned_ridge(part, learners.spectrum(part), target)
        each.held_out[:, at], each.coef[columns, at] = rule.held_out[:, 0], rule.coef[:, 0]
    return blend(each, target, np.square)


# Patterns × scores: which scores a person with that pattern has.
_HAS = (np.arange(2 ** len(BLOCKS))[:, None] >> np.arange(len(BLOCKS))) % 2 == 1
_HAS = np.column_stack([_HAS, _HAS[:, EEG] & _HAS[:, MRI]])


def _combine(
    held_out: np.ndarray, labels: np.ndarray, people_per_row: float
) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminants of the held-out scores, with weights ≥ 0, one for each pattern.

    Each mean and correlation comes from everyone who has those scores, with the two classes
    counting equally, so neither the class sizes nor who lacks a modality moves the log-odds.
    """
    known = ~np.isnan(held_out)
    scores, member = np.where(known, held_out, 0), np.eye(2)[labels]
    counts = np.maximum(member.T @ known, 1)
    means = member.T @ scores / counts
    deviation = (scores - means[labels]) * known / np.sqrt(2 * counts[labels])
    covariance = deviation.T @ deviation
    gap = means[1] - means[0]
    usable = np.diag(covariance) + gap**2 > 1e-18
    # The floor keeps the log-odds finite when the groups are perfectly apart.
    spread = np.where(usable, np.sqrt(np.diag(covariance) + 0.01 * gap**2), 1)
    correlation = covariance / np.outer(spread, spread)
    np.fill_diagonal(correlation, 1)
    error = np.sqrt((1 / counts).sum(axis=0) / people_per_row)
    effect = gap / spread - CROSS_DOUBT * error * (np.arange(CROSS + 1) == CROSS)
    effect = np.maximum(effect, 0)
    effect *= effect**2 / (effect**2 + error**2)  # a weak effect is partly luck
    effect[:CROSS] += 1e-3  # with no evidence at all, people are still ranked

    together = known.T @ known.astype(float)
    sizes = np.maximum(np.diag(together), 1)
    # Gaps in the overlap pulled `correlation` towards 0, which would count shared signal twice.
    full = np.clip(correlation * np.sqrt(np.outer(sizes, sizes)) / np.maximum(together, 1), -1, 1)
    lean = np.sqrt(sizes / (sizes + PRIOR_PEOPLE / people_per_row))
    shrunk = correlation * np.outer(lean, lean)
    np.fill_diagonal(shrunk, 1)

    mix = np.zeros(_HAS.shape)
    for pattern, has in enumerate(_HAS & usable & (effect > 0)):
        at = np.flatnonzero(has)
        if len(at) > 1:
            root = np.linalg.cholesky(shrunk[at][:, at])
            mix[pattern, at] = nnls(root.T, np.linalg.solve(root, effect[at]))[0]
        else:
            mix[pattern, at] = 1
    variance = np.maximum((mix @ full * mix).sum(axis=1), 0.25 * (mix**2).sum(axis=1) + 1e-300)
    mix *= (mix @ effect / variance)[:, None] / spread
    return mix, -mix @ means.mean(axis=0)


def _cutoff(
    controls: np.ndarray, mix: np.ndarray, intercept: np.ndarray, specificity: float
) -> np.ndarray:
    """From the held-out scores of the controls with the most modalities."""
    has = ~np.isnan(controls[:, :CROSS])
    fullest = has.sum(axis=1) == has.sum(axis=1).max()
    pattern = has[fullest] @ 2 ** np.arange(CROSS)
    odds = np.sort(np.nansum(controls[fullest] * mix[pattern], axis=1) + intercept[pattern])
    # On average, a new control scores below the k-th of n with probability k / (n + 1).
    ranks = np.arange(1, len(odds) + 1)
    return np.asarray(expit(np.interp(specificity * (len(odds) + 1), ranks, odds)))
