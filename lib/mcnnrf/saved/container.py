"""The bytes of a model file: a version, a checksum, one line of JSON, and raw arrays."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcnnrf.errors import InputError

FORMAT = 1
MAX_BYTES = 500_000_000
TYPES = {"bool": "?", "int64": "<i8", "float32": "<f4", "float64": "<f8"}
OPENING = re.compile(rb"mcnnrf model, format (\d{1,9})\r?\n")

Arrays = Mapping[str, np.ndarray]


def damaged(cause: str) -> InputError:
    return InputError(f"The model is damaged or was edited: {cause}. Get a fresh copy.")


def pack(description: Any, arrays: Arrays) -> bytes:
    listed = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
    header = json.dumps({"description": description, "arrays": listed}, allow_nan=False)
    numbers = (array.astype(TYPES[array.dtype.name]).tobytes() for array in arrays.values())
    body = b"".join([header.encode(), b"\n", *numbers])
    return f"mcnnrf model, format {FORMAT}\n{hashlib.sha256(body).hexdigest()}\n".encode() + body


def unpack(data: bytes) -> tuple[Any, Arrays]:
    """The arrays are views of the file's bytes, so no stated size can claim more memory."""
    if not (opening := OPENING.match(data)):
        raise InputError("This is not an mcnnrf model, or its beginning is damaged.")
    if (version := int(opening[1])) > FORMAT:
        raise InputError(
            f"The model has format {version}, which is newer than this mcnnrf can open "
            f"({FORMAT}). Upgrade mcnnrf."
        )
    checksum, _, body = data[opening.end() :].partition(b"\n")
    if version < 1 or checksum != hashlib.sha256(body).hexdigest().encode():
        raise damaged("it does not match its checksum, as when a copy is cut short")
    line, _, numbers = body.partition(b"\n")
    try:
        header, arrays, start = json.loads(line), {}, 0
        for name, (kind, shape) in header["arrays"].items():
            if not all(type(length) is int and length >= 0 for length in shape):
                raise ValueError
            array = np.frombuffer(numbers, TYPES[kind], math.prod(shape), start)
            arrays[name], start = array.reshape(shape), start + array.nbytes
        if start != len(numbers):
            raise ValueError
        return header["description"], arrays
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise damaged("its list of arrays does not fit its contents") from None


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
