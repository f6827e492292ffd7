import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mcnnrf.cohort.catalogue import eeg_catalogue, mri_catalogue
from mcnnrf.cohort.simulate import KINDS, simulate
from mcnnrf.errors import InputError

NARROW = {"eeg_features": 12, "mri_features": 12, "missing": 0}


def gaussian(cohort):
    """The features with their links undone, and the covariates."""
    table = cohort.features.copy()
    for name, catalogue in (("eeg", eeg_catalogue), ("mri", mri_catalogue)):
        for feature in catalogue(cohort.block(name).shape[1]).features:
            undo = {"linear": np.asarray, "log": np.log, "logit": logit}[feature.link]
            table[f"{name}:{feature.name}"] = undo(table[f"{name}:{feature.name}"])
    return table


def auc_with_endless_data(kind, pattern):
    train, test = (
        simulate(patients=20_000, controls=20_000, kind=kind, seed=seed, **NARROW)
        for seed in (1, 2)
    )
    model = make_pipeline(StandardScaler(), QuadraticDiscriminantAnalysis())
    model.fit(gaussian(train).filter(regex=pattern), train.labels)
    scores = model.decision_function(gaussian(test).filter(regex=pattern))
    return roc_auc_score(test.labels, scores)


@pytest.mark.parametrize("kind", KINDS)
def test_best_auc_is_what_endless_data_reach(kind):
    best = simulate(kind=kind, **NARROW).best_auc
    for name, pattern in (("eeg", "^eeg"), ("mri", "^mri"), ("both", "^eeg|^mri")):
        assert auc_with_endless_data(kind, pattern) == pytest.approx(best[name], abs=0.008)


def test_eeg_that_measures_age_adds_to_mri_but_not_once_age_is_known():
    best = simulate(kind="eeg_measures_age", **NARROW).best_auc
    assert best["eeg"] > 0.58
    assert best["both"] > best["mri"]
    everything = auc_with_endless_data("eeg_measures_age", ".")
    assert everything <= auc_with_endless_data("eeg_measures_age", "^mri|^covariate") + 0.001


def test_default_cohort_is_as_hard_as_real_ones():
    test = simulate(patients=500, controls=500, missing=0, seed=99)
    for pattern, expected in (("^eeg", 0.80), ("^mri", 0.80), ("^eeg|^mri", 0.86)):
        aucs = []
        for seed in range(4):
            train = simulate(patients=80, controls=80, missing=0, seed=seed)
            model = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(1, 4, 7)))
            model.fit(train.features.filter(regex=pattern), train.labels)
            scores = model.decision_function(test.features.filter(regex=pattern))
            aucs.append(roc_auc_score(test.labels, scores))
        assert np.mean(aucs) == pytest.approx(expected, abs=0.035)


def test_default_cohort():
    cohort = simulate()
    assert cohort.labels.value_counts().to_dict() == {0: 89, 1: 89}
    assert cohort.block("eeg").shape[1] > 500
    assert cohort.block("eeg").isna().to_numpy().mean() == pytest.approx(0.03, abs=0.005)
    assert cohort.site.nunique() == 2
    assert cohort.caveat == "Simulated cohort"
    assert {"eeg:coherence_alpha_O1_O2", "eeg:relpower_theta_T7"} <= set(cohort.planted)
    assert 3000 < cohort.features["mri:Left-Hippocampus_volume"].median() < 4000
    assert cohort.features.filter(regex="relpower|coherence").stack().dropna().between(0, 1).all()
    pd.testing.assert_frame_equal(cohort.features, simulate().features)
    assert not cohort.features.equals(simulate(seed=1).features)


def test_planted_features_are_those_that_differ():
    cohort = simulate(patients=2000, controls=2000, kind="sparse", missing=0)
    imaging = gaussian(cohort).filter(regex="^eeg|^mri")
    gaps = (imaging.groupby(cohort.labels).mean().diff().iloc[1] / imaging.std()).abs()
    assert set(gaps.nlargest(10).index) == set(cohort.planted)


@pytest.mark.parametrize("width", [3, 4, 17, 60, 101, 1000, 1001, 1900, 1901, 20_000])
def test_any_width(width):
    cohort = simulate(patients=5, controls=4, eeg_features=width, mri_features=width, missing=0.5)
    assert cohort.features.shape == (9, 2 * width + 2)
    assert cohort.features.columns.is_unique
    assert cohort.is_complete.all()
    always = ["eeg:dominant_frequency_posterior", "eeg:logpower_alpha_O1"]
    always += ["mri:Left-Hippocampus_volume", "mri:Right-Hippocampus_volume"]
    assert {*always, "mri:lh_entorhinal_thickness"} <= set(cohort.features)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "easy"}, "kind must be one of realistic"),
        ({"eeg_features": 2}, "eeg_features must be from 3 to 20,000"),
        ({"patients": 0}, "must be 1 or more"),
        ({"missing": 1}, "missing must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(**arguments)
