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
