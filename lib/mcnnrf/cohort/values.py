"""Numbers that are no measurements: codes for a missing value, and a second unit."""

import re
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
import pandas as pd

from mcnnrf.errors import InputError
from mcnnrf.tables.names import examples, in_words, matching

MOST_CODES = 4  # at one end of a column
COARSE = 8  # fewer different values than this are the steps of a scale
FAR = 3.0  # standard deviations of the other values, beyond the nearest of them
MOST_UNITS = 3
LEAST_FACTOR = 5  # between two units; two groups of people can differ by less
# Such as 99, 998, 88.8888 or -777. These need less evidence, but any value can be a code.
LOOKS_LIKE_A_CODE = re.compile(r"-?(9+[5-9]|8{2,}(\.8+)?|7{2,}|9{2,}\.9{2,}|9{3,}\.9)|-9")


def codes_in(column: np.ndarray) -> list[float]:
    """The values at either end of a column that stand too far from the rest to be measured."""
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(levels) < 3:
        return []
    outermost = np.unique(np.r_[:MOST_CODES, -MOST_CODES:0] % len(levels))
    suspects = {at for at in outermost if counts[at] > 1 or looks_like_a_code(levels[at])}
    # Each end is cut at a wide gap, innermost first: 998 is not far from a rest that holds 999.
    steps = np.diff(levels)
    gaps = np.flatnonzero(steps > np.median(steps) if len(steps) > 2 else steps > steps.min()) + 1
    starts = [*gaps[gaps <= MOST_CODES][::-1], 0]
    stops = [*gaps[gaps >= len(levels) - MOST_CODES], len(levels)]
    for start, stop in product(starts, stops if suspects else []):
        rest = column[(column >= levels[start]) & (column <= levels[stop - 1])]
        outside = [*range(start), *range(stop, len(levels))]
        if stop - start < 2 or len(rest) < 5 or not suspects.intersection(outside):
            continue
        found = [at for at in outside if at in suspects and _is_code(levels[at], counts[at], rest)]
        # A single wild value must not hide a code beside it, nor may a long tail pass for wild.
        others = levels[[at for at in outside if at not in found]]
        if found and (np.abs(others - rest.mean()) > 3 * np.ptp(rest)).all():
            return levels[found].tolist()
    return []


def looks_like_a_code(value: float) -> bool:
    return bool(LOOKS_LIKE_A_CODE.fullmatch(f"{value:.10g}"))


def _is_code(value: float, count: int, rest: np.ndarray) -> bool:
    levels, usual = np.unique(rest), looks_like_a_code(value)
    edge, span, step = np.clip(value, levels[0], levels[-1]), np.ptp(rest), np.diff(levels).min()
    gap, tail = abs(value - edge), abs(edge - rest.mean())
    negative = value < 0 <= edge and value.is_integer() and gap > 1.5 * step
    if count == 1:
        return negative or (abs(value) >= 99 and gap > 2 * span)
    if len(levels) < COARSE:
        if gap > 10 * span and (usual or gap > abs(edge)):
            return True
        return (negative and gap > span) or (
            edge <= 10 and value >= 7 and gap >= max(span, 4 * step)
        )
    if usual and count >= 3 and gap > max(rest.std(), 3 * step, tail / 2):
        return True
    # Rounded values meet by chance in a long upper tail, and an assay has a limit of detection.
    typed = usual or (value.is_integer() and (value < edge or count > 3))
    tails = FAR if not typed else 1 if value > edge else 0
    return negative or gap > max(FAR * rest.std(), tails * tail)


def second_unit(column: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A column's values in its smallest unit and the others, if it has several."""
    signed = (column < 0).any()
    values = np.unique(column[~np.isnan(column) if signed else column > 0])
    if len(values) < 2 * COARSE:
        return None
    if signed:  # logarithms in another unit are shifted, as are raw values beside standard scores
        small, large = np.split(
            values, [COARSE + np.diff(values)[COARSE - 1 : 1 - COARSE].argmax()]
        )
        return (small, large) if large[0] - small[-1] > 4 * max(small.std(), large.std()) else None
    logs = np.log(values)
    widest = 3 + np.argsort(-np.diff(logs)[2:-2])
    for count in range(1, MOST_UNITS):
        sets = np.split(logs, cuts := np.sort(widest[:count]))
        spread = max(one.std() for one in sets)
        if all(_scaled_up(*pair, spread) for pair in pairwise(sets)):
            return values[: cuts[0]], values[cuts[0] :]
    return None


def _scaled_up(small: np.ndarray, large: np.ndarray, spread: float) -> bool:
    """Whether two sets of logarithms are one distribution in two places."""
    fewer, more = sorted((small, large), key=len)
    distance = large.mean() - small.mean()
    apart = large[0] - small[-1] > spread and distance > 2 * FAR * spread
    if len(fewer) < COARSE:
        # A few extreme values happen, as from a bad sensor, above all where the rest vary widely.
        return apart and distance >= max(np.log(300), 12 * spread)
    return apart and distance >= np.log(LEAST_FACTOR) and 1 / 3 < fewer.std() / more.std() < 3


def with_a_gap(values: np.ndarray) -> np.ndarray:
    """Positions of the columns that one look at all of them cannot clear."""
    ordered = np.sort(values.T)
    low, high, steps = ordered[:, 0], np.fmax.reduce(ordered, axis=1), np.diff(ordered)
    widest = np.fmax.reduce(steps, axis=1, initial=0)
    # At a large enough factor the larger values' own spread is all of the range.
    leaps = (steps[:, 2:-2] > ordered[:, 2:-3]).any(axis=1, where=ordered[:, 2:-3] > 0) & (low >= 0)
    return np.flatnonzero((widest > (high - low) / 8) | leaps | ((low < 0) & (low % 1 == 0)))


def coded_cells(values: np.ndarray) -> np.ndarray:
    """Which cells of a table hold a code. A row that was copied repeats nothing."""
    coded = np.zeros(values.shape, bool)
    if len(values) < 7:
        return coded
    for at in with_a_gap(values):
        for code in codes_in(column := values[:, at]):
            rows = values[column == code]
            copies = len(rows) > 1 and np.isclose(rows, rows[0], 0.01, equal_nan=True).mean() > 0.9
            if not copies or len(np.unique(rows[0])) <= MOST_CODES:
                coded[:, at] |= column == code
    return coded


def check_values(table: pd.DataFrame, accepted: Sequence[str], section: str) -> None:
    """Stop at a code for a missing value, or a column in two units."""
    table = table.drop(columns=matching(table.columns, accepted))
    values = table.to_numpy(float)
    if not values.size:
        return
    coded = coded_cells(values)
    if len(found := np.flatnonzero(coded.any(axis=0))):
        name, column, cells = table.columns[found[0]], values[:, found[0]], coded[:, found[0]]
        codes = [f"{code:.10g}" for code in np.unique(column[cells])]
        raise InputError(
            f"The column {name!r} of [{section}] holds {in_words(codes)}, while its other values "
            f"run from {np.nanmin(column[~cells]):g} to {np.nanmax(column[~cells]):g}."
            f"{_so_do(table.columns[found])} If that means no value, add missing = "
            f'{{ "{name}" = [{", ".join(codes)}] }} to [{section}], or missing = '
            f'[{", ".join(codes)}] for all its columns; if it is real, add accept = ["{name}"].'
        )
    units = {at: two for at in with_a_gap(values) if (two := second_unit(values[:, at]))}
    for at, (small, large) in units.items():
        name, low = table.columns[at], values[:, at] <= small[-1]
        ids = table.index[low if len(small) < len(large) else values[:, at] >= large[0]]
        raise InputError(
            f"The column {name!r} of [{section}] seems to be in two units: some values run from "
            f"{small[0]:g} to {small[-1]:g}, and the others from {large[0]:g} to {large[-1]:g}. "
            f"The fewer are those of {examples(ids)}.{_so_do(table.columns[list(units)])} Give "
            f'everyone\'s in one unit; if the values are right, add accept = ["{name}"] to '
            f"[{section}]."
        )


def _so_do(names: pd.Index) -> str:
    return f" The same goes for {examples(names[1:], 10)}." if len(names) > 1 else ""
