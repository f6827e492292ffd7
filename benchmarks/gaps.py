"""Do gaps become accuracy? Random labels on the composite cohort, with most "patients" lacking
four EEG channels. Every model should be at chance.
"""

import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.timing import show
from mcnnrf.evaluation.metrics import fold_scores
from mcnnrf.models import Stack, paper_model
from mcnnrf.models.baselines import baselines
from mcnnrf.run import Run

DRAWS = 10


def main() -> None:
    models = {"Stack": Stack(["eeg"]), "MCNNRF": paper_model("MCNNRF")}
    models |= baselines(titles={"eeg": "EEG"})
    found = []
    with tempfile.TemporaryDirectory() as folder:
        run = Run("alzheimer-composite", folder)
        real = run.cohort
        channels = real.features.columns.str.contains("_(?:Fp1|Fp2|T7|T8)(?:_|$)")
        for random in map(np.random.default_rng, range(DRAWS)):
            labels = pd.Series(random.permutation(real.labels), real.labels.index)
            blank = np.outer((labels == 1) & (random.random(len(labels)) < 0.8), channels)
            run.cohort = replace(real, labels=labels, features=real.features.mask(blank))
            found.append(fold_scores(run.evaluate(models, repeats=1).predictions).mean())
    aucs = pd.DataFrame(found)
    show(
        f"Composite cohort with random labels: {DRAWS} draws of 10 folds",
        [[name, f"{own.mean():.2f}", f"{own.sem():.2f}"] for name, own in aucs.items()],
        ["Model", "Mean AUC", "Standard error"],
    )


if __name__ == "__main__":
    main()
