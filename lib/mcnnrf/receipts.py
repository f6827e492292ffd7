"""What we wrote, so that nothing else is ever replaced."""

import json
from collections.abc import Iterable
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
