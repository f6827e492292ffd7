"""What the speed benchmarks share."""

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import psutil

from mcnnrf.report.text import markdown_table


def seconds(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def show(title: str, rows: Iterable[Iterable], columns: list[str]) -> None:
    table = pd.DataFrame(list(rows), columns=columns)
    print(f"\n{title}\n\n{markdown_table(table)}", flush=True)


def start(module: str, *arguments: object) -> psutil.Popen:
    """A cold process of this Python, whose last line of output `answer` reads."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.PIPE, text=True)


def answer(process: psutil.Popen) -> Any:
    output = process.communicate()[0]
    if process.returncode:
        raise SystemExit(f"{process.args} failed")
    return json.loads(output.splitlines()[-1])


def peak_gigabytes(process: psutil.Popen) -> float:
    """Wait for a process, adding its children's memory to its own ten times a second."""
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    return peak / 1e9
