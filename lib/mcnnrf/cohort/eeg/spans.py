"""Which stretches of a recording to use. Times are seconds from its first sample."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import mne

from mcnnrf.cohort.eeg.features import EPOCH_SECONDS
from mcnnrf.cohort.eeg.options import EegOptions
from mcnnrf.errors import InputError

Span = tuple[float, float]


class Mark(NamedTuple):
    onset: float
    duration: float
    text: str


def marks_of(raw: mne.io.BaseRaw) -> list[Mark]:
    notes = raw.annotations
    return [
        Mark(onset - raw.first_time, duration, str(text))
        for onset, duration, text in zip(
            notes.onset, notes.duration, notes.description, strict=True
        )
    ]


def usable_spans(
    marks: Sequence[Mark], length: float, options: EegOptions, chosen: Sequence[Span] = ()
) -> list[Span]:
    """The chosen spans, less the bad segments, cut wherever the recording was paused."""
    for start, stop in chosen:
        if start >= length or length + 1 < stop < math.inf:
            raise InputError(
                f"The sheet's span {start:g} to {stop:g} s runs past the end of the recording, "
                f"at {length:g} s."
            )
    if not (chosen or options.annotation or options.whole):
        _refuse_mixed_states(marks)
    spans = _overlaps(_merged(chosen) or [(0, length)], [(0, length)])
    if options.annotation:
        spans = _overlaps(spans, _merged(_annotated(marks, options.annotation, options.until)))
    gaps = _merged([gap for mark in marks if (gap := _gap(mark))])
    edges = [-math.inf, *(edge for gap in gaps for edge in gap), math.inf]
    return _overlaps(spans, list(zip(edges[::2], edges[1::2], strict=True)))


def _gap(mark: Mark) -> Span | None:
    text = mark.text.casefold()
    if re.match(r"(comment/)?(bad|edge|art[ei]fact)", text):
        return mark.onset, mark.onset + mark.duration
    # The duration of EEGLAB's boundary is that of data already removed.
    if text.startswith(("boundary", "new segment")):
        return mark.onset, mark.onset
    return None


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _named(marks: Sequence[Mark], name: str) -> list[Mark]:
    # BrainVision puts the marker's type first: "Comment/Eyes closed".
    return [m for m in marks if _plain(name) in (_plain(m.text), _plain(m.text.partition("/")[2]))]


def _annotated(marks: Sequence[Mark], name: str, until: str | None) -> list[Span]:
    starts = _named(marks, name)
    present = ", ".join(map(repr, sorted({mark.text for mark in marks})[:10])) or "none"
    if not starts:
        raise InputError(f"No annotation is called {name!r}. Its annotations: {present}.")
    if until:
        ends = [mark.onset for mark in _named(marks, until)]
        if not ends:
            raise InputError(f"No annotation is called {until!r}. Its annotations: {present}.")
        return [(m.onset, min((e for e in ends if e > m.onset), default=math.inf)) for m in starts]
    if all(mark.duration < EPOCH_SECONDS for mark in starts):
        raise InputError(
            f"{name!r} marks an instant, not a span. Name the marker that ends it with --until. "
            f"Its annotations: {present}."
        )
    return [(mark.onset, mark.onset + mark.duration) for mark in starts]


def _refuse_mixed_states(marks: Sequence[Mark]) -> None:
    opened = [m.text for m in marks if re.search(r"eyes?open|^(comment)?eo$", _plain(m.text))]
    closed = [m.text for m in marks if re.search(r"eyes?close|^(comment)?ec$", _plain(m.text))]
    if opened and closed:
        raise InputError(
            f"It marks both {closed[0]!r} and {opened[0]!r}. "
            "Choose one with --annotation, or pass --whole."
        )


def _merged(spans: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], stop))
        else:
            merged.append((start, stop))
    return merged


def _overlaps(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    pairs = ((max(a, c), min(b, d)) for a, b in first for c, d in second)
    return [(start, stop) for start, stop in pairs if start < stop]
