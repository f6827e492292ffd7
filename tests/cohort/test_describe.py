import numpy as np
import pytest
from scipy.stats import mannwhitneyu
from tests.cohort.clinic import Clinic

from mcnnrf.cohort import describe


def test_the_tables_count_by_group(tmp_path):
    clinic = Clinic(tmp_path)
    clinic.participants.loc["001", "group"] = "FTD"
    clinic.eeg = clinic.eeg.drop("002")
    clinic.eeg.loc["004", ["alpha_0", "alpha_1"]] = np.nan
    cohort = clinic.load()
    patients = clinic.participants.query("group == 'AD'")
    table = describe.demographics(cohort).set_index("characteristic")["AD"]
    assert table["age, mean (SD)"] == f"{patients['age'].mean():.1f} ({patients['age'].std():.1f})"
    assert table["sex: F"].startswith(f"{sum(patients['sex'] == 'F')} (")
    missing = describe.missing_data(cohort, fewest=1).set_index(["modality", "group"])
    assert list(missing.loc["EEG", "AD"]) == pytest.approx([8, 1, 1, 2 / (29 * 8)])
    assert (
        describe.demographics(cohort.subset(np.arange(len(cohort)) < 2))
        .isin([describe.TOO_FEW])
        .any(axis=None)
    )
    margin = 1.96 * describe.auc_standard_error(0.8, 29, 29)
    assert describe.auc_precision(cohort).set_index("auc")["margin"][0.8] == margin


@pytest.mark.parametrize(("patients", "controls"), [(30, 30), (25, 100)])
def test_expected_precision_matches_simulation(patients, controls):
    rng = np.random.default_rng(0)
    scores = rng.normal(1.19, size=(patients, 2000)), rng.normal(size=(controls, 2000))
    aucs = mannwhitneyu(*scores).statistic / (patients * controls)
    assert describe.auc_standard_error(0.8, patients, controls) == pytest.approx(
        aucs.std(), rel=0.1
    )


@pytest.mark.parametrize("seed", range(20))
def test_no_small_count_is_shown_or_follows_from_the_others(seed, tmp_path):
    clinic = Clinic(tmp_path, seed=seed)
    shares = clinic.rng.dirichlet([0.7] * 4)
    clinic.participants["origin"] = clinic.rng.choice(["a", "b", "c", ""], 60, p=shares)
    clinic.participants.loc["007", ["origin", "age"]] = "Atlantis", np.nan
    clinic.participants["carrier"] = (clinic.ids == "008") * 1
    cohort = clinic.load(participants={"covariates": ["age", "origin", "carrier"]})
    table = describe.demographics(cohort).set_index("characteristic")
    assert "Atlantis" not in table.to_string() + str([cohort.recipe, *cohort.features])
    assert (table.loc[["age: missing", "carrier, mean (SD)"]] == describe.TOO_FEW).all(axis=None)
    counts = table.filter(like="origin: ", axis=0).map(lambda cell: int(cell.split()[0]))
    assert not counts.isin([1, 2, 3, 4]).any(axis=None)
    assert counts.empty or counts.sum().tolist() == [30, 30]


def test_a_lone_gap_is_not_put_down_to_a_group(tmp_path):
    clinic = Clinic(tmp_path)
    clinic.mri = clinic.mri.drop("002")
    assert describe.missing_data(clinic.load())["group"].tolist() == ["control", "AD", "both"]


def test_the_few_without_gaps_are_not_put_down_to_a_group(tmp_path):
    clinic = Clinic(tmp_path)
    clinic.eeg.iloc[2:, 0] = np.nan
    clinic.eeg.iloc[2:20, :2] = clinic.eeg.iloc[2:20, [1, 0]].to_numpy()
    assert describe.missing_data(clinic.load())["group"].tolist() == ["both", "control", "AD"]
