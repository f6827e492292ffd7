"""From a recording's samples to clean epochs: one rate, one reference, microvolts."""

from collections.abc import Mapping, Sequence

import mne
import numpy as np
import scipy.signal

from mcnnrf.cohort.eeg.channels import CHANNELS, average_reference
from mcnnrf.cohort.eeg.features import EPOCH_SECONDS, MIN_HZ, RATE, fourier, frequencies
from mcnnrf.cohort.eeg.options import EegOptions
from mcnnrf.cohort.eeg.spans import Span
from mcnnrf.errors import InputError

MAX_HOURS = 2
MAX_HIGHPASS_HZ = 2
TRANSITION_HZ = 5
PIECE_EPOCHS = 150  # read five minutes at a time, so that a high rate needs little memory
FLAT_UV = 0.5
MUSCLE_FACTOR = 10


def check_bandwidth(rate: float, highpass: float, lowpass: float, max_hz: float) -> None:
    """Refuse a recording that lacks frequencies which the others have."""
    if highpass > MAX_HIGHPASS_HZ:
        raise InputError(
            f"Its high-pass at {highpass:g} Hz has removed the delta band. "
            f"Export it with one at {MIN_HZ} Hz or below."
        )
    highest = min(lowpass, rate / 2 - TRANSITION_HZ)
    if highest < max_hz:
        advice = f"Pass --max-hz {int(highest)} for the whole cohort, or export" * (highest >= 20)
        raise InputError(
            f"Sampled at {rate:g} Hz with a low-pass at {lowpass:g} Hz, it holds "
            f"frequencies up to {highest:g} Hz, and the features use {max_hz:g} Hz. "
            f"{advice or 'Export'} it with a wider band."
        )


def filtered_epochs(
    raw: mne.io.BaseRaw, labels: Mapping[str, str], spans: Sequence[Span], max_hz: float
) -> np.ndarray:
    """Epochs × 19 channels × samples. Absent channels and missing samples are flat."""
    if sum(stop - start for start, stop in spans) > MAX_HOURS * 3600:
        raise InputError(
            f"It is longer than the limit of {MAX_HOURS} hours. "
            "Choose the resting span with --annotation or --sheet."
        )
    rate = raw.info["sfreq"]
    picks = [raw.ch_names.index(label) for label in labels.values()]
    rows = [CHANNELS.index(electrode) for electrode in labels]
    pieces = [np.zeros((0, len(CHANNELS), EPOCH_SECONDS * RATE))]
    for start, stop in spans:
        total = int((stop - start + 0.5 / rate) // EPOCH_SECONDS)
        for done in range(0, total, PIECE_EPOCHS):
            count = min(PIECE_EPOCHS, total - done)
            first = round((start + done * EPOCH_SECONDS) * rate)
            last = first + round(count * EPOCH_SECONDS * rate)
            piece = np.zeros((count, *pieces[0].shape[1:]))
            piece[:, rows] = _filter(raw.get_data(picks, first, last) * 1e6, rate, count, max_hz)
            pieces.append(piece)
    return np.concatenate(pieces)


def _filter(signal: np.ndarray, rate: float, count: int, max_hz: float) -> np.ndarray:
    missing = ~np.isfinite(signal)
    signal[missing] = 0
    starts = np.arange(count) * signal.shape[1] // count
    # Found before filtering, which would smear the neighbouring signal into a dropout.
    spread = np.maximum.reduceat(signal, starts, 1) - np.minimum.reduceat(signal, starts, 1)
    dead = (spread < FLAT_UV) | np.logical_or.reduceat(missing, starts, 1)
    signal = mne.filter.filter_data(
        signal, rate, MIN_HZ, max_hz, l_trans_bandwidth=MIN_HZ, h_trans_bandwidth=TRANSITION_HZ
    )
    signal = scipy.signal.resample(signal, count * EPOCH_SECONDS * RATE, axis=1)
    epochs = signal.reshape(len(signal), count, -1)
    epochs[dead] = 0
    return epochs.swapaxes(0, 1)


def bad_channels(epochs: np.ndarray, candidates: Sequence[str], reject_uv: float) -> dict[str, str]:
    """The channels that are flat, or past the amplitude limit, in most epochs."""
    flat = (np.ptp(epochs, axis=2) < FLAT_UV).mean(axis=0) > 0.5
    bad = {name: "flat" for name in candidates if flat[CHANNELS.index(name)]}
    live = [name for name in candidates if name not in bad]
    if live:
        signal = epochs[:, [CHANNELS.index(name) for name in live]]
        # Against the median, one wild channel does not spoil the others.
        signal -= np.median(signal, axis=1, keepdims=True)
        noisy = (np.ptp(signal, axis=2) > reject_uv).mean(axis=0) > 0.5
        bad |= {name: "noisy" for name, is_noisy in zip(live, noisy, strict=True) if is_noisy}
    return bad


def clean_epochs(
    epochs: np.ndarray, bad: frozenset[str], reference: str | None, options: EegOptions
) -> np.ndarray:
    """Re-reference, and drop the epochs with a dropout, a large swing or a burst of muscle."""
    recorded = [name not in bad and name != reference for name in CHANNELS]
    epochs = epochs[(np.ptp(epochs, axis=2)[:, recorded] >= FLAT_UV).all(axis=1)]
    epochs = average_reference(bad) @ epochs
    good = [name not in bad for name in CHANNELS]
    epochs = epochs[(np.ptp(epochs, axis=2)[:, good] <= options.reject_uv).all(axis=1)]
    if not len(epochs):
        return epochs
    fast = frequencies(options.max_hz) >= options.max_hz - 10
    muscle = (np.abs(fourier(epochs, options.max_hz)[:, good][..., fast]) ** 2).sum(axis=2)
    return epochs[(muscle <= MUSCLE_FACTOR * np.median(muscle, axis=0)).all(axis=1)]
