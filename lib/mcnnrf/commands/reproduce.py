"""`mcnnrf reproduce`"""

import argparse

from mcnnrf.commands.answer import add_arguments as add_arguments

HELP = "All that `answer` does, and the study of Liu et al. with its networks, tables and figures."


def run(arguments: argparse.Namespace) -> None:
    from mcnnrf.whole_study import run_study

    run_study(arguments.study, arguments.out, arguments.jobs, arguments.scheduler, paper=True)
