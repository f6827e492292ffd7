"""Stack's weights to a file's arrays, and back."""

from collections.abc import Mapping

import numpy as np

from mcnnrf.models.stack.weights import Weights
from mcnnrf.saved.container import Arrays, damaged, take

BY_FEATURE = ("logged", "centre", "gain", "coef", "factors")


def arrays_of(weights: Weights, used: np.ndarray) -> dict[str, np.ndarray]:
    """With the `used` features only, in that order. The description says which block each is in."""
    # The centre of a feature that does not vary would be somebody's value.
    parts = weights._replace(centre=np.where(weights.gain > 0, weights.centre, 0))._asdict()
    del parts["block"]
    return {f"stack/{n}": array[used] if n in BY_FEATURE else array for n, array in parts.items()}


def read_weights(columns: Mapping[str, slice], arrays: Arrays) -> Weights:
    def part(name: str, *shape: int | None, kind: str = "float64") -> np.ndarray:
        return take(arrays, f"stack/{name}", kind, *shape)

    block = np.repeat(np.arange(len(columns)), [at.stop - at.start for at in columns.values()])
    factors, pairs = part("factors", len(block), None), part("pairs", None, 2, kind="int64")
    if not np.isin(pairs, block).all():
        raise damaged("its pairs do not fit its modalities")
    return Weights(
        block=block,
        logged=part("logged", len(block), kind="bool"),
        centre=part("centre", len(block)),
        gain=part("gain", len(block)),
        cap=part("cap"),
        coef=part("coef", len(block)),
        factors=factors,
        pairs=pairs,
        cross=part("cross", len(pairs), factors.shape[1], factors.shape[1]),
        mix=part("mix", 2 ** len(columns), len(columns) + len(pairs)),
        intercept=part("intercept", 2 ** len(columns)),
    )
