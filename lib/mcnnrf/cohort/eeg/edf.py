"""What MNE leaves unread in an EDF or BDF file: odd units, each signal's filters, and pauses."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

# The header has each of these for every signal in turn, at these widths.
FIELDS = {"label": 16, "transducer": 80, "unit": 8, "ranges": 32, "filters": 80, "samples": 8}
KNOWN_TO_MNE = {"uV": 1e-6, "µV": 1e-6, "\x83\xcaV": 1e-6, "mV": 1e-3}  # all else is read as volts
_FILTER = re.compile(
    r"(?:(hpf?|lff?|high.?pass|tc)|lpf?|hff?|low.?pass)\W*?(\d*[.,]?\d+)\s*(khz|s(?:ec)?\b)?",
    re.IGNORECASE,
)


class Header(NamedTuple):
    signals: dict[str, list[str]]
    """By field, its text for each signal."""
    record_seconds: float
    record_starts: np.ndarray
    """By the clock, from the first; empty if the file does not say."""

    def of(self, field: str, label: str) -> str:
        """MNE numbers the labels that repeat, as in T8-0."""
        texts = dict(zip(self.signals["label"], self.signals[field], strict=True))
        return texts.get(label, texts.get(label.rpartition("-")[0], ""))


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        fixed = file.read(256)
        count = int(fixed[252:].strip(b"\0 "))
        signals = {
            field: [file.read(width).strip().decode("latin1") for _ in range(count)]
            for field, width in FIELDS.items()
        }
        sizes = [
            int(text.strip("\0")) * (3 if fixed[0] == 255 else 2) for text in signals["samples"]
        ]
        # Each record's first annotation is the time at which it starts.
        starts = []
        for at in [at for at, label in enumerate(signals["label"]) if "DF Annotations" in label][
            :1
        ]:
            for record in range((path.stat().st_size - 256 * (count + 1)) // sum(sizes)):
                file.seek(256 * (count + 1) + record * sum(sizes) + sum(sizes[:at]))
                time = re.match(rb"[+-]\d+\.?\d*(?=\x14\x14)", file.read(min(sizes[at], 32)))
                starts.append(float(time[0]) if time else math.nan)
    times = np.array([] if np.isnan(starts).any() else starts)
    return Header(signals, float(fixed[244:252].strip(b"\0 ")), times - times[:1])


def cutoffs(text: str) -> tuple[list[float], list[float]]:
    """The high-pass and the low-pass frequencies in text such as "HP:0.3s LP:70"."""
    highpass: list[float] = []
    lowpass: list[float] = []
    for high, digits, unit in _FILTER.findall(text):
        if value := float(digits.replace(",", ".")):
            if unit.lower().startswith("s") or high.lower() == "tc":  # a time constant
                value = 1 / (2 * math.pi * value)
            (highpass if high else lowpass).append(value * (1000 if unit.lower() == "khz" else 1))
    return highpass, lowpass
