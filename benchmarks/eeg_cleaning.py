"""What the cleaning leaves of faults that are added to ds004504's real recordings.

Also each family's split-half reliability. It needs MCNNRF_DATA, and takes about 2 minutes.
"""

import os
from collections.abc import Callable
from pathlib import Path

import joblib
import mne
import numpy as np
import pandas as pd
import scipy.signal
from sklearn.model_selection import LeaveOneOut

from benchmarks.timing import show
from mcnnrf.cohort.eeg import EegOptions, raw_features
from mcnnrf.cohort.eeg.channels import CHANNELS, parse_label
from mcnnrf.cohort.eeg.features import epoch_features
from mcnnrf.cohort.eeg.filtering import filtered_epochs
from mcnnrf.cohort.eeg.reading import Opened
from mcnnrf.errors import InputError
from mcnnrf.models import Stack

RATE = 95
BLINK = {"Fp1": 1, "Fp2": 1, "F7": 0.35, "F8": 0.35, "F3": 0.3, "F4": 0.3, "Fz": 0.25, "Cz": 0.1}
Spoiler = Callable[[np.ndarray, np.random.Generator], None]
"""It changes channels × samples, in µV, in place."""


def at(name: str) -> int:
    return CHANNELS.index(name)


def blinks(signal: np.ndarray, random: np.random.Generator) -> None:
    """About 17 a minute, of 60 to 120 µV and 0.25 to 0.45 s."""
    course = np.zeros(signal.shape[1])
    for start in np.cumsum(random.uniform(1.5, 5.5, 200)) * RATE:
        shape = random.uniform(60, 120) * np.hanning(round(random.uniform(0.25, 0.45) * RATE))
        part = course[int(start) : int(start) + len(shape)]
        part += shape[: len(part)]
    signal += np.outer([BLINK.get(name, 0) for name in CHANNELS], course)


def muscle(signal: np.ndarray, random: np.random.Generator) -> None:
    """Above 20 Hz at T7, and 30 times as strong as its own gamma."""
    own = mne.filter.filter_data(signal[at("T7")] - signal.mean(axis=0), RATE, 30, 40).std()
    noise = mne.filter.filter_data(random.normal(size=signal.shape[1]), RATE, 20, None)
    signal[at("T7")] += (
        noise * own * np.sqrt(30) / mne.filter.filter_data(noise, RATE, 30, 40).std()
    )


def dead(signal: np.ndarray, random: np.random.Generator) -> None:
    signal[at("P3")] = random.normal(size=signal.shape[1])


def unrelated(signal: np.ndarray, random: np.random.Generator) -> None:
    signal[at("C4")] = np.roll(signal[at("C4")], 77 * RATE)


def bridged(signal: np.ndarray, random: np.random.Generator) -> None:
    pair = [at("O1"), at("P3")]
    signal[pair] = signal[pair].mean(axis=0) + random.normal(0, 0.3, (2, signal.shape[1]))


def drowsy(signal: np.ndarray, random: np.random.Generator) -> None:
    """The second half loses 60% of its alpha's amplitude and doubles its theta's; the eyes roll."""
    half = signal[:, signal.shape[1] // 2 :]
    hz = np.fft.rfftfreq(half.shape[1], 1 / RATE)
    gain = np.select([(hz >= 4) & (hz < 8), (hz >= 8) & (hz < 13)], [2, 0.4], 1)
    half[:] = np.fft.irfft(np.fft.rfft(half) * gain, half.shape[1])
    roll = 40 * np.sin(2 * np.pi * 0.3 * np.arange(half.shape[1]) / RATE)
    half[[at("F7"), at("F8"), at("Fp1"), at("Fp2")]] += np.outer([1, -1, 0.4, -0.4], roll)


def lowpass(signal: np.ndarray, random: np.random.Generator) -> None:
    signal[:] = scipy.signal.sosfiltfilt(scipy.signal.butter(4, 30, fs=RATE, output="sos"), signal)


# Each fault, and the feature that it moves most.
FAULTS: dict[str, tuple[Spoiler, str]] = {
    "Blinks": (blinks, "logpower_delta_Fp1"),
    "Steady muscle": (muscle, "logpower_gamma_T7"),
    "A dead channel": (dead, "logpower_delta_P3"),
    "An unrelated channel": (unrelated, "logpower_delta_C4"),
    "Two bridged channels": (bridged, "coherence_gamma_P3_O1"),
    "Drowsy second half": (drowsy, "ratio_theta_alpha_O1"),
    "An unstated 30 Hz low-pass": (lowpass, "logpower_gamma_Cz"),
}


def read(path: Path) -> np.ndarray:
    raw = mne.io.read_raw(path)
    order = [parts[0] for label in raw.ch_names if (parts := parse_label(label))]
    return raw.get_data([order.index(name) for name in CHANNELS], units="uV")


def as_raw(signal: np.ndarray) -> mne.io.BaseRaw:
    return mne.io.RawArray(signal * 1e-6, mne.create_info(list(CHANNELS), RATE, "eeg"))


def cleaned(signal: np.ndarray, **options: bool) -> pd.Series:
    try:
        return raw_features(as_raw(signal), EegOptions(**options))
    except InputError:
        return pd.Series(dtype=float)


def uncleaned(signal: np.ndarray) -> pd.Series:
    """Filtered and against the average, with every epoch and channel."""
    opened, everything = Opened.of(as_raw(signal), {}), [(0.0, signal.shape[1] / RATE)]
    epochs = filtered_epochs(opened, opened.names, everything, 40).signal
    return epoch_features(epochs - epochs.mean(axis=1, keepdims=True))


def versions(path: Path, seed: int) -> dict[tuple[str, str], pd.Series]:
    mne.set_log_level("error")
    signal, found = read(path), {}
    for name in ("As it is", *FAULTS):
        spoilt = signal.copy()
        if name in FAULTS:
            FAULTS[name][0](spoilt, np.random.default_rng(seed))
        found[name, "cleaned"], found[name, "uncleaned"] = cleaned(spoilt), uncleaned(spoilt)
        if name in ("As it is", "Drowsy second half"):
            found[name, "kept drowsy"] = cleaned(spoilt, keep_drowsy=True)
    for number, half in enumerate(np.array_split(signal, 2, axis=1)):
        found["Half", str(number)] = cleaned(half)
    return found


def called_patients(train: pd.DataFrame, test: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Each person's call from `test`, by Stack on everyone else's `train`."""
    train, test = train.add_prefix("eeg:"), test.add_prefix("eeg:")
    return np.concatenate(
        [
            Stack().fit(train.iloc[rest], labels[rest]).predict(test.iloc[one])
            for rest, one in LeaveOneOut().split(train)
        ]
    )


def main() -> None:
    folder = Path(os.environ["MCNNRF_DATA"], "ds004504")
    paths = sorted(folder.glob("sub-*/eeg/*.edf"))
    people = joblib.Parallel(-1)(joblib.delayed(versions)(p, at) for at, p in enumerate(paths))
    tables = {key: pd.DataFrame([one[key] for one in people]) for key in people[0]}
    tables = {
        key: t.reindex(columns=tables["As it is", "uncleaned"].columns) for key, t in tables.items()
    }

    rows = []
    for name, (_, feature) in FAULTS.items():
        before, after = (
            tables[name, way] - tables["As it is", way] for way in ("uncleaned", "cleaned")
        )
        moved, spread = before[feature].abs(), tables["As it is", "uncleaned"].std()
        handled = ~(after[feature].abs() >= moved / 5)
        overall = [(one / spread).abs().fillna(0).mean(axis=None) for one in (before, after)]
        sizes = (f"{one.mean():.2f}" for one in (moved, after[feature].abs().fillna(0)))
        shares = (f"{one.mean():.0%}" for one in (after[feature].isna(), handled))
        rows.append([name, feature, *sizes, *shares, "{:.2f} to {:.2f}".format(*overall)])
    columns = [
        "Added",
        "Feature",
        "Moves, uncleaned",
        "Cleaned",
        "Left empty",
        "Empty, or under a fifth",
    ]
    show(f"{len(paths)} recordings", rows, [*columns, "All features, in SD"])

    reliability = tables["Half", "0"].corrwith(tables["Half", "1"])
    families = reliability.groupby(
        lambda name: name.split("_")[0] + " variability" * ("variability" in name), sort=False
    )
    rows = [
        [name, len(own), *(f"{r:.2f}" for r in (own.median(), own.min()))] for name, own in families
    ]
    show("The two halves of a recording", rows, ["Family", "Columns", "Median r", "Lowest"])

    groups = pd.read_csv(folder / "participants.tsv", sep="\t")["Group"]
    used, rows = groups.isin(["A", "C"]), []
    labels = (groups[used] == "A").to_numpy(int)
    for way in ("kept drowsy", "cleaned"):
        usual = tables["As it is", way][used]
        alert, sleepy = (
            called_patients(usual, tables[n, way][used], labels)
            for n in ("As it is", "Drowsy second half")
        )
        slowing = usual.filter(like="ratio_theta_alpha").mean(axis=1).groupby(labels).mean()
        counts = alert[labels == 0].sum(), sleepy[labels == 0].sum(), alert[labels == 1].sum()
        rows.append([way, *counts, f"{slowing[1]:.2f}", f"{slowing[0]:.2f}"])
    columns = [
        "Of 29 controls",
        "Made drowsy",
        "Of 36 patients",
        "Patients' theta/alpha",
        "Controls'",
    ]
    show("Called patients, leaving one out", rows, ["Drowsy stretches", *columns])


if __name__ == "__main__":
    main()
