"""The features of clean epochs; docs/features.md defines each.

Coherence, entropy, a peak's position and even the log of a mean all depend on how many epochs
go into them. So every feature is computed on blocks of exactly ten epochs and then averaged:
a longer recording makes it more precise, and does not move it.
"""

import math
from collections.abc import Collection, Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np
import pandas as pd
import scipy.fft
import scipy.signal
import scipy.special

from mcnnrf.cohort.eeg.channels import CHANNELS, POSTERIOR

RATE = 128
EPOCH_SECONDS = 2
BLOCK_EPOCHS = 10
STEP_HZ = 1 / EPOCH_SECONDS
MIN_HZ = 1
BANDS = {
    "delta": (1, 4),
    "theta": (4, 8),
    "prealpha": (5.5, 8),
    "alpha": (8, 13),
    "beta": (13, 30),
    "gamma": (30, 40),
}
REGIONS = {
    "frontal": ("Fp1", "Fp2", "F7", "F3", "Fz", "F4", "F8"),
    "central": ("T7", "C3", "Cz", "C4", "T8"),
    "posterior": POSTERIOR,
}
REGION_PAIRS = {
    f"{first}_{second}": [
        a in REGIONS[first] and b in REGIONS[second] for a, b in combinations(CHANNELS, 2)
    ]
    for first, second in combinations_with_replacement(REGIONS, 2)
}
DOMINANT_HZ = (4, 15)
PEAK_MARGIN = 0.3  # log10 units; about two standard deviations of one frequency in one block


def epoch_features(epochs: np.ndarray, bad: Collection[str] = (), max_hz: float = 40) -> pd.Series:
    """All features of epochs × 19 channels × samples (µV); those of `bad` channels are NaN."""
    hz = frequencies(max_hz)
    coefficients = in_blocks(fourier(epochs, max_hz))
    power = np.abs(coefficients) ** 2
    good = np.array([name not in bad for name in CHANNELS])
    row: dict[str, float] = {}

    posterior = good & np.isin(CHANNELS, POSTERIOR)
    for measure, value in dominant_frequency(power[:, :, posterior].mean(axis=2), hz).items():
        row[f"{measure}_posterior"] = float(value)
    for measure, values in channel_features(power, hz).items():
        names = (f"{measure}_{channel}" for channel in CHANNELS)
        row.update(zip(names, np.where(good, values, np.nan), strict=True))
    both_good = np.array([a and b for a, b in combinations(good, 2)])
    for band, values in coherence(coefficients, hz).items():
        names = (f"coherence_{band}_{a}_{b}" for a, b in combinations(CHANNELS, 2))
        row.update(zip(names, np.where(both_good, values, np.nan), strict=True))
    # A single pair's, or another band's, hardly agrees between two halves of a recording.
    lagged = wpli(coefficients[..., bands_of(hz)["alpha"]])
    for regions, inside in REGION_PAIRS.items():
        used = both_good & inside
        row[f"wpli_alpha_{regions}"] = lagged[used].mean() if used.any() else np.nan
    return pd.Series(row)


def alpha_reactivity(
    closed: np.ndarray, opened: np.ndarray, names: Sequence[str], max_hz: float
) -> pd.Series:
    """From the power of each state's epochs, at the channels of these `names`."""
    alpha = bands_of(frequencies(max_hz))["alpha"]
    ratios = np.log10(closed @ alpha).mean(axis=0) - np.log10(opened @ alpha).mean(axis=0)
    values = pd.Series(ratios, list(names)).reindex(CHANNELS)
    values["posterior"] = values[list(POSTERIOR)].mean()
    return values.add_prefix("alpha_reactivity_")


def frequencies(max_hz: float) -> np.ndarray:
    return np.arange(MIN_HZ, max_hz, STEP_HZ)


def fourier(epochs: np.ndarray, max_hz: float) -> np.ndarray:
    """Coefficients at `frequencies(max_hz)`, scaled so that their squares are in µV²/Hz."""
    window = scipy.signal.get_window("hamming", epochs.shape[-1])
    window *= math.sqrt(2 / (RATE * np.sum(window**2)))
    first = round(MIN_HZ / STEP_HZ)
    return scipy.fft.rfft(epochs * window)[..., first : first + len(frequencies(max_hz))]


def in_blocks(epochs: np.ndarray) -> np.ndarray:
    """Blocks × epochs × ...; blocks overlap just enough to use every epoch."""
    size = min(BLOCK_EPOCHS, len(epochs))
    starts = np.linspace(0, len(epochs) - size, math.ceil(len(epochs) / size)).round().astype(int)
    return epochs[starts[:, None] + np.arange(size)]


def bands_of(hz: np.ndarray) -> dict[str, np.ndarray]:
    return {band: (hz >= low) & (hz < high) for band, (low, high) in BANDS.items() if low <= hz[-1]}


def channel_features(power: np.ndarray, hz: np.ndarray) -> dict[str, np.ndarray]:
    """One value per channel, from power as blocks × epochs × channels × frequencies."""
    spectrum = power.mean(axis=1)
    total = spectrum.sum(axis=-1) * STEP_HZ
    share = spectrum * (STEP_HZ / total[..., None])
    bands = {band: spectrum @ inside * STEP_HZ for band, inside in bands_of(hz).items()}
    ratios = {
        "delta_alpha": bands["delta"] / bands["alpha"],
        "theta_alpha": bands["theta"] / bands["alpha"],
        "theta_beta": bands["theta"] / bands["beta"],
        "slow_fast": (bands["delta"] + bands["theta"]) / (bands["alpha"] + bands["beta"]),
    }
    slope, offset = aperiodic_fit(spectrum, hz)
    second, fourth = share @ hz**2, share @ hz**4
    by_block = {
        **{f"logpower_{band}": np.log10(value) for band, value in bands.items()},
        **{f"relpower_{band}": np.log10(value / total) for band, value in bands.items()},
        **{f"ratio_{name}": np.log10(value) for name, value in ratios.items()},
        "aperiodic_slope": slope,
        "aperiodic_offset": offset,
        "spectral_entropy": scipy.special.entr(share).sum(axis=-1) / math.log(len(hz)),
        # From the spectrum's moments: differences between samples would depend on the rate.
        "hjorth_activity": np.log10(total),
        "hjorth_mobility": np.sqrt(second),
        "hjorth_complexity": np.sqrt(fourth) / second,
    }
    means = {measure: values.mean(axis=0) for measure, values in by_block.items()}
    return means | dominant_frequency(power, hz)


def dominant_frequency(power: np.ndarray, hz: np.ndarray) -> dict[str, np.ndarray]:
    """From power as blocks × epochs × ... × frequencies."""
    return {
        "dominant_frequency": _peak(power.mean(axis=1), hz).mean(axis=0),
        "dominant_frequency_variability": _peak(power, hz).std(axis=1, ddof=1).mean(axis=0),
    }


def _peak(power: np.ndarray, hz: np.ndarray) -> np.ndarray:
    """The highest bin, refined by a parabola through its log power and its neighbours'."""
    low, high = np.searchsorted(hz, DOMINANT_HZ)
    top = low + power[..., low:high].argmax(axis=-1)
    around = np.take_along_axis(power, top[..., None] + np.array([-1, 0, 1]), axis=-1)
    left, middle, right = np.moveaxis(np.log(around + np.finfo(float).tiny), -1, 0)
    shift = _divide(right - left, 2 * (2 * middle - left - right))
    return hz[top] + STEP_HZ * np.clip(shift, -0.5, 0.5)


def aperiodic_fit(spectrum: np.ndarray, hz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope and offset of a line through log power against log frequency, peaks left out."""
    fitted = hz >= 2  # below that, the high-pass filter bends the spectrum
    x, y = np.log10(hz[fitted]), np.log10(spectrum[..., fitted])
    # The first pass skips the alpha peak; later passes skip whatever stands above the line.
    used = np.broadcast_to((hz[fitted] < 6) | (hz[fitted] >= 14), y.shape).astype(float)
    for _ in range(3):
        count, kept = used.sum(axis=-1), used * y
        mean_x, mean_y = used @ x / count, kept.sum(axis=-1) / count
        slope = (kept @ x / count - mean_x * mean_y) / (used @ x**2 / count - mean_x**2)
        offset = mean_y - slope * mean_x
        used = (y < offset[..., None] + slope[..., None] * x + PEAK_MARGIN).astype(float)
    return slope, offset


def coherence(coefficients: np.ndarray, hz: np.ndarray) -> dict[str, np.ndarray]:
    """By band, a value for each channel pair, from blocks × epochs × channels × frequencies."""
    size, (a, b) = coefficients.shape[1], np.triu_indices(len(CHANNELS), 1)
    found = np.zeros((len(hz), len(a)))
    for block in coefficients.transpose(0, 3, 2, 1):
        cross = np.abs(block @ block.conj().mT)
        squared = _divide(cross[:, a, b] ** 2, cross[:, a, a] * cross[:, b, b])
        found += (size * squared - 1) / (size - 1)  # unrelated signals would give 1 / size
    return {band: found[at].mean(axis=0) / len(coefficients) for band, at in bands_of(hz).items()}


def wpli(coefficients: np.ndarray) -> np.ndarray:
    """For each channel pair, the mean over all of these frequencies."""
    a, b = np.triu_indices(len(CHANNELS), 1)
    lag = (coefficients[:, :, a] * coefficients[:, :, b].conj()).imag
    own = (lag**2).sum(axis=1)  # leaving out each epoch's product with itself removes the bias
    return _divide(lag.sum(axis=1) ** 2 - own, np.abs(lag).sum(axis=1) ** 2 - own).mean(axis=(0, 2))


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
