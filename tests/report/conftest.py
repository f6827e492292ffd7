import pandas as pd
import pytest
from matplotlib.figure import Figure

from mcnnrf.report.contents import Contents, update_json
from mcnnrf.report.outputs import Outputs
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
        "method": {
            "holdout_grid": {"l2": [1e-4, 1e-2]},
            "check_repeats": 3,
            "gain_kept": 0.75,
            "site_decides": 0.9,
            "permutation_folds": 5,
            "resamples": 1999,
            "caution": 1.25,
        },
        "questions": [
            {
                "outcome": "AD against healthy",
                "text": "Does EEG add to MRI?",
                "proposed": "MRI + EEG",
                "baseline": "MRI",
                "margin": None,
            }
        ],
        "cohorts": [
            {
                "outcome": "AD against healthy",
                "group_names": ["healthy", "AD"],
                "group_sizes": [53, 41],
                "partial": 0,
                "features": {"EEG": 1200, "MRI": 70},
                "required": ["EEG", "MRI"],
                "branches": ["eeg", "mri"],
                "covariates": ["age", "sex"],
                "sites": 2,
                "grouped": False,
                "notes": [],
            }
        ],
    }


@pytest.fixture
def figures(tmp_path, record):
    """A figures folder in the order that the notebooks fill it, which is not the report's."""
    folder = tmp_path / "figures"

    def section(title):
        return Outputs(tmp_path, title)

    section("Cohort").figure("exclusion_flow", Figure((1, 1)), "Who was left out.")
    section("My own").finding("own", "Something of my own.")
    table = pd.DataFrame({"Model": ["MCNNRF"], "AUC": ["0.812 (0.700 to 0.900)"]})
    section("Fusion").table("table2", table, "The fusion models.")
    section("Added value").figure("added_value", Figure((2, 1)), "The gain from EEG.")
    section("Added value").finding("secondary", "MRI adds to EEG.")
    answer = {
        "outcome": "AD",
        "question": "Does it?",
        "verdict": "adds",
        "text": "EEG adds to MRI.",
    }
    entry = {"section": "Added value", "outcome": "", "kind": "answers", "answers": [answer]}
    Contents(tmp_path).add("answers", entry, [])
    section("Validity").finding("site", "Site gives the diagnosis away.", warning=True)
    section("Validity").finding("chance", "Better than chance.")
    update_json(folder / "record.json", record)
    return folder
