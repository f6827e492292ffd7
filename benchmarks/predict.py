"""Time `mcnnrf predict`, and price the saved imputer in AUC: python benchmarks/predict.py"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from mcnnrf.auc import auc
from mcnnrf.cohort.simulate import simulate
from mcnnrf.models import Stack, paper_model
from mcnnrf.saved.export import export

SEEDS = 10
MISSING = (0.03, 0.1, 0.3)
COMMAND = "import sys; from mcnnrf.cli import main; sys.exit(main())"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_command(folder: Path) -> None:
    cohort = simulate()
    for name, model in {"Stack": Stack(), "MCNNRF": paper_model("MCNNRF")}.items():
        export(model.fit(cohort.features, cohort.labels), cohort, name).save(folder / name)
    print("Simulated people with 641 features in CSV files, start-up included")
    print("model   people  labels  CPU s  wall s")
    for people in (10, 10_000):
        new = simulate(patients=people // 2, controls=people // 2, seed=1)
        for modality in ("eeg", "mri"):
            new.block(modality).to_csv(folder / f"{modality}.csv", float_format="%.7g")
        new.labels.map({0: "control", 1: "patient"}).rename("group").to_csv(folder / "labels.csv")
        for name, labels in (("Stack", False), ("Stack", True), ("MCNNRF", False)):
            arguments = f"predict {name} --eeg eeg.csv --mri mri.csv -o out.csv"
            arguments += " --labels labels.csv" * labels
            cpu, start = cpu_seconds(), time.perf_counter()
            command = [sys.executable, "-c", COMMAND, *arguments.split()]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            cpu, wall = cpu_seconds() - cpu, time.perf_counter() - start
            print(f"{name:6}  {people:6,}  {labels!s:6}  {cpu:5.1f}  {wall:6.1f}")


def price_imputer() -> None:
    rows = []
    for seed in range(SEEDS):
        cohort = simulate(seed=seed)
        model = paper_model("MCNNRF", random_state=seed).fit(cohort.features, cohort.labels)
        saved = export(model, cohort)
        for share in MISSING:
            new = simulate(patients=1000, controls=1000, missing=share, seed=SEEDS + seed)
            scores = [model.predict_proba(new.features)[:, 1], saved.probability(new.features)]
            rows.append([share, *auc(new.labels, np.transpose(scores))])
    table = pd.DataFrame(rows, columns=["missing", "neighbours", "saved"])
    table = table.assign(change=table["saved"] - table["neighbours"]).groupby("missing")
    print(f"\nAUC of MCNNRF on 2,000 new simulated people, mean of {SEEDS} cohorts of 178")
    print(table.mean().assign(standard_error=table["change"].sem()).round(4).to_string())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        time_command(Path(temporary))
    price_imputer()
