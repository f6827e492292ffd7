"""Open a recording, with what its header and its BIDS sidecars say about it."""

import re
from pathlib import Path
from typing import NamedTuple

import mne
import mne_bids

from mcnnrf.cohort.eeg.channels import MIN_CHANNELS, parse_label
from mcnnrf.cohort.eeg.recordings import in_bids_layout
from mcnnrf.cohort.eeg.spans import Mark, marks_of

# Latin-1 keeps every byte of an annotation; MNE would refuse a file with one that is not UTF-8.
_EDF_SETTINGS = {"encoding": "latin1"}


class Opened(NamedTuple):
    raw: mne.io.BaseRaw
    marks: list[Mark]
    highpass: float
    lowpass: float

    @classmethod
    def of(cls, raw: mne.io.BaseRaw) -> "Opened":
        return cls(raw, marks_of(raw), raw.info["highpass"], raw.info["lowpass"])


def open_recording(path: Path) -> Opened:
    edf = path.suffix.lower() in (".edf", ".bdf")
    opened = _open_edf(path) if edf else Opened.of(mne.io.read_raw(path))
    if in_bids_layout(path):
        # Added to the file's own marks, which MNE-BIDS would replace.
        described = mne_bids.read_raw_bids(
            mne_bids.get_bids_path_from_fname(path, check=False),
            extra_params=dict(_EDF_SETTINGS) if edf else None,
            on_ch_mismatch="reorder",
        )
        raw = opened.raw
        opened.marks.extend(marks_of(described))
        types = dict(zip(described.ch_names, described.get_channel_types(), strict=True))
        other = {label: "misc" for label in raw.ch_names if types.get(label, "eeg") != "eeg"}
        raw.set_channel_types(other, on_unit_change="ignore")
        raw.info["bads"] = sorted({*raw.info["bads"], *described.info["bads"]} & {*raw.ch_names})
    return opened


def _open_edf(path: Path) -> Opened:
    """Each signal has its own rate and filters, and an ECG's must not pass for the EEG's."""
    raw = mne.io.read_raw(path, **_EDF_SETTINGS)
    wanted = [label for label in raw.ch_names if parse_label(label)]
    if MIN_CHANNELS <= len(wanted) < len(raw.ch_names):
        raw = mne.io.read_raw(path, include=wanted, exclude_after_unique=True, **_EDF_SETTINGS)
    marks = [
        mark._replace(text=mark.text.encode("latin1").decode(errors="replace"))
        for mark in marks_of(raw)
    ]
    # MNE reports the filters of left-out signals too, so read that field of the header.
    with path.open("rb") as file:
        count = int(file.read(256)[252:].strip(b"\0 "))
        labels = [file.read(16).decode("latin1") for _ in range(count)]
        file.seek(256 + 136 * count)
        filters = [file.read(80).decode("latin1") for _ in range(count)]
    stated = " ".join(text for k, text in zip(labels, filters, strict=True) if parse_label(k))

    def cutoffs(kind: str) -> list[float]:
        found = re.findall(rf"{kind}:\s*(\d+(?:[.,]\d+)?)\s*Hz", stated, re.IGNORECASE)
        return [hz for text in found if (hz := float(text.replace(",", ".")))]

    return Opened(
        raw, marks, max([0, *cutoffs("HP")]), min([raw.info["sfreq"] / 2, *cutoffs("LP")])
    )
