"""Find the recordings in a BIDS or plain folder, and whose each is."""

import glob
import mimetypes
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from mcnnrf.cohort.eeg.markers import Span
from mcnnrf.cohort.eeg.options import EegOptions
from mcnnrf.cohort.eeg.sheet import read_sheet
from mcnnrf.errors import InputError
from mcnnrf.receipts import ENDING
from mcnnrf.tables.names import examples

SUFFIXES = (
    *(".edf", ".bdf", ".gdf", ".vhdr", ".ahdr", ".set", ".fif", ".fif.gz", ".lay", ".cnt"),
    *(".mff", ".mefd", ".cdt", ".nedf", ".nxe", ".ns3"),
)
# Nihon Kohden, EGI, Nicolet and Curry; but beside one of the above, these only hold its samples.
ALSO_DATA = (".eeg", ".raw", ".data", ".dat")
FOLDERS = (".mff", ".mefd")
DOCUMENT = re.compile(
    r"text/|image/|video/|audio/|application/(json|pdf|xml|rtf|msword|vnd\.(ms-|o))"
)
LARGEST_TEXT = 2e5  # in bytes. A larger one may be an export of samples
UNKNOWN_FORMAT = "This is no format that can be read. If it is a recording, export it as EDF."
ENTITIES = {"task": "task", "session": "ses", "run": "run", "acquisition": "acq"}
_BIDS_NAME = re.compile(r"sub-[A-Za-z0-9+]+(_[a-z]+-[A-Za-z0-9+]+)*_eeg\.\w+")


@dataclass(frozen=True)
class Recording:
    participant_id: str
    path: Path | None
    spans: tuple[Span, ...] = ()
    problem: str = ""  # why it cannot be used, if that is known before opening it


def in_bids_layout(path: Path) -> bool:
    return bool(_entities(path)) and path.parent.name == "eeg" and _has_subject_folder(path)


def find_recordings(path: Path, options: EegOptions) -> list[Recording]:
    """One entry per person, and one for each file that is not theirs but may be a recording."""
    files, unknown = _files(path)
    chosen = _choose(files, options)
    own = {Path(os.path.abspath(one)) for one in (options.sheet, options.channels) if one}
    others = [Recording("", file, problem=UNKNOWN_FORMAT) for file in unknown if file not in own]
    if options.sheet:
        return _from_sheet(Path(options.sheet), chosen) + others
    by_person = defaultdict(list)
    for file in chosen:
        by_person[_person(file)].append(file)
    _refuse_ambiguity(by_person)
    people = {_person(file) for file in files}
    if _is_bids_root(path):
        people |= {folder.name for folder in path.glob("sub-*") if folder.is_dir()}
    return [
        Recording(person, by_person[person][0])
        if person in by_person
        else Recording(person, None, problem="No EEG recording of the chosen task and session.")
        for person in sorted(people)
    ] + others


def _is_bids_root(path: Path) -> bool:
    return (path / "dataset_description.json").exists()


def _has_subject_folder(path: Path) -> bool:
    return _person(path) in [folder.name for folder in path.parents[1:3]]


def _files(path: Path) -> tuple[list[Path], list[Path]]:
    """Those that MNE should open; and the other files that may be recordings."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder of EEG recordings, or one file.")
    found = [path]
    if path.is_dir() and path.suffix.lower() not in FOLDERS:
        # A BIDS folder's derivatives and source data are copies. Unlike Path.glob, this follows
        # linked folders and skips hidden files.
        pattern = "sub-*/**/eeg/*_eeg.*" if _is_bids_root(path) else "**/*"
        found = [path / name for name in glob.glob(pattern, root_dir=path, recursive=True)]
    found = [
        file
        for file in sorted(found)
        if (file.suffix.lower() in FOLDERS or not file.is_dir())
        and not any(folder.suffix.lower() in FOLDERS for folder in file.parents)
    ]
    files = {file for file in found if file.name.lower().endswith(SUFFIXES)}
    taken = {_stem(file) for file in files}
    files |= {f for f in found if f.suffix.lower() in ALSO_DATA and _stem(f) not in taken}
    taken |= {_stem(file) for file in files}
    unknown = [file for file in found if _stem(file) not in taken and _may_hold_samples(file)]
    # MNE opens the later parts of a split FIF file through its first.
    files -= {
        file
        for file in files
        if (name := re.sub(r"(?<=raw|eeg)-\d+(?=\.fif)", "", file.name)) != file.name
        and file.with_name(name) in files
    }
    if not files:
        raise InputError(
            f"No EEG recording that can be read was found in {path}. Those end in "
            f"{' '.join((*SUFFIXES, *ALSO_DATA))}."
            + (f" Export {examples(file.name for file in unknown)} as EDF." if unknown else "")
        )
    return sorted(files), unknown


def _stem(file: Path) -> tuple[Path, str]:
    """What a recording's files have in common, as in 007.cdt and 007.cdt.dpa."""
    return file.parent, re.sub(r"(\.(cdt|fif))?\.\w+$", "", file.name.lower())


def _may_hold_samples(file: Path) -> bool:
    kind = mimetypes.guess_type(file.name)[0] or ("" if file.suffix else "text/plain")
    if kind.startswith("text/") and kind != "text/html":
        ours = file.with_name(file.name + ENDING).exists()
        return file.is_file() and file.stat().st_size > LARGEST_TEXT and not ours
    return not DOCUMENT.match(kind) and file.suffix.lower() not in (".md", ".toml", ".log", ".db")


def _entities(path: Path) -> dict[str, str]:
    if not _BIDS_NAME.fullmatch(path.name):
        return {}
    return dict(re.findall(r"([a-z]+)-([A-Za-z0-9+]+)", path.name))


def _person(path: Path) -> str:
    if entities := _entities(path):
        return f"sub-{entities['sub']}"
    return re.sub(r"([_-](raw|eeg|epo))?\.fif(\.gz)?$|\.\w+$", "", path.name, count=1, flags=re.I)


def _values(files: list[Path], key: str) -> list[str]:
    return sorted({_entities(file).get(key, "") for file in files} - {""})


def _choose(files: list[Path], options: EegOptions) -> list[Path]:
    def plain(label: str, key: str) -> str:
        label = label.casefold().removeprefix(f"{key}-")
        return str(int(label)) if label.isdecimal() else label

    for option, key in ENTITIES.items():
        if (wanted := getattr(options, option)) is not None:
            present = ", ".join(_values(files, key)) or "none, as no file name has one"
            files = [
                f for f in files if plain(_entities(f).get(key, ""), key) == plain(wanted, key)
            ]
            if not files:
                raise InputError(f"No recording has the {option} {wanted!r}. Found: {present}.")
    return files


def _refuse_ambiguity(by_person: dict[str, list[Path]]) -> None:
    # Sessions are often named by date and may differ between people; tasks may not.
    tasks = _values([file for files in by_person.values() for file in files], "task")
    if len({task.casefold() for task in tasks}) > 1:
        raise InputError(f"There are several tasks ({', '.join(tasks)}). Choose one with --task.")
    for person, files in by_person.items():
        if len(files) == 1:
            continue
        for option, key in ENTITIES.items():
            if len(values := _values(files, key)) > 1:
                raise InputError(
                    f"{person} has several {option}s ({', '.join(values)}). Choose one with "
                    f"--{option}, or list the files to use with --sheet."
                )
        raise InputError(
            f"{files[0]} and {files[1]} would both have the id {person!r}. "
            "List the files to use, with their ids, with --sheet."
        )


def _from_sheet(sheet: Path, files: list[Path]) -> list[Recording]:
    by_name = defaultdict(set)
    for file in files:  # a sheet may give any tail of the path, with or without the extension
        for parts in (file.parts, file.with_suffix("").parts):
            for depth in range(len(parts)):
                by_name[Path(*parts[depth:]).as_posix().casefold()].add(file)

    recordings: dict[str, Recording] = {}
    for name, person, span in read_sheet(sheet):
        matches = sorted(by_name[Path(name.replace("\\", "/")).as_posix().casefold()])
        if len(matches) > 1:
            raise InputError(
                f"{name!r} in {sheet.name} could be {matches[0]} or {matches[1]}. "
                "Add its folder or extension."
            )
        path = matches[0] if matches else None
        earlier = recordings.get(person)
        if earlier and earlier.path != path:
            raise InputError(
                f"{sheet.name} gives {person!r} more than one file. "
                "Keep one, or give each visit an id of its own."
            )
        spans = (earlier.spans if earlier else ()) + ((span,) if span else ())
        problem = "" if path else f"The sheet's file {name!r} was not found."
        recordings[person] = Recording(person, path, spans, problem)

    owners: dict[Path | None, str] = {}
    for person, recording in recordings.items():
        if recording.path and owners.setdefault(recording.path, person) != person:
            raise InputError(
                f"{sheet.name} gives {recording.path.name} to both {owners[recording.path]!r} "
                f"and {person!r}. A recording belongs to one person."
            )
    unlisted = [Recording("", f, problem="Not in the sheet.") for f in files if f not in owners]
    return [*recordings.values(), *unlisted]
