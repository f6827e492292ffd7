"""Take blinks out of the epochs, and find those that other artefacts spoil."""

from collections.abc import Sequence

import numpy as np
import scipy.ndimage
import scipy.stats

from mcnnrf.cohort.eeg.bad_channels import against_median
from mcnnrf.cohort.eeg.channels import rows_of
from mcnnrf.cohort.eeg.features import RATE, frequencies
from mcnnrf.cohort.eeg.options import EegOptions

BLINK_UV, BLINK_SPREADS = 25, 4  # a blink is higher than both
BLINK_SECONDS = 0.8  # on each side of its peak, as the high-pass leaves it
MUSCLE_FACTOR = 10
DROPOUT, SWING, BURST = "dropout", "large swing", "burst of muscle"


def remove_blinks(epochs: np.ndarray, live: Sequence[str]) -> int:
    """In place, and only around each blink. Returns how many there were.

    Blinks rise at both Fp electrodes, all one way, and fade towards the crown. Frontal slow waves
    of disease swing both ways, and are left alone.
    """
    front = [live.index(name) for name in ("Fp1", "Fp2") if name in live]
    behind = [live.index(name) for name in ("F3", "Fz", "F4") if name in live]
    if not (front and behind):
        return 0
    signal = against_median(epochs[:, rows_of(live)]).swapaxes(0, 1).reshape(len(live), -1)
    eyes = scipy.ndimage.uniform_filter1d(signal[front], RATE // 16)
    eyes = np.where((eyes > 0).all(axis=0) | (eyes < 0).all(axis=0), np.sign(eyes[0]), 0) * np.abs(
        eyes
    ).min(axis=0)
    spread = scipy.stats.median_abs_deviation(signal[front].mean(axis=0), scale="normal")
    reach = round(BLINK_SECONDS * RATE)
    highest = np.abs(eyes) == scipy.ndimage.maximum_filter1d(np.abs(eyes), reach)
    peaks = np.flatnonzero(highest & (np.abs(eyes) > max(BLINK_UV, BLINK_SPREADS * spread)))
    sign = np.sign(np.sign(eyes[peaks]).sum())
    blinks = peaks[np.sign(eyes[peaks]) == sign]
    if not len(blinks):
        return 0
    pattern = sign * np.median(signal[:, blinks], axis=1)
    # After the high-pass, a blink dips before and after its peak; but far less than a wave does.
    around = np.clip(blinks[:, None] + np.arange(-reach // 2, reach // 2), 0, len(eyes) - 1)
    dips = np.median((-sign * eyes[around]).max(axis=1) / np.abs(eyes[blinks]))
    if dips > 0.6 or pattern[front].mean() < 1.5 * pattern[behind].mean():
        return 0

    near = np.zeros(len(eyes))
    near[blinks] = 1
    near = scipy.ndimage.uniform_filter1d(
        scipy.ndimage.maximum_filter1d(near, 2 * reach), RATE // 4
    )
    # The filter that passes the blinks' pattern, and as little as possible of what goes on between.
    calm = signal[
        :, scipy.ndimage.maximum_filter1d(np.abs(eyes), reach // 2) < np.abs(eyes[blinks]).min()
    ]
    covariance = calm @ calm.T / max(calm.shape[1], 1)
    ridge = 0.05 * np.median(np.diag(covariance)) + 1e-9
    weights = np.linalg.solve(covariance + ridge * np.eye(len(live)), pattern)
    course = (near * (weights @ signal) / (weights @ pattern)).reshape(len(epochs), 1, -1)
    epochs[:, rows_of(live)] -= pattern[:, None] * course
    return len(blinks)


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
