"""What a BIDS folder says about a recording. MNE-BIDS finds the files; its reader drops some."""

import json
from pathlib import Path
from typing import NamedTuple

import mne_bids
import pandas as pd

from mcnnrf.cohort.eeg.markers import Mark
from mcnnrf.cohort.eeg.stated_filters import in_description
from mcnnrf.errors import InputError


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
    # One type with several values may be several states.
    texts = texts.mask(
        rows["value"].groupby(texts).transform("nunique") > 1, texts + "/" + rows["value"]
    )
    onsets, durations = (
        pd.to_numeric(rows[name], errors="coerce") for name in ("onset", "duration")
    )
    marks = map(Mark, onsets, durations.fillna(0), texts)
    described = json.loads(Path(settings).read_bytes()) if settings else {}
    filters = [described.get(name) for name in ("SoftwareFilters", "HardwareFilters")]
    return Sidecars(
        table[~table.index.duplicated()],
        [mark for mark in marks if mark.text and not pd.isna(mark.onset)],
        list(in_description(filters)),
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
