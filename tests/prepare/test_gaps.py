"""No model may learn the diagnosis from which cells are empty."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from mcnnrf.cohort.simulate import simulate
from mcnnrf.evaluation.metrics import fold_scores
from mcnnrf.models import Stack, paper_model
from mcnnrf.models.baselines import baselines
from mcnnrf.prepare.gaps import with_even_gaps
from mcnnrf.run import Run


def test_gaps_at_random_are_left_alone():
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    tables = [np.where(rng.random((120, 50)) < 0.05, np.nan, 1) for _ in range(100)]
    assert sum(with_even_gaps(X, labels) is not X for X in tables) <= 4


@pytest.mark.parametrize("same", [True, False], ids=["the same cells", "any cells"])
def test_both_groups_get_the_same_gaps_and_keep_their_values(same):
    rng, labels = np.random.default_rng(0), np.arange(100) % 2
    X = rng.normal(size=(100, 40))
    for row in np.flatnonzero(labels)[:40]:
        X[row, range(8) if same else rng.choice(40, 8)] = np.nan
    even = with_even_gaps(X, labels)
    blank = np.isnan(even)
    np.testing.assert_array_equal(blank[labels == 0].sum(axis=0), blank[labels == 1].sum(axis=0))
    np.testing.assert_array_equal(even[~blank], X[~blank])


def test_every_kind_of_model_is_at_chance(tmp_path):
    run = Run("quick", tmp_path)
    cohort = simulate(patients=100, controls=100, eeg_features=60, kind="eeg_noise", missing=0)
    rng = np.random.default_rng(0)
    labels = pd.Series(rng.permutation(cohort.labels), cohort.labels.index)
    cohort.features.iloc[((labels == 1) & (rng.random(200) < 0.8)).to_numpy(), :24] = np.nan
    run.cohort = replace(cohort, labels=labels)
    models = baselines(titles={"eeg": "EEG"}) | {
        "Stack": Stack(["eeg"]),
        "MCNNRF": paper_model("MCNNRF", **run.settings),
        "Boosting": HistGradientBoostingClassifier(max_iter=10),
    }
    aucs = fold_scores(run.evaluate(models, repeats=1).predictions).mean()
    assert aucs.between(0.35, 0.63).all(), aucs
