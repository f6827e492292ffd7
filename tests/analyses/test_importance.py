import numpy as np
import pandas as pd
import pytest

from mcnnrf.analyses import importance
from mcnnrf.cohort.simulate import simulate
from mcnnrf.evaluation.cache import Cache
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.workers import Workers
from mcnnrf.models import Stack


def folds_of(cohort, folder):
    runner = Runner(cohort, Cache(folder), Workers(1))
    splits, inspect = runner.splitter.cv(5, 1, 0), importance.held_out_importance
    results = runner.evaluate({"Stack": Stack()}, splits, inspect=inspect)
    names = cohort.features.columns
    return importance.by_fold(results.diagnostics, names, names[:-2]), results.predictions


@pytest.mark.parametrize("seed", range(3))
def test_planted_features_come_out_on_top(tmp_path, seed):
    cohort = simulate(seed=seed)
    assert len(cohort.planted) < 0.2 * cohort.features.shape[1]
    first = importance.ranked(folds_of(cohort, tmp_path)[0])["name"].head(10)
    assert first.isin(cohort.planted).sum() >= 8


def test_importance_adds_up_to_the_held_out_gap_and_noise_gets_little(tmp_path):
    folds, predictions = folds_of(simulate(kind="eeg_noise"), tmp_path)
    odds = np.log(predictions["probability"] / (1 - predictions["probability"]))
    means = odds.groupby([predictions["fold"], predictions["label"]]).mean().unstack()
    np.testing.assert_allclose(folds.sum(), means[1] - means[0])
    sums = importance.ranked(folds, importance.modality_of(folds.index)).set_index("name")
    assert abs(sums.loc["eeg", "importance"]) < 0.2 * sums.loc["mri", "importance"]


def test_ranking_by_family_and_its_stability():
    names = [f"eeg:alpha_{channel}" for channel in ("O1", "O2", "P3", "P4", "Cz")] + ["mri:<b>"]
    folds = pd.DataFrame([[1, 1, 1, -1]] * 5 + [[0, 0, 0, 4]], names)
    table = importance.ranked(folds, importance.family_of(names))
    assert table[["name", "importance", "helps"]].to_numpy().tolist() == [
        ["eeg:alpha", 2.5, 0.75],
        ["mri:<b>", 1.0, 0.25],
    ]
