"""A network's weights as a few flat vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

SMALL = 2048


class Packing:
    """XLA compiles and launches three kernels for each array that Adam updates, so the small
    kernels share one vector and the biases another. A large matrix stays alone, to avoid a copy.

    `using` is NumPy or `keras.ops`.
    """

    def __init__(self, weights: Sequence[np.ndarray]) -> None:
        self.shapes = [weight.shape for weight in weights]
        self.sizes = [weight.size for weight in weights]
        members: dict[tuple, list[int]] = {}
        for index, weight in enumerate(weights):
            key = (weight.ndim > 1, None if weight.size < SMALL else index)
            members.setdefault(key, []).append(index)
        self.groups = list(members.values())
        self.is_kernel = [is_kernel for is_kernel, _ in members]

    def pack(self, arrays: Sequence, using: Any = np) -> list:
        return [
            using.concatenate([using.reshape(arrays[index], (-1,)) for index in group])
            for group in self.groups
        ]

    def unpack(self, vectors: Sequence, using: Any = np) -> list:
        arrays = {}
        for group, vector in zip(self.groups, vectors, strict=True):
            ends = np.cumsum([self.sizes[index] for index in group]).tolist()
            for index, end in zip(group, ends, strict=True):
                arrays[index] = using.reshape(
                    vector[end - self.sizes[index] : end], self.shapes[index]
                )
        return [arrays[index] for index in range(len(self.shapes))]
