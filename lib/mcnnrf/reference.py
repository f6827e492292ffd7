"""Trained results differ in their last digits between CPUs, so the notebook tests cannot compare
them as text. They compare them, within a tolerance, with a file that `make reference` rewrites.
"""

import os
from pathlib import Path

from mcnnrf.report.outputs import read_json, update_json

COMPARE, REWRITE = "MCNNRF_REFERENCE", "MCNNRF_NEW_REFERENCE"


def check(name: str, values: dict[str, float], tolerance: float) -> None:
    found = {f"{name}: {key}": round(float(value), 4) for key, value in values.items()}
    if path := os.environ.get(REWRITE):
        update_json(Path(path), found)
    elif path := os.environ.get(COMPARE):
        expected = read_json(Path(path))
        wrong = [
            f"{key} is {value}, not {expected.get(key)} ± {tolerance}"
            for key, value in found.items()
            if key not in expected or not abs(value - expected[key]) <= tolerance
        ]
        if wrong:
            raise AssertionError("; ".join(wrong) + ". If that is intended, run `make reference`.")
