"""Where the shipped files are, and how any file is written."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the notebooks and studies inside the package; a checkout keeps them at its root.
CHECKOUT = None if (PACKAGE / "notebooks").is_dir() else PACKAGE.parents[1]
NOTEBOOKS = (CHECKOUT or PACKAGE) / "notebooks"
STUDIES = (CHECKOUT or PACKAGE) / "studies"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
