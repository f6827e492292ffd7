"""The choices that the paper leaves open, compared on simulated cohorts.

Each of 12 cohorts trains on 160 or 260 people and is scored on the rest of 1,000.
"""

import itertools

import numpy as np
import pandas as pd

from benchmarks.timing import show
from mcnnrf.cohort.simulate import simulate
from mcnnrf.models import MCNN
from mcnnrf.networks.network import HIDDEN
from mcnnrf.outcomes.auc import auc
from mcnnrf.prepare.forest import Forest

VARIANTS = {
    "Trained all at once": {"phases": "joint"},
    "Branches pretrained": {"phases": "pretrained"},
    "Constant kernels": {"kernels": "constant"},
}


def main() -> None:
    rows = []
    for kind, seed in itertools.product(("realistic", "dense", "sparse"), range(101, 105)):
        cohort = simulate(patients=500, controls=500, kind=kind, seed=seed)
        X, y = cohort.features, cohort.labels.to_numpy()
        train = (cohort.labels.groupby(y).cumcount() < (80 if seed % 2 else 130)).to_numpy()
        for name, change in VARIANTS.items():
            model = MCNN(**change).fit(X[train], y[train])
            outputs = model.outputs(X)
            last = outputs["hidden"][:, -HIDDEN:]
            scores = [
                outputs["logit"],
                Forest().fit(last[train], y[train]).predict_proba(last)[:, 1],
                model.predict_proba(X)[:, 1],
            ]
            rows.append([name, *auc(y[~train], np.transpose(scores)[~train])])
    means = pd.DataFrame(rows).groupby(0, sort=False).mean().map("{:.3f}".format)
    columns = [
        "MJA network",
        "Dense head",
        "Forest on the last hidden layer",
        "Forest on all three",
    ]
    show("Mean test AUC, simulated cohorts", means.reset_index().to_numpy(), columns)


if __name__ == "__main__":
    main()
