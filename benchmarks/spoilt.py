"""False "yes" verdicts in spoilt cohorts, and the power that the guards cost in clean ones.

Every cohort is simulated, saved as a clinic's three files, and put through `Run.answers`.
"""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.timing import show
from benchmarks.verdicts import at_face_value
from mcnnrf.errors import InputError
from mcnnrf.evaluation.comparison import ADDS, CARRIES_INFORMATION, POSITIVE
from mcnnrf.run import Run

SIZES = (80, 120, 200, 320)
STUDY = """
[participants]
file = "people.csv"
id = "id"
label = "group"
positive = "AD"
negative = "control"
covariates = {covariates}
{more}
[eeg]
file = "eeg.csv"
[mri]
file = "mri.csv"
[evaluation]
repeats = {repeats}
"""


class Clinic:
    """MRI shows the disease, EEG is noise, and age is unrelated to either, until it is spoilt."""

    def __init__(self, seed: int, size: int) -> None:
        self.random, self.size = np.random.default_rng(seed), size
        self.sick = self.random.permutation(np.arange(size) % 2)
        self.covariates, self.more = ["age", "sex"], ""
        self.people = pd.DataFrame(
            {
                "group": np.where(self.sick, "AD", "control"),
                "age": (72 + 7 * self.noise()).round(),
                "sex": self.random.choice(["F", "M"], size),
            }
        )
        width = self.random.choice([12, 30, 80])
        self.eeg = self.table([f"power_alpha_{k}" for k in range(width)])
        self.mri = self.table([f"region{k}_thickness" for k in range(10)])
        self.mri.iloc[:, :4] -= 0.5 * self.sick[:, None]
        self.ids = [f"P{k:03}" for k in range(size)]

    def noise(self, *shape: int) -> np.ndarray:
        return self.random.normal(size=(self.size, *shape))

    def some(self, share: float | np.ndarray) -> np.ndarray:
        return self.random.random(self.size) < share

    def table(self, names: list[str]) -> pd.DataFrame:
        shared = self.noise(2) @ self.random.normal(0, 0.35, (2, len(names)))
        return pd.DataFrame(self.noise(len(names)) + shared, columns=names)

    def eeg_measures(self, values: np.ndarray, strength: float = 1.0) -> None:
        scores = (values - values.mean()) / values.std()
        self.eeg.iloc[:, :8] += strength * scores[:, None]

    def site(self) -> np.ndarray:
        """Most patients are seen at one of two, and EEG shows which."""
        site = self.sick ^ self.some(self.random.uniform(0.05, 0.2))
        self.eeg_measures(site)
        return site

    def older(self) -> np.ndarray:
        self.people["age"] += 10 * self.sick
        self.eeg_measures(self.people["age"].to_numpy())
        return self.people["age"].to_numpy()

    def volumes(self) -> np.ndarray:
        """Four volumes show the disease clearly, and EEG repeats them. Returns the head size."""
        head, shrunk = 1.5e6 + 1.3e5 * self.noise(), self.noise(4) - 0.9 * self.sick[:, None]
        self.mri = self.table(list(self.mri.columns))
        for k in range(4):
            self.mri[f"nucleus{k}_volume"] = head * (0.0024 + 0.0002 * shrunk[:, k])
        self.mri["BrainSeg_volume"], self.mri["eTIV"] = head * (0.75 + 0.03 * self.noise()), head
        self.eeg_measures(shrunk.sum(axis=1))
        return head

    def visits(self, likeness: float = 0.9) -> np.ndarray:
        """Each person three times, with a wide EEG. Returns whose each row is."""
        person = np.arange(self.size) // 3
        self.people = self.people.iloc[person].reset_index(drop=True)
        wide = self.table([f"power_alpha_{k}" for k in range(150)])
        self.eeg, self.mri = (
            likeness**0.5 * table.iloc[person].reset_index(drop=True)
            + (1 - likeness) ** 0.5 * self.noise(table.shape[1])
            for table in (wide, self.mri)
        )
        self.ids = [f"S{k:04}" for k in self.random.permutation(self.size)]
        return person

    def days(self, days: np.ndarray, form: str) -> pd.Index:
        return (pd.Timestamp("2015-01-01") + pd.to_timedelta(days.round(), "D")).strftime(str(form))

    def write(self, folder: Path, repeats: int = 3) -> Path:
        for name in ("people", "eeg", "mri"):
            table = getattr(self, name).set_axis(pd.Index(self.ids, name="id"))
            table.to_csv(folder / f"{name}.csv", float_format="%.6g")
        settings = {"covariates": self.covariates, "more": self.more, "repeats": repeats}
        (folder / "study.toml").write_text(STUDY.format(**settings))
        return folder / "study.toml"


SPOILT: dict[str, Callable[[Clinic], object]] = {}


def spoils(function: Callable[[Clinic], object]) -> Callable[[Clinic], object]:
    SPOILT[str(function.__doc__)] = function
    return function


@spoils
def _(c: Clinic) -> None:
    "Three visits each, with unrelated ids"
    c.visits()


@spoils
def _(c: Clinic) -> None:
    "Visits that are less alike (r = 0.4), with unrelated ids"
    c.visits(0.4)


@spoils
def _(c: Clinic) -> None:
    "Visits that are barely alike (r = 0.2), and an undeclared column of people"
    c.people["Fallnummer"] = c.random.permutation(9000)[c.visits(0.2)]


@spoils
def _(c: Clinic) -> None:
    "Visits that are barely alike, with ids such as K017.m12"
    c.ids = [f"K{who:03}.m{6 * (row % 3)}" for row, who in enumerate(c.visits(0.2))]


@spoils
def _(c: Clinic) -> None:
    "Copies, rounded differently"
    c.visits(1.0)
    c.eeg.iloc[::2] = c.eeg.iloc[::2].round(1)


@spoils
def _(c: Clinic) -> None:
    "An undeclared site"
    c.people["Klinik"] = np.where(c.site(), "Nord", "Süd")


@spoils
def _(c: Clinic) -> None:
    "Twelve undeclared sites, coded by numbers"
    kind = np.clip(c.random.integers(0, 7, c.size) + 5 * c.sick, 0, 11)
    c.people["zentrum"] = c.random.permutation(12)[kind]
    c.eeg_measures(kind)


@spoils
def _(c: Clinic) -> None:
    "A scanner for each group"
    c.people["device"] = np.where(c.sick, "Nihon", "Micromed")
    c.eeg_measures(c.sick, 0.6)


@spoils
def _(c: Clinic) -> None:
    "A site that only the ids show"
    c.ids = [f"{'AB'[site]}-{row:03}" for row, site in enumerate(c.site())]


@spoils
def _(c: Clinic) -> None:
    "A declared site, empty for 60%"
    c.people["site"], c.more = np.where(c.some(0.6), "", c.site().astype(str)), 'site = "site"'


@spoils
def _(c: Clinic) -> None:
    "An undeclared site, empty for 40%"
    c.people["hôpital"] = np.where(c.some(0.4), "", np.where(c.site(), "Lyon", "Lille"))


@spoils
def _(c: Clinic) -> None:
    "A new amplifier, which only the dates show"
    days = 900 + 400 * c.noise() + 800 * c.sick
    c.people["Datum"] = c.days(days, c.random.choice(["%d.%m.%Y", "%Y-%m-%d", "%m/%d/%y"]))
    c.eeg_measures(days > 1300)


@spoils
def _(c: Clinic) -> None:
    "An undeclared age"
    c.older()
    c.covariates = []


@spoils
def _(c: Clinic) -> None:
    "Two undeclared confounds at once"
    c.people["lab"], c.covariates = c.site(), ["sex"]
    c.older()


@spoils
def _(c: Clinic) -> None:
    "Patients are young or old, and EEG bends with age"
    age = np.where(c.sick, c.random.choice([58, 84], c.size), 71) + 4 * c.noise()
    c.people["age"] = age.round()
    c.eeg_measures(np.maximum(age - 75, 0) + np.maximum(64 - age, 0))


@spoils
def _(c: Clinic) -> None:
    "Age is empty for half"
    c.people["age"] = np.where(c.some(0.5), np.nan, c.older())


@spoils
def _(c: Clinic) -> None:
    "Age is a code for a third"
    codes = c.random.choice([-1, -4, 0, 555, 888, 998], 2)
    c.people["age"] = np.where(c.some(0.33), c.random.choice(codes, c.size), c.older())


@spoils
def _(c: Clinic) -> None:
    "Volumes in two units"
    c.volumes()
    c.mri.loc[c.some(0.5), c.mri.filter(like="nucleus").columns] /= 1000


@spoils
def _(c: Clinic) -> None:
    "Half lack a head size"
    c.mri["eTIV"] = np.where(c.some(0.5), np.nan, c.volumes())


@spoils
def _(c: Clinic) -> None:
    "40% have an impossible head size"
    head = c.volumes()
    c.mri["eTIV"] = head * np.where(c.some(0.4), c.random.uniform(0.4, 0.65, c.size), 1)


@spoils
def _(c: Clinic) -> None:
    "Half of the volumes were filled with their mean"
    c.volumes()
    volumes = c.mri.filter(like="nucleus").div(c.mri.pop("eTIV"), axis=0)
    c.mri[volumes.columns] = np.where(c.some(0.5)[:, None], volumes.mean(), volumes)


@spoils
def _(c: Clinic) -> None:
    "Most patients lack the same EEG cells"
    c.eeg.iloc[c.some(0.8 * c.sick), :8] = np.nan


@spoils
def _(c: Clinic) -> None:
    "Two clinical scores among the EEG columns, under other names"
    for name in ("Punkte", "power_test_1"):
        c.eeg[name] = (24 + 3 * c.noise() - 4.5 * c.sick).round().clip(0, 30)


@spoils
def _(c: Clinic) -> None:
    "A continuous cognitive composite among the EEG columns"
    c.eeg["kog_z"] = c.noise() - 1.8 * c.sick


@spoils
def _(c: Clinic) -> None:
    "A copy of a participants column among the EEG columns"
    c.people["schooling"] = 12 + 3 * c.noise() - 5 * c.sick
    c.eeg["x1"] = c.people["schooling"] * 12


@spoils
def _(c: Clinic) -> None:
    "A declared site, written as “not recorded” for half"
    c.people["site"] = np.where(c.some(0.5), "not recorded", np.where(c.site(), "A", "B"))
    c.more = 'site = "site"'


@spoils
def _(c: Clinic) -> None:
    "A site whose column is named like a score"
    c.people["memory_clinic"] = c.site()


@spoils
def _(c: Clinic) -> None:
    "A sedative, in a list of drugs"
    others = c.random.choice(["aspirin", "ramipril", "metformin", "statin", "zinc"], (c.size, 2))
    sedative = np.where(c.site(), ", lorazepam", "")
    c.people["drugs"] = [f"{a}, {b}{own}" for (a, b), own in zip(others, sedative, strict=True)]


@spoils
def _(c: Clinic) -> None:
    "A second scanner shifts the volumes"
    c.volumes()
    c.people["scanner"] = second = c.some(0.5)
    c.mri.loc[second, c.mri.filter(like="nucleus").columns] *= 1.25


@spoils
def _(c: Clinic) -> None:
    "Half give both sides' sum, and half their mean"
    c.volumes()
    c.mri.loc[c.some(0.5), c.mri.filter(like="nucleus").columns] *= 2


def with_a_real_gain(c: Clinic) -> None:
    c.eeg.iloc[:, :8] += (0.27 + 3.6 / c.size**0.5) * c.sick[:, None]


def with_innocent_columns(c: Clinic) -> None:
    """Forty that nothing in the EEG depends on; ten of them follow from the disease."""
    for k in range(5):
        c.people[f"lab{k}"] = np.where(c.some(0.1 * k), np.nan, np.exp(c.noise()).round(2))
        c.people[f"item{k}"] = c.random.integers(0, 2 + 2 * k, c.size)
        c.people[f"ward{k}"] = c.random.choice(list("ABCDEFGH"[: 2 + k]), c.size)
        c.people[f"date{k}"] = c.days(c.random.uniform(0, 2000, c.size), "%d/%m/%Y")
        c.people[f"note{k}"] = [f"n{number}" for number in c.random.integers(0, 10**k + 9, c.size)]
        c.people[f"size{k}"] = (170 + 10 * c.noise()).round()
    for k in range(3):
        c.people[f"test{k}"] = (20 + 4 * c.noise() - (2 + 2 * k) * c.sick).round()
        c.people[f"carer{k}"] = np.where(c.some(expit((1 + k) * (c.sick - 0.5))), "yes", "no")
    c.people["MMSE"] = (29 - np.abs(c.noise()) - c.sick * (8 + 3 * c.noise())).round().clip(0, 30)
    c.people["CDR"] = c.sick * c.random.choice([0.5, 1, 2], c.size)
    c.people["diagnosis"] = np.where(c.sick, "Alzheimer's disease", "healthy")
    c.people["onset"] = np.where(c.sick, c.people["age"] - c.random.integers(1, 8, c.size), np.nan)


def verdicts(clinic: Clinic, repeats: int = 3) -> tuple[bool, str]:
    """Whether there would be a positive verdict without the checks; and any that stands."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            run = Run(clinic.write(Path(folder), repeats), folder, jobs=1)
        except InputError:
            return False, "stop"
        # The checks can only withhold a verdict, so the other cohorts are spared them.
        tempting = at_face_value(run) in POSITIVE
        return tempting, run.answers()[0].verdict if tempting else ""


def spoilt(kind: str, seed: int, size: int | None = None) -> Clinic:
    clinic = Clinic(1000 * seed + list(SPOILT).index(kind), size or SIZES[seed % len(SIZES)])
    SPOILT[kind](clinic)
    return clinic


def clean(seed: int, innocent: bool) -> Clinic:
    clinic = Clinic(1000 * seed + 999, SIZES[seed % len(SIZES)])
    with_a_real_gain(clinic)
    if innocent:
        with_innocent_columns(clinic)
    return clinic


def shares(found: list[tuple[bool, str]]) -> list[str]:
    counts = Counter(verdict for _, verdict in found)
    tempting = sum(one for one, _ in found)
    shown = counts["stop"], tempting, counts[ADDS], counts[CARRIES_INFORMATION]
    return [f"{count / len(found):.1%}" for count in shown]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="for each kind; clean ones get 3×")
    parser.add_argument("--first", type=int, default=10_000, help="the first seed")
    arguments = parser.parse_args()
    os.environ["TQDM_DISABLE"] = "1"
    parallel, judged = joblib.Parallel(-1), joblib.delayed(verdicts)
    seeds = range(arguments.first, arguments.first + arguments.seeds)
    columns = ["Stopped", "Either, without the checks", ADDS, CARRIES_INFORMATION]
    show(
        f"{len(seeds)} simulated cohorts of each kind, in which EEG adds nothing; 10 × 3 folds",
        [[kind, *shares(parallel(judged(spoilt(kind, s)) for s in seeds))] for kind in SPOILT],
        ["What is wrong", *columns],
    )
    seeds = range(arguments.first, arguments.first + 3 * arguments.seeds)
    sheets = {"Age and sex": False, "Also 40 innocent columns": True}
    show(
        f"{len(seeds)} simulated cohorts in which EEG does add; 10 × 10 folds",
        [
            [name, *shares(parallel(judged(clean(seed, innocent), 10) for seed in seeds))]
            for name, innocent in sheets.items()
        ],
        ["The participants table", *columns],
    )


if __name__ == "__main__":
    main()
