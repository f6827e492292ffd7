"""What we wrote, so that nothing else is ever replaced; and the options that made a table."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mcnnrf import files
from mcnnrf.errors import InputError

ENDING = ".mcnnrf.json"


class Receipt:
    """A JSON file with the checksums of the files that we wrote under `root`."""

    def __init__(self, path: Path, root: Path | None = None) -> None:
        self.path, self.root = path, root or path.parent
        try:
            self.about: dict[str, Any] = dict(json.loads(path.read_bytes()))
            self.sha256: dict[str, str] = dict(self.about.pop("sha256"))
        except (OSError, ValueError, TypeError, KeyError):  # then nothing counts as ours
            self.about, self.sha256 = {}, {}

    @classmethod
    def beside(cls, table: Path) -> "Receipt":
        return cls(table.with_name(table.name + ENDING))

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def is_ours(self, path: Path, now_at: Path | None = None) -> bool:
        """Whether we wrote this file, and nobody has changed it since."""
        found, expected = now_at or path, self.sha256.get(self.name(path))
        is_file = found.is_file() and not found.is_symlink()
        return expected is not None and is_file and files.sha256(found) == expected

    def record(self, paths: Iterable[Path], **about: Any) -> None:
        self.about |= about
        self.sha256 |= {self.name(path): files.sha256(path) for path in paths}
        written = self.about | {"sha256": dict(sorted(self.sha256.items()))}
        files.write_text(self.path, json.dumps(written, indent=1) + "\n")

    def check_free(self, command: str, outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
        """Stop unless each of the `outputs` is new, or as this same command left it."""
        given = [path for path in inputs if path.exists()]
        for path in (one for one in outputs if one.exists() or one.is_symlink()):
            if path.exists() and any(map(path.samefile, given)):
                cause = "is one of the inputs"
            elif path.is_file() and not path.stat().st_size:
                continue
            elif self.name(path) not in self.sha256 or self.about.get("command") != command:
                cause = f"exists, and is not known to be from `mcnnrf {command}`"
            elif not self.is_ours(path):
                cause = f"was changed after `mcnnrf {command}` wrote it"
            else:
                continue
            raise InputError(f"{path} {cause}. Give -o another name, or move that file away.")


def made_with(paths: Sequence[str | Path]) -> dict[str, str]:
    """The options of `mcnnrf features` behind these files, which must agree; empty if unknown."""
    known: dict[str, str] = {}
    for path in map(Path, paths):
        options = _options(path)
        if differing := differences(known, options):
            raise InputError(
                f"{path} was made with other options than the files beside it: {differing}. "
                "Their features cannot be compared. Make them again in one way."
            )
        known |= options
    return known


def _options(table: Path) -> dict[str, str]:
    """A table is known by its contents if it was renamed, and by its name if it was edited."""
    receipts = [Receipt(path) for path in sorted(table.parent.glob(f"*{ENDING}"))]
    receipts = [one for one in receipts if isinstance(one.about.get("options"), dict)]
    if not receipts or not table.is_file():
        return {}
    checksum = files.sha256(table)
    receipts.sort(key=lambda one: table.name not in one.sha256)
    same = [one for one in receipts if checksum in one.sha256.values()]
    found = same or [one for one in receipts if table.name in one.sha256]
    return {str(k): str(v) for k, v in found[0].about["options"].items()} if found else {}


def differences(first: Mapping[str, str], second: Mapping[str, str]) -> str:
    """In words, the options that both state and that differ."""
    return "; ".join(
        f"--{name} {second[name]}, not {value}"
        for name, value in first.items()
        if second.get(name, value) != value
    )
