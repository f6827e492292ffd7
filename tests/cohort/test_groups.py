"""One person's rows are found whatever they are called, and strangers are left apart."""

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tests.cohort.clinic import Clinic

from mcnnrf.cohort.eeg import raw_features
from mcnnrf.cohort.groups import find_groups
from mcnnrf.cohort.likeness import normal_scores
from mcnnrf.cohort.simulate import KINDS, simulate

PERSON = np.arange(120) // 2


def groups_of(*tables, labels=None, columns=None, ids=None):
    ids = pd.Index([f"x{row}" for row in range(len(tables[0]))] if ids is None else ids)
    labels = pd.Series(np.arange(len(ids)) // 2 % 2 if labels is None else np.array(labels), ids)
    values = [np.asarray(table, float) for table in tables]
    columns = None if columns is None else columns.set_axis(ids)
    return find_groups(pd.Series(range(len(ids)), ids), labels, values, columns)[0]


def tied(groups):
    return groups.duplicated(keep=False).mean()


def visits(likeness, width, seed=0):
    rng = np.random.default_rng(seed)
    own, visit = rng.normal(size=(60, width))[PERSON], rng.normal(size=(120, width))
    return likeness**0.5 * own + (1 - likeness) ** 0.5 * visit


def test_normal_scores_are_the_means_of_their_stretches():
    low, high = stats.norm.ppf([0.5, 0.75])
    means = [stats.truncnorm(*ends).mean() for ends in ((-9, low), (low, high), (high, 9))]
    found = normal_scores(np.array([[7.0], [0], [np.nan], [0], [90]]))[:, 0]
    np.testing.assert_allclose(found, [means[1], means[0], np.nan, means[0], means[2]], 1e-5)


@pytest.mark.parametrize(
    "change",
    [lambda row: row, lambda row: row.round(2), lambda row: row.mask(row.index == "alpha_0")],
    ids=["exact", "rounded", "with a gap"],
)
def test_a_copy_stays_with_its_twin_unless_overruled(change, tmp_path):
    clinic = Clinic(tmp_path)
    clinic.eeg.loc["041"] = change(clinic.eeg.loc["007"])
    cohort = clinic.load(participants={"accept_duplicates": ["041"]})  # as 0.1.0 needed
    assert list(cohort.groups.index[cohort.groups.duplicated(keep=False)]) == ["007", "041"]
    assert "The data tie 2 of the records" in " ".join(cohort.notes)
    assert clinic.load(participants={"unrelated": ["041"]}).groups.is_unique
    assert clinic.load(participants={"unrelated": True}).groups.is_unique


@pytest.mark.parametrize("width", [3, 5, 8, 20, 4000])
@pytest.mark.parametrize(
    "change",
    [np.copy, np.float32, lambda row: row.round(3), lambda row: np.append(9.0, row[1:])],
    ids=["exact", "single precision", "rounded", "edited"],
)
def test_a_copy_is_found_in_a_table_of_any_width(change, width):
    for seed in range(5):
        values = np.random.default_rng(seed).lognormal(size=(60, width))
        values[41] = change(values[7])
        assert list(np.flatnonzero(groups_of(values).duplicated(keep=False))) == [7, 41]


@pytest.mark.parametrize("kind", ["rare variants", "ratings", "genotypes", "nearly empty"])
def test_a_copy_is_found_in_a_coarse_or_sparse_table(kind):
    values = STRANGERS[kind](np.random.default_rng(0))
    fullest = (np.nan_to_num(values) != 0).sum(axis=1).argmax()
    groups = groups_of(np.vstack([values, values[fullest]]))
    assert groups.iloc[-1] == groups.iloc[fullest]


@pytest.mark.parametrize(
    "style",
    [
        "OAS3{p:04}_MR_d{d:04}",
        "ADNI_{site:03}_S_{p:04}_I{d}",
        "tp{v}scan{d}.long.base{p}",
        "sub-{p:02}_ses-{v}_T1w",
        "K{p:03}_{word}",
        "Z{p:03}{letter}",
        "{site}-{p}-{d}",
    ],
)
def test_ids_show_visits_that_are_not_alike(style, tmp_path):
    clinic = Clinic(tmp_path, 120)
    ids = [
        style.format(p=p, v=v, d=400 * v + p, site=p % 7, word=("bl", "fu")[v], letter="ab"[v])
        for p in range(60)
        for v in (0, 1)
    ]
    clinic.participants["group"] = np.where(PERSON % 2, "AD", "control")
    for table in (clinic.participants, clinic.eeg, clinic.mri):
        table.index = pd.Index(ids, name="id")
    np.testing.assert_array_equal(pd.factorize(clinic.load().groups[ids])[0], PERSON)


@pytest.mark.parametrize(("likeness", "width"), [(0.8, 2), (0.4, 20), (0.1, 400)])
def test_a_column_shows_visits_that_are_barely_alike(likeness, width):
    rng = np.random.default_rng(1)
    columns = pd.DataFrame({"age": rng.integers(55, 90, 60), "Akte": rng.permutation(60)})
    groups = groups_of(visits(likeness, width), columns=columns.iloc[PERSON])
    np.testing.assert_array_equal(groups, PERSON)


def test_weak_resemblances_count_in_a_cohort_of_repeats():
    groups = groups_of(visits(0.4, 150)).to_numpy()
    assert (groups[::2] == groups[1::2]).mean() > 0.9


def test_people_of_one_age_or_one_site_are_not_one_person():
    rng = np.random.default_rng(0)
    age, site = rng.integers(50, 90, 200), np.arange(200) // 10
    values = rng.normal(size=(200, 40)) + (age[:, None] - 70) / 8
    values += 0.4 * rng.normal(size=(20, 40))[site]
    ids = [f"{own:03}_S_{row:04}" for row, own in enumerate(site)]
    columns = pd.DataFrame({"age": age, "site": site})
    assert tied(groups_of(values, labels=age > 70, columns=columns, ids=ids)) == 0


@pytest.mark.parametrize("style", ["DEM_MR{:02}", "A_V{:02}", "AD_{:03}", "{:04}"])
def test_numbered_people_are_not_visits(style, tmp_path):
    clinic = Clinic(tmp_path)
    for table in (clinic.participants, clinic.eeg, clinic.mri):
        table.index = pd.Index(map(style.format, range(60)), name="id")
    assert clinic.load().groups.is_unique


def mostly_zero(rng):
    scores = rng.normal(size=(1980, 10)) @ rng.normal(0, 0.3, (10, 400))
    scores = (scores + rng.normal(size=scores.shape)) * rng.lognormal(0, 0.35, (1980, 1))
    return np.sign(scores) * (np.abs(scores) > 2.8)


STRANGERS = {
    "mostly zero": mostly_zero,
    "genotypes": lambda rng: rng.binomial(2, rng.uniform(0.02, 0.4, 50), (500, 50)),
    "ratings": lambda rng: (rng.normal(size=(400, 1)) + rng.normal(0, 0.7, (400, 15))).round(),
    "rare variants": lambda rng: rng.binomial(2, 0.01, (300, 100)),
    "symptoms": lambda rng: rng.integers(1, 13, (400, 12)) * (rng.random((400, 12)) < 0.15),
    "three items": lambda rng: rng.integers(1, 4, (300, 3)),
    "nearly empty": lambda rng: np.where(
        rng.random((200, 99)) < 0.05, rng.random((200, 99)), np.nan
    ),
} | {kind: lambda rng, kind=kind: simulate(kind=kind).block("eeg") for kind in KINDS}


@pytest.mark.parametrize("draw", STRANGERS.values(), ids=STRANGERS)
def test_strangers_stay_apart(draw):
    assert tied(groups_of(draw(np.random.default_rng(0)))) < 0.02


def test_a_later_stretch_of_a_real_recording_is_tied_to_its_start(real_data):
    halves = [
        raw_features(mne.io.read_raw_edf(path, preload=True, verbose="error").crop(*span))
        for path in sorted(real_data.glob("ds004504/sub-*/eeg/*.edf"))
        for span in ((0, 115), (120, None))
    ]
    groups = groups_of(halves, labels=np.random.default_rng(0).integers(2, size=176)).to_numpy()
    assert (groups[::2] == groups[1::2]).mean() >= 0.95
    assert len(set(groups)) >= 86  # two pairs of people lie just past the limit


def test_real_strangers_stay_apart(real_data):
    oasis = pd.read_csv(real_data / "oasis1/OASIS_FS_ASEG.csv").filter(regex="^ICV$| VOLUME$")
    assert tied(groups_of(oasis)) < 0.02
    files = sorted(real_data.glob("abide1/*.tsv"))
    mri = pd.concat([pd.read_csv(path, sep="\t", index_col=0) for path in files], axis=1)
    people = pd.read_csv(next(real_data.glob("abide1/*.csv"))).drop_duplicates("FILE_ID")
    people = people.set_index("FILE_ID").loc[mri.index]
    assert tied(groups_of(mri, labels=people["DX_GROUP"], columns=people, ids=mri.index)) < 0.02
