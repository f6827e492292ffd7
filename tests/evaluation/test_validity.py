"""Notebook 06's and 07's analyses, on cohorts whose answer is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, precision_score, roc_auc_score

from mcnnrf import files
from mcnnrf.cohort.simulate import simulate
from mcnnrf.evaluation import clinical, confounds
from mcnnrf.evaluation.cache import Cache
from mcnnrf.evaluation.comparison import Gain, compare
from mcnnrf.evaluation.leaky import HONEST, NETWORK, SELECTION, what_leakage_buys
from mcnnrf.evaluation.permutation import permutation_test, shuffled
from mcnnrf.evaluation.robustness import Gaps, Noise, Without, auc_by_condition
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.workers import Workers
from mcnnrf.models import MCNN, Stack
from mcnnrf.report import findings
from mcnnrf.settings import Evaluation

COHORT = simulate(patients=100, controls=100, eeg_features=30, mri_features=15)


@pytest.fixture
def runner(tmp_path):
    return Runner(COHORT, Cache(tmp_path), Workers())


def site_decides():
    """Features that only tell the site, where nearly all patients come from one site."""
    random = np.random.default_rng(0)
    clinic = (COHORT.labels == 1) ^ (np.arange(200) % 25 == 0)
    features = COHORT.features * 0 + random.normal(size=COHORT.features.shape)
    site = clinic.map({True: "clinic", False: "community"})
    return replace(COHORT, features=features.add(2.0 * clinic, axis=0), site=site)


@pytest.mark.parametrize("seed", range(5))
def test_shuffling_keeps_families_whole_and_each_sites_mix(seed):
    rows = np.repeat(np.arange(200), np.random.default_rng(seed).integers(1, 4, 200))
    visits = COHORT.subset(COHORT.labels.index[rows]).without_ids()
    labels = shuffled(visits, seed).labels
    assert 0.3 < (labels != visits.labels).mean() < 0.7
    assert labels.groupby(visits.groups).nunique().max() == 1
    mixes = [
        y.groupby([visits.site, visits.groups]).max().groupby(level=0).sum()
        for y in (labels, visits.labels)
    ]
    assert mixes[0].equals(mixes[1])


def test_labels_move_even_if_only_patients_have_two_visits():
    visits = COHORT.subset(COHORT.labels.index.repeat(1 + COHORT.labels)).without_ids()
    assert (shuffled(visits, 0).labels != visits.labels).mean() > 0.3


def eeg_measures(confound):
    eeg = COHORT.block("eeg") * 0 + np.random.default_rng(1).normal(size=(200, 30))
    features = COHORT.features.copy()
    features[eeg.columns] = eeg.add(2.0 * confound, axis=0)
    return features


def site_in_eeg():
    clinic = (COHORT.labels == 1) ^ (np.arange(200) % 7 == 0)
    return replace(COHORT, features=eeg_measures(clinic), site=clinic.astype(str))


def unrecorded_age_in_eeg():
    random = np.random.default_rng(2)
    age = random.normal(2.0 * COHORT.labels)
    features = eeg_measures(age)
    features["covariate:age"] = np.where(random.random(200) < 0.6, np.nan, age)
    return replace(COHORT, features=features, site=None)


@pytest.mark.parametrize("make", [site_in_eeg, unrecorded_age_in_eeg])
def test_eeg_cannot_win_by_measuring_site_or_a_missing_covariate(runner, make):
    own, settings = runner.on(make()), Evaluation(repeats=1)
    models = {"with": Stack(["covariate", "mri", "eeg"]), "without": Stack(["covariate", "mri"])}
    gain = compare(own.evaluate(models, own.splitter.cv(10, 1, 0)).predictions, *models)
    assert findings.verdict_sentence(gain, 0.02, True).startswith("EEG adds to")
    guarded = findings.verdict_sentence(
        gain, 0.02, True, None, confounds.strict_gain(own, settings)
    )
    assert guarded.startswith("This cohort cannot tell")


def test_only_sites_with_controls_are_adjusted_for():
    site = pd.Series("large", COHORT.labels.index)
    site.iloc[np.flatnonzero(COHORT.labels)[:40]] = "patients only"
    site.iloc[np.flatnonzero(1 - COHORT.labels)[:2]] = "tiny"
    usable = confounds.adjustable(replace(COHORT, site=site))
    assert set(usable.site) == {"large", "tiny"}
    assert list(usable.features.filter(like="site=")) == ["covariate:site=large"]
    assert confounds.adjustable(replace(COHORT, site=COHORT.labels.astype(str))) is None


def test_discordant_pairs_are_shuffled_within_the_pair():
    pairs = replace(COHORT, groups=COHORT.labels.groupby(COHORT.labels).cumcount(), site=None)
    labels = shuffled(pairs, 0).labels
    assert (labels.groupby(pairs.groups).sum() == 1).all()
    assert 0.3 < (labels != pairs.labels).mean() < 0.7


def test_permutation_test_finds_disease_but_does_not_credit_site(runner):
    real = permutation_test(runner, Stack(), 9, 0)
    assert real.p_value == pytest.approx(1 / 10)
    assert real.null.mean() == pytest.approx(0.5, abs=0.08)
    confounded = permutation_test(runner.on(site_decides()), Stack(), 9, 0)
    assert confounded.null.mean() > 0.9


def test_a_site_that_decides_the_diagnosis_overrides_the_verdict(runner):
    gain, splits = Gain(0.05, 0.02, 0.08, 0.001), runner.splitter.cv(5, 1, 0)
    for cohort, credited in (
        (COHORT, True),
        (site_decides(), False),
        (replace(COHORT, site=None), True),
    ):
        site = confounds.site_auc(runner.on(cohort), splits)
        assert (
            "credited to disease" not in findings.verdict_sentence(gain, 0.02, True, site)
        ) == credited


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (0.01, 0.05, "EEG adds to"),
        (-0.01, 0.01, "EEG adds nothing useful"),
        (-0.01, 0.05, "This cohort cannot tell"),
    ],
)
def test_verdict_in_words(low, high, words):
    assert findings.verdict_sentence(Gain(0, low, high, 0.5), 0.02, False).startswith(words)


def test_holm():
    np.testing.assert_allclose(
        findings.holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6]
    )


def test_leave_one_site_out_trains_elsewhere_and_skips_one_sided_sites(runner):
    found = confounds.leave_one_site_out(runner, {"Stack": Stack()}, 0).iloc[0]
    here, X, y = COHORT.site == found["subgroup"], COHORT.features, COHORT.labels
    scores = Stack().fit(X[~here], y[~here]).predict_proba(X[here])[:, 1]
    assert found["value"] == pytest.approx(roc_auc_score(y[here], scores))
    skipped = confounds.leave_one_site_out(runner.on(site_decides()), {"Stack": Stack()}, 0)
    assert set(findings.auc_table(skipped, "subgroup").iloc[:, 1]) == {"too few in one group"}


def test_subgroups(runner):
    predictions = runner.evaluate({"Stack": Stack()}, runner.splitter.cv(5, 1, 0)).predictions
    for row in confounds.by_subgroup(predictions, COHORT.sex).itertuples():
        own = predictions[predictions["person"].map(COHORT.sex) == row.subgroup]
        assert row.value == pytest.approx(roc_auc_score(own["label"], own["probability"]))
        assert row.ci_low < row.value < row.ci_high


def test_leaks_inflate_shuffled_labels_and_the_honest_protocol_does_not(runner):
    cohort = simulate(patients=50, controls=50, eeg_features=1000, mri_features=1000)
    noise = 0 * cohort.features + np.random.default_rng(0).normal(size=cohort.features.shape)
    wide = runner.on(replace(cohort, features=noise))
    table = what_leakage_buys(wide, MCNN(width=16, epochs=60, trees=50), Evaluation(folds=4), 1)
    found = table.query("labels == 'Shuffled' and metric == 'auc'").set_index("procedure")["value"]
    assert found[HONEST] < 0.67 < found[SELECTION] < found[NETWORK]


def test_nothing_in_the_library_can_switch_leaks_on():
    users = [
        p.name for p in files.PACKAGE.rglob("*.py") if "evaluation.leaky" in p.read_text("utf-8")
    ]
    assert users == []


def test_spoiling_the_test_people_lowers_the_auc(runner):
    conditions = {"noise": Noise(4), "gaps": Gaps(0.9), "no EEG": Without("eeg"), "none": Noise(0)}
    found = runner.evaluate({"Stack": Stack()}, runner.splitter.cv(5, 1, 0), conditions=conditions)
    aucs = auc_by_condition(found.predictions).set_index("condition")["value"]
    assert aucs["none"] == aucs["As recorded"] > aucs[["noise", "gaps", "no EEG"]].max()


def test_cutoff_from_training_people_reaches_about_its_specificity(runner):
    splits = runner.splitter.cv(5, 2, 0)
    results = runner.evaluate({"Stack": Stack()}, splits, inspect=clinical.training_cutoff)
    usual, strict = clinical.operating_points(results, 0.3).itertuples()
    assert strict.specificity[0] == pytest.approx(0.9, abs=0.05)
    assert strict.sensitivity[0] < usual.sensitivity[0]
    assert clinical.confusion(results.predictions).sum() == 200


def test_learning_curve_rises_from_a_fifth_to_all(runner):
    curve = clinical.learning_curve(runner, {"Stack": Stack()}, runner.splitter.cv(5, 2, 0))
    assert list(curve["people"]) == [32, 64, 96, 128, 160]
    assert curve["value"].iloc[0] < curve["value"].iloc[-1]


def test_clinical_measures_equal_a_count_in_a_clinic_of_that_prevalence():
    random = np.random.default_rng(0)
    y = np.arange(400) % 2
    p = random.beta(2 + y, 3 - y)
    equal = pd.DataFrame({"label": y, "probability": p})
    clinic = pd.concat([equal, *[equal[y == 0]] * 2])  # one patient in four
    for table in (equal, clinic):
        assert clinical.brier_score(table) == pytest.approx(brier_score_loss(y, p))
    observed, predicted = calibration_curve(y, p, n_bins=5, strategy="quantile")
    np.testing.assert_allclose(clinical.calibration(equal), np.c_[predicted, observed], atol=0.01)
    rates = (p[y == 1] >= 0.5).mean(), (p[y == 0] < 0.5).mean()
    expected = [
        precision_score(clinic.label, clinic.probability >= 0.5, pos_label=c) for c in (1, 0)
    ]
    np.testing.assert_allclose(clinical.predictive_values(*rates, 0.25), expected)
    odds = clinic.probability / (1 - clinic.probability) / 3
    for threshold, benefit in clinical.decision_curve(equal, 0.25).items():
        cost = threshold / (1 - threshold)
        assert benefit == pytest.approx(((odds >= cost) * np.where(clinic.label, 1, -cost)).mean())
