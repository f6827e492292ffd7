"""Run the notebooks through papermill."""

import errno
import logging
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import papermill
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError

from mcnnrf import files
from mcnnrf.errors import InputError

logging.getLogger("papermill").setLevel(logging.CRITICAL)


def all_notebooks() -> list[Path]:
    return sorted(files.NOTEBOOKS.glob("[0-9]*.ipynb"))


@contextmanager
def kernel(environment: Mapping[str, str], folder: Path) -> Iterator[KernelManager]:
    """One kernel for all notebooks, so that imports and compiled networks carry over.

    It is this interpreter, whatever kernels the user has installed, and it exits if we die.
    """
    manager = KernelManager(
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
        client_class="jupyter_client.asynchronous.AsyncKernelClient",
    )
    sockets = tempfile.TemporaryDirectory()
    if os.name == "posix":  # on a shared machine, anyone could listen to a TCP port
        manager.transport, manager.ip = "ipc", f"{sockets.name}/kernel"
    manager.start_kernel(
        env={**os.environ, **environment},
        cwd=str(folder),
        extra_arguments=[
            "--IPKernelApp.capture_fd_output=False",  # lets the progress bar reach the terminal
            "--IPKernelApp.log_level=ERROR",
            "--HistoryManager.enabled=False",
        ],
    )
    try:
        yield manager
    finally:
        manager.shutdown_kernel(now=True)
        sockets.cleanup()


def data_folder() -> dict[str, str]:
    """MCNNRF_DATA as a whole path, since a kernel starts in its notebook's folder."""
    folder = os.environ.get("MCNNRF_DATA")
    return {"MCNNRF_DATA": str(Path(folder).expanduser().absolute())} if folder else {}


def execute(parameters: dict[str, Any], staging: Path) -> None:
    """Run every notebook in order. Results and executed copies go to `staging`."""
    folder = staging / "notebooks"
    files.make_private(folder)
    environment = data_folder() | {files.STAGING: str(staging)}
    # In the main thread, papermill would swallow Ctrl-C and report a dead kernel instead.
    with ThreadPoolExecutor(1) as thread, kernel(environment, folder) as manager:
        for notebook in all_notebooks():
            print(notebook.stem, file=sys.stderr, flush=True)
            start = time.monotonic()
            try:
                thread.submit(
                    papermill.execute_notebook,
                    notebook,
                    folder / notebook.name,
                    parameters,
                    km=manager,
                    progress_bar=False,
                    request_save_on_cell_execute=False,
                ).result()
            except papermill.PapermillExecutionError as error:
                raise _explained(error, folder / notebook.name) from None
            except DeadKernelError:
                raise InputError(
                    f"Python was stopped during {notebook.name}, most likely for lack of memory. "
                    "Run again with fewer --jobs; finished folds are kept."
                ) from None
            print(f"  {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)


def _explained(error: Any, notebook: Path) -> Exception:
    if error.ename == "InputError":
        return InputError(error.evalue)
    for code in (errno.ENOSPC, errno.EDQUOT):
        if error.evalue.startswith(f"[Errno {code}]"):
            return OSError(code, os.strerror(code))
    return InputError(f"{error.ename}: {error.evalue}\nThe failed cell is shown in {notebook}.")


def working_copies(parameters: dict[str, Any], folder: Path) -> None:
    """Notebooks set to one study, to edit freely. Copies that are already there are kept."""
    files.make_private(folder)
    for notebook in all_notebooks():
        if not (folder / notebook.name).exists():
            papermill.execute_notebook(
                notebook, folder / notebook.name, parameters, prepare_only=True
            )
