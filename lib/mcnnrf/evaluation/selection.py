"""What the paper's preparation chooses in each fold."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from mcnnrf.cohort.cohort import Cohort
from mcnnrf.evaluation.fold import rows_of, seeded
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.splits import Split
from mcnnrf.models.paper import MCNN
from mcnnrf.models.preparation import prepare


class Selections(NamedTuple):
    curves: pd.DataFrame
    """The inner AUC at each N, per modality and fold."""
    chosen: pd.DataFrame
    """The share of folds that keep each feature, most often kept first."""


def select_in_fold(cohort: Cohort, split: Split, model: MCNN) -> dict[str, dict]:
    requests = seeded(model, split.seed).requests(*rows_of(cohort, split.train))
    found = {}
    for name, request, (done, _) in zip(model.modalities, requests, prepare(requests), strict=True):
        selector = done.pipeline["select"]
        kept = cohort.features.columns[request.columns[selector.selected_]]
        found[name] = {"sizes": selector.sizes_, "scores": selector.scores_, "kept": list(kept)}
    return found


def selections(runner: Runner, splits: Sequence[Split], model: MCNN) -> Selections:
    """Fit `model`'s preparation in every fold. The networks then reuse these same fits."""
    folds = runner.compute(select_in_fold, [(split, model) for split in splits], "Selecting")
    curves = pd.DataFrame(
        (modality, number, size, score)
        for number, fold in enumerate(folds)
        for modality, found in fold.items()
        for size, score in zip(found["sizes"], found["scores"], strict=True)
    ).set_axis(["modality", "split", "n", "auc"], axis=1)
    kept = pd.Series([name for fold in folds for found in fold.values() for name in found["kept"]])
    chosen = pd.DataFrame(
        [(*name.split(":", 1), count / len(folds)) for name, count in kept.value_counts().items()],
        columns=["modality", "feature", "share"],
    )
    return Selections(curves, chosen.sort_values(["share", "feature"], ascending=[False, True]))
