"""`mcnnrf features eeg` and `mcnnrf features mri`."""

import argparse
import dataclasses
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mcnnrf.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


HELP = "Turn EEG recordings or FreeSurfer output into a table of features."
EEG_DIGITS = 5
REASONS_SHOWN = 10


class Made(NamedTuple):
    features: "pd.DataFrame"
    quality: "pd.DataFrame"
    options: dict[str, str]
    """Those that shape the features' values."""
    doubtful: list[str]
    """Who was included, but deserves a look."""
    write_page: Callable[[Path], None] | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    modalities = parser.add_subparsers(dest="modality", required=True, metavar="eeg|mri")
    eeg = modalities.add_parser("eeg", help="band power, slowing, connectivity and more")
    eeg.add_argument(
        "path",
        type=Path,
        help="a BIDS folder, a folder of recordings in any format that MNE opens, or one file",
    )
    mri = modalities.add_parser("mri", help="volumes, cortical thickness and area")
    mri.add_argument(
        "path",
        type=Path,
        nargs="+",
        help="a subjects folder, or *stats2table files or their folder",
    )
    for name, modality in {"eeg": eeg, "mri": mri}.items():
        modality.add_argument(
            "-o",
            "--output",
            type=Path,
            required=True,
            help=f"the table to write, such as {name}.csv; {name}_quality.csv goes beside it",
        )
    mri.add_argument(
        "--atlas",
        choices=["desikan", "dkt", "destrieux"],
        help="the cortical atlas (default: the first of these that everyone has)",
    )

    choice = eeg.add_argument_group("what to use")
    for entity in ("task", "session", "run", "acquisition"):
        choice.add_argument(f"--{entity}", help=f"the BIDS {entity}, if there are several")
    choice.add_argument(
        "--sheet", type=Path, help="a table of file, participant_id and, optionally, start and stop"
    )
    choice.add_argument("--annotation", help="use only the spans so annotated, e.g. 'eyes closed'")
    choice.add_argument("--until", help="the marker that ends each span, e.g. 'eyes open'")
    choice.add_argument("--whole", action="store_true", help="use all, whatever the markers say")
    choice.add_argument("--keep-drowsy", action="store_true", help="use the drowsy stretches too")
    choice.add_argument("--channels", type=Path, help="a table of channel and electrode (Fp1, T7…)")
    choice.add_argument(
        "--unit", help="uV, mV or V, for files that state none or an impossible one"
    )
    cleaning = eeg.add_argument_group("cleaning")
    cleaning.add_argument("--reject-uv", type=float, help="peak-to-peak limit (default: 150)")
    cleaning.add_argument("--min-seconds", type=float, help="clean signal needed (default: 20)")
    cleaning.add_argument("--max-hz", type=float, help="top of the spectrum (default: 40)")
    cleaning.add_argument(
        "--allow-mixed-reference", action="store_true", help="accept Fp1-A1 beside Fp2-A2"
    )
    eeg.add_argument("--jobs", type=int, help="processes (default: up to one per core)")


def run(arguments: argparse.Namespace) -> None:
    from mcnnrf.receipts import Receipt
    from mcnnrf.report.text import write_csv
    from mcnnrf.tables.names import examples

    output: Path = arguments.output
    if output.suffix.lower() not in (".csv", ".tsv") or output.is_dir():
        raise InputError(f"-o must name a .csv or .tsv file, not {output}.")
    quality_file, command = (
        output.with_stem(f"{output.stem}_quality"),
        f"features {arguments.modality}",
    )
    eeg, page = arguments.modality == "eeg", quality_file.with_suffix(".html")
    inputs = [*filter(None, [arguments.sheet, arguments.channels])] if eeg else arguments.path
    outputs = [output, quality_file, page] if eeg else [output, quality_file]
    receipt = Receipt.beside(output)
    receipt.check_free(command, outputs, inputs)
    output.parent.mkdir(parents=True, exist_ok=True)  # fails now, not after the last recording

    features, quality, options, doubtful, write_page = (_eeg if eeg else _mri)(arguments)
    receipt.check_free(command, outputs, inputs)  # that may have taken an hour
    write_csv(quality, quality_file)
    receipt.record([quality_file], command=command)
    if write_page:
        write_page(page)
        receipt.record([page])
    left_out = quality[~quality["included"]]
    for row in left_out.head(REASONS_SHOWN).itertuples():
        print(f"Left out {row.participant_id or row.file}: {row.reason}", file=sys.stderr)
    if features.empty:
        raise InputError(f"Nobody could be included; {quality_file} gives each reason.")
    write_csv(features, output)
    receipt.record([output], options=options)
    print(
        f"Wrote {features.shape[1] - 1:,} features for {len(features):,} of {len(quality):,} "
        f"people to {output}. Quality{' and who was left out' * bool(len(left_out))}: "
        f"{quality_file}\nKeep {receipt.path.name} with the table: it says how it was made."
    )
    if doubtful:
        print(f"Included, but worth a look: {examples(doubtful, REASONS_SHOWN)}.")
    if write_page:
        print(f"See each recording in {page}. Keep it private, like the tables.")


def _eeg(arguments: argparse.Namespace) -> Made:
    import numpy as np
    import pandas as pd

    from mcnnrf.cohort.eeg import EegOptions
    from mcnnrf.cohort.eeg.extract import survey
    from mcnnrf.report.recordings import doubts, write_page

    given = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(EegOptions)}
    options = EegOptions(**{name: value for name, value in given.items() if value is not None})
    features, quality, _ = found = survey(arguments.path, options, arguments.jobs)
    doubtful = quality["participant_id"][
        quality["included"] & np.array([*map(bool, doubts(found))])
    ]
    values = features.iloc[:, 1:].to_numpy(dtype=float)
    # Five digits for values of 1 or more, four decimals below: far finer than their precision.
    scale = 10 ** (EEG_DIGITS - 1 - np.floor(np.log10(np.maximum(np.abs(values), 1))))
    rounded = pd.DataFrame(np.round(values * scale) / scale, columns=features.columns[1:])
    table = pd.concat([features[["participant_id"]], rounded], axis=1)
    return Made(table, quality, options.shaping, list(doubtful), partial(write_page, found))


def _mri(arguments: argparse.Namespace) -> Made:
    from mcnnrf.cohort.freesurfer import mri_features

    features, quality = mri_features(*arguments.path, atlas=arguments.atlas)
    atlas = max(quality["atlas"].dropna(), default="")
    doubtful = quality["participant_id"][quality["outlier"].fillna("") != ""]
    return Made(features, quality, {"atlas": atlas} if atlas else {}, list(doubtful))
