"""`mcnnrf validate`"""

import argparse
from pathlib import Path

from mcnnrf.commands.predict import add_overrules

HELP = "put a saved model to another hospital's study, and write a report on it"
PRINTED = ("not_asked", "shifted", "as_saved", "recalibrated", "not_recalibrated", "overlap")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="a run's `model` folder, or the file in it")
    add("study", help="a study file that describes the new people")
    add("--out", type=Path, metavar="DIR", help="default: runs/<name>-validation")
    add("--recalibrate", action="store_true", help="also save a model for this hospital")
    add("--outcome", metavar="NAME", help="the study's outcome that the model predicts")
    add_overrules(parser)


def run(arguments: argparse.Namespace) -> None:
    from mcnnrf.report.contents import RECORD, Contents, read_json
    from mcnnrf.study import load_study
    from mcnnrf.validation import folder_for, validate

    options = {name: value for name, value in vars(arguments).items() if name != "command"}
    answers = validate(**options)
    folder = folder_for(load_study(arguments.study), arguments.out)
    record, entries = read_json(folder / RECORD), Contents(folder).entries
    print(record["validated"]["model"], end="\n\n")
    for answer in answers:
        print(answer.heading, answer, sep="\n  ", end="\n\n")
    for name in filter(entries.__contains__, PRINTED):
        print(entries[name]["text"])
    if record["caveat"]:
        print(f"[{record['caveat']}]")
    print(f"\nReport: {folder / 'report.html'}\nTables and figures: {folder / 'figures'}")
    if "recalibrated" in entries and "not_recalibrated" not in entries:
        print(f"Recalibrated model: {folder / 'model'}")
