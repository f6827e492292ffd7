"""Stratified folds that keep a person's visits, or a family, together."""

import numpy as np
from numpy.typing import ArrayLike

from mcnnrf.errors import InputError

Fold = tuple[np.ndarray, np.ndarray]


def most_folds(labels: ArrayLike, groups: ArrayLike | None) -> int:
    """How many folds can each be given a patient and a control."""
    patient = np.asarray(labels) == 1
    units = np.arange(len(patient)) if groups is None else np.asarray(groups)
    return min(len(np.unique(units[patient])), len(np.unique(units[~patient])))


def stratified_folds(
    labels: ArrayLike, groups: ArrayLike | None, folds: int, seed: int
) -> list[Fold]:
    """(train, test) row positions, with both classes in every test fold.

    scikit-learn's StratifiedGroupKFold is too slow for inner loops and can leave a class out
    of a fold, whose AUC is then undefined.
    """
    patient = np.asarray(labels) == 1
    possible = most_folds(patient, groups)
    if not 2 <= folds <= possible:
        raise InputError(
            f"{folds} folds need at least {max(folds, 2)} unrelated people in each group, but the "
            f"smaller group has {possible}. Use fewer folds or more people."
        )
    unit = np.arange(len(patient)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.stack([np.bincount(unit, ~patient), np.bincount(unit, patient)], axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    # Mixed families go first and large ones next, so that single people can even the folds out.
    order = shuffled[np.lexsort((-sizes[shuffled].sum(axis=1), ~sizes[shuffled].all(axis=1)))]
    filled = [[0.0, 0.0] for _ in range(folds)]
    fold_of = np.empty(len(sizes), dtype=int)
    for index, (controls, patients) in zip(order, sizes[order].tolist(), strict=True):
        crowding = [(c * controls + p * patients, c + p) for c, p in filled]
        fold_of[index] = fold = crowding.index(min(crowding))
        filled[fold] = [filled[fold][0] + controls, filled[fold][1] + patients]
    return [
        (np.flatnonzero(fold_of[unit] != fold), np.flatnonzero(fold_of[unit] == fold))
        for fold in range(folds)
    ]


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Weights with mean 1 under which the two classes count equally."""
    return (len(labels) / (2 * np.bincount(labels)))[labels]
