import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from mcnnrf.cohort.simulate import simulate
from mcnnrf.errors import InputError
from mcnnrf.models.baselines import LogisticBaseline, SVMBaseline, baselines

CLINICAL = ["mri:Left-Hippocampus_volume", "eeg:dominant_frequency_posterior"]
WIDTHS = {"eeg_features": 120, "mri_features": 20}
COHORT = simulate(patients=40, controls=80, **WIDTHS)
NEW = simulate(patients=300, controls=300, seed=1, **WIDTHS)


def test_optional_baselines_are_left_out():
    assert len(baselines()) == 9
    assert set(baselines(CLINICAL, True)) - set(baselines()) == {"Covariates", "Clinical"}


@pytest.mark.parametrize("name", baselines(CLINICAL, True))
def test_each_learns_from_its_own_columns_alone(name):
    model = clone(baselines(CLINICAL, True)[name]).fit(COHORT.features, COHORT.labels)
    probability = model.predict_proba(NEW.features)[:, 1]
    assert roc_auc_score(NEW.labels, probability) > (0.55 if name == "Covariates" else 0.7)
    own = {"EEG": "^eeg", "MRI": "^mri", "both": "^eeg|^mri", "Covariates": "^covariate"}
    own = own.get(name.split("-")[-1], "|".join(CLINICAL))
    blanked = NEW.features.filter(regex=own).reindex(columns=NEW.features.columns)
    np.testing.assert_allclose(model.predict_proba(blanked)[:, 1], probability)


def test_logistic_and_svm_equal_scikit_learn_at_the_chosen_settings():
    X, new = COHORT.block("eeg").to_numpy(), NEW.block("eeg").to_numpy()
    model = LogisticBaseline(("eeg",)).fit(X, COHORT.labels)
    Z, new_Z = model.scaling_.scores(X), model.scaling_.scores(new)
    plain = LogisticRegression(C=model.C_, class_weight="balanced", tol=1e-9, max_iter=1000)
    expected = plain.fit(Z, COHORT.labels).predict_proba(new_Z)
    np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-4)

    model = SVMBaseline(("eeg",)).fit(X, COHORT.labels)
    plain = SVC(C=model.C_, gamma=model.gamma_ / Z.shape[1], class_weight="balanced")
    expected = plain.fit(Z, COHORT.labels).decision_function(new_Z)
    patient, control = model.predict_proba(new).T[::-1]
    assert np.corrcoef(np.log(patient / control), expected)[0, 1] > 0.9999


@pytest.mark.parametrize("kind", [LogisticBaseline, SVMBaseline])
def test_repeat_visits_do_not_make_noise_look_like_signal(kind):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(40), 3)
    X = rng.normal(size=(40, 200))[person] + 0.2 * rng.normal(size=(120, 200))
    model = kind(("eeg",))
    ignored = model.fit(X, person % 2).predict_proba(X).std()
    assert model.fit(X, person % 2, groups=person).predict_proba(X).std() < ignored / 2


def test_works_in_scikit_learn_with_any_labels():
    names = COHORT.labels.map({0: "HC", 1: "MCI"})
    scores = cross_val_score(SVMBaseline(), COHORT.features, names, cv=3, scoring="roc_auc")
    assert scores.mean() > 0.7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Logistic-EEG", "SVM-MRI"])
def test_awkward_tables_give_finite_probabilities(name, awkward_tables):
    for X, y, groups in awkward_tables(60):
        assert np.isfinite(baselines()[name].fit(X, y, groups).predict_proba(X)).all()


def test_bad_columns():
    with pytest.raises(InputError, match="no column named 'mri:thalamus'"):
        LogisticBaseline(features=["mri:thalamus"]).fit(COHORT.features, COHORT.labels)
    with pytest.raises(InputError, match="who have eeg, mri"):
        LogisticBaseline().fit(COHORT.features * np.nan, COHORT.labels)


def test_baselines_take_any_modalities():
    assert list(baselines(titles={"csf": "CSF"})) == ["Logistic-CSF", "SVM-CSF", "Forest-CSF"]
    X = COHORT.features.assign(**{"blood:ptau": COHORT.labels + np.arange(120) % 3})
    model = baselines(titles={"eeg": "EEG", "mri": "MRI", "blood": "Blood"})["Logistic-all"]
    assert model.fit(X, COHORT.labels).modalities_ == ("eeg", "mri", "blood")
