"""Our mRMR beside mrmr_selection, on simulated EEG tables."""

import numpy as np
import pandas as pd
from mrmr import mrmr_classif

from benchmarks.timing import seconds, show
from mcnnrf.cohort.simulate import simulate
from mcnnrf.prepare.mrmr import mrmr_ranking


def compare(people: int, features: int, count: int) -> list[str]:
    cohort = simulate(patients=people // 2, controls=people // 2, eeg_features=features, missing=0)
    X, y = cohort.block("eeg").to_numpy(), cohort.labels.to_numpy()
    theirs: list[int] = []
    table, labels = pd.DataFrame(X), pd.Series(y)
    slow = seconds(lambda: theirs.extend(mrmr_classif(table, labels, count, show_progress=False)))
    fast = np.median([seconds(lambda: mrmr_ranking(X, y, count)) for _ in range(7)])
    same = "yes" if theirs == list(mrmr_ranking(X, y, count)) else "NO"
    task = f"{count} of {features:,} features, {people} people"
    return [task, f"{slow:.1f} s", f"{fast:.4f} s", f"{slow / fast:,.0f}×", same]


if __name__ == "__main__":
    rows = [compare(160, 541, 50), compare(276, 1224, 100)]
    show("mRMR", rows, ["Task", "mrmr_selection", "Ours", "Faster", "Same ranking"])
