"""From a recording's samples to epochs of one rate and one band, in microvolts."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import mne
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from mcnnrf.cohort.eeg.channels import CHANNELS
from mcnnrf.cohort.eeg.features import EPOCH_SECONDS, MIN_HZ, RATE, STEP_HZ, frequencies
from mcnnrf.cohort.eeg.markers import Span
from mcnnrf.cohort.eeg.reading import Opened
from mcnnrf.errors import InputError

MAX_HOURS = 2
MAX_HIGHPASS_HZ = 2
TRANSITION_HZ = 5
PIECE_EPOCHS = 158  # at a time, to need little memory. With its margins, a fast length for the FFT
FLAT_UV = 0.5
CLIFF, CLIFF_HZ = 0.5, 6  # a fall in log10 power, beyond that of 1/f²; and its width


class Epochs(NamedTuple):
    signal: np.ndarray
    """Epochs × 19 channels × samples. Absent channels and missing samples are flat."""
    starts: np.ndarray
    """By the clock."""


def check_bandwidth(rate: float, highpass: float, lowpass: float, max_hz: float) -> None:
    """Refuse a recording that lacks frequencies which the others have."""
    if highpass > MAX_HIGHPASS_HZ:
        raise InputError(
            f"Its high-pass at {highpass:g} Hz has removed the delta band. "
            f"Export it with one at {MIN_HZ} Hz or below."
        )
    highest = min(lowpass, rate / 2 - TRANSITION_HZ)
    if highest < max_hz:
        lower = f"Pass --max-hz {int(highest)} for the whole cohort, or export"
        raise InputError(
            f"Sampled at {rate:g} Hz with a low-pass at {lowpass:g} Hz, it holds "
            f"frequencies up to {highest:g} Hz, and the features use {max_hz:g} Hz. "
            f"{lower if highest >= 20 else 'Export'} it with a wider band."
        )


def seen_lowpass(spectrum: np.ndarray, max_hz: float) -> float | None:
    """Where power falls off a cliff for good. The flank of a peak does not count."""
    level, width = np.log10(spectrum + 1e-30), round(CLIFF_HZ / STEP_HZ)
    level = sliding_window_view(np.pad(level, 1, "edge"), 3).mean(axis=1)
    before = sliding_window_view(np.pad(level, (width, 0), "edge"), width + 1).min(axis=1)
    after = np.maximum.accumulate(level[::-1])[::-1]
    hz = frequencies(max_hz)[:-width]
    fall = before[:-width] - after[width:] - 2 * np.log10(1 + CLIFF_HZ / hz)
    cliff = hz[(fall > CLIFF) & (hz >= 12)]
    return float(np.floor(cliff[0] + CLIFF_HZ / 2)) if len(cliff) else None


def filtered_epochs(
    opened: Opened, labels: Mapping[str, str], spans: Sequence[Span], max_hz: float
) -> Epochs:
    """`labels` gives each electrode's channel."""
    if sum(stop - start for start, stop in spans) > MAX_HOURS * 3600:
        raise InputError(
            f"It is longer than the limit of {MAX_HOURS} hours. "
            "Choose the resting span with --annotation or --sheet."
        )
    rate, pieces = opened.raw.info["sfreq"], []
    for start, stop in spans:
        total = int((stop - start + 0.5 / rate) // EPOCH_SECONDS)
        starts = start + EPOCH_SECONDS * np.arange(total)
        pieces += [starts[at : at + PIECE_EPOCHS] for at in range(0, total, PIECE_EPOCHS)]
    starts, rows = np.concatenate([[], *pieces]), [CHANNELS.index(name) for name in labels]
    signal, done = np.zeros((len(starts), len(CHANNELS), EPOCH_SECONDS * RATE)), 0
    for piece in pieces:
        samples = opened.microvolts(list(labels.values()), piece[0], EPOCH_SECONDS * len(piece))
        signal[done : done + len(piece), rows] = _filter(samples, len(piece), max_hz)
        done += len(piece)
    return Epochs(signal, starts)


def _filter(signal: np.ndarray, count: int, max_hz: float) -> np.ndarray:
    """Filter and resample at once: the spectrum, times the filter's, is cut to the new rate."""
    missing = ~np.isfinite(signal)
    signal[missing] = 0
    starts = np.arange(count) * signal.shape[1] // count
    # Found before filtering, which would smear the neighbouring signal into a dropout.
    spread = np.maximum.reduceat(signal, starts, 1) - np.minimum.reduceat(signal, starts, 1)
    dead = (spread < FLAT_UV) | np.logical_or.reduceat(missing, starts, 1)
    # An epoch of mirror image at each end, longer than the filter reaches, keeps the ends apart.
    margin, samples = round(signal.shape[1] / count), EPOCH_SECONDS * RATE
    padded = np.pad(signal, ((0, 0), (margin, margin)), "reflect", reflect_type="odd")
    length = (count + 2) * samples
    spectrum = scipy.fft.rfft(padded, norm="forward")[:, : length // 2 + 1]
    spectrum *= _response(length, max_hz)[: spectrum.shape[1]]
    signal = scipy.fft.irfft(spectrum, length, norm="forward")[:, samples:-samples]
    epochs = signal.reshape(len(signal), count, samples)
    epochs[dead] = 0
    return epochs.swapaxes(0, 1)


@lru_cache(maxsize=32)
def _response(length: int, max_hz: float) -> np.ndarray:
    """Of MNE's zero-phase FIR band-pass, except that no offset gets through at all."""
    edges = {"l_trans_bandwidth": MIN_HZ, "h_trans_bandwidth": TRANSITION_HZ}
    taps = mne.filter.create_filter(None, RATE, MIN_HZ, max_hz, **edges, verbose="error")
    return np.r_[0, np.abs(scipy.fft.rfft(taps, length))[1:]]
