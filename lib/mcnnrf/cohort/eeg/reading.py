"""Open a recording of any format, with what its header and its BIDS sidecars say about it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from mcnnrf.cohort.eeg import edf
from mcnnrf.cohort.eeg.channels import MIN_CHANNELS, parse_label
from mcnnrf.cohort.eeg.features import EPOCH_SECONDS
from mcnnrf.cohort.eeg.markers import Mark
from mcnnrf.cohort.eeg.nets import names_of
from mcnnrf.cohort.eeg.options import volts_in
from mcnnrf.cohort.eeg.recordings import in_bids_layout
from mcnnrf.cohort.eeg.sidecars import read_sidecars
from mcnnrf.cohort.eeg.stated_filters import HIGHEST_HIGHPASS_HZ, in_text
from mcnnrf.errors import InputError

# Latin-1 keeps every byte of an annotation; MNE would refuse a file with one that is not UTF-8.
_EDF_SETTINGS = {"encoding": "latin1"}
MOST_TRIGGERS = 5000  # with more, the channel holds a signal
PAUSE_SECONDS = 0.05  # a smaller step between two records is the rounding of their times


@dataclass
class Opened:
    raw: mne.io.BaseRaw
    names: dict[str, str]
    """By label, a name that says which 10-20 electrode a channel is."""
    marks: list[Mark]
    highpass: float
    lowpass: float
    read_as: dict[str, float]
    """By label, the volts that MNE took one stored unit for."""
    units: dict[str, float] = field(default_factory=dict)
    """What it really is, where that differs or a sidecar states it."""
    pauses: list[tuple[float, float]] = field(default_factory=list)
    """By the clock. The file has no samples for them."""

    @classmethod
    def of(cls, raw: mne.io.BaseRaw, channel_map: Mapping[str, str], volts: float = 1) -> "Opened":
        eeg = _eeg_labels(raw)
        marks = _marks(raw) + _triggers(raw)
        filters = raw.info["highpass"], raw.info["lowpass"]
        return cls(raw, names_of(eeg, channel_map), marks, *filters, dict.fromkeys(eeg, volts))

    @property
    def recorded_seconds(self) -> float:
        return self.raw.n_times / self.raw.info["sfreq"]

    @property
    def clock_seconds(self) -> float:
        return self.recorded_seconds + sum(stop - start for start, stop in self.pauses)

    def microvolts(self, labels: list[str], start: float, seconds: float) -> np.ndarray:
        """Channels × samples, of a stretch that holds no pause."""
        rate = self.raw.info["sfreq"]
        start -= sum(stop - begin for begin, stop in self.pauses if stop <= start + 1e-6)
        first, picks = round(start * rate), [self.raw.ch_names.index(label) for label in labels]
        gains = [self.units.get(one, self.read_as[one]) / self.read_as[one] for one in labels]
        return self.raw.get_data(picks, first, first + round(seconds * rate)) * np.c_[gains] * 1e6

    def add_filters(self, cutoffs: Iterable[float]) -> None:
        for hz in cutoffs:
            if hz < HIGHEST_HIGHPASS_HZ:
                self.highpass = max(self.highpass, hz)
            elif hz < self.lowpass:
                self.lowpass = hz


def _eeg_labels(raw: mne.io.BaseRaw) -> list[str]:
    return [raw.ch_names[at] for at in mne.pick_types(raw.info, eeg=True, exclude=())]


def _marks(raw: mne.io.BaseRaw) -> list[Mark]:
    notes = raw.annotations
    return list(
        map(Mark, notes.onset - raw.first_time, notes.duration, map(str, notes.description))
    )


def _triggers(raw: mne.io.BaseRaw) -> list[Mark]:
    """Each new code on the trigger channel. BioSemi's upper bits are the amplifier's status."""
    if "stim" not in raw:
        return []
    codes = np.nan_to_num(raw.get_data("stim")[0]).astype(int) & 0xFFFF
    found = np.flatnonzero(np.diff(codes, prepend=0).astype(bool) & (codes > 0))
    found = found if len(found) <= MOST_TRIGGERS else found[:0]
    return [Mark(at / raw.info["sfreq"], 0, f"Trigger/{codes[at]}") for at in found.tolist()]


def open_recording(path: Path, channel_map: Mapping[str, str]) -> Opened:
    if path.suffix.lower() in (".edf", ".bdf"):
        opened = _open_edf(path, channel_map)
    else:
        volts = 1 if ".fif" in path.name.lower() else 1e-6
        opened = Opened.of(_read(path), channel_map, volts)
    if in_bids_layout(path):
        _add_sidecars(opened, path)
    return opened


def _read(path: Path) -> mne.io.BaseRaw:
    suffix = path.suffix.lower()
    if suffix == ".vhdr":  # after a renaming, the header still names the old files
        beside = {"data_fname": path.with_suffix(".eeg"), "marker_fname": path.with_suffix(".vmrk")}
        overrides = {key: file.name for key, file in beside.items() if file.exists()}
        return mne.io.read_raw_brainvision(path, overrides=overrides)
    if suffix == ".eeg":  # MNE takes a Z in a name, as in CZ, for a sign that it is no EEG
        raw = mne.io.read_raw_nihon(path)
        scalp = dict.fromkeys(filter(parse_label, raw.ch_names), "eeg")
        return raw.set_channel_types(scalp, on_unit_change="ignore")
    if suffix == ".raw":
        return mne.io.read_raw_egi(path, events_as_annotations=True)
    if ".fif" in path.name.lower() and mne.what(path) == "epochs":
        return _end_to_end(mne.read_epochs(path))
    try:
        return mne.io.read_raw(path)
    except TypeError:  # how the reader of EEGLAB's continuous files meets an epoched one
        if suffix != ".set":
            raise
        return _end_to_end(mne.read_epochs_eeglab(path))


def _end_to_end(epochs: mne.BaseEpochs) -> mne.io.BaseRaw:
    """With a boundary before each epoch, and its condition as a marker."""
    seconds = len(epochs.times) / epochs.info["sfreq"]
    if seconds < EPOCH_SECONDS - 0.5 / epochs.info["sfreq"]:
        raise InputError(
            f"Its epochs last {seconds:g} s, and the features need {EPOCH_SECONDS} s. "
            "Export longer ones, or the continuous recording."
        )
    raw = mne.io.RawArray(np.hstack(list(epochs.get_data())), epochs.info)
    onsets, names = (
        seconds * np.arange(len(epochs)),
        {n: name for name, n in epochs.event_id.items()},
    )
    raw.annotations.append(onsets, 0, "boundary")
    raw.annotations.append(
        onsets, max(seconds, EPOCH_SECONDS), [names[n] for n in epochs.events[:, 2]]
    )
    return raw


def _open_edf(path: Path, channel_map: Mapping[str, str]) -> Opened:
    """Each signal has its own rate and filters, and an ECG's must not pass for the EEG's."""
    raw, header = mne.io.read_raw(path, **_EDF_SETTINGS), edf.read_header(path)
    names, triggers = names_of(_eeg_labels(raw), channel_map), _triggers(raw)
    if MIN_CHANNELS <= len(names) < len(raw.ch_names):
        raw = mne.io.read_raw(path, include=list(names), exclude_after_unique=True, **_EDF_SETTINGS)
    stated = {label: header.of("unit", label) for label in names}
    read_as = {label: edf.KNOWN_TO_MNE.get(unit, 1) for label, unit in stated.items()}
    opened = Opened(raw, names, header.marks, 0, raw.info["sfreq"] / 2, read_as)
    opened.units = {label: volts for label, unit in stated.items() if (volts := volts_in(unit))}
    opened.add_filters(in_text(" ; ".join(header.of("filters", label) for label in names)))

    starts = header.record_starts
    ends = starts[:-1] + header.record_seconds
    if (starts[1:] < ends - PAUSE_SECONDS).any() and starts.any():
        raise InputError(
            "Its records' times run backwards, so markers cannot be placed. Export it again."
        )
    paused = np.flatnonzero(starts[1:] > ends + PAUSE_SECONDS)
    opened.pauses = list(zip(ends[paused].tolist(), starts[paused + 1].tolist(), strict=True))
    opened.marks += [] if opened.pauses else triggers  # those are not by the clock
    return opened


def _add_sidecars(opened: Opened, path: Path) -> None:
    channels, marks, cutoffs = read_sidecars(path)
    rows = channels.reindex([label.casefold() for label in opened.names], fill_value="")
    rows = rows.set_axis(list(opened.names))
    rows = rows[rows["type"].str.upper().isin(["EEG", "REF", ""])]
    opened.names = {label: opened.names[label] for label in rows.index}
    opened.marks = list(dict.fromkeys([*opened.marks, *marks]))
    bad = rows.index[rows["status"].str.lower() == "bad"]
    opened.raw.info["bads"] = sorted({*opened.raw.info["bads"], *bad})
    if path.suffix.lower() in (".edf", ".bdf"):  # a unit in the header itself counts for more
        stated = {
            label: volts for label, unit in rows["units"].items() if (volts := volts_in(unit))
        }
        opened.units = {str(label): volts for label, volts in stated.items()} | opened.units
    own = pd.to_numeric(pd.concat([rows["low_cutoff"], rows["high_cutoff"]]), errors="coerce")
    opened.add_filters([*cutoffs, *own])
