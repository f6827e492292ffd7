"""`mcnnrf reproduce`"""

import argparse
import json
from pathlib import Path

from mcnnrf.errors import InputError

HELP = "Run every notebook on a study, and write its tables, figures, report and model."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study",
        nargs="?",
        default="simulated",
        help="a study file, or simulated (the default), quick, biofind or alzheimer-composite",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: runs/<name>")
    parser.add_argument("--jobs", type=int, metavar="N", help="folds at a time; default: all cores")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="fit the folds on a Dask cluster")


def run(arguments: argparse.Namespace) -> None:
    from mcnnrf import folder, notebook
    from mcnnrf.report.html import write_report
    from mcnnrf.study import load_study

    study = load_study(arguments.study)
    if arguments.jobs is not None and arguments.jobs < 1:
        raise InputError(f"--jobs must be 1 or more; got {arguments.jobs}.")
    out = (arguments.out or Path("runs") / study.name).absolute()
    parameters = {
        "STUDY": study.name if study.shipped else str(study.path),
        "OUT": str(out),
        "JOBS": arguments.jobs,
        "SCHEDULER": arguments.scheduler,
    }
    with folder.staged(out) as staging:
        notebook.execute(parameters, staging)
        write_report(staging / "figures", staging / "report.html")
        record, contents = (
            json.loads((staging / "figures" / name).read_text("utf-8"))
            for name in ("record.json", "contents.json")
        )
        # `quick` is only a smoke test, and a run sent elsewhere leaves the checkout alone.
        if study.shipped and study.name != "quick" and arguments.out is None:
            folder.publish_figures(staging, study.name)
    caveat = f" [{record['caveat']}]" if record["caveat"] else ""
    print(f"\n{contents['verdict']['text']}{caveat}\n")
    print(f"Networks were trained on: {', '.join(record.get('devices', ['nothing']))}")
    print(f"Report: {out / 'report.html'}\nTables and figures: {out / 'figures'}")
