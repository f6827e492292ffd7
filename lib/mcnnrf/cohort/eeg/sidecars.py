"""What a BIDS folder says about a recording. MNE-BIDS finds the files; its reader drops some."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mne_bids
import pandas as pd

from mcnnrf.cohort.eeg.markers import Mark
from mcnnrf.errors import InputError

HIGHEST_HIGHPASS_HZ = 10  # datasets swap the two cut-offs, so they are told apart by their size
NO_CUTOFF = re.compile(r"notch|stop|line|order|roll|slope|ripple|width|length|time|version", re.I)


class Sidecars(NamedTuple):
    channels: pd.DataFrame
    """By name in lower case, with the columns type, units, status, low_cutoff and high_cutoff."""
    marks: list[Mark]
    cutoffs: list[float]
    """Of the filters on the whole recording."""


def read_sidecars(path: Path) -> Sidecars:
    recording = mne_bids.get_bids_path_from_fname(path, check=False)
    channels, events, settings = (
        recording.find_matching_sidecar(suffix, extension, on_error="ignore")
        for suffix, extension in (("channels", ".tsv"), ("events", ".tsv"), ("eeg", ".json"))
    )
    table = _table(channels, "name", "type", "units", "status", "low_cutoff", "high_cutoff")
    table = table.set_index(table["name"].str.casefold())
    rows = _table(events, "onset", "duration", "trial_type", "value")
    texts = rows["trial_type"].where(rows["trial_type"] != "", rows["value"])
    onsets, durations = (
        pd.to_numeric(rows[name], errors="coerce") for name in ("onset", "duration")
    )
    marks = map(Mark, onsets, durations.fillna(0), texts)
    described = json.loads(Path(settings).read_bytes()) if settings else {}
    filters = [described.get(name) for name in ("SoftwareFilters", "HardwareFilters")]
    return Sidecars(
        table[~table.index.duplicated()],
        [mark for mark in marks if mark.text and not pd.isna(mark.onset)],
        list(_frequencies(filters)),
    )


def _table(path: Path | None, *columns: str) -> pd.DataFrame:
    table = pd.DataFrame()
    if path:
        try:
            table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, index_col=False)
        except UnicodeDecodeError:
            raise InputError(f"{Path(path).name} is not in UTF-8, as BIDS asks.") from None
    table = table.rename(columns=lambda name: name.strip().lower()).reindex(columns=list(columns))
    return table.fillna("").astype(str).map(str.strip).replace("n/a", "").astype(str)


def _frequencies(described: Any) -> Iterator[float]:
    """BIDS leaves the form of a filter's description open."""
    if isinstance(described, dict):
        for name, part in described.items():
            if not (NO_CUTOFF.search(name) or _is_notch(part)):
                yield from _frequencies(part)
    elif isinstance(described, list):
        for part in described:
            yield from _frequencies(part)
    elif described is not None and not isinstance(described, bool):
        in_hz = r"(?<![\d.])\d+\.?\d*(?=\s*(?:(?:-|–|to)\s*[\d.]+\s*)?hz)|^\d+\.?\d*$"
        yield from map(float, re.findall(in_hz, str(described).strip().lower()))


def _is_notch(part: Any) -> bool:
    texts = part.values() if isinstance(part, dict) else [part]
    return any(isinstance(text, str) and re.search("notch|stop", text, re.I) for text in texts)
