"""`mcnnrf power`"""

import argparse
from pathlib import Path

from mcnnrf.errors import InputError

HELP = "say how many people a study needs, from an AUC and a gain, or from a pilot study"
ASSUMED = ("auc", "gain", "patients", "features")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", nargs="?", help="a pilot study; its primary question gives what is not set below")
    add("--auc", type=float, metavar="A", help="the baseline's AUC, such as 0.8")
    add("--gain", type=float, metavar="G", help="what the addition raises it by, such as 0.05")
    add("--patients", type=float, metavar="SHARE", help="the share of patients; default: 0.5")
    add("--features", type=int, metavar="N", help="how many columns are added; default: 16")
    add("--power", type=float, default=0.8, help="the chance of success to plan for; default: 0.8")
    add("--out", type=Path, metavar="DIR", help="the curve goes to DIR/power; default: runs/<name>")


def run(arguments: argparse.Namespace) -> None:
    from dataclasses import replace

    from mcnnrf import files
    from mcnnrf.analyses.planning import Plan
    from mcnnrf.report import plan as words
    from mcnnrf.report.outputs import Outputs

    given = {n: getattr(arguments, n) for n in ASSUMED if getattr(arguments, n) is not None}
    if not 0.5 <= (power := arguments.power) <= 0.99:
        raise InputError(f"--power must be from 0.5 to 0.99; got {power:g}.")
    if arguments.study:
        from mcnnrf.run import Run

        pilot = Run(arguments.study, arguments.out)
        (answer,) = pilot.answers([pilot.question])
        plan = replace(pilot.plan(answer), **given)
        name, caveat = pilot.study.name, pilot.cohort.caveat
        print(words.pilot(answer, given), end=f" [{caveat}]\n\n" if caveat else "\n\n")
    elif given.keys() >= {"auc", "gain"}:
        plan, name, caveat = Plan(**given), "plan", ""
    else:
        raise InputError(
            "Give a pilot study, or both --auc and --gain, as in --auc 0.8 --gain 0.05."
        )

    show = Outputs((arguments.out or files.runs_folder() / name) / "power", "", caveat, quiet=True)
    curve, sentence = words.curve(plan, power), words.for_a_grant(plan, power)
    show.data("power", curve)
    show.figure("power", words.figure(plan, power, curve["people"].max()), sentence)
    print(words.needed(plan, power), words.in_columns(curve), sep="\n\n")
    print("\nAssumptions", *words.assumptions(plan), sep="\n  - ")
    print(f"\nFor a grant\n  {sentence}" + (f" [{caveat}]" if caveat else ""))
    print(f"\nCurve: {show.folder / 'power.png'}, with its PDF and CSV")
