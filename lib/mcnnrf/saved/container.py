"""A model file: safetensors, with the format, a checksum and a description in its metadata."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mcnnrf.errors import InputError

FORMAT = 2
MAX_BYTES = 500_000_000
KEY = "mcnnrf"  # one key, because safetensors writes several in no fixed order

Arrays = Mapping[str, np.ndarray]


def damaged(cause: str) -> InputError:
    return InputError(f"The model is damaged or was edited: {cause}. Get a fresh copy.")


def checksum(description: Any, arrays: Arrays) -> str:
    listed = [[name, arrays[name].dtype.name, arrays[name].shape] for name in sorted(arrays)]
    hashed = hashlib.sha256(json.dumps([description, listed]).encode())
    for name in sorted(arrays):
        hashed.update(arrays[name].tobytes())
    return hashed.hexdigest()


def pack(description: Any, arrays: Arrays) -> bytes:
    about = {"format": FORMAT, "sha256": checksum(description, arrays), "description": description}
    # safetensors copies memory as it lies, whatever the array's strides.
    row_major = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return save(row_major, {KEY: json.dumps(about, allow_nan=False)})


def unpack(path: Path) -> tuple[Any, Arrays]:
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()[KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = int(about["format"])
    except (SafetensorError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(
            "This is not an mcnnrf model, or it is damaged, as when a copy is cut short."
        ) from None
    if version > FORMAT:
        raise InputError(
            f"The model has format {version}, which is newer than this mcnnrf can open "
            f"({FORMAT}). Upgrade mcnnrf."
        )
    if version < FORMAT or about.get("sha256") != checksum(about.get("description"), arrays):
        raise damaged("it does not match its checksum")
    return about["description"], arrays


def take(arrays: Arrays, name: str, kind: str, *shape: int | None) -> np.ndarray:
    """The named array, if it is finite and of this type and shape; None allows any length."""
    array = arrays.get(name)
    if (
        array is None
        or array.dtype.name != kind
        or array.ndim != len(shape)
        or any(wanted not in (None, got) for wanted, got in zip(shape, array.shape, strict=True))
        or not np.isfinite(array).all()
    ):
        raise damaged(f"the array {name!r} is absent or malformed")
    return array
