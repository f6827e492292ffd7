"""`mcnnrf features eeg` and `mcnnrf features mri`."""

import argparse
import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mcnnrf.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    Made = tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]
    """The features, their quality, and the options that shape their values."""

HELP = "Turn EEG recordings or FreeSurfer output into a table of features."
EEG_DIGITS = 5
REASONS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    modalities = parser.add_subparsers(dest="modality", required=True, metavar="eeg|mri")
    eeg = modalities.add_parser("eeg", help="band power, slowing, connectivity and more")
    eeg.add_argument(
        "path",
        type=Path,
        help="a BIDS folder, or EDF, BDF, BrainVision, EEGLAB or FIF files' folder",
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
    choice.add_argument("--whole", action="store_true", help="use eyes open and closed together")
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

    output: Path = arguments.output
    if output.suffix.lower() not in (".csv", ".tsv") or output.is_dir():
        raise InputError(f"-o must name a .csv or .tsv file, not {output}.")
    quality_file, command = (
        output.with_stem(f"{output.stem}_quality"),
        f"features {arguments.modality}",
    )
    inputs = arguments.path if arguments.modality == "mri" else [*filter(None, [arguments.sheet])]
    receipt = Receipt.beside(output)
    receipt.check_free(command, [output, quality_file], inputs)
    output.parent.mkdir(parents=True, exist_ok=True)  # fails now, not after the last recording

    features, quality, options = (_eeg if arguments.modality == "eeg" else _mri)(arguments)
    receipt.check_free(command, [output, quality_file], inputs)  # that may have taken an hour
    write_csv(quality, quality_file)
    receipt.record([quality_file], command=command)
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


def _eeg(arguments: argparse.Namespace) -> "Made":
    import numpy as np
    import pandas as pd

    from mcnnrf.cohort.eeg import EegOptions, eeg_features

    given = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(EegOptions)}
    options = EegOptions(**{name: value for name, value in given.items() if value is not None})
    features, quality = eeg_features(arguments.path, options, jobs=arguments.jobs)
    if features.empty:
        return features, quality, {}
    values = features.iloc[:, 1:].to_numpy(dtype=float)
    # Five digits for values of 1 or more, four decimals below: far finer than their precision.
    scale = 10 ** (EEG_DIGITS - 1 - np.floor(np.log10(np.maximum(np.abs(values), 1))))
    rounded = pd.DataFrame(np.round(values * scale) / scale, columns=features.columns[1:])
    return pd.concat([features["participant_id"], rounded], axis=1), quality, options.shaping


def _mri(arguments: argparse.Namespace) -> "Made":
    from mcnnrf.cohort.freesurfer import mri_features

    features, quality = mri_features(*arguments.path, atlas=arguments.atlas)
    atlas = max(quality["atlas"].dropna(), default="")
    return features, quality, {"atlas": atlas} if atlas else {}
