"""Open a model of format 1, as if it had been saved in today's format."""

import hashlib
import json
import math
import re
from typing import Any

import numpy as np

from mcnnrf.saved.container import Arrays, damaged, take
from mcnnrf.tables.provenance import METHOD

OPENING = re.compile(rb"mcnnrf model, format 1\r?\n")
TYPES = {"bool": "?", "int64": "<i8", "float32": "<f4", "float64": "<f8"}
# In the order of the columns of `stack/mix`, whose fourth is EEG × MRI, and of its rows' bits.
TITLES = {"eeg": "EEG", "mri": "MRI", "covariate": "covariates"}


def unpack(data: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """After the opening line: a checksum, one line of JSON, and the raw arrays.

    The arrays are views of the file's bytes, so no stated size can claim more memory.
    """
    checksum, _, body = data.partition(b"\n")[2].partition(b"\n")
    if checksum != hashlib.sha256(body).hexdigest().encode():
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
        description = header["description"]
        for name, table in description["tables"].items():
            table["title"] = TITLES[name]
            if name == "eeg":
                table["made_with"] = {METHOD: "1"}
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise damaged("its list of arrays does not fit its contents") from None
    if description.get("network") is None:
        arrays |= _stack(list(description["tables"]), arrays)
    return description, arrays


def _stack(blocks: list[str], arrays: Arrays) -> dict[str, np.ndarray]:
    """Format 1 had a place for each of its three blocks. Now only the model's own have one."""
    places = np.array([list(TITLES).index(name) for name in blocks], dtype=int)
    rows = (np.arange(2 ** len(blocks))[:, None] >> np.arange(len(blocks))) % 2 @ 2**places
    cross = take(arrays, "stack/cross", "float64", None, None)
    crossed = bool(cross.size) and {"eeg", "mri"} <= set(blocks)
    pairs = [[blocks.index("eeg"), blocks.index("mri")]] if crossed else []
    columns = [*places, len(TITLES)] if crossed else places
    return {
        "stack/coef": take(arrays, "stack/weight", "float64", None),
        "stack/pairs": np.array(pairs, dtype=np.int64).reshape(-1, 2),
        "stack/cross": cross[None][: len(pairs)],
        "stack/mix": take(arrays, "stack/mix", "float64", 8, 4)[np.ix_(rows, columns)],
        "stack/intercept": take(arrays, "stack/intercept", "float64", 8)[rows],
    }
