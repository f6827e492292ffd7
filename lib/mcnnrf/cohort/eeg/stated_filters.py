"""Cut-off frequencies from a header's free text, or from a BIDS description of any shape."""

import math
import re
from collections.abc import Iterator
from typing import Any

HIGHEST_HIGHPASS_HZ = 10  # files swap the two cut-offs' names, so they are told apart by size
_NUMBER = r"\d*[.,]?\d+(?:e[+-]?\d+)?"
_NAME = r"\b(?:(tc)|[hl]pf?|[hl]ff?|(?:high|low|hoch|tief)[ _-]?(?:pass|cut))(?: ?off| filter)?"
_NAMED = re.compile(rf"{_NAME}[\s:=]*({_NUMBER})\s*(khz|ms|s(?:ec)?\b)?")
_IN_HZ = re.compile(rf"(?<![\w.,+-])({_NUMBER})\s*(?:hz\s*)?(?:(?:-|–|to)\s*({_NUMBER})\s*)?hz")
_NOTCH = re.compile(r"notch|stop|mains|\bline|power.?line")
_NOTCH_CLAUSE = re.compile(rf"(?:notch|\bn|\bnf|mains)[\s:=a-z]*{_NUMBER}|{_NUMBER}\s*hz notch")
_CUTOFF_KEY = re.compile(r"cut|freq|hz|pass|band|edge|range|low|high|\b[hl]p")
_OTHER_KEY = re.compile(r"order|roll|slope|db|oct|pole|ripple|width|length|atten|sampl")


def in_text(text: str) -> Iterator[float]:
    """As in "HP:0.3s LP:70" or "0.5-30 Hz". A negative number stands for no filter."""
    text = _NOTCH_CLAUSE.sub(";", text.lower())
    for time_constant, digits, unit in _NAMED.findall(text):
        value = _number(digits) * {"khz": 1e3, "ms": 1e-3}.get(unit, 1)
        yield _of_time_constant(value) if time_constant or "s" in unit else value
    for ends in _IN_HZ.findall(_NAMED.sub(";", text)):
        yield from map(_number, filter(None, ends))


def in_description(described: Any, key: str = "") -> Iterator[float]:
    """A bare number counts only under a key that names a frequency."""
    if isinstance(described, dict):
        kinds = (str(part).lower() for name, part in described.items() if "type" in name.lower())
        if not any(map(_NOTCH.search, kinds)):
            for name, part in described.items():
                if not _NOTCH.search(name.lower()) and not _OTHER_KEY.search(name.lower()):
                    yield from in_description(part, name.lower())
    elif isinstance(described, list):
        for part in described:
            yield from in_description(part, key)
    elif not re.fullmatch(_NUMBER, text := str(described).strip()):
        yield from in_text(text)
    elif re.search(r"\(s\)|time.?const", key):
        yield _of_time_constant(_number(text))
    elif _CUTOFF_KEY.search(key):
        yield _number(text)


def _number(digits: str) -> float:
    return float(digits.replace(",", "."))


def _of_time_constant(seconds: float) -> float:
    return 1 / (2 * math.pi * seconds) if seconds else 0
