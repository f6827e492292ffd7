"""Could this AUC arise by chance? Refit the whole pipeline on shuffled diagnoses."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcnnrf.auc import auc
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.evaluation.fold import FoldTask, fit_folds
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.splits import Splitter, seed_from

FOLDS = 5


class PermutationTest(NamedTuple):
    observed: float
    null: np.ndarray
    p_value: float


def shuffled(cohort: Cohort, seed: int, within_site: bool = True) -> Cohort:
    """The cohort with its diagnoses dealt out afresh, a whole person or family at a time.

    They swap labels only with others of the same sites and available modalities, so that
    whatever those alone reveal stays in the null. Families with both diagnoses swap with those
    of their size, and among their own members.
    """
    random = np.random.default_rng(seed)
    kind = cohort.has("eeg") + 2 * cohort.has("mri")
    if within_site and cohort.site is not None:
        kind = kind + 4 * (pd.factorize(cohort.site)[0] + 1)
    order = np.lexsort((random.random(len(cohort)), kind, cohort.groups.to_numpy()))
    families = np.split(order, np.flatnonzero(np.diff(cohort.groups.to_numpy()[order])) + 1)
    alike = defaultdict(list)
    labels = cohort.labels.to_numpy().copy()
    mixed = defaultdict(list)
    for members in families:
        if np.ptp(labels[members]):
            mixed[tuple(kind[members])].append(members)
        else:
            alike[frozenset(kind[members].tolist())].append(members)
    for units in alike.values():
        dealt = random.permutation(labels[[members[0] for members in units]])
        labels[np.concatenate(units)] = np.repeat(dealt, [len(members) for members in units])
    for rows in map(np.array, mixed.values()):
        donors = random.permutation(rows)
        within = np.lexsort((random.random(rows.shape), kind[rows]))
        labels[rows] = labels[np.take_along_axis(donors, within, axis=1)]
    return replace(cohort, labels=pd.Series(labels, cohort.labels.index, name=cohort.labels.name))


def permuted_auc(cohort: Cohort, model: Any, seed: int, permutation: int) -> float:
    """One cross-validation, from the splits onwards; permutation 0 keeps the true labels."""
    if permutation:
        cohort = shuffled(cohort, seed_from(seed, 6, permutation))
    aucs = []
    for split in Splitter(cohort).cv(FOLDS, 1, seed):
        (fold,) = fit_folds(cohort, [FoldTask(split, {"model": model}, {}, None)])
        aucs.append(auc(cohort.labels.iloc[split.test], fold["model"]["probabilities"][""]))
    return float(np.mean(aucs))


def permutation_test(runner: Runner, model: Any, permutations: int, seed: int) -> PermutationTest:
    tasks = [(model, seed, number) for number in range(permutations + 1)]
    aucs = np.array(runner.compute(permuted_auc, tasks, "Permuting"))
    return PermutationTest(aucs[0], aucs[1:], float(np.mean(aucs >= aucs[0] - 1e-12)))
