"""The 10-20 names of a numbered net's electrodes, or of those in a user's channel map."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import mne
import numpy as np

from mcnnrf.cohort.eeg.channels import CHANNELS, MIN_CHANNELS, parse_label
from mcnnrf.errors import InputError
from mcnnrf.tables.reading import read_table

# The HydroCel nets' sensors at the places of CHANNELS. The vertex, 0 here, follows the last.
HYDROCEL = {
    32: (1, 2, 11, 3, 17, 4, 12, 13, 5, 0, 6, 14, 15, 7, 19, 8, 16, 9, 10),
    64: (10, 5, 18, 12, 6, 60, 58, 24, 20, 0, 50, 52, 30, 28, 34, 42, 44, 35, 39),
    128: (22, 9, 33, 24, 11, 124, 122, 45, 36, 0, 104, 108, 58, 52, 62, 92, 96, 70, 83),
    256: (37, 18, 47, 36, 21, 224, 2, 69, 59, 0, 183, 202, 96, 87, 101, 153, 170, 116, 150),
}
VERTEX = ("CZ", "VREF", "REF", "VERTEXREFERENCE")
BIOSEMI_BANKS = {1: 32, 2: 64, 4: 128, 5: 160, 8: 256}  # of 32 electrodes each, from A on
MOST_OF = 0.75  # a net is known although some of its channels were dropped


def _key(label: str) -> str:
    """`EEG E7-Ref` gives E7, and so does BioSemi's `1-E7`."""
    label = re.sub(r"^(EEG[ _]?|\d-)|(?<=\w)-REF$", "", label.strip().upper())
    return re.sub(r"\W", "", label)


def names_of(labels: Sequence[str], channel_map: Mapping[str, str]) -> dict[str, str]:
    """For each channel that may be a 10-20 electrode, a name that says which."""
    keys = {label: _key(label) for label in labels}
    given = {label: channel_map[key] for label, key in keys.items() if key in channel_map}
    if twice := [name for name, count in Counter(given.values()).items() if count > 1]:
        raise InputError(f"The channel map gives {twice[0]} to two of its channels. Keep one.")
    if len(given) >= MIN_CHANNELS and sum(key in ("A1", "A2", "A3") for key in keys.values()) == 3:
        return given  # in a lettered cap, C3 is no 10-20 name
    net = _biosemi(set(keys.values())) or _hydrocel(set(keys.values()))
    names = {label: net.get(key, "") if net else label for label, key in keys.items()}
    places = {label: parts[0] for label, name in names.items() if (parts := parse_label(name))}
    return {label: names[label] for label in places if places[label] not in given.values()} | given


def _hydrocel(keys: set[str]) -> dict[str, str]:
    numbers = [int(key[1:]) for key in keys if re.fullmatch(r"E\d+", key)]
    size = next((size for size in HYDROCEL if max(numbers, default=0) <= size + 1), None)
    if size is None or len(numbers) < MOST_OF * size:
        return {}
    vertex = next((key for key in VERTEX if key in keys), f"E{size + 1}")
    return {
        f"E{n}" if n else vertex: name for n, name in zip(HYDROCEL[size], CHANNELS, strict=True)
    }


def _biosemi(keys: set[str]) -> dict[str, str]:
    full = [sum(f"{bank}{n}" in keys for n in range(1, 33)) >= MOST_OF * 32 for bank in "ABCDEFGH"]
    banks = [*full, False].index(False)
    if banks and banks not in BIOSEMI_BANKS:
        raise InputError(f"No BioSemi cap has {banks} banks. Name its electrodes with --channels.")
    return _biosemi_cap(BIOSEMI_BANKS[banks]) if banks else {}


@cache
def _biosemi_cap(size: int) -> dict[str, str]:
    usual, cap = (
        mne.channels.make_standard_montage(f"biosemi{one}").get_positions()["ch_pos"]
        for one in (64, size)
    )
    places = np.array(list(cap.values()))
    nearest = (int(np.linalg.norm(places - usual[name], axis=1).argmin()) for name in CHANNELS)
    return {
        f"{'ABCDEFGH'[at // 32]}{at % 32 + 1}": n for at, n in zip(nearest, CHANNELS, strict=True)
    }


def read_channel_map(path: Path) -> dict[str, str]:
    """The electrode of each channel. Rows for electrodes beyond the 19 are skipped."""
    aliases = {"channel": ("label", "name", "from"), "electrode": ("position", "site", "to")}
    table = read_table(path, required=tuple(aliases), aliases=aliases)
    found: dict[str, str] = {}
    for label, name in table[list(aliases)].dropna().astype(str).to_numpy():
        if (parts := parse_label(name)) and found.setdefault(_key(label), parts[0]) != parts[0]:
            raise InputError(f"{path.name} gives the channel {label!r} two electrodes. Keep one.")
    if not found:
        raise InputError(f"{path.name} names no electrode of the 10-20 system, such as Fp1 or T7.")
    return found
