import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from tests.cohort.clinic import Clinic

from mcnnrf.cli import main
from mcnnrf.cohort.eeg import EegOptions
from mcnnrf.errors import InputError
from mcnnrf.models import Stack
from mcnnrf.receipts import Receipt
from mcnnrf.run import Run
from mcnnrf.saved import load_model
from mcnnrf.saved.export import export
from mcnnrf.saved.final import fit_final

COMMAND = ["predict", "model", "--eeg", "eeg.csv", "--mri", "mri.csv", "-o", "out.csv"]


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    """A study with logarithms, a missing-value code and head size, and its saved model."""
    monkeypatch.chdir(tmp_path)
    clinic = Clinic(tmp_path)
    clinic.eeg["=1+1"] = np.exp(clinic.rng.normal(size=60) + 1.5 * clinic.label)
    clinic.eeg.iloc[3, 0] = -99
    clinic.mri["hippocampus_volume"] -= 400 * clinic.label
    clinic.cohort = clinic.load(eeg={"log": True, "missing": [-99]})
    clinic.expected = save(clinic.cohort, Stack())
    return clinic


def save(cohort, model):
    export(model.fit(cohort.features, cohort.labels), cohort).save("model")
    return pd.Series(model.predict_proba(cohort.features)[:, 1], cohort.labels.index)


def written():
    return pd.read_csv("out.csv", dtype={"id": str}, index_col=0)


def test_the_studys_transforms_are_repeated_on_a_table_saved_otherwise(clinic):
    eeg = clinic.eeg.iloc[::-1, ::-1].rename(columns=str.upper).assign(remark="none")
    eeg.to_csv("eeg.csv", sep=";", decimal=",")
    clinic.mri.iloc[:, :1].to_csv("more.tsv", sep="\t")
    clinic.mri.iloc[:, 1:].to_csv("mri.csv")
    for _ in range(2):  # earlier predictions are replaced
        assert main([*COMMAND, "--mri", "more.tsv"]) == 0
    assert list(written().reset_index())[:3] == ["id", "probability", "predicted_group"]
    np.testing.assert_allclose(written()["probability"][clinic.ids], clinic.expected)
    assert set(written()["predicted_group"]) == {"AD", "control"}
    in_python = load_model("model").predict(clinic.eeg, clinic.mri)
    np.testing.assert_allclose(in_python["probability"], clinic.expected)


def test_cm3_is_fine_only_if_head_size_is_in_cm3_too(clinic, capsys):
    clinic.mri["hippocampus_volume"] /= 1000
    clinic.write()
    assert main(COMMAND) == 1
    assert "another scale than the study's in 1 column: 'mri:hipp" in capsys.readouterr().err
    assert not (clinic.folder / "out.csv").exists()
    clinic.mri["eTIV"] /= 1000
    clinic.write()
    assert main(COMMAND) == 0
    np.testing.assert_allclose(written()["probability"], clinic.expected)


def test_validation_with_another_hospitals_names(clinic, capsys):
    labels = pd.DataFrame({"dx": np.where(clinic.label, "dementia", "HC")}, clinic.ids)
    labels.iloc[::-1].to_csv("dx.csv")
    names = ["--label", "dx", "--positive", "dementia", "--negative", "HC"]
    assert main([*COMMAND, "--labels", "dx.csv", *names]) == 0
    printed = capsys.readouterr().out
    assert "on 30 dementia and 30 HC records" in printed
    assert f"{roc_auc_score(clinic.label, clinic.expected):.3f} (95% CI" in printed


def test_any_modality_is_given_by_its_name(clinic, capsys):
    clinic.table(ptau=clinic.rng.lognormal(clinic.label)).to_csv("a=b.csv")
    blood = {"file": "a=b.csv", "title": "Plasma", "log": True}
    expected = save(clinic.load(eeg={"missing": [-99]}, **{"modalities.blood": blood}), Stack())
    assert main([*COMMAND, "--table", "Blood=a=b.csv"]) == 0
    np.testing.assert_allclose(written()["probability"], expected)
    assert set(written()["modalities"]) == {"EEG+MRI+Plasma"}
    assert main(COMMAND) == 0
    assert "scored without Plasma" in capsys.readouterr().out
    assert main([*COMMAND, "--table", "blod=a=b.csv"]) == 1
    assert "Did you mean 'blood'?" in capsys.readouterr().err
    assert main(["predict", "model", "--table", "blood=a=b.csv", "-o", "a=b.csv"]) == 1


def test_covariates(clinic, capsys):
    expected = save(clinic.cohort, Stack(("covariate", "mri", "eeg")))
    for table in (clinic.participants, clinic.cohort.block("covariate")):
        found = load_model("model").predict(clinic.eeg, clinic.mri, table)
        np.testing.assert_allclose(found["probability"], expected)
    assert main(COMMAND) == 0
    np.testing.assert_allclose(written()["probability"], clinic.expected)
    assert "scored without covariates" in capsys.readouterr().out
    assert main([*COMMAND, "--covariates", "participants.csv"]) == 0
    np.testing.assert_allclose(written()["probability"], expected)


def test_only_measured_people_are_scored_and_validated(clinic, capsys):
    save(clinic.cohort, Stack(("covariate", "mri")))
    clinic.mri[:20].to_csv("mri.csv")
    assert main([*COMMAND, "--covariates", "participants.csv", "--labels", "participants.csv"]) == 0
    assert "on 10 AD and 10 control" in capsys.readouterr().out
    assert written()["probability"].count() == 20


def test_covariates_survive_edits_to_the_cohort_and_other_spellings(clinic):
    clinic.participants = clinic.participants.assign(
        ward=list("ABC") * 20, smoker=np.arange(60) % 4 == 0, rare=(np.arange(60) > 53) * 1
    )
    names = {"covariates": ["age", "ward", "smoker", "rare"]}
    cohort = clinic.load(participants=names, eeg={"missing": [-99]})
    cohort = cohort.subset((cohort.covariates["ward"] != "A").to_numpy())
    cohort.features["covariate:school"] = clinic.participants["school"] = clinic.table(
        x=clinic.label + np.arange(60) % 5.0
    )["x"]
    expected = save(cohort, Stack(("covariate", "mri")))
    for people in (expected.index, expected.index[-2:]):
        table = clinic.participants.loc[people].rename(columns=str.upper)
        found = load_model("model").predict(mri=clinic.mri.loc[people], covariates=table)
        np.testing.assert_allclose(found["probability"], expected[people])


def test_missing_columns_are_named(clinic, capsys):
    clinic.eeg.drop(columns=["alpha_2", "alpha_5"]).to_csv("eeg.csv")
    assert main(COMMAND) == 1
    assert "lacks 2 columns: 'alpha_2', 'alpha_5'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model", "--eeg", "eeg.csv", "-o", "model/../eeg.csv"], "is one of the inputs"),
        (["model", "--eeg", "eeg.csv", "-o", "model/model.mcnnrf"], "is one of the inputs"),
        (["model", "--eeg", "eeg.csv", "-o", "participants.csv"], "not known to be from"),
        (["model", "--eeg", "eeg.csv", "-o", "out.xlsx"], "must end in .csv or .tsv"),
        (["model", "-o", "out.csv"], "Stack needs a table of EEG or MRI"),
        (["nowhere", "--eeg", "eeg.csv", "-o", "out.csv"], "no model at nowhere"),
        (["mri.csv", "--eeg", "eeg.csv", "-o", "out.csv"], "not an mcnnrf model"),
    ],
)
def test_a_mistake_changes_no_file(clinic, capsys, arguments, message):
    def contents():
        return {path: path.read_bytes() for path in clinic.folder.rglob("*") if path.is_file()}

    before = contents()
    assert main(["predict", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert contents() == before


def test_one_modality_alone_needs_no_slow_library(clinic):
    code = (
        "import sys; from mcnnrf.cli import main; "
        "main(['predict', '.', '--mri', 'mri.csv', '-o', 'out.csv']); "
        "slow = {'tensorflow', 'keras', 'sklearn', 'scipy', 'matplotlib', 'mne'}; "
        "print(sorted(slow & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Scored 60 of 60 rows (60 from MRI)" in done.stdout
    assert done.stdout.endswith("[]\n")


@pytest.mark.parametrize(
    ("table", "column", "code"),
    [
        *(("mri", "hippocampus_volume", code) for code in (-999, -4, 0, 99, 9999, 88888)),
        ("mri", "lh_insula_thickness", 88.8888),
        ("eeg", "alpha_1", 9999),
        ("participants", "age", -1),
        ("participants", "age", 999),
    ],
)
def test_a_row_with_a_code_is_not_scored(clinic, table, column, code):
    save(clinic.cohort, Stack(("covariate", "mri", "eeg")))
    getattr(clinic, table).loc["010", column] = code
    found = load_model("model").predict(clinic.eeg, clinic.mri, clinic.participants)
    assert list(found.index[found["probability"].isna()]) == ["010"]
    assert column in found.loc["010", "note"]


def test_a_nearly_empty_modality_counts_as_absent(clinic):
    model = load_model("model")
    clinic.eeg.iloc[:30, 1:] = np.nan
    alone, both = model.predict(clinic.eeg), model.predict(clinic.eeg, clinic.mri)
    assert alone["probability"].isna().tolist() == [True] * 30 + [False] * 30
    assert set(alone["note"][4:30]) == {"not scored: most of the EEG cells are empty"}
    np.testing.assert_allclose(
        both["probability"][:30], model.predict(mri=clinic.mri)[:30].probability
    )
    with pytest.raises(InputError, match=r"Nobody can be scored.*cells are empty"):
        model.predict(clinic.eeg[:30])


def test_features_made_with_other_options_are_refused(clinic, capsys):
    table = clinic.folder / "eeg.csv"
    Receipt.beside(table).record([table], options=EegOptions().shaping)
    save(clinic.load(eeg={"log": True, "missing": [-99]}), Stack())
    Receipt.beside(table).record([table], options=EegOptions(min_seconds=60, task="rest").shaping)
    assert main(COMMAND) == 0
    Receipt.beside(table).record([table], options=EegOptions(max_hz=30).shaping)
    assert main(COMMAND) == 1
    assert "--max-hz 30, not 40" in capsys.readouterr().err
    assert main([*COMMAND, "--any-options"]) == 0
    Receipt.beside(table).path.unlink()
    assert main(COMMAND) == 0
    assert "eeg.csv has no receipt" in capsys.readouterr().out


def test_predictions_that_were_added_to_are_not_replaced(clinic, capsys):
    assert main(COMMAND) == 0
    written().assign(seen_by="ward").to_csv("out.csv")
    assert main(COMMAND) == 1
    assert "was changed" in capsys.readouterr().err
    assert "seen_by" in written()


def test_a_rare_category_is_not_named_and_its_person_is_still_scored(clinic):
    clinic.participants.loc["007", "sex"] = "Xenial"
    expected = save(clinic.load(eeg={"missing": [-99]}), Stack(("covariate", "mri")))
    assert b"Xenial" not in (clinic.folder / "model" / "model.mcnnrf").read_bytes()
    found = load_model("model").predict(mri=clinic.mri, covariates=clinic.participants)
    np.testing.assert_allclose(found["probability"], expected)
    with pytest.raises(InputError, match="'Frau'"):
        load_model("model").predict(
            mri=clinic.mri, covariates=clinic.participants.assign(sex="Frau")
        )


def test_other_cells_that_no_measurement_gives(clinic):
    clinic.participants["carrier"] = np.arange(60) % 3 // 2
    cohort = clinic.load(participants={"covariates": ["carrier"]}, eeg={"missing": [-99]})
    save(cohort, Stack(("covariate", "mri", "eeg")))
    clinic.participants.loc["010", "carrier"] = 9
    clinic.eeg.loc["011"] = 1
    clinic.mri.loc["012", "eTIV"] = -999
    found = load_model("model").predict(clinic.eeg, clinic.mri, clinic.participants)
    assert list(found.index[found["probability"].isna()]) == ["010", "011"]
    assert found.loc["012", "note"].startswith("scored without volumes")


def test_no_weight_or_count_points_to_one_person(clinic):
    one = (clinic.ids == "008") * 1
    clinic.participants = clinic.participants.assign(lefty=one, trisomy=np.where(one, "yes", "no"))
    clinic.eeg["variant"], clinic.mri = one, clinic.mri.drop("008")
    covariates = {"covariates": ["age", "lefty", "trisomy"]}
    run = Run(clinic.write(participants=covariates, eeg={"missing": [-99]}), clinic.folder / "out")
    saved = fit_final(run.runner, "Stack", run.question.headline[1])
    assert saved.description.tables["covariate"].features == ["age"]
    assert saved.arrays["stack/coef"][saved.features.index("eeg:variant")] == 0
    assert saved.description.trained_on == (30, 29)


def test_a_model_of_the_released_features_is_refused_with_the_step_to_take(tmp_path):
    released = Path(__file__).parents[1] / "saved" / "format1"
    table = Path(shutil.copy(released / "eeg.csv", tmp_path))
    model = load_model(released / "Stack.mcnnrf")
    assert model.predict(eeg=table)["probability"].notna().any()
    Receipt.beside(table).record([table], options=EegOptions().shaping)
    with pytest.raises(InputError, match="Run `mcnnrf features eeg` on its study's recordings"):
        model.predict(eeg=table)


def test_a_table_without_alpha_reactivity_is_scored_with_it_empty(tmp_path):
    clinic = Clinic(tmp_path)
    clinic.eeg["alpha_reactivity_O1"] = clinic.rng.normal(clinic.label)
    cohort = clinic.load()
    model = export(Stack().fit(cohort.features, cohort.labels), cohort)
    absent, empty = clinic.eeg.iloc[:, :-1], clinic.eeg.assign(alpha_reactivity_O1=np.nan)
    pd.testing.assert_frame_equal(model.predict(absent), model.predict(empty))
