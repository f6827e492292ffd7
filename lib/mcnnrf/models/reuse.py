"""Work that several models have in common is done once, and found again by its inputs."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import xxhash
from cachetools import LRUCache

OVERHEAD = 4096  # bytes that an entry takes beside its arrays


def digest(*arrays: np.ndarray) -> str:
    hashed = xxhash.xxh3_128()
    for array in arrays:
        hashed.update(f"{array.dtype}{array.shape}".encode())
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()


class Memory:
    """The results that were used last, up to `capacity` bytes. Threads may share it."""

    def __init__(self, capacity: int) -> None:
        self.kept: LRUCache = LRUCache(capacity, getsizeof=lambda entry: entry[1])
        self._lock = threading.Lock()

    def results(
        self,
        keys: Sequence[Hashable],
        inputs: Sequence[Any],
        compute: Callable[[list], Any],
        size: Callable[[Any], int],
    ) -> list:
        """A result per input. `compute` gets only the inputs whose key has no result yet."""
        with self._lock:
            found = {key: self.kept[key][0] for key in keys if key in self.kept}
        new = {key: item for key, item in zip(keys, inputs, strict=True) if key not in found}
        if new:
            found.update(zip(new, compute(list(new.values())), strict=True))
        with self._lock:
            for key in new:
                self.kept[key] = (found[key], min(size(found[key]) + OVERHEAD, self.kept.maxsize))
        return [found[key] for key in keys]


NETWORKS = Memory(2**30)
"""Preparations and trained networks."""
SCORES = Memory(2**28)
"""Each modality's score in a Stack."""
