"""Which stretches of a recording to use. Times are seconds by the clock, from its first sample."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mcnnrf.cohort.eeg import markers
from mcnnrf.cohort.eeg.markers import CLOSED, OPEN, Mark, Span, kinds_of, spans_of, words_of
from mcnnrf.cohort.eeg.options import EegOptions
from mcnnrf.errors import InputError
from mcnnrf.tables.names import examples

NOT_CHOSEN, EYES_UNKNOWN = "not chosen", "eyes not known to be closed"
MOST_OPEN_SPANS, MOST_OPEN_SECONDS = 20, 300  # for reactivity


class Selection(NamedTuple):
    rest: list[Span]
    eyes_open: list[Span]
    """For alpha reactivity, if `rest` is marked as eyes closed."""
    left_out: dict[str, list[Span]]
    """All other time, by the first reason that applies."""


def select(
    marks: Sequence[Mark],
    length: float,
    options: EegOptions,
    chosen: Sequence[Span] = (),
    pauses: Sequence[Span] = (),
) -> Selection:
    """The chosen spans, less bad segments, activations, sleep and open eyes; cut at each pause."""
    for start, stop in chosen:
        if start >= length or length + 1 < stop < math.inf:
            raise InputError(
                f"The sheet's span {start:g} to {stop:g} s runs past the end of the recording, "
                f"at {length:g} s."
            )
    everything = [(0.0, length)]
    wanted = _overlaps(merged(chosen) or everything, everything)
    if options.annotation:
        wanted = _overlaps(wanted, merged(_annotated(marks, options.annotation, options.until)))
    kinds = [markers.PAUSE, markers.BAD]
    kinds += [] if options.whole else [markers.BREATHING, markers.PHOTIC, markers.SLEEP]
    asked_for = kinds_of(options.annotation or "")
    unwanted = {kind: merged(spans_of(kind, marks)) for kind in kinds if kind not in asked_for}
    unwanted[markers.PAUSE] = merged([*pauses, *unwanted.get(markers.PAUSE, [])])
    at_rest = without(everything, [span for spans in unwanted.values() for span in spans])
    unwanted[NOT_CHOSEN] = without(everything, wanted)

    closed, opened = (merged(spans_of(kind, marks)) for kind in (CLOSED, OPEN))
    # Eyes that close for a stated time open again, but open ones of a stated time always count.
    stated = {k: [m.span for m in marks if k in m.kinds and m.lasts] for k in (CLOSED, OPEN)}
    opened = merged([*without(opened, stated[CLOSED]), *stated[OPEN]])
    closed = without(closed, opened)
    if not options.whole and OPEN not in asked_for and _overlaps(wanted, closed):
        unwanted |= {OPEN: opened, EYES_UNKNOWN: without(everything, closed)}
    elif not options.whole and (without(wanted, opened) or not (chosen or options.annotation)):
        unwanted[OPEN] = opened  # unless they are all that was asked for

    rest, left_out = everything, {}
    for reason, spans in unwanted.items():
        left_out[reason], rest = _overlaps(rest, spans), without(rest, spans)
    eyes_open = _overlaps(at_rest, opened) if EYES_UNKNOWN in unwanted else []
    eyes_open = [(a, min(b, a + MOST_OPEN_SECONDS)) for a, b in eyes_open[:MOST_OPEN_SPANS]]
    return Selection(rest, eyes_open, {why: spans for why, spans in left_out.items() if spans})


def _named(marks: Sequence[Mark], name: str) -> list[Mark]:
    """Those with that text; failing that, those that mean the same."""
    wanted = words_of(name).replace(" ", "")
    # One part may name it, as in BrainVision's "Scanner/Scan on" or a BIDS event's "rest/1".
    found = [
        mark
        for mark in marks
        if wanted
        in (words_of(part).replace(" ", "") for part in (mark.text, *mark.text.split("/")))
    ]
    if kinds_of(name) in ((CLOSED,), (OPEN,)):
        found = found or [mark for mark in marks if mark.kinds == kinds_of(name)]
    if not found:
        raise InputError(f"No annotation is called {name!r}. Its annotations: {listed(marks)}.")
    return found


def listed(marks: Sequence[Mark]) -> str:
    return examples(sorted({mark.text for mark in marks}), 10) if marks else "none"


def _annotated(marks: Sequence[Mark], name: str, until: str | None) -> Iterable[Span]:
    starts = _named(marks, name)
    if until:
        ends = _named(marks, until)
        return [markers.until(mark, ends) for mark in starts]
    if any(mark.lasts for mark in starts):
        return [mark.span for mark in starts]
    if starts[0].kinds in ((CLOSED,), (OPEN,)):
        return spans_of(starts[0].kinds[0], marks)
    raise InputError(
        f"{name!r} marks an instant, not a span. Name the marker that ends it with --until. "
        f"Its annotations: {listed(marks)}."
    )


def merged(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    for start, stop in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(found[-1][1], stop))
        else:
            found.append((start, stop))
    return found


def without(spans: Sequence[Span], gaps: Iterable[Span]) -> list[Span]:
    """A gap of no length still cuts a span in two."""
    edges = [-math.inf, *(edge for gap in merged(gaps) for edge in gap), math.inf]
    return _overlaps(spans, list(zip(edges[::2], edges[1::2], strict=True)))


def _overlaps(first: Sequence[Span], second: Sequence[Span]) -> list[Span]:
    pairs = ((max(a, c), min(b, d)) for a, b in first for c, d in second if c < b and a < d)
    return [(start, stop) for start, stop in pairs if start < stop]
