"""A run's output folder: one writer at a time, and results that appear whole or not at all."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mcnnrf import files
from mcnnrf.errors import InputError
from mcnnrf.report import contents
from mcnnrf.report.contents import Contents, read_json

RESULTS = ("report.html", "figures", "notebooks", "model", "people")
WORK = ".mcnnrf"


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield an empty folder whose results replace those in `out` if the block succeeds."""
    work = out / WORK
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
            if any(leftover.glob("old-*")):  # killed while swapping: a user's files may be here
                os.renames(leftover, _earlier_folder(out))
            shutil.rmtree(leftover, ignore_errors=True)
        # A name of its own, in case the kernel of a killed run has not yet noticed.
        staging = work / files.unique_name()
        staging.mkdir()
        yield staging
        swap_in(staging, out, RESULTS)
        shutil.rmtree(staging)
    finally:
        lock.release()


def carry_over(out: Path, staging: Path, notebooks: Collection[str], study: Path) -> Path | None:
    """Keep all in `out` that these `notebooks` did not make: others' results, and a user's files.

    Results of other inputs cannot share a report with the new ones, and those of another study
    file must not be lost. Then all of `out` is copied to a folder of its own, which is returned.
    """
    earlier = Contents(out).entries
    before, now = read_json(out / contents.RECORD), read_json(staging / contents.RECORD)
    others = {name: e for name, e in earlier.items() if e.get("notebook") not in notebooks}
    another_study = read_json(out / WORK / "study.json").get("path", str(study)) != str(study)
    kept = None
    if earlier and (others or another_study) and before.get("inputs") != now.get("inputs"):
        _copy_results(out, kept := _earlier_folder(out), lambda path: False)
    else:
        _keep(out, staging, earlier, others)
    contents.update_json(out / WORK / "study.json", {"path": str(study)})
    return kept


def _keep(out: Path, staging: Path, earlier: dict, others: dict) -> None:
    superseded = {contents.METRICS, contents.PREDICTIONS}
    superseded |= {Path(f) for name, e in earlier.items() if name not in others for f in e["files"]}
    _copy_results(out, staging, lambda path: path in superseded or (staging / path).is_file())
    before, now = read_json(out / contents.RECORD), read_json(staging / contents.RECORD)
    new = Contents(staging)
    new.update({name: entry for name, entry in others.items() if name not in new.entries})
    if "devices" in before and others:
        contents.update_json(staging / contents.RECORD, {"devices": before["devices"]})
    models = [model for entry in others.values() for model in entry.get("models", [])]
    for path in (contents.METRICS, contents.PREDICTIONS):
        if models and (out / path).exists():
            rows = contents.read_rows(out / path)
            rows = rows[rows["model"].isin(models)]
            contents.merge_rows(rows, staging / path, new.models(now["inputs"]))


def _earlier_folder(out: Path) -> Path:
    return out / "earlier" / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{files.unique_name()[:4]}"


def _copy_results(out: Path, target: Path, skipped: Callable[[Path], bool]) -> None:
    def ignored(folder: str, names: list[str]) -> list[str]:
        paths = [Path(folder, name).relative_to(out) for name in names]
        return [path.name for path in paths if path.parts[0] not in RESULTS or skipped(path)]

    shutil.copytree(out, target, symlinks=True, ignore=ignored, dirs_exist_ok=True)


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
