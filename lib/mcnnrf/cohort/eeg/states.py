"""Was the person in one state throughout? Only their own recording is used to tell."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import scipy.ndimage

from mcnnrf.cohort.eeg.channels import POSTERIOR
from mcnnrf.cohort.eeg.features import EPOCH_SECONDS, bands_of
from mcnnrf.cohort.eeg.markers import Mark
from mcnnrf.cohort.eeg.spans import listed
from mcnnrf.errors import InputError

DROWSY = "drowsy"
WINDOW_EPOCHS = 11
ALERT_QUANTILE = 0.8
FALL = 0.35  # log10 of alpha over theta, below one's own alert level. Chance seldom reaches it
FEWEST_EPOCHS = 5  # of a state
CHANGE, CHANGE_SPREADS = 0.4, 2.5  # between two states: in log10 power, and in its spread


def levels(power: np.ndarray, names: Sequence[str], hz: np.ndarray) -> dict[str, np.ndarray]:
    """By band, each epoch's mean log power: alpha at the back of the head, the rest all over."""
    back = np.isin(names, POSTERIOR)
    return {
        band: np.log10(power[:, back if band == "alpha" else ...] @ inside + 1e-30).mean(axis=1)
        for band, inside in bands_of(hz).items()
    }


def drowsiness(level: dict[str, np.ndarray]) -> np.ndarray:
    """For each epoch, how far alpha over theta lies below the person's own alert level.

    Steady slowing lowers that level too, and so is no drowsiness.
    """
    ratio = scipy.ndimage.uniform_filter1d(level["alpha"] - level["theta"], WINDOW_EPOCHS)
    return np.maximum(np.quantile(ratio, ALERT_QUANTILE) - ratio, 0)


def drowsy(fall: np.ndarray, min_seconds: float) -> np.ndarray:
    """The most alert `min_seconds` are always kept."""
    needed = min(int(np.ceil(min_seconds / EPOCH_SECONDS)), len(fall))
    return fall > max(FALL, np.sort(fall)[needed - 1])


def refuse_unknown_states(
    marks: Sequence[Mark], starts: np.ndarray, level: dict[str, np.ndarray]
) -> None:
    """Stop if markers that we cannot read part the epochs into stretches with different spectra."""
    unknown = sorted(mark for mark in marks if not mark.kinds)
    states = np.full(len(starts), "", object)
    toggles = len({mark.text for mark in unknown}) == 1  # one marker may both begin and end a state
    for number, mark in enumerate(unknown):
        middle = starts + EPOCH_SECONDS / 2
        inside = (middle > mark.onset) & (middle < mark.span[1] if mark.lasts else True)
        states[inside] = "" if toggles and number % 2 and not mark.lasts else mark.text
    table = np.column_stack(list(level.values()))
    parts = [own for state in set(states) if len(own := table[states == state]) >= FEWEST_EPOCHS]
    for first, second in combinations(parts, 2):
        change = np.abs(np.median(first, axis=0) - np.median(second, axis=0))
        spread = np.sqrt((first.var(axis=0) + second.var(axis=0)) / 2)
        if ((change > CHANGE) & (change > CHANGE_SPREADS * spread)).any():
            raise InputError(
                f"Its markers {listed(unknown)} divide it into different states. Choose the rest "
                "with --annotation and --until, or with --sheet; or pass --whole."
            )
