"""How often a lone modality or a replacement gets a false "yes", on simulated cohorts.

Each cohort goes through `Run.answers`, at 10 × 3 folds. "Carries information" counts as a "yes".
The default takes about 25 minutes.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import show
from mcnnrf.analyses.trial import p_information
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.cohort.simulate import simulate
from mcnnrf.evaluation.comparison import POSITIVE, Gain, compare, verdict
from mcnnrf.run import Run

SIZES = (60, 120, 240)
REPLACEMENT = '[[questions]]\nuse = "eeg"\ninstead_of = "mri"\nmargin = {}'
# The simulator's kind, the blocks that are kept, and the question.
NULLS = {
    "A lone modality is noise": ("eeg_noise", "eeg", ""),
    "A lone modality only measures age": ("eeg_measures_age", "eeg|covariate", ""),
    "Noise would replace noise": ("eeg_noise", "eeg|mri|covariate", REPLACEMENT),
    "A replacement loses exactly the margin": ("realistic", "eeg|mri|covariate", REPLACEMENT),
}


def draw(null: str, size: int, seed: int) -> Cohort:
    kind, blocks, _ = NULLS[null]
    half, random = size // 2, np.random.default_rng([seed, size])
    cohort = simulate(
        patients=half, controls=half, eeg_features=16, mri_features=8, kind=kind, seed=seed
    )
    X = cohort.features.filter(regex=f"^({blocks}):").copy()
    eeg, mri = (X.filter(regex=f"^{name}:") for name in ("eeg", "mri"))
    if null == "Noise would replace noise":
        X[mri.columns] = random.permutation(mri.to_numpy())
    if kind == "realistic":  # each EEG is mixed with a stranger's
        X[eeg.columns] += 1.2 * random.permutation((eeg - eeg.mean()).fillna(0).to_numpy())
    return replace(cohort, features=X, site=None)


def gain_of(run: Run) -> Gain:
    question = run.question
    models = question.models(question.proposed, question.baseline)
    return compare(run.evaluate(models).predictions, *models)


def at_face_value(run: Run) -> str:
    question = run.question
    p = p_information(question, run.runner_for(question)) if question.margin is None else None
    return verdict(gain_of(run), 0.02, (), question.margin, p)


def false_yes(null: str, size: int, cohorts: int, folder: Path) -> str:
    def runs(margin: float) -> Iterator[Run]:
        study, first = folder / "study.toml", 10**7 * (1 + list(NULLS).index(null)) + 10**4 * size
        study.write_text(
            f"[simulation]\n[evaluation]\nrepeats = 3\n{NULLS[null][2].format(margin)}"
        )
        run = Run(study, folder, jobs=1)
        for seed in range(first, first + cohorts):
            run.cohort = draw(null, size, seed)
            yield run

    margin = 0.05
    if NULLS[null][0] == "realistic":
        # Cross-validation is unbiased for the expected loss, so the mean of all cohorts gives it.
        margin = -np.mean([gain_of(run).gain for run in runs(margin)])
    # The checks can only withhold a "yes", so the other cohorts are spared them.
    tempting = (run for run in runs(margin) if at_face_value(run) in POSITIVE)
    found = [run.answers()[0].verdict in POSITIVE for run in tempting]
    return f"{sum(found) / cohorts:.1%} ({len(found) / cohorts:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=400, help="for each null and size")
    cohorts = parser.parse_args().cohorts
    with tempfile.TemporaryDirectory() as folder:
        show(
            f'A false "yes" (and without the checks), in {cohorts} simulated cohorts a cell',
            [[n, *(false_yes(n, size, cohorts, Path(folder)) for size in SIZES)] for n in NULLS],
            ["Simulated truth", *(f"{size} people" for size in SIZES)],
        )


if __name__ == "__main__":
    main()
