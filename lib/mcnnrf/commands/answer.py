"""`mcnnrf answer`"""

import argparse
from pathlib import Path

HELP = "Answer a study's questions, and write its report and model. Trains no network."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study",
        nargs="?",
        default="simulated",
        help="a study file, or simulated (the default), quick, biofind, ds004504 or "
        "alzheimer-composite",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: runs/<name>")
    parser.add_argument("--jobs", type=int, metavar="N", help="folds at a time; default: all cores")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="fit the folds on a Dask cluster")


def run(arguments: argparse.Namespace) -> None:
    from mcnnrf.whole_study import run_study

    run_study(arguments.study, arguments.out, arguments.jobs, arguments.scheduler, paper=False)
