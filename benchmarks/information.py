"""False alarms and power of the test of information, and of hidimstat's grouped tests beside it.

All cohorts are simulated, or have BioFIND's real features and drawn labels. The default takes
about 20 minutes on 2 cores. The test was chosen on seeds below 3,000,000.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.timing import show
from mcnnrf.analyses.confounds import with_site
from mcnnrf.analyses.information import information_test
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.cohort.load import load_cohort
from mcnnrf.cohort.simulate import simulate
from mcnnrf.models.scaling import fit_scaling
from mcnnrf.study import load_study

REPEATS = "eeg_repeats_mri"
SIZES = (60, 100, 140, 180, 300)
Draw = Callable[[int, int], Cohort]


def simulated(
    people: int, seed: int, kind: str, widths: tuple = (16, 8), share: float = 0.5, **more: Any
) -> Cohort:
    patients = round(share * people)
    sizes = {"patients": patients, "controls": people - patients}
    return simulate(
        **sizes, eeg_features=widths[0], mri_features=widths[1], kind=kind, seed=seed, **more
    )


def changed(cohort: Cohort, modality: str, values: Any) -> Cohort:
    features = cohort.features.copy()
    features[cohort.block(modality).columns] = np.asarray(values)
    return replace(cohort, features=features)


def weak(people: int, seed: int, mixed: float = 1.2, **more: Any) -> Cohort:
    """Each EEG is mixed with a stranger's."""
    cohort = simulated(people, seed, "realistic", **more)
    eeg = cohort.block("eeg")
    others = np.random.default_rng([seed, 1]).permutation((eeg - eeg.mean()).fillna(0).to_numpy())
    return changed(cohort, "eeg", eeg + mixed * others)


def shuffled(people: int, seed: int) -> Cohort:
    cohort = simulated(people, seed, "realistic")
    labels = np.random.default_rng([seed, 1]).permutation(cohort.labels)
    return replace(cohort, labels=pd.Series(labels, cohort.labels.index))


def relatives(people: int, seed: int) -> Cohort:
    """Families of one to four, who share much of their EEG, and mostly their diagnosis."""
    cohort, random = simulated(people, seed, REPEATS), np.random.default_rng([seed, 1])
    order = np.argsort(cohort.labels.to_numpy() ^ (random.random(people) < 0.1), kind="stable")
    family = np.empty(people, int)
    family[order] = np.repeat(np.arange(people), random.integers(1, 5, people))[:people]
    eeg = cohort.block("eeg")
    cohort = changed(cohort, "eeg", eeg + random.normal(size=eeg.shape)[family] * eeg.std().values)
    return replace(cohort, groups=pd.Series(family, cohort.labels.index))


def gaps_in_patients(people: int, seed: int) -> Cohort:
    cohort, random = simulated(people, seed, REPEATS, (40, 8)), np.random.default_rng([seed, 1])
    eeg = cohort.block("eeg").to_numpy(copy=True)
    eeg[np.ix_(random.random(people) < 0.8 * cohort.labels, random.random(40) < 0.25)] = np.nan
    return changed(cohort, "eeg", eeg)


def sites(people: int, seed: int) -> Cohort:
    """Six, which differ in their share of patients, and in their EEG's level and noise."""
    cohort, random = simulated(people, seed, REPEATS), np.random.default_rng([seed, 1])
    site = (random.integers(4, size=people) + 2 * cohort.labels).to_numpy()
    eeg = cohort.block("eeg")
    shifts = random.normal(size=(6, 16))[site] + random.normal(size=eeg.shape) * site[:, None] / 4
    cohort = changed(cohort, "eeg", eeg + shifts * eeg.std().values)
    return replace(cohort, site=pd.Series(site.astype(str), cohort.labels.index))


def markers(people: int, seed: int, count: int, skew: float, noise: float) -> Cohort:
    """The baseline is a few strong markers. EEG is each one again, less skewed and with noise."""
    cohort = simulated(people, seed, "eeg_noise", missing=0)
    random, labels = np.random.default_rng([seed, 1]), cohort.labels.to_numpy()
    true = random.normal(1.8 / np.sqrt(count) * labels[:, None], size=(people, count))
    tables = {"mri": np.exp(skew * true), "eeg": random.normal(true, noise)}
    features = {f"{m}:m{at}": table[:, at] for m, table in tables.items() for at in range(count)}
    return replace(cohort, features=cohort.block("covariate").assign(**features))


def cut_off(people: int, seed: int) -> Cohort:
    """EEG only says which of two markers are past a cut-off."""
    cohort = markers(people, seed, 2, 0.2, 0)
    return changed(cohort, "eeg", cohort.block("mri") > 1.15)


def past_an_age(people: int, seed: int) -> Cohort:
    """Both the diagnosis and EEG change around the age of 70."""
    cohort, random = simulated(people, seed, "eeg_noise"), np.random.default_rng([seed, 1])
    eeg, years = cohort.block("eeg"), cohort.covariates["age"] - 70
    cohort = replace(cohort, labels=(random.random(people) < expit(years / 1.5)).astype(int))
    return changed(cohort, "eeg", eeg + np.outer(np.tanh(years / 3), eeg.std()))


@cache
def biofind() -> tuple[Cohort, np.ndarray, np.ndarray]:
    cohort = load_cohort(load_study("biofind"))
    tables = (cohort.block(name).to_numpy() for name in ("eeg", "mri"))
    meg, mri = ((table - table.mean(axis=0)) / table.std(axis=0) for table in tables)
    return cohort, meg, mri


def real(people: int, seed: int, rule: str, of_mri: float = 2, of_meg: float = 0) -> Cohort:
    """Labels are drawn with these log-odds per standard deviation of a score of each modality."""
    (cohort, meg, mri), random = biofind(), np.random.default_rng([seed, 1])
    ridge = mri.T @ mri + 100 * np.eye(110)
    weights = {
        "random": lambda: random.normal(size=110),
        "three regions": lambda: random.permutation(110) < 3,
        "diagnosis": lambda: np.linalg.solve(ridge, mri.T @ cohort.labels.to_numpy()),
        "MEG power": lambda: np.linalg.solve(ridge, mri.T @ meg.mean(axis=1)),
    }[rule]()
    first, second = mri @ weights, meg @ random.normal(size=meg.shape[1])
    odds = of_mri * first / first.std() + of_meg * second / second.std()
    labels = pd.Series(random.random(len(cohort)) < expit(odds), cohort.labels.index).astype(int)
    return replace(cohort, labels=labels).subset(random.permutation(len(cohort)) < people)


NULLS: dict[str, Draw] = {
    "EEG is noise": partial(simulated, kind="eeg_noise"),
    "EEG only measures age": partial(simulated, kind="eeg_measures_age"),
    "EEG and the diagnosis step up at one age": past_an_age,
    "Shuffled labels": shuffled,
    "EEG repeats MRI": partial(simulated, kind=REPEATS),
    "The same, 200 + 60 features": partial(simulated, kind=REPEATS, widths=(200, 60)),
    "The same, 500 + 300 features": partial(simulated, kind=REPEATS, widths=(500, 300)),
    "The same, 1 patient in 6": partial(simulated, kind=REPEATS, share=1 / 6),
    "The same, in relatives": relatives,
    "The same, a fifth of all cells empty": partial(simulated, kind=REPEATS, missing=0.2),
    "The same, with gaps in patients' EEG": gaps_in_patients,
    "The same, at six sites": sites,
    "EEG all but copies a lone marker": partial(markers, count=1, skew=0.01, noise=0.1),
    "EEG is the log of four skewed markers": partial(markers, count=4, skew=0.4, noise=0.3),
    "EEG is two markers, read as positive or negative": cut_off,
    "BioFIND, labels from random MRI weights": partial(real, rule="random"),
    "BioFIND, labels from three MRI regions": partial(real, rule="three regions"),
    "BioFIND, labels from MRI's fit to the diagnosis": partial(real, rule="diagnosis"),
}
HARDEST = {"BioFIND, labels from MRI's fit to MEG itself": partial(real, rule="MEG power")}
SIGNALS: dict[str, tuple[Draw, int]] = {
    "Strong EEG": (partial(simulated, kind="realistic"), 60),
    "Weak EEG": (weak, 120),
    "Strong EEG, 200 + 60 features": (partial(simulated, kind="realistic", widths=(200, 60)), 60),
    "BioFIND, labels from MRI and MEG": (partial(real, rule="random", of_mri=1, of_meg=1.5), 100),
}


def ours(cohort: Cohort, seed: int) -> list[float]:
    return [information_test(with_site(cohort), ["eeg"], ["mri"], seed)]


def beside_hidimstat(cohort: Cohort, seed: int) -> list[float]:
    """Ours; then its conditional importance and its leave-one-group-out, over five folds."""
    from hidimstat import CFICV, LOCOCV
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import KFold

    table = with_site(cohort).features
    X = fit_scaling(table.to_numpy()).scores(table.to_numpy())
    options = {
        "estimators": RidgeCV(np.logspace(-1, 4, 11)),
        "cv": KFold(5, shuffle=True, random_state=seed),
        "features_groups": {"eeg": np.flatnonzero(table.columns.str.startswith("eeg:")).tolist()},
    }
    tests = CFICV(**options, feature_types="continuous", random_state=seed), LOCOCV(**options)
    with warnings.catch_warnings(action="ignore"):
        for test in tests:
            test.fit_importance(X, cohort.labels.to_numpy(float))
    return ours(cohort, seed) + [float(test.pvalues_[0]) for test in tests]


def _passes(test: Callable, draw: Draw, people: int, seeds: range) -> np.ndarray:
    return np.array([test(draw(people, seed), seed) for seed in seeds]) < 0.05


def rates(draw: Draw, sizes: tuple, first: int, cohorts: int, test: Callable = ours) -> np.ndarray:
    """Sizes × tests: the share of p-values below 0.05. No two cohorts share a seed."""
    step = cohorts // len(sizes) // 2
    found = joblib.Parallel(-1)(
        joblib.delayed(_passes)(test, draw, people, range(start, start + step))
        for at, people in enumerate(np.repeat(sizes, 2).tolist())
        for start in [first + at * step]
    )
    return np.reshape(found, (len(sizes), 2 * step, -1)).mean(axis=1)


def percents(shares: Any) -> list[str]:
    return [f"{share:.1%}" for share in np.ravel(shares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=2000, help="for each row")
    parser.add_argument("--first", type=int, default=3_000_000, help="the first seed")
    parser.add_argument("--rival", type=int, default=400, help="cohorts for hidimstat; 0 skips it")
    arguments = parser.parse_args()
    cohorts, rows = arguments.cohorts, []
    for number, (name, draw) in enumerate((NULLS | HARDEST).items()):
        found = rates(draw, SIZES, arguments.first + number * cohorts, cohorts)
        rows.append([name, *percents([found.mean(), *found.ravel()])])
    show(f"False alarms in {cohorts} cohorts", rows, ["Truth", "All", *map(str, SIZES)])
    show(
        f"Power in {cohorts} cohorts",
        [
            [name, people, *percents(rates(draw, (people,), arguments.first, cohorts))]
            for name, (draw, people) in SIGNALS.items()
        ],
        ["Truth", "People", "p < 0.05"],
    )
    if arguments.rival:
        draws = {name: draw for name, (draw, _) in SIGNALS.items() if "BioFIND" not in name}
        draws |= {name: draw for name, draw in list(NULLS.items())[:6]}
        compared = partial(rates, sizes=(60,), first=arguments.first, cohorts=arguments.rival)
        show(
            f"p < 0.05 in {arguments.rival} cohorts of 60 people",
            [[n, *percents(compared(draw, test=beside_hidimstat))] for n, draw in draws.items()],
            ["Truth", "Ours", "hidimstat CFI", "hidimstat LOCO"],
        )


if __name__ == "__main__":
    from benchmarks.information import main  # so that workers import the cached cohort's loader

    main()
