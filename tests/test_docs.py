"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

from mcnnrf import files
from mcnnrf.models import PAPER_MODELS

PAGES = [files.CHECKOUT / "README.md", *sorted((files.CHECKOUT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run_in_an_empty_folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, models = {"__name__": "__main__"}, dict(PAPER_MODELS)
    try:
        for example in examples(page):
            exec(compile(example, page.name, "exec"), names)
    finally:
        PAPER_MODELS.clear()
        PAPER_MODELS.update(models)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
