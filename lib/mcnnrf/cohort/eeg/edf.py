"""What MNE leaves unread in an EDF or BDF file: odd units, each signal's filters, and pauses."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcnnrf.cohort.eeg.markers import Mark

# The header has each of these for every signal in turn, at these widths.
FIELDS = {"label": 16, "transducer": 80, "unit": 8, "ranges": 32, "filters": 80, "samples": 8}
KNOWN_TO_MNE = {"uV": 1e-6, "µV": 1e-6, "\x83\xcaV": 1e-6, "mV": 1e-3}  # all else is read as volts
# An onset, perhaps a duration, and any texts.
_ANNOTATIONS = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\0]*)\x14\0")


class Header(NamedTuple):
    signals: dict[str, list[str]]
    """By field, its text for each signal."""
    record_seconds: float
    record_starts: np.ndarray
    """By the clock, from the first; empty if the file does not say."""
    marks: list[Mark]
    """By that clock. MNE joins the records, and drops the marks that then lie past the end."""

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
        width = 3 if fixed[0] == 255 else 2  # BDF's samples, or EDF's
        sizes = [width * int(text.strip("\0")) for text in signals["samples"]]
        places = [at for at, label in enumerate(signals["label"]) if "DF Annotations" in label]
        starts, marks = [], []
        for record in range(256 * (count + 1), path.stat().st_size - sum(sizes) + 1, sum(sizes)):
            found = []
            for at in places:
                file.seek(record + sum(sizes[:at]))
                found += _ANNOTATIONS.findall(file.read(sizes[at]) + b"\0")
            # A record's first annotation has no text, and gives the time at which it starts.
            timed = found and found[0][2][:1] in (b"", b"\x14")
            starts.append(float(found[0][0]) if timed else math.nan)
            for onset, duration, texts in found:
                own = filter(None, texts.split(b"\x14"))
                marks += [Mark(float(onset), float(duration or 0), _decoded(text)) for text in own]
    first = np.nan_to_num(starts[:1]).sum()
    return Header(
        signals,
        float(fixed[244:252].strip(b"\0 ")),
        np.array([] if np.isnan(starts).any() else starts) - first,
        [mark._replace(onset=mark.onset - first) for mark in marks],
    )


def _decoded(text: bytes) -> str:
    """EDF asks for UTF-8, which older European systems do not write. MNE adds "@@channel"."""
    found = text.decode(errors="replace")
    return (text.decode("latin1") if "\ufffd" in found else found).partition("@@")[0]
