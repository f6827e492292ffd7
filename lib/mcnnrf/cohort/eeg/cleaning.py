"""Take blinks out of the epochs, and find those that other artefacts spoil."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from mcnnrf.cohort.eeg.bad_channels import against_median
from mcnnrf.cohort.eeg.channels import rows_of
from mcnnrf.cohort.eeg.features import RATE, frequencies
from mcnnrf.cohort.eeg.options import EegOptions

BLINK_UV, BLINK_SPREADS = 25, 6  # a blink is higher than both
REACH = round(0.8 * RATE)  # on each side of its peak, as the high-pass leaves it
MOST_DIP = 0.6
RIDGE = 0.05
MUSCLE_FACTOR = 10
DROPOUT, SWING, BURST = "dropout", "large swing", "burst of muscle"


def remove_blinks(epochs: np.ndarray, live: Sequence[str]) -> int:
    """In place, and only around each blink. Returns how many there were."""
    front = [live.index(name) for name in ("Fp1", "Fp2") if name in live]
    behind = [live.index(name) for name in ("F3", "Fz", "F4") if name in live]
    if not (front and behind):
        return 0
    signal = against_median(epochs[:, rows_of(live)]).swapaxes(0, 1).reshape(len(live), -1)
    blinks, sign = _blink_peaks(signal[front])
    if not len(blinks):
        return 0
    pattern = sign * signal[:, blinks].mean(axis=1)
    if pattern[front].mean() < 1.5 * pattern[behind].mean():  # blinks fade towards the crown
        return 0

    peaks = np.bincount(blinks, minlength=signal.shape[1]).astype(float)
    near = uniform_filter1d(maximum_filter1d(peaks, 2 * REACH), RATE // 4)
    # The filter that passes the blinks' pattern, and as little as possible of what goes on between.
    calm = signal[:, maximum_filter1d(peaks, REACH) == 0]
    covariance = calm @ calm.T / max(calm.shape[1], 1)
    ridge = RIDGE * np.diag(covariance).mean() + 1e-9
    weights = np.linalg.solve(covariance + ridge * np.eye(len(live)), pattern)
    course = near * (weights @ signal) / (weights @ pattern)
    epochs[:, rows_of(live)] -= pattern[:, None] * course.reshape(len(epochs), 1, -1)
    return len(blinks)


def _blink_peaks(front: np.ndarray) -> tuple[np.ndarray, float]:
    """Their samples, and their sign. They rise at both Fp electrodes, and all one way."""
    smooth = uniform_filter1d(front, RATE // 16)
    both = smooth.min(axis=0).clip(min=0) + smooth.max(axis=0).clip(max=0)
    # From the quietest stretches, since frequent blinks would raise any other spread.
    spread = np.quantile(smooth.mean(axis=0).reshape(-1, RATE // 2).std(axis=1), 0.25)
    high = np.abs(both) > max(BLINK_UV, BLINK_SPREADS * spread)
    peaks = np.flatnonzero(high & (np.abs(both) == maximum_filter1d(np.abs(both), REACH)))
    sign = float(np.sign(both[peaks].sum()))
    peaks = peaks[np.sign(both[peaks]) == sign]
    # The high-pass leaves a dip on each side of a blink. Frontal delta swings as far both ways.
    dips = maximum_filter1d(-sign * both, REACH)[peaks] / np.abs(both[peaks])
    return peaks if len(peaks) and np.median(dips) < MOST_DIP else peaks[:0], sign


def artefacts(
    dropouts: np.ndarray, epochs: np.ndarray, power: np.ndarray, options: EegOptions
) -> np.ndarray:
    """For each epoch, what spoils it, or "". The arrays hold the good channels only."""
    found = np.where(np.ptp(epochs, axis=2).max(axis=1) > options.reject_uv, SWING, "").astype(
        object
    )
    found[dropouts.any(axis=1)] = DROPOUT
    if (clean := found == "").any():
        muscle = power[..., frequencies(options.max_hz) >= options.max_hz - 10].sum(axis=2)
        found[clean & (muscle > MUSCLE_FACTOR * np.median(muscle[clean], axis=0)).any(axis=1)] = (
            BURST
        )
    return found
