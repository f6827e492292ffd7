"""Which stretches of a recording to use. Times are seconds by the clock, from its first sample."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mcnnrf.cohort.eeg import markers
from mcnnrf.cohort.eeg.markers import CLOSED, OPEN, Mark, Span, kind_of, spans_of, words_of
from mcnnrf.cohort.eeg.options import EegOptions
from mcnnrf.errors import InputError
from mcnnrf.tables.names import examples

NOT_CHOSEN, EYES_UNKNOWN = "not chosen", "eyes not known to be closed"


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
    asked_for = kind_of(options.annotation or "")
    unwanted = {kind: merged(spans_of(kind, marks)) for kind in kinds if kind != asked_for}
    unwanted[markers.PAUSE] = merged([*pauses, *unwanted.get(markers.PAUSE, [])])
    at_rest = without(everything, [span for spans in unwanted.values() for span in spans])
    unwanted[NOT_CHOSEN] = without(everything, wanted)

    closed, opened = (merged(spans_of(kind, marks)) for kind in (CLOSED, OPEN))
    # Where both are marked, the stretch that states its own length wins.
    opened = without(opened, [mark.span for mark in marks if mark.kind == CLOSED and mark.lasts])
    closed = without(closed, opened)
    if not options.whole and asked_for != OPEN and _overlaps(wanted, closed):
        unwanted |= {OPEN: opened, EYES_UNKNOWN: without(everything, closed)}
    elif not options.whole and (without(wanted, opened) or not (chosen or options.annotation)):
        unwanted[OPEN] = opened  # unless they are all that was asked for

    rest, left_out = everything, {}
    for reason, spans in unwanted.items():
        left_out[reason], rest = _overlaps(rest, spans), without(rest, spans)
    eyes_open = _overlaps(at_rest, opened) if EYES_UNKNOWN in unwanted else []
    return Selection(rest, eyes_open, {why: spans for why, spans in left_out.items() if spans})


def _named(marks: Sequence[Mark], name: str) -> list[Mark]:
    """Those with that text; failing that, those that mean the same."""
    wanted = words_of(name).replace(" ", "")
    # BrainVision puts the marker's type first, as in "Scanner/Scan on".
    found = [
        mark
        for mark in marks
        if wanted
        in (words_of(t).replace(" ", "") for t in (mark.text, mark.text.partition("/")[2]))
    ]
    found = found or [mark for mark in marks if mark.kind == kind_of(name) in (CLOSED, OPEN)]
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
    if starts[0].kind in (CLOSED, OPEN):
        return spans_of(starts[0].kind, marks)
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
