"""What a recording's markers say about the person's state, in the words that clinics use.

These words only ever leave signal out. Markers that they miss are judged by the signal itself.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from mcnnrf.cohort.eeg.features import EPOCH_SECONDS

Span = tuple[float, float]

CLOSED, OPEN, AWAKE = "eyes closed", "eyes open", "awake"
BREATHING, PHOTIC, SLEEP = "hyperventilation", "photic stimulation", "marked drowsy or asleep"
BAD, PAUSE = "marked bad", "pause"

_EYES = r"eye|auge|yeux|\bojos|\bocchi|\bogen|olhos|\bogon|oczy|глаз|眼"
_SHUT = r"clos|shut|\bzu\b|schl[io]e?ss|ferm|cerr|cierr|chiu|dicht|sluit|gesloten|fech|stang|zamk"
_SHUT += "|закр|閉|闭"
_WIDE = r"open|\bauf\b|offe?n|ouv|abi?e?r|abrir|aper|apri|oppn|otw|откр|開|睁"
WORDS = {
    BAD: r"^(bad|edge|art[ei]fa[ck]t)",
    PAUSE: r"^(boundary|new segment)",
    CLOSED: rf"(?=.*({_EYES}))(?=.*({_SHUT}))|^(rest )?(e ?c|az|yf|closed?|shut)( ?\d+)?$",
    OPEN: rf"(?=.*({_EYES}))(?=.*({_WIDE}))|^(rest )?(e ?o|ao|yo|open(ed)?)( ?\d+)?$",
    BREATHING: r"h[yi]per ?(vent|pn)|\biper(vent|pn)|\b(post ?)?(hvt?|hpn)\b|overbreath|過呼吸",
    PHOTIC: r"photi?[ck]|(ph|f)oto ?e?(stim|\d|$)|\b(ips|sli)\b|flash|strobe|flicker|"
    r"^\d+( \d+)? ?hz$",
    AWAKE: r"\b(awake|wake|alert|arousal|wach|eveil|reveil|despiert|vigilia|veglia)|stage w\b",
    SLEEP: r"drows|sleep|doz(e|ing)|schla[fe]|\bmude|somnol|sommeil|sueno|\bsonn[oe]|slaap|"
    r"^(stage )?n[123]$|^stage [1-4]$|^n?rem$",
}
_ENDS = r"\b(end|ende|ends|ended|stop\w*|off|aus|fin|fine|finish\w*|arret)\b"
_AFTER = r"\b(post\w*|after|nach|apres)\b"
# As in "no photic", "HV not performed" or "sleep deprived".
_NOT_NOW = r"\b(no|not|kein\w*|nicht|pas|sans|without|omitted|refused)\b|depriv|privat|entzug"
# How long an activation lasts if nothing marks its end, and how long it lingers.
USUAL_SECONDS = {BREATHING: 180, PHOTIC: 300}
RECOVERY_SECONDS = {BREATHING: 120, PHOTIC: 0}
ONE_TRAIN_SECONDS = 20  # of flashes at a stated frequency


class Mark(NamedTuple):
    onset: float
    duration: float
    text: str

    @property
    def kinds(self) -> tuple[str, ...]:
        """Those of `WORDS` that it speaks of."""
        return kinds_of(self.text)

    @property
    def lasts(self) -> bool:
        return self.duration >= EPOCH_SECONDS

    @property
    def span(self) -> Span:
        return self.onset, self.onset + self.duration


@lru_cache(maxsize=4096)
def words_of(text: str) -> str:
    """Without case, accents or punctuation, or the type that BrainVision puts first."""
    text = re.sub(r"^(Comment|Stimulus|Response)/", "", text)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return " ".join(re.findall(r"[^\W_]+", letters))


@lru_cache(maxsize=4096)
def kinds_of(text: str) -> tuple[str, ...]:
    words = words_of(text)
    found = [kind for kind, pattern in WORDS.items() if re.search(pattern, words)]
    if CLOSED in found and OPEN in found:  # as in "eyes open/closed", which does not say when
        found = [kind for kind in found if kind not in (CLOSED, OPEN)]
    if AWAKE in found and SLEEP in found:  # as in "sleep stage W"
        found.remove(SLEEP)
    return tuple(kind for kind in found if kind == BAD or not re.search(_NOT_NOW, words))


def _ends(mark: Mark, kind: str) -> bool:
    """In "HV end, eyes closed", it is the activation that ends."""
    words = words_of(mark.text)
    if kind in USUAL_SECONDS:
        return bool(re.search(f"{_ENDS}|{_AFTER}", words))
    return len(mark.kinds) == 1 and bool(re.search(_ENDS, words))


def until(mark: Mark, enders: Sequence[Mark]) -> Span:
    """From `mark` to the next of `enders`, or to the end."""
    return mark.onset, min((e.onset for e in enders if e.onset > mark.onset), default=math.inf)


def spans_of(kind: str, marks: Sequence[Mark]) -> Iterator[Span]:
    """When the markers say that the person was in that state. They may overlap."""
    own = [mark for mark in marks if kind in mark.kinds]
    ends = [mark for mark in own if _ends(mark, kind)]
    opposite = {CLOSED: {OPEN}, OPEN: {CLOSED}, SLEEP: {AWAKE, OPEN, CLOSED}}.get(kind, set())
    enders = [m for m in marks if opposite.intersection(m.kinds) and kind not in m.kinds]
    # Eyes that open for a stated time close again after it.
    enders = ends + [mark for mark in enders if kind == SLEEP or not mark.lasts]
    for mark in own:
        if kind == PAUSE:  # the duration of EEGLAB's boundary is that of data already removed
            start, stop = mark.onset, mark.onset
        elif kind == BAD or mark.lasts:
            start, stop = mark.span
        elif mark in ends:
            start, stop = mark.onset, mark.onset
        else:
            start, stop = until(mark, enders)
            far = stop - start > USUAL_SECONDS[PHOTIC]  # an end that must be another train's
            if kind == PHOTIC and far and re.search(r"\d ?hz", words_of(mark.text)):
                stop = start + ONE_TRAIN_SECONDS
            elif stop == math.inf and kind in USUAL_SECONDS:
                stop = start + USUAL_SECONDS[kind]
        yield start, stop + RECOVERY_SECONDS.get(kind, 0)
