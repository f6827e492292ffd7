"""`mcnnrf lab`"""

import argparse
import os
import sys

HELP = "Open working copies of the notebooks, set to a study, in JupyterLab."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", nargs="?", default="quick", help="a study file or name")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="passed on to JupyterLab")


def run(arguments: argparse.Namespace) -> None:
    from mcnnrf import files, notebook
    from mcnnrf.kernel import data_folder
    from mcnnrf.run import checked_cohorts
    from mcnnrf.study import TITLES, load_study

    study = load_study(arguments.study)
    branches = len(TITLES.keys() & checked_cohorts(study)[0].required.keys())
    copies = notebook.working_copies(study, files.runs_folder().absolute(), branches)
    os.environ.update(data_folder())
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", str(copies), *arguments.options])
