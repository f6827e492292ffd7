"""Run the notebooks through papermill."""

import errno
import itertools
import logging
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client import KernelManager
from nbclient.exceptions import DeadKernelError

from mcnnrf import files
from mcnnrf.errors import InputError
from mcnnrf.study import Study

logging.getLogger("papermill").setLevel(logging.CRITICAL)

PAPER = ("00", "02", "03", "04", "05")  # 01 describes the cohort for both commands
# Cell tags, and how many of the paper's two modalities such a cell needs.
NEEDS = {"needs-a-branch": 1, "needs-both-branches": 2}


def all_notebooks() -> list[Path]:
    return sorted(files.NOTEBOOKS.glob("[0-9]*.ipynb"))


def answer_notebooks() -> list[Path]:
    return [path for path in all_notebooks() if not path.name.startswith(PAPER)]


def prepared(path: Path, parameters: Mapping[str, Any]) -> nbformat.NotebookNode:
    """A notebook without its outputs, and with these values in its own cell of parameters.

    papermill would add a second cell, which silently overrides any edit to the first.
    """
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if "parameters" in cell.metadata.get("tags", []):
            lines = cell.source.splitlines()
            for at, line in enumerate(lines):
                name, comment = line.partition(" = ")[0], line.partition("  #")[1:]
                if name in parameters:
                    lines[at] = f"{name} = {parameters[name]!r}{''.join(comment)}"
            cell.source = "\n".join(lines)
    return notebook


def fit_to(notebook: nbformat.NotebookNode, branches: int) -> bool:
    """Drop the cells that need more branches than a study has. False if the title is among them."""

    def allowed(cell: nbformat.NotebookNode) -> bool:
        return all(NEEDS.get(tag, 0) <= branches for tag in cell.metadata.get("tags", []))

    whole = allowed(notebook.cells[0])
    notebook.cells = list(filter(allowed, notebook.cells))
    return whole


def of_one_cell(source: str) -> nbformat.NotebookNode:
    python = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cell = nbformat.v4.new_code_cell(source)
    return nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": python})


def execute(
    manager: KernelManager, notebook: nbformat.NotebookNode, path: Path
) -> nbformat.NotebookNode:
    """Run a notebook in that kernel, save it as `path` and return it."""
    # In the main thread, papermill would swallow Ctrl-C and report a dead kernel instead.
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(
            papermill.execute_notebook,
            notebook,
            str(path).replace("{", "{{").replace("}", "}}"),  # papermill formats its paths
            km=manager,
            progress_bar=False,
            request_save_on_cell_execute=False,
        ).result()
    except papermill.PapermillExecutionError as error:
        raise _explained(error, path) from None
    except DeadKernelError:
        raise InputError(
            f"Python was stopped during {path.name}, most likely for lack of memory. "
            "Run again with fewer --jobs; finished folds are kept."
        ) from None
    finally:
        thread.shutdown(wait=False)  # after Ctrl-C, it ends when the kernel does


def _explained(error: Any, notebook: Path) -> Exception:
    if error.ename == "InputError":
        return InputError(error.evalue)
    for code in (errno.ENOSPC, errno.EDQUOT):
        if error.evalue.startswith(f"[Errno {code}]"):
            return OSError(code, os.strerror(code))
    return InputError(f"{error.ename}: {error.evalue}\nThe failed cell is shown in {notebook}.")


def working_copies(study: Study, runs: Path, branches: int = 2) -> Path:
    """The folder of this study's notebooks, to edit freely. Copies that are there are kept.

    Another study of the same name keeps its own: this one then goes to `<name>-2`, and so on.
    """
    source = study.source
    for number in itertools.count(1):
        out = runs / (study.name if number == 1 else f"{study.name}-{number}")
        folder = out / files.WORKING_COPIES
        mark = folder / ".study"
        if mark.read_text("utf-8") == source if mark.exists() else not any(folder.glob("*.ipynb")):
            break
    files.make_private(folder)
    files.write_text(mark, source)
    for path in all_notebooks():
        if not (folder / path.name).exists():
            notebook = prepared(path, {"STUDY": source, "OUT": None if number == 1 else str(out)})
            if fit_to(notebook, branches):
                files.write_text(folder / path.name, nbformat.writes(notebook))
    return folder
