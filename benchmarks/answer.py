"""`mcnnrf answer`, cold, and its two models beside scikit-learn's nested stacking.

`python -m benchmarks.answer` uses BioFIND; name another study, or `large` for 2,000 simulated
people with 11,000 features in CSV files.
"""

import argparse
import tempfile
import threading
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import peak_gigabytes, show, start
from mcnnrf.cohort.simulate import simulate
from mcnnrf.evaluation.metrics import fold_scores
from mcnnrf.run import Run

LARGE_STUDY = """
[participants]
file = "participants.csv"
id = "participant_id"
label = "group"
positive = ["patient"]
negative = ["control"]
covariates = ["age", "sex"]
site = "site"
[eeg]
file = "eeg.csv"
[mri]
file = "mri.csv"
"""


def write_large(folder: Path) -> Path:
    """Two sites and some unknown ages, so that every check has to run."""
    cohort = simulate(patients=1000, controls=1000, eeg_features=10_000, mri_features=1000)
    for name in cohort.titles:
        table = cohort.block(name).rename(columns=lambda column: column.partition(":")[2])
        table.to_csv(folder / f"{name}.csv", float_format="%.6g")
    people = cohort.covariates.assign(site=cohort.site)
    people["group"] = np.take(cohort.group_names, cohort.labels)
    people.iloc[::50, 0] = np.nan
    people.to_csv(folder / "participants.csv")
    (folder / "large.toml").write_text(LARGE_STUDY)
    return folder / "large.toml"


def whole_command(study: str | Path, out: Path) -> list[str]:
    begun, process, printed = (
        time.perf_counter(),
        start("mcnnrf", "answer", study, "--out", out),
        [],
    )

    def watch() -> None:
        printed.extend(time.perf_counter() for line in process.stdout if "Verdict" in line)

    threading.Thread(target=watch).start()
    memory = peak_gigabytes(process)
    if process.returncode:
        raise SystemExit(f"answer {study} failed")
    return [
        f"{printed[0] - begun:.1f} s",
        f"{time.perf_counter() - begun:.1f} s",
        f"{memory:.1f} GB",
    ]


def nested_stacking(blocks: list[str]) -> StackingClassifier:
    """A tuned logistic regression for each block, combined on their cross-validated scores."""
    return StackingClassifier(
        [
            (
                block,
                make_pipeline(
                    make_column_transformer((SimpleImputer(), make_column_selector(f"^{block}:"))),
                    StandardScaler(),
                    LogisticRegressionCV(scoring="roc_auc", max_iter=1000),
                ),
            )
            for block in blocks
        ]
    )


def per_fold(study: str, out: Path, repeats: int) -> None:
    """Both go through the same runner, on one core; scikit-learn runs the first `repeats`."""
    run = Run(study, out, jobs=1)
    question = run.question
    ours = question.models(question.baseline, question.proposed)
    theirs = {name: nested_stacking(model.modalities) for name, model in ours.items()}
    runner, seconds, aucs = run.runner_for(question), [], []
    for models, splits in ((ours, runner.splits()), (theirs, runner.splits(repeats=repeats))):
        begun = time.process_time()
        predictions = runner.evaluate(models, splits, covariates=True).predictions
        seconds.append((time.process_time() - begun) / len(splits))
        shared = fold_scores(predictions[predictions["repeat"] < repeats])
        aucs.append([f"{value:.3f}" for value in shared.mean()])
    show(
        f"The primary question's two models in {study}; AUCs over the same {len(shared)} folds",
        [
            ["Stack", f"{seconds[0]:.3f}", f"{seconds[1] / seconds[0]:.0f}×", *aucs[0]],
            ["StackingClassifier", f"{seconds[1]:.2f}", "", *aucs[1]],
        ],
        ["Model", "CPU seconds a fold", "Faster", *(f"AUC, {name}" for name in ours)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="biofind")
    parser.add_argument("--repeats", type=int, default=3, help="for the comparison; 0 skips it")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)  # scikit-learn's, about its own defaults
    with tempfile.TemporaryDirectory() as temporary:
        folder, large = Path(temporary), arguments.study == "large"
        study = write_large(folder) if large else arguments.study
        show(
            f"mcnnrf answer {arguments.study}",
            [[state, *whole_command(study, folder / "out")] for state in ("Cold", "Unchanged")],
            ["Cache", "Verdict printed", "Everything", "Peak memory"],
        )
        if arguments.repeats and not large:
            per_fold(study, folder / "comparison", arguments.repeats)


if __name__ == "__main__":
    main()
