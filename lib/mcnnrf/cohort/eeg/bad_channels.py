"""Which channels do not show the brain under their electrode. Each is judged beside the others."""

from collections.abc import Collection, Sequence

import numpy as np
import scipy.ndimage

from mcnnrf.cohort.eeg.channels import CHANNELS, filling, rows_of
from mcnnrf.cohort.eeg.features import fourier, frequencies
from mcnnrf.cohort.eeg.filtering import FLAT_UV

MUSCLE = "muscle"
MIDLINE = ("Cz", "Fz", "Pz")  # where a reference electrode is put
MOST_EPOCHS = 120
# These lie just beyond what nearly all channels of ds004504's recordings do.
BRIDGED = 0.1  # of the usual variance between a channel and the one most like it
STEADY_MUSCLE = 7  # times the usual channel's power in the top 10 Hz
UNRELATED = (0.25, 0.1)  # of the usual share that the others explain: as recorded; re-referenced
DEAD = 0.2  # of the usual amplitude, in a channel that the others do not explain


def flat_channels(epochs: np.ndarray, candidates: Sequence[str]) -> list[str]:
    flat = (np.ptp(epochs, axis=2) < FLAT_UV).mean(axis=0) > 0.5
    return [name for name in candidates if flat[CHANNELS.index(name)]]


def silent_reference(
    epochs: np.ndarray, silent: Collection[str], names: Sequence[str]
) -> str | None:
    """Which of the absent or flat electrodes the live ones, `names`, were recorded against, if any.

    They then share its signal, and those around it are the quietest.
    """
    live = rows_of(names)
    if not (candidates := [name for name in MIDLINE if name in silent]) or len(live) < 3:
        return None
    signal = _in_a_row(_sample(epochs, live))
    usual = np.median(signal[live].var(axis=1))
    around = filling(frozenset(CHANNELS) - set(names))[rows_of(candidates)].clip(min=0)
    expected = (around / around.sum(axis=1, keepdims=True) @ signal).var(axis=1)
    shared = signal[live].mean(axis=0).var() > 0.1 * usual
    return candidates[expected.argmin()] if shared and expected.min() < 0.8 * usual else None


def bad_channels(
    epochs: np.ndarray, live: Sequence[str], reject_uv: float, max_hz: float
) -> dict[str, str]:
    """The first fault of each. A channel that has one is not used to judge the next."""
    bad: dict[str, str] = {}

    def rest() -> tuple[list[str], np.ndarray]:
        names = [name for name in live if name not in bad]
        return names, _sample(epochs, rows_of(names))[:, rows_of(names)]

    def note(fault: str, names: Sequence[str], found: np.ndarray) -> None:
        bad.update({name: fault for name in np.array(names)[found].tolist() if name not in bad})

    if len(live) < 3:
        return bad
    some = epochs[:: len(epochs) // MOST_EPOCHS + 1, rows_of(live)]
    note("noisy", live, (np.ptp(against_median(some), axis=2) > reject_uv).mean(axis=0) > 0.5)
    if len(live) - len(bad) < 3:
        return bad

    names, signal = rest()
    recorded, size = _explained(signal), signal.std(axis=(0, 2))
    note("dead", names, (size < DEAD * np.median(size)) & (recorded < 0.25))
    note("unrelated", names, _unlike_the_rest(recorded, UNRELATED[0]))

    names, signal = rest()
    covariance = np.cov(_in_a_row(signal))
    apart = np.add.outer(*[np.diag(covariance)] * 2) - 2 * covariance
    nearest = np.sort(apart, axis=1)[:, 1]
    note("bridged", names, nearest < BRIDGED * np.median(nearest))
    fast = frequencies(max_hz) >= max_hz - 10
    power = np.median(np.abs(fourier(against_median(signal), max_hz)[..., fast]) ** 2, axis=(0, 2))
    note(MUSCLE, names, power > STEADY_MUSCLE * np.median(power))
    # A loose electrode still carries the reference's signal.
    note("unrelated", names, _unlike_the_rest(_explained(against_median(signal)), UNRELATED[1]))
    return bad


def against_median(signal: np.ndarray) -> np.ndarray:
    """Channels are the last axis but one. Unlike the mean, one wild one does not spoil the rest."""
    ordered, count = np.sort(signal, axis=-2), signal.shape[-2]
    return signal - ordered[..., (count - 1) // 2 : count // 2 + 1, :].mean(axis=-2, keepdims=True)


def _sample(epochs: np.ndarray, rows: Sequence[int]) -> np.ndarray:
    """From all over the recording, less the wildest quarter, which would decide every variance."""
    some = epochs[:: len(epochs) // MOST_EPOCHS + 1]
    swing = np.ptp(some[:, rows], axis=2).max(axis=1)
    return some[swing <= np.quantile(swing, 0.75)]


def _in_a_row(epochs: np.ndarray) -> np.ndarray:
    return epochs.swapaxes(0, 1).reshape(epochs.shape[1], -1)


def _explained(epochs: np.ndarray) -> np.ndarray:
    """The share of each channel's variance that a regression on the others explains.

    Smoothing keeps muscle out of it.
    """
    signal = scipy.ndimage.uniform_filter1d(_in_a_row(epochs), 5)
    signal = signal / (np.linalg.norm(signal, axis=1, keepdims=True) + 1e-30)
    return 1 - 1 / np.diag(np.linalg.inv(signal @ signal.T + 0.01 * np.eye(len(signal))))


def _unlike_the_rest(explained: np.ndarray, share: float) -> np.ndarray:
    usual = np.median(explained)
    return (explained < share * usual) & (usual > 0.5)
