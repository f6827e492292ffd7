"""Run every recording through cleaning and features, and keep a record of its quality."""

import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
import mne
import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from mcnnrf.cohort.eeg import cleaning
from mcnnrf.cohort.eeg.channels import CHANNELS, MIN_CHANNELS, match_channels
from mcnnrf.cohort.eeg.features import EPOCH_SECONDS, epoch_features
from mcnnrf.cohort.eeg.options import EegOptions
from mcnnrf.cohort.eeg.reading import Opened, open_recording
from mcnnrf.cohort.eeg.recordings import Recording, find_recordings
from mcnnrf.cohort.eeg.spans import Span, usable_spans
from mcnnrf.errors import InputError

QUALITY_COLUMNS = (
    *("participant_id", "file", "included", "reason", "usable_seconds", "selected_seconds"),
    *("recorded_seconds", "channels", "bad_channels", "sampling_hz", "highpass_hz", "lowpass_hz"),
)
RECORDINGS_PER_WORKER = 16  # starting a worker costs about as much as this many recordings


def eeg_features(
    path: str | Path, options: EegOptions | None = None, *, jobs: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features of everyone usable under `path`, and the quality of every recording."""
    options = options or EegOptions()
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}.")
    path = Path(os.path.abspath(path))
    recordings = find_recordings(path, options)
    jobs = jobs or min(joblib.cpu_count(), max(1, len(recordings) // RECORDINGS_PER_WORKER))
    parallel = joblib.Parallel(
        min(jobs, len(recordings)),
        return_as="generator",
        initializer=_exit_with_parent,
        initargs=(os.getpid(),),
    )
    results = parallel(joblib.delayed(_process)(recording, options) for recording in recordings)

    folder = path if path.is_dir() else path.parent
    rows, people, quality, names = [], [], [], pd.Index([])
    progress = tqdm(results, total=len(recordings), unit="recording", disable=None)
    for (features, record), recording in zip(progress, recordings, strict=True):
        person = recording.participant_id
        file = recording.path.relative_to(folder).as_posix() if recording.path else ""
        quality.append(record | {"participant_id": person, "file": file})
        if features is not None:
            names = features.index
            rows.append(features.to_numpy())
            people.append(person)
    table = pd.DataFrame(np.array(rows).reshape(len(rows), len(names)), columns=names, copy=False)
    table.insert(0, "participant_id", pd.array(people, dtype="str"))
    return table, pd.DataFrame(quality, columns=QUALITY_COLUMNS).astype({"channels": "Int64"})


def raw_features(raw: mne.io.BaseRaw, options: EegOptions | None = None) -> pd.Series:
    """The features of one recording that is already open; raises InputError if it is unusable."""
    with mne.use_log_level("error"):
        return _measure(Opened.of(raw), (), options or EegOptions(), quality={})


def _exit_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _process(recording: Recording, options: EegOptions) -> tuple[pd.Series | None, dict[str, Any]]:
    quality: dict[str, Any] = {"included": False, "reason": recording.problem}
    if recording.path is None or recording.problem:
        return None, quality
    try:
        with mne.use_log_level("error"):
            features = _measure(open_recording(recording.path), recording.spans, options, quality)
    except InputError as error:
        return None, quality | {"reason": str(error)}
    except Exception as error:  # the readers raise almost anything on a damaged file
        detail = " ".join(str(error).split())[:300] or type(error).__name__
        return None, quality | {"reason": f"The file could not be read: {detail}"}
    return features, quality | {"included": True}


def _measure(
    opened: Opened,
    chosen: Sequence[Span],
    options: EegOptions,
    quality: dict[str, Any],
) -> pd.Series:
    """Fills in `quality` as it goes, so that a refused recording keeps what was learnt."""
    raw, marks, highpass, lowpass = opened
    info = raw.info
    length = raw.n_times / info["sfreq"]
    quality.update(
        recorded_seconds=round(length, 1),
        sampling_hz=info["sfreq"],
        highpass_hz=round(highpass, 3),
        lowpass_hz=round(lowpass, 3),
    )
    eeg = [raw.ch_names[index] for index in mne.pick_types(info, eeg=True, exclude=())]
    labels, reference = match_channels(eeg, allow_mixed_reference=options.allow_mixed_reference)
    cleaning.check_bandwidth(info["sfreq"], highpass, lowpass, options.max_hz)
    spans = usable_spans(marks, length, options, chosen)
    epochs = cleaning.filtered_epochs(raw, labels, spans, options.max_hz)
    quality["selected_seconds"] = len(epochs) * EPOCH_SECONDS
    _require_seconds(epochs, options, "were recorded in the chosen spans, outside bad segments")

    bad = {name: "absent" for name in CHANNELS if name not in labels and name != reference}
    bad |= {name: "marked" for name, label in labels.items() if label in info["bads"]}
    bad |= cleaning.bad_channels(epochs, [n for n in labels if n not in bad], options.reject_uv)
    listed = ", ".join(f"{name} ({bad[name]})" for name in CHANNELS if name in bad)
    quality.update(channels=len(CHANNELS) - len(bad), bad_channels=listed)
    if quality["channels"] < MIN_CHANNELS:
        raise InputError(
            f"Only {quality['channels']} of the 19 channels are usable, and {MIN_CHANNELS} are "
            f"needed. Bad: {listed}. If all are flat or noisy, check the file's units."
        )

    epochs = cleaning.clean_epochs(epochs, frozenset(bad), reference, options)
    quality["usable_seconds"] = len(epochs) * EPOCH_SECONDS
    _require_seconds(epochs, options, "are free of artefacts")
    with np.errstate(divide="ignore", invalid="ignore"):
        features = epoch_features(epochs, bad, options.max_hz)
    return features.where(np.isfinite(features))


def _require_seconds(epochs: np.ndarray, options: EegOptions, which: str) -> None:
    if (seconds := len(epochs) * EPOCH_SECONDS) < options.min_seconds:
        raise InputError(
            f"Only {seconds} s {which}, and {options.min_seconds:g} s are needed (--min-seconds)."
        )
