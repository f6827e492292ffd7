"""Keep users' text as text in the formats that we write."""

from pathlib import Path

import pandas as pd

from mcnnrf.files import replacing


def spreadsheet_text(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the columns of `table`, without its index; a `.tsv` name gives tabs."""
    safe = table.copy()
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(spreadsheet_text)
    with replacing(path) as temporary:
        safe.rename(columns=spreadsheet_text).to_csv(
            temporary, index=False, sep="\t" if path.suffix.lower() == ".tsv" else ","
        )
