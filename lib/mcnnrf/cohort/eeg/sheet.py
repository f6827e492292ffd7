"""The sheet that maps file names to ids and time spans."""

import math
import re
from pathlib import Path

import pandas as pd

from mcnnrf.cohort.eeg.markers import Span
from mcnnrf.errors import InputError
from mcnnrf.tables.reading import read_table

_ALIASES = {"file": ("filename", "file name"), "participant_id": ("id", "participant", "subject")}
_EDGES = {"start": "start", "onset": "start", "stop": "stop", "end": "stop"}
_UNITS = {"s", "sec", "seconds", "time"}


def read_sheet(path: Path) -> list[tuple[str, str, Span | None]]:
    """The file name, id and span, if any, of each row."""
    table = read_table(path, required=tuple(_ALIASES), aliases=_ALIASES)
    edges = _span_columns(table, path)
    rows = []
    for row in table.astype(object).fillna("").astype(str).to_dict("records"):
        name, person = row["file"].strip(), row["participant_id"].strip()
        if not name or not person:
            raise InputError(
                f"{path.name}: the row of {name or person!r} needs both a file and a "
                "participant_id. Fill it in or remove it."
            )
        times = {edge: _seconds(row[column].strip(), path) for edge, column in edges.items()}
        start, stop = times.get("start"), times.get("stop")
        span = (start or 0, math.inf if stop is None else stop)
        if span[0] >= span[1]:
            raise InputError(f"{path.name}: the span of {name!r} must stop after it starts.")
        rows.append((name, person, None if start is None and stop is None else span))
    return rows


def _span_columns(table: pd.DataFrame, path: Path) -> dict[str, str]:
    """A column that looks like a time but is not understood is refused, never ignored."""
    edges: dict[str, str] = {}
    for column in table.columns:
        words = [w for w in re.findall("[a-z]+", str(column).casefold()) if w not in _UNITS]
        if len(words) == 1 and words[0] in _EDGES and _EDGES[words[0]] not in edges:
            edges[_EDGES[words[0]]] = column
        elif {*_EDGES, "duration", "from", "to", "begin", "tmin", "tmax"} & set(words):
            raise InputError(
                f"{path.name}: the column {column!r} is not understood. "
                "Give spans in two columns, start and stop, in seconds."
            )
    return edges


def _seconds(text: str, path: Path) -> float | None:
    if not text:
        return None
    # Two parts, as in 2:30, could be minutes or hours.
    match = re.fullmatch(r"(?:(\d+):(\d\d):)?(\d+(?:\.\d*)?)", text)
    if not match:
        raise InputError(f"{path.name}: write the time {text!r} in seconds or as h:mm:ss.")
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds
