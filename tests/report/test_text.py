import csv
import random
import re
import shutil
import subprocess

import mistune
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from mcnnrf.report.text import latex_table, latex_text, markdown_table, write_csv

NAMES = ["<b>", "=1+1", "a_b$%", "a|b", "*x*", "[1]", r"\emph{x}", "`c` &amp; #^~", '"a", b']


def random_names(count):
    pick = random.Random(0)
    return ["".join(pick.choices("ab1<>=_$%&#{}\\~^|[]()*`!-+@", k=6)) for _ in range(count)]


def read(path, **options):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **options))


@pytest.mark.parametrize("name", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1"])
@pytest.mark.parametrize("kind", ["str", "object", "category"])
def test_a_spreadsheet_runs_no_cell_or_header(tmp_path, name, kind):
    write_csv(pd.DataFrame({name: [name]}, dtype=kind), tmp_path / "t.csv")
    assert read(tmp_path / "t.csv") == [[f"'{name}"], [f"'{name}"]]


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("TSV", "\t")])
def test_numbers_and_other_text_are_written_unchanged(tmp_path, suffix, delimiter):
    table = pd.DataFrame({"<b>": ["a_b$%", 'θ "a",\tb\nc', "007"], "gain": [-0.5, 1.0, None]})
    write_csv(table, tmp_path / f"t.{suffix}")
    assert read(tmp_path / f"t.{suffix}", delimiter=delimiter) == [
        ["<b>", "gain"],
        ["a_b$%", "-0.5"],
        ['θ "a",\tb\nc', "1.0"],
        ["007", ""],
    ]


def test_markdown_renders_as_the_same_text():
    names = NAMES + random_names(200)
    written = markdown_table(pd.DataFrame({"<b>|": names, "a_b$%": names[::-1]}))
    page = BeautifulSoup(mistune.html(written), "html.parser")
    cells = page.find_all(["th", "td"])
    assert [cell.get_text() for cell in cells[::2]] == ["<b>|", *names]
    assert [cell.get_text() for cell in cells[1::2]] == ["a_b$%", *names[::-1]]
    assert not any(cell.find(True) for cell in cells)


def test_a_line_break_does_not_end_a_row():
    table = pd.DataFrame({"site": ["North\n\nWing"]})
    assert "| North Wing |" in markdown_table(table)
    assert "\nNorth Wing \\\\\n" in latex_table(table, "Sites")


def test_latex_is_left_with_no_active_character():
    assert latex_text("a_b$% <b>") == r"a\_b\$\% \textless{}b\textgreater{}"
    escapes = r"\\[&%$#_{}]|\\text(backslash|asciitilde|asciicircum|less|greater|bar)\{\}|\{[\[*]\}"
    for name in NAMES + random_names(200):
        assert not set(re.sub(escapes, "", latex_text(name))) & set("\\&%$#_{}~^<>|[*"), name


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_latex_table_compiles(tmp_path):
    names = [*NAMES, *random_names(20), "−0.1 ± 0.2", "Münster"]
    table = latex_table(pd.DataFrame({"a_b$%": names, "<b>": names}), "50% of #1 & [2]")
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{table}"
        r"\end{document}",
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
