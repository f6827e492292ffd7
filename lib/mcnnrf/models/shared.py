"""Work that several models have in common is done once, and found again by its inputs."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache

MEMORY = 2**30
_kept: LRUCache = LRUCache(MEMORY, getsizeof=lambda entry: entry[1])
_lock = threading.Lock()


def digest(*arrays: np.ndarray) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(f"{array.dtype}{array.shape}".encode())
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()


def shared(
    keys: Sequence[Hashable],
    inputs: Sequence[Any],
    compute: Callable[[list], Any],
    size: Callable[[Any], int],
) -> list:
    """A result per input. `compute` gets only the inputs whose key has no result yet."""
    with _lock:
        found = {key: _kept[key][0] for key in keys if key in _kept}
    new = {key: item for key, item in zip(keys, inputs, strict=True) if key not in found}
    if new:
        found.update(zip(new, compute(list(new.values())), strict=True))
    with _lock:
        for key in new:
            _kept[key] = (found[key], min(size(found[key]), MEMORY))
    return [found[key] for key in keys]


def forget() -> None:
    with _lock:
        _kept.clear()
