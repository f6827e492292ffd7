"""Match names and values the way people type them."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import translate

from mcnnrf.errors import InputError

SYNONYMS = {"male": "m", "female": "f"}


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """Equal for `participant_id`, `Participant ID` and `participant.id`; not for 1.5 and 15."""
    return re.sub(r"(?<=\w)[\s_.-]+(?=\w)", "", re.sub(r"(?<=\d)[\s_.-](?=\d)", "/", folded(name)))


def value_key(value: str) -> str:
    """Equal for `AD` and `ad.`, and for `1`, `1.0` and `1,0`; not for `A+` and `A-`."""
    key = folded(value)
    if re.fullmatch(r"-?\d{1,15}([.,]\d+)?(e[+-]?\d+)?", key):
        return repr(float(key.replace(",", ".")))
    key = key.removesuffix(".") or key
    return SYNONYMS.get(key, key)


def matching(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The names that equal a pattern, or fit its `*` and `?`, in any letter case."""
    if not patterns:
        return []
    # Brackets are units, as in "alpha [uV]", far more often than sets of characters.
    fits = re.compile("|".join(translate(folded(p).replace("[", "[[]")) for p in patterns))
    return [name for name in names if fits.match(folded(name))]


def chosen(names: Sequence[str], patterns: Sequence[str], setting: str) -> list[str]:
    """Like `matching`, but a pattern that fits nothing is a mistake."""
    unique = {folded(name) for name in names} if patterns else set()
    for pattern in patterns:
        if folded(pattern) not in unique and not matching(names, [pattern]):
            raise InputError(
                f"{pattern!r} in {setting} matches no column.{suggestion(pattern, names)} "
                f"The columns are {examples(names)}."
            )
    return matching(names, patterns)


def suggestion(wanted: str, names: Iterable[str]) -> str:
    spelling = {folded(name): name for name in names}
    nearest = difflib.get_close_matches(folded(wanted), spelling, n=1)
    return f" Did you mean {spelling[nearest[0]]!r}?" if nearest else ""


def examples(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item) for item in items]
    shown = ", ".join(repr(text[:60]) for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def in_words(items: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, items)
    return f"{', '.join(others)} {last} {final}" if others else final


def toml_list(items: Iterable[str]) -> str:
    """To paste into a study file."""
    return json.dumps(list(items), ensure_ascii=False)


def one_line(value: object) -> str:
    return " ".join(str(value).split())


def slug(text: str) -> str:
    """Any text as part of a file's name."""
    return "-".join(re.findall(r"[^\W_]+", folded(text)))[:50]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
