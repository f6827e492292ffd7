import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from tests.saved.people import cohort_of, tables_of

from mcnnrf.cohort.load import load_cohort
from mcnnrf.errors import InputError
from mcnnrf.models import Stack
from mcnnrf.saved.export import export
from mcnnrf.study import load_study

NEW = cohort_of(1)


@pytest.fixture
def tables():
    return tables_of(NEW)


def test_each_column_of_the_predictions(saved, stack, tables):
    tables["mri"] = tables["mri"].iloc[1:]
    tables["eeg"].iloc[1] = np.nan
    tables["eeg"].iloc[2] = tables["mri"].iloc[1] = np.nan
    found = saved.predict(**tables)
    assert list(found["modalities"].fillna("")[:4]) == ["EEG", "MRI", "", "EEG+MRI"]
    assert found["note"].iloc[2] == "not scored: no EEG or MRI"
    assert found["imputed_share"].iloc[0] == round(tables["eeg"].iloc[0].isna().mean(), 4)
    both, X = found.iloc[3:], NEW.features.iloc[3:]
    np.testing.assert_allclose(both["probability"], stack.predict_proba(X)[:, 1])
    np.testing.assert_allclose(both["imputed_share"], X.iloc[:, :-2].isna().mean(axis=1), atol=1e-4)
    assert list(both["predicted_group"] == "patient") == list(stack.predict(X) == 1)
    first = X.columns[np.abs(stack.contributions(X)).argmax(axis=1)]
    assert list(both["top_features"].str.partition(" (")[0]) == list(first)
    assert set(found["trained_on"]) == {"Simulated cohort"}


def test_a_persons_result_depends_on_nobody_else(saved, tables, monkeypatch):
    monkeypatch.setattr("mcnnrf.saved.model.CELLS", 1)
    many = saved.predict(**tables_of(cohort_of(2, people=600)))
    alone = saved.predict(**{m: t.iloc[[555]] for m, t in tables_of(cohort_of(2, 600)).items()})
    pd.testing.assert_frame_equal(alone, many.iloc[[555]])


def test_a_cohorts_own_block_or_an_id_column_will_do(saved, tables):
    expected = saved.predict(**tables)
    found = saved.predict(NEW.block("eeg"), tables["mri"].reset_index())
    pd.testing.assert_frame_equal(found, expected)


def test_tables_are_never_joined_by_row_number(saved, tables):
    renamed = {name: table.reset_index(names="subject") for name, table in tables.items()}
    with pytest.raises(InputError, match="no column 'participant_id'"):
        saved.predict(**renamed)
    assert saved.predict(**renamed, id="subject").index.equals(NEW.labels.index)


def test_a_fused_network_needs_both_modalities(network, cohort, tables):
    saved = export(network, cohort, "MCNNRF")
    with pytest.raises(InputError, match="MCNNRF needs a table of EEG and MRI"):
        saved.predict(tables["eeg"])
    found = saved.predict(tables["eeg"], tables["mri"].iloc[1:])
    assert list(found["note"][:2]) == ["not scored: no MRI", ""]
    assert list(found["probability"].isna()) == [True] + [False] * 59


UNITS = {
    "cm³": ("mri", "_volume", lambda x: x / 1000),
    "cm": ("mri", "_thickness", lambda x: x / 10),
    "volts": ("eeg", "logpower", lambda x: x - 12),
    "decibels": ("eeg", "logpower", lambda x: x * 10 + 10),
    "per cent": ("eeg", "relpower", lambda x: x * 100),
}


@pytest.mark.parametrize("people", [1, 2, 60])
@pytest.mark.parametrize("unit", UNITS)
def test_another_unit_is_refused(saved, tables, unit, people):
    modality, part, convert = UNITS[unit]
    table = tables[modality].iloc[:people]
    changed = table.assign(**convert(table.filter(like=part)))
    with pytest.raises(InputError, match=f"another scale.*{modality}:.*{part}"):
        saved.predict(**{modality: changed})
    assert saved.predict(**{modality: changed}, accept=[f"*{part}*"])["probability"].notna().all()


@pytest.mark.parametrize("factor", [1e-6, 1e-3, 1e3])
def test_any_single_column_in_another_unit_is_named(saved, tables, factor):
    for modality, table in tables.items():
        for name in table:
            with pytest.raises(InputError, match=f"in 1 column: '{modality}:{name}'"):
                saved.predict(**{modality: table.assign(**{name: table[name] * factor})})


def test_a_few_people_on_another_scale_are_not_scored(saved, tables):
    expected, mri = saved.predict(**tables), tables["mri"]
    mri.iloc[0] /= 1000
    mri.loc[mri.index[1], mri.filter(like="thickness").columns[0]] = -999
    found = saved.predict(**tables)
    assert found["probability"][:2].isna().all()
    assert found["note"][:2].str.contains("on another scale, in 'mri:").all()
    pd.testing.assert_frame_equal(found[2:], expected[2:])


def test_ordinary_people_are_never_taken_for_another_scale(saved):
    assert saved.predict(**tables_of(cohort_of(3, people=5000)))["probability"].notna().all()


@pytest.mark.parametrize("study", ["biofind", "alzheimer-composite"])
def test_real_people_of_another_site_or_group_are_scored(real_data, study):
    cohort = load_cohort(load_study(study))
    here = np.arange(len(cohort)) % 2 == 0 if cohort.site is None else cohort.site == "CBU"
    trained, others = cohort.subset(np.array(here)), cohort.subset(~np.array(here))
    trained.recipe.clear()  # the features are transformed already
    saved = export(Stack().fit(trained.features, trained.labels), trained)
    tables = tables_of(others)
    assert saved.predict(**tables)["probability"].notna().all()
    for start in range(0, 30, 5):  # chance weighs most in a small batch
        few = {name: table[start : start + 5] for name, table in tables.items()}
        assert saved.predict(**few)["probability"].notna().all()


def test_validation(saved, tables):
    found = saved.predict(**tables)
    metrics = saved.validate(found, NEW.labels.iloc[:9:-1]).set_index("metric")
    value, low, high = metrics.loc["auc", ["value", "ci_low", "ci_high"]]
    assert value == pytest.approx(roc_auc_score(NEW.labels[10:], found["probability"][10:]))
    assert low < value < high
    words = NEW.labels.iloc[10:].map({0: "Control", 1: "patient"})
    pd.testing.assert_frame_equal(saved.validate(found, words).set_index("metric"), metrics)
    with pytest.raises(InputError, match="can be read both ways"):
        saved.validate(found, NEW.labels, positive=["0"], negative=["1"])
    with pytest.raises(InputError, match="30 positive and 0 negative"):
        saved.validate(found, NEW.labels[NEW.labels == 1])


def test_repeat_visits_do_not_narrow_the_interval(saved, tables):
    found = saved.predict(**tables)

    def thrice(table):
        return pd.concat([table.set_axis(table.index + f"_ses-{visit}") for visit in "abc"])

    once, visits = (
        saved.validate(found, NEW.labels),
        saved.validate(*map(thrice, (found, NEW.labels))),
    )
    np.testing.assert_allclose(visits["ci_low"], once["ci_low"], atol=0.01)


def test_doubts_are_flagged(saved, cohort):
    new = tables_of(cohort_of(seed=1, people=200))
    plain = saved.predict(**new)
    close = plain["probability"].between(0.4, 0.6)
    assert plain["flag"].str.contains("too close to call").equals(close)
    assert plain["flag"].str.contains("unlike").mean() < 0.05
    assert not plain["flag"].str.contains("batch").any()
    patients = cohort_of(seed=1, people=200).labels.to_numpy() == 1
    alone = saved.predict(**{name: table[patients] for name, table in new.items()})
    assert not alone["flag"].str.contains("batch").any()

    spread = new["eeg"].std()
    odd = new["eeg"].copy()
    odd.iloc[0] = odd.mean() + 3 * spread
    assert "unlike the study's people in EEG" in saved.predict(odd, new["mri"])["flag"].iloc[0]
    flags = saved.predict(new["eeg"] + 1.2 * spread, new["mri"])["flag"]
    assert flags.str.contains("this batch as a whole has shifted in EEG").all()
    assert not flags.str.contains("shifted in MRI").any()
