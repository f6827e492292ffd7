"""Trained results differ in their last digits between CPUs, so the notebook tests cannot compare
them as text. They compare them, within a tolerance, with a file that `make reference` rewrites.
"""

import os
import shutil
import tempfile
from pathlib import Path

from mcnnrf import files
from mcnnrf.report.outputs import read_json, update_json

FILE = "reference.json"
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


def rewrite() -> None:
    """Run the notebooks as they stand, and keep their outputs and trained results."""
    import nbformat
    from nbclient import NotebookClient

    from mcnnrf import notebook

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        settings = {REWRITE: str(folder / FILE), "TQDM_DISABLE": "1"}
        with notebook.kernel(settings, folder) as manager:
            for path in notebook.all_notebooks():
                cells = nbformat.read(path, as_version=4)
                NotebookClient(
                    cells, km=manager, record_timing=False, coalesce_streams=True
                ).execute()
                for number, cell in enumerate(c for c in cells.cells if c.cell_type == "code"):
                    for counted in (cell, *cell.outputs):
                        if "execution_count" in counted:
                            counted.execution_count = number + 1
                cells.metadata.language_info = {"name": "python"}
                nbformat.write(cells, path)
        shutil.copy(folder / FILE, files.NOTEBOOKS / FILE)


if __name__ == "__main__":
    rewrite()
