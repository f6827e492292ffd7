"""The options with which `mcnnrf features` made a table, from the receipt beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mcnnrf import files
from mcnnrf.errors import InputError
from mcnnrf.receipts import ENDING, Receipt

METHOD = "method"  # among the options: the version of the cleaning and features
OWN_WORDS = ("task", "annotation", "until")  # which each site of one study spells in its way


def made_with(paths: Sequence[str | Path]) -> dict[str, str]:
    """The options of `mcnnrf features` behind these files, which must agree; empty if unknown."""
    known: dict[str, str] = {}
    unsettled = set()
    for path in map(Path, paths):
        options = _options(path)
        unsettled |= {
            name for name in OWN_WORDS if known.get(name, own := options.get(name)) != own
        }
        if differing := differences(
            {k: v for k, v in known.items() if k not in OWN_WORDS}, options
        ):
            raise InputError(
                f"{path} was made with other options than the files beside it: {differing}. "
                "Their features cannot be compared. Make them again in one way."
            )
        known |= options
    return {name: value for name, value in known.items() if name not in unsettled}


def _options(table: Path) -> dict[str, str]:
    """A table is known by its contents if it was renamed, and by its name if it was edited."""
    receipts = [Receipt(path) for path in sorted(table.parent.glob(f"*{ENDING}"))]
    receipts = [one for one in receipts if isinstance(one.about.get("options"), dict)]
    if not receipts or not table.is_file():
        return {}
    checksum = files.sha256(table)
    receipts.sort(key=lambda one: table.name not in one.sha256)
    same = [one for one in receipts if checksum in one.sha256.values()]
    found = same or [one for one in receipts if table.name in one.sha256]
    return {str(k): str(v) for k, v in found[0].about["options"].items()} if found else {}


def differences(first: Mapping[str, str], second: Mapping[str, str]) -> str:
    """In words, the options that both state and that differ."""
    return "; ".join(
        f"{'' if name == METHOD else '--'}{name} {second[name]}, not {value}"
        for name, value in first.items()
        if second.get(name, value) != value
    )
