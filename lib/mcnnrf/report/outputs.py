"""Save each table, figure and finding, show it in the notebook, and list it for the report."""

import html
import json
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from mcnnrf.files import replacing, write_text
from mcnnrf.report import style
from mcnnrf.report.text import latex_table, markdown_table, markdown_text, write_csv

CONTENTS = "contents.json"
DPI = 150


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def update_json(path: Path, entries: dict[str, Any]) -> None:
    write_text(path, json.dumps(read_json(path) | entries, indent=1, ensure_ascii=False) + "\n")


def _show(markup: str, plain: str) -> None:
    wrapped = f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
    display({"text/html": wrapped, "text/plain": plain}, raw=True)


@dataclass
class Outputs:
    """Aggregates only: whatever is saved here may be shared."""

    folder: Path
    section: str = ""
    caveat: str = ""

    def _list(self, name: str, kind: str, text: str, **more: Any) -> None:
        entry = {"section": self.section, "kind": kind, "text": text} | more
        update_json(self.folder / CONTENTS, {name: entry})

    def _labelled(self, text: str) -> str:
        return f"{text} [{self.caveat}]" if self.caveat else text

    def data(self, name: str, table: pd.DataFrame) -> None:
        """Save the numbers behind a figure as CSV, without showing them."""
        labelled = table.assign(cohort=self.caveat) if self.caveat else table
        write_csv(labelled.round(6), self.folder / f"{name}.csv")

    def table(self, name: str, table: pd.DataFrame, caption: str) -> None:
        """Save as CSV, Markdown and LaTeX. Numbers that are not yet text get three decimals."""
        shown = table.map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else str(cell))
        shown = shown.mask(table.isna(), "")
        labelled = self._labelled(caption)
        self.data(name, table)
        write_text(
            self.folder / f"{name}.md", f"{markdown_text(labelled)}\n\n{markdown_table(shown)}"
        )
        write_text(self.folder / f"{name}.tex", latex_table(shown, labelled))
        self._list(
            name, "table", caption, columns=list(shown.columns), rows=shown.to_numpy().tolist()
        )
        _show(
            f"<p>{html.escape(labelled)}</p>{shown.to_html(index=False, border=0)}",
            f"{labelled}\n{shown.to_string(index=False)}",
        )

    def figure(self, name: str, figure: Figure, caption: str, *, of_cohort: bool = True) -> None:
        """Save as PNG and PDF, with the cohort's caveat printed on it."""
        if self.caveat and of_cohort:
            caveat = textwrap.fill(self.caveat, int(16 * figure.get_figwidth()))
            figure.supxlabel(caveat, fontsize=7.5, color=style.GREY)
        with replacing(self.folder / f"{name}.png") as temporary:
            figure.savefig(temporary, dpi=DPI)
        figure.set_layout_engine("none")  # the PDF keeps the layout just found
        with replacing(self.folder / f"{name}.pdf") as temporary:
            figure.savefig(temporary, metadata={"CreationDate": None})
        self._list(name, "figure", caption)
        display(
            {"image/png": (self.folder / f"{name}.png").read_bytes(), "text/plain": name},
            metadata={"image/png": {"width": int(100 * figure.get_figwidth())}},
            raw=True,
        )
        _show(f"<p>{html.escape(caption)}</p>", caption)

    def finding(self, name: str, sentence: str, *, warning: bool = False) -> None:
        """A result in words, computed from the numbers. A `warning` goes beside the verdict."""
        self._list(name, "finding", sentence, warning=warning)
        labelled = self._labelled(sentence)
        _show(f"<p><strong>{html.escape(labelled)}</strong></p>", labelled)
