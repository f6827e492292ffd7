"""One recording or scan under two people's ids."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcnnrf.errors import InputError

SAMPLED_COLUMNS = 100


def candidate_pairs(values: np.ndarray) -> list[tuple[int, int]]:
    """Rows that are equal throughout, or often side by side when a column is sorted."""
    first: dict[int, int] = {}
    pairs = set()
    for position, row in enumerate(values):
        same = first.setdefault(hash(np.nan_to_num(row + 0.0, nan=np.inf).tobytes()), position)
        if same != position:
            pairs.add((same, position))
    sample = values[:, :: max(values.shape[1] // SAMPLED_COLUMNS, 1)]
    hits: Counter[tuple[int, int]] = Counter()
    for column in sample.T:
        order = np.argsort(column, kind="stable")
        tied = np.flatnonzero(np.diff(column[order]) == 0)
        hits.update(zip(order[tied].tolist(), order[tied + 1].tolist(), strict=True))
    return sorted(pairs | {pair for pair, count in hits.items() if count > sample.shape[1] / 4})


def duplicate_rows(features: pd.DataFrame) -> list[tuple[str, str]]:
    """Pairs of ids that share four fifths of their values or more, and not by chance."""
    values = features.to_numpy()
    found = []
    for one, other in candidate_pairs(values):
        equal = np.flatnonzero(values[one] == values[other])
        if len(equal) < 0.8 * np.sum(~np.isnan(values[one] + values[other])):
            continue
        # Strangers often share a zero or a rounded value, so common values count for little.
        block = values[:, equal[:: max(len(equal) // SAMPLED_COLUMNS, 1)]]
        shares = (block == block[one]).sum(axis=0) / (~np.isnan(block)).sum(axis=0)
        exact = np.array_equal(values[one], values[other], equal_nan=True)
        if np.prod(shares if exact else shares[shares < 0.5]) * len(values) ** 2 < 0.05:
            found.append((features.index[one], features.index[other]))
    return found


def check_duplicates(
    features: pd.DataFrame, groups: pd.Series, accepted: Sequence[str], title: str
) -> list[pd.Series]:
    """Stop at a row that unrelated ids share. Returns the accepted pairs as ties."""
    pairs = [(a, b) for a, b in duplicate_rows(features) if groups[a] != groups[b]]
    if refused := [pair for pair in pairs if not set(pair) & set(accepted)]:
        named = "; ".join(f"{a!r} and {b!r}" for a, b in refused[:10])
        more = f" (and {len(refused) - 10:,} more pairs)" if len(refused) > 10 else ""
        raise InputError(
            f"These ids have duplicate {title} features: {named}{more}. A model would "
            "be tested on a row that it was trained on. Remove the copy, or keep both on one side "
            f'of every split with accept_duplicates = ["{refused[0][0]}"] in [participants].'
        )
    return [pd.Series(0, index=list(pair)) for pair in pairs]
