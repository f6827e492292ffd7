"""`mcnnrf lab`"""

import argparse
import os
import sys
from pathlib import Path

HELP = "Open working copies of the notebooks, set to a study, in JupyterLab."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", nargs="?", default="quick", help="a study file or name")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="passed on to JupyterLab")


def run(arguments: argparse.Namespace) -> None:
    from mcnnrf import notebook
    from mcnnrf.study import load_study

    study = load_study(arguments.study)
    out = (Path("runs") / study.name).absolute()
    copies = out / "lab" / "notebooks"
    notebook.working_copies({"STUDY": str(study.path), "OUT": str(out)}, copies)
    os.environ.update(notebook.data_folder())
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", str(copies), *arguments.options])
