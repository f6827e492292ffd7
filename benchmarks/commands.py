"""Whole commands as a user runs them: `python -m benchmarks.commands [STUDY ...]`."""

import sys
import tempfile
import time
from itertools import product

from benchmarks.timing import peak_gigabytes, show, start


def measured(title: str, *arguments: str) -> list[str]:
    begun, process = time.perf_counter(), start("mcnnrf", *arguments)
    memory = peak_gigabytes(process)
    if process.returncode:
        raise SystemExit(f"{title} failed")
    return [title, f"{time.perf_counter() - begun:.1f} s", f"{memory:.1f} GB"]


if __name__ == "__main__":
    rows = [measured("--help", "--help")]
    for command, study in product(("answer", "reproduce"), sys.argv[1:] or ["quick", "simulated"]):
        with tempfile.TemporaryDirectory() as out:
            for state in ("cold", "unchanged"):
                rows.append(measured(f"{command} {study}, {state}", command, study, "--out", out))
    show("Commands", rows, ["Command", "Time", "Peak memory"])
