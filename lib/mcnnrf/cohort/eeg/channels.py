"""Clinical channel names in, the 19 electrodes of the 10-20 system out."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import mne
import numpy as np

from mcnnrf.errors import InputError

CHANNELS = (
    *("Fp1", "Fp2", "F7", "F3", "Fz", "F4", "F8"),
    *("T7", "C3", "Cz", "C4", "T8"),
    *("P7", "P3", "Pz", "P4", "P8", "O1", "O2"),
)
POSTERIOR = ("P7", "P3", "Pz", "P4", "P8", "O1", "O2")
MIN_CHANNELS = 15

_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_ELECTRODES = {name.upper(): name for name in CHANNELS} | _OLD_NAMES
_SCALP = re.compile(r"(FP|AF|FC|FT|CP|TP|PO|[FCTPO])(Z|[1-9]|10)")
_EARS = re.compile(r"[AM][12]")


def parse_label(label: str) -> tuple[str, str] | None:
    """`EEG T3-Ref` gives ("T7", "REF"); anything but a 10-20 electrode gives None."""
    words = re.findall(r"[A-Z0-9]+", label.upper().replace("EEG", " ").replace("REF", " REF"))
    if not words or words[0] not in _ELECTRODES:
        return None
    electrode = _ELECTRODES[words[0]]
    others = [word for word in words[1:] if _ELECTRODES.get(word) != electrode]  # as in T3/T7
    return electrode, "+".join(others)


def match_channels(
    labels: Sequence[str], *, allow_mixed_reference: bool = False
) -> tuple[dict[str, str], str | None]:
    """The label of each electrode found, and the electrode that is their reference, if any."""
    parsed = {label: parts for label in labels if (parts := parse_label(label))}
    referential = {k: parts for k, parts in parsed.items() if not _SCALP.fullmatch(parts[1])}
    if len(referential) >= min(MIN_CHANNELS, len(parsed) / 2):
        parsed = referential  # some systems store derived pairs beside the recorded channels
    references = {reference for _, reference in parsed.values()}
    if len(references) > 1 and any(map(_SCALP.fullmatch, references)):
        pairs = [label for label in parsed if label not in referential]
        raise InputError(
            f"The montage is bipolar ({', '.join(pairs[:3])}, ...). "
            "Export the recording against one common reference."
        )
    found: dict[str, str] = {}
    for label, (electrode, _) in parsed.items():
        if electrode in found:
            raise InputError(
                f"The channels {found[electrode]!r} and {label!r} both name {electrode}. "
                "Rename or remove one."
            )
        found[electrode] = label
    named = sorted(references - {""})
    if len(named) > 1 and any(map(_EARS.fullmatch, named)) and not allow_mixed_reference:
        raise InputError(
            f"The channels have different references ({', '.join(named)}), which re-referencing "
            "cannot undo. Export against one reference or, if the whole cohort was recorded "
            "this way, pass --allow-mixed-reference."
        )
    if len(found) < MIN_CHANNELS:
        raise InputError(
            f"Only {len(found)} of the 19 channels of the 10-20 system were found, and "
            f"{MIN_CHANNELS} are needed. The EEG channels are {', '.join(labels[:8])}, ...; "
            "say which is Fp1, T7 and so on in a table, and pass it as --channels."
        )
    reference = _ELECTRODES.get(named[0]) if len(named) == 1 else None
    return found, None if reference in found else reference


def rows_of(names: Iterable[str]) -> list[int]:
    return [CHANNELS.index(name) for name in names]


@lru_cache(maxsize=256)
def filling(bad: frozenset[str]) -> np.ndarray:
    """The matrix that fills in `bad` channels from the others, by spherical splines."""
    if not bad:
        return np.eye(len(CHANNELS))
    identity = mne.io.RawArray(np.eye(len(CHANNELS)), _layout().copy())
    identity.info["bads"] = sorted(bad)
    return identity.interpolate_bads(origin=(0, 0, 0)).get_data()


@cache
def _layout() -> mne.Info:
    return mne.create_info(list(CHANNELS), 1, "eeg").set_montage("easycap-M1")  # on an ideal sphere


def average_reference(bad: frozenset[str]) -> np.ndarray:
    """Filling in first keeps the reference the same for everyone: the mean of all 19 electrodes."""
    return filling(bad) - filling(bad).mean(axis=0)
