"""A run's output folder: one writer at a time, and results that appear whole or not at all."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mcnnrf import files
from mcnnrf.errors import InputError

RESULTS = ("report.html", "figures", "notebooks", "model", "people")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield an empty folder whose results replace those in `out` if the block succeeds."""
    work = out / ".mcnnrf"
    taken = [name for name in RESULTS if (out / name).exists()]
    if taken and not work.is_dir():
        raise InputError(
            f"{out} already holds {', '.join(taken)}, which a run would replace. "
            "Give --out a new or empty folder."
        )
    files.make_private(work)
    # The system frees this lock when its holder dies, so a killed run leaves none behind.
    lock = FileLock(work / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another run that is writing to {out}.", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        for leftover in work.glob("*/"):
            shutil.rmtree(leftover, ignore_errors=True)
        # A name of its own, in case the kernel of a killed run has not yet noticed.
        staging = work / files.unique_name()
        staging.mkdir()
        yield staging
        swap_in(staging, out, RESULTS)
        shutil.rmtree(staging)
    finally:
        lock.release()


def swap_in(staging: Path, out: Path, names: tuple[str, ...]) -> None:
    """All the old results leave before any new one arrives, so the two are never mixed."""
    for name in names:
        if (out / name).exists():
            (out / name).rename(staging / f"old-{name}")
    for name in reversed(names):
        if (staging / name).exists():
            (staging / name).rename(out / name)


def publish_figures(out: Path, name: str) -> Path | None:
    """Copy a shipped study's figures to the checkout, if there is one."""
    if files.CHECKOUT is None:
        return None
    tracked = files.CHECKOUT / "figures"
    staging = tracked / f".{files.unique_name()}"
    try:
        shutil.copytree(out / "figures", staging / name)
        swap_in(staging, tracked, (name,))
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return tracked / name
