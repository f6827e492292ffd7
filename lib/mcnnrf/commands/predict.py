"""`mcnnrf predict`: apply a saved model to new people."""

import argparse
import re
from pathlib import Path

from mcnnrf.errors import InputError

HELP = "apply a saved model to new people, and validate it if their diagnoses are known"
READING = ("id", "sheet", "encoding", "decimal", "strip_id")
LABELLING = ("label", "positive", "negative")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="a run's `model` folder, or the file in it")
    for modality in ("eeg", "mri"):
        add(
            f"--{modality}",
            type=Path,
            action="append",
            metavar="FILE",
            help=f"a table of {modality.upper()} features; repeat it for several files",
        )
    add("--covariates", type=Path, metavar="FILE", help="for a model that uses covariates")
    add(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the .csv or .tsv to write"
    )
    add(
        "--accept",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column, or a pattern with *, to score whatever its scale",
    )
    add = parser.add_argument_group("external validation").add_argument
    add("--labels", type=Path, metavar="FILE", help="a participants table with the diagnoses")
    add("--label", metavar="COLUMN", help="their column; by default, the study's")
    add("--positive", action="append", metavar="VALUE", help="a diagnosis that makes a patient")
    add("--negative", action="append", metavar="VALUE", help="a diagnosis that makes a control")
    add = parser.add_argument_group("where the tables differ from the study's").add_argument
    add("--id", metavar="COLUMN", help="the id column")
    add("--strip-id", action="append", metavar="TEXT", help="a start or end to cut from all ids")
    add("--sheet", help="the sheet of a workbook")
    add("--encoding", help="the encoding of text files, if not UTF-8")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")


def check_output(output: Path, inputs: list[Path]) -> None:
    """Only earlier predictions are ever replaced."""
    if output.exists():
        if any(path.exists() and output.samefile(path) for path in inputs):
            raise InputError(f"{output} is one of the inputs. Give -o another name.")
        with output.open("rb") as file:
            start = file.readline(10_000)
        if start and not re.search(rb"[,\t]probability[,\t]predicted_group[,\t]", start):
            raise InputError(f"{output} exists and holds no predictions. Give -o another name.")
    if output.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"-o must end in .csv or .tsv; got {output}.")


def run(arguments: argparse.Namespace) -> None:
    from mcnnrf.cohort.names import counted, examples
    from mcnnrf.report.text import write_csv
    from mcnnrf.saved.model import TITLES, load_model, model_file

    given = {"eeg": arguments.eeg, "mri": arguments.mri, "covariate": arguments.covariates}
    inputs = [model_file(arguments.model), arguments.covariates, arguments.labels]
    inputs += [*(arguments.eeg or []), *(arguments.mri or [])]
    check_output(arguments.output, list(filter(None, inputs)))
    model = load_model(arguments.model)
    reading = {name: getattr(arguments, name) for name in READING}
    predictions = model.predict(*given.values(), accept=arguments.accept, **reading)
    metrics = None
    if arguments.labels:
        labelling = {name: getattr(arguments, name) for name in LABELLING}
        metrics = model.validate(predictions, arguments.labels, **reading, **labelling)
    write_csv(predictions.reset_index(), arguments.output)

    print(model)
    for name in given.keys() - model.description.tables.keys():
        if given[name]:
            print(f"The table of {TITLES[name]} was not read: this model does not use it.")
    used = predictions["modalities"].value_counts()
    shares = ", ".join(f"{count:,} from {name}" for name, count in used.items())
    print(f"Scored {used.sum():,} of {counted(len(predictions), 'row')} ({shares}).")
    print(f"{predictions['imputed_share'].mean():.1%} of their cells were imputed, on average.")
    if len(left := predictions.index[predictions["probability"].isna()]):
        print(f"Not scored: {examples(left)}. The column `note` says why.")
    print(f"Wrote {arguments.output}.")
    if metrics is not None:
        patients, controls = metrics[["patients", "controls"]].iloc[0]
        print(f"\nExternal validation on {patients:,} patients and {controls:,} controls")
        for row in metrics.itertuples():
            print(
                f"  {row.metric:12} {row.value:.3f} (95% CI {row.ci_low:.3f} to {row.ci_high:.3f})"
            )
        print("It is external only if none of these people, or their relatives, trained the model.")
    print(
        f"\nThe probability is that of {model.description.group_names[1]!r} where both groups are "
        "equally common. Research software, not a medical device."
    )
