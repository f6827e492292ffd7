"""The power that `mcnnrf power` promises, beside that of the real procedure, on simulated cohorts.

The default takes about 10 minutes on 2 cores. Its seeds played no part in fitting the formula.
"""

import argparse
from functools import partial

import joblib
import numpy as np
from scipy import stats

from benchmarks.added_value import FOLDS, SHORT, with_and_without
from benchmarks.information import Draw, rates, simulated, weak
from benchmarks.timing import show
from mcnnrf.analyses.planning import Plan
from mcnnrf.evaluation.comparison import standard_error
from mcnnrf.outcomes.auc import auc
from mcnnrf.outcomes.folds import stratified_folds

LARGE = 5000
POPULATIONS: dict[str, tuple[Draw, tuple[int, ...]]] = {
    "Strong EEG": (partial(simulated, kind="realistic"), (60, 120)),
    "Weak EEG": (weak, (120, 400)),
    "24 + 12 features": (partial(weak, mixed=0.8, widths=(24, 12)), (80, 200)),
    "1 patient in 3": (partial(weak, mixed=0.4, share=1 / 3), (72, 150)),
    "100 + 40 features": (partial(simulated, kind="realistic", widths=(100, 40)), (70, 130)),
}


def large_study(draw: Draw) -> np.ndarray:
    """The AUCs with and without EEG, in new people, of Stack fitted on very many."""
    cohort = draw(5 * LARGE, 0)
    train, test = np.split(np.arange(len(cohort)), [LARGE])
    labels = cohort.labels.to_numpy()
    return auc(labels[test], with_and_without(cohort.features, labels, train, test).T)


def shows_a_gain(draw: Draw, people: int, seed: int) -> bool:
    """At 10 × 3 folds."""
    cohort = draw(people, seed)
    labels = cohort.labels.to_numpy()
    scores = [
        auc(labels[test], with_and_without(cohort.features, labels, train, test).T)
        for repeat in range(SHORT)
        for train, test in stratified_folds(labels == 1, None, FOLDS, repeat)
    ]
    value, baseline = np.reshape(np.transpose(scores), (2, SHORT, FOLDS))
    gains = value - baseline
    error = standard_error(gains, 4 * people * labels.var())
    low = gains.mean() - stats.t.ppf(0.975, gains.size - 1) * error
    return low > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cohorts", type=int, default=300, help="for each gain; information gets 4×"
    )
    cohorts, rows = parser.parse_args().cohorts, []
    for name, (draw, sizes) in POPULATIONS.items():
        (value, baseline), sample = large_study(draw), draw(600, 0)
        plan = Plan(baseline, value - baseline, sample.labels.mean(), sample.block("eeg").shape[1])
        for people in sizes:
            seeds = range(10**4 * people + 10**6, 10**4 * people + 10**6 + cohorts)
            found = joblib.Parallel(-1)(
                joblib.delayed(shows_a_gain)(draw, people, s) for s in seeds
            )
            information = rates(draw, (people,), 5 * 10**6, 4 * cohorts).item()
            planned = plan.power_of_information(people), plan.power_of_gain(people)
            shares = planned[0], information, planned[1], np.mean(found)
            aucs = f"{baseline:.3f} to {value:.3f}"
            rows.append([name, aucs, people, *(f"{share:.0%}" for share in shares)])
    columns = ["Information: planned", "Found", "Gain: planned", "Found"]
    show(f"Power in {cohorts} simulated cohorts", rows, ["Truth", "AUC", "People", *columns])


if __name__ == "__main__":
    main()
