import pandas as pd
import pytest
from matplotlib.figure import Figure

from mcnnrf.report.outputs import Outputs, update_json
from mcnnrf.study import Study


@pytest.fixture
def record():
    """A run's record with default settings, for a test to change."""
    return {
        "caveat": "",
        "credit": "",
        "settings": Study(name="clinic", simulation={}).model_dump(mode="json", exclude_none=True),
        "versions": {"python": "3.12.1", "mcnnrf": "0.1.0", "scikit-learn": "1.8.0"},
        "data_sha256": {"eeg": "ab" * 32},
        "code_hash": "cd" * 16,
        "devices": ["CPU (tensorflow)"],
        "cohort": {
            "patients": 41,
            "controls": 53,
            "partial": 0,
            "group_names": ["healthy", "AD"],
            "eeg_features": 1200,
            "mri_features": 70,
            "covariates": ["age", "sex"],
            "sites": 2,
            "grouped": False,
            "notes": [],
        },
    }


@pytest.fixture
def figures(tmp_path, record):
    """A figures folder in the order that the notebooks fill it, which is not the report's."""
    folder = tmp_path / "figures"

    def section(title):
        return Outputs(folder, title)

    section("Overview").figure("exclusion_flow", Figure((1, 1)), "Who was left out.")
    section("My own").finding("own", "Something of my own.")
    table = pd.DataFrame({"Model": ["MCNNRF"], "AUC": ["0.812 (0.700 to 0.900)"]})
    section("Fusion").table("table2", table, "The fusion models.")
    section("Added value").figure("added_value", Figure((2, 1)), "The gain from EEG.")
    section("Added value").finding("performance", "The AUC is high.")
    section("Added value").finding("secondary", "MRI adds to EEG.")
    section("Added value").finding("verdict", "EEG adds to MRI.")
    section("Validity").finding("site", "Site gives the diagnosis away.", warning=True)
    section("Validity").finding("chance", "Better than chance.")
    update_json(folder / "record.json", record)
    return folder
