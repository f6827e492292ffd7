"""WRONG ON PURPOSE: two ways to let test people into training, to measure what each would buy.

Only notebook 05's demonstration calls this. It returns summary scores and no predictions, so its
numbers cannot reach `metrics.csv`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mcnnrf.analyses.permutation import shuffles
from mcnnrf.architecture import Fit
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.evaluation.fold import rows_of, seeded
from mcnnrf.evaluation.metrics import summarise
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.splits import Split, seed_from
from mcnnrf.models.paper import MCNN, network_fits, train_networks
from mcnnrf.prepare.forest import Forest

HONEST, SELECTION, NETWORK = (
    "All inside the folds",
    "Selection before splitting",
    "Network before splitting",
)


def leaky_folds(cohort: Cohort, model: MCNN, leak: str, splits: Sequence[Split]) -> list[list]:
    """Each split's test probabilities, from features that were selected with everyone."""
    from mcnnrf.networks.train import apply

    (everyone,) = network_fits([(model, *rows_of(cohort, np.arange(len(cohort))))])
    x, labels, probabilities = everyone.x, everyone.labels, []
    for split in splits:
        fit: Fit = everyone
        if leak == SELECTION:
            fit = everyone._replace(x=x[split.train], labels=labels[split.train], seed=split.seed)
        hidden = apply(train_networks([fit])[0], x)["hidden"]
        forest = Forest(model.trees, split.seed).fit(hidden[split.train], labels[split.train])
        probabilities.append(forest.predict_proba(hidden[split.test])[:, 1].tolist())
    return probabilities


def what_leakage_buys(runner: Runner, model: MCNN, repeats: int) -> pd.DataFrame:
    """Scores of the honest protocol and the two leaky ones, on real and on shuffled labels."""
    real, seed = runner.cohort.complete, runner.settings.seed
    (labels,) = shuffles(replace(real, site=None), 1, seed_from(seed, 7))
    scrambled = replace(real, labels=pd.Series(labels, real.labels.index))
    model, rows = seeded(model, seed), []
    for name, cohort in (("Real", real), ("Shuffled", scrambled)):
        own = runner.on(cohort)
        splits = own.splits(repeats=repeats)
        honest = own.evaluate({HONEST: model}, splits).predictions
        tasks = [(model, leak, splits) for leak in (SELECTION, NETWORK)]
        leaked = [
            honest.assign(model=task[1], probability=np.concatenate(folds))
            for task, folds in zip(tasks, own.compute(leaky_folds, tasks, "Leaking"), strict=True)
        ]
        rows.append(summarise(pd.concat([honest, *leaked])).assign(labels=name))
    table = pd.concat(rows).query("metric in ('auc', 'accuracy')")
    return table[["labels", "model", "metric", "value", "ci_low", "ci_high"]].rename(
        columns={"model": "procedure"}
    )
