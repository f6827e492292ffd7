"""A feature is named `block:column`, where the block is a modality or the covariates."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcnnrf.study import COVARIATE


class Modality(NamedTuple):
    """One kind of measurement."""

    name: str
    """As in the study file, and before the colon in its columns."""
    title: str
    """As in sentences and figures."""
    columns: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Modality({self.name!r}, {self.title!r}, {len(self.columns):,} columns)"


@lru_cache(maxsize=32)
def positions_by_block(names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """The blocks in order of appearance, and where their columns are."""
    found = defaultdict(list)
    for position, name in enumerate(names):
        block, colon, _ = name.partition(":")
        if colon:
            found[block].append(position)
    return {block: np.array(positions) for block, positions in found.items()}


def is_covariate(name: str) -> bool:
    return name.startswith(f"{COVARIATE}:")
