import base64
import json
from html.parser import HTMLParser

import pandas as pd
import pytest

from mcnnrf.errors import InputError
from mcnnrf.report.contents import update_json
from mcnnrf.report.html import write_report
from mcnnrf.report.outputs import Outputs


class Page(HTMLParser):
    """The report's tags, and the text that a reader sees."""

    def __init__(self, figures):
        super().__init__()
        write_report(figures, figures.parent / "report.html")
        self.source = (figures.parent / "report.html").read_text("utf-8")
        self.tags, self.text, self.headings = [], "", []
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.text += data
        if self.lasttag == "h2" and data.strip():
            self.headings.append(data)


def test_the_verdict_and_its_warnings_come_first(figures, record):
    update_json(figures / "record.json", record | {"caveat": "Simulated cohort"})
    text = Page(figures).text
    order = [
        "Simulated cohort",
        "EEG adds to MRI.",
        "Site gives",
        "The gain from",
    ]
    order += ["Who was studied", "Who was left out.", "MRI adds to EEG.", "Better than chance."]
    assert sorted(order, key=text.index) == order
    assert text.count("Site gives the diagnosis away.") == 2
    assert text.count("EEG adds to MRI.") == text.count("Better than chance.") == 1
    assert "The fusion models. [Simulated cohort]" in text
    assert "0.812 (0.700 to 0.900)" in text


def test_sections_follow_the_readers_order_and_empty_ones_are_dropped(figures):
    assert Page(figures).headings == [
        *("Verdict", "Cohort", "Added value", "Validity", "Fusion", "My own"),
        *("Limits", "Methods", "TRIPOD+AI", "Versions and checksums"),
    ]


def test_the_page_needs_nothing_else(figures):
    page = Page(figures)
    images = [attrs["src"] for tag, attrs in page.tags if tag == "img"]
    assert [base64.b64decode(src.removeprefix("data:image/png;base64,")) for src in images] == [
        (figures / f"{name}.png").read_bytes() for name in ("added_value", "exclusion_flow")
    ]
    assert not {tag for tag, _ in page.tags} & {"script", "link", "iframe", "object"}
    assert "url(" not in page.source
    targets = {f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs}
    assert {attrs["href"] for _, attrs in page.tags if "href" in attrs} <= targets


def test_it_holds_the_record_but_no_path_and_no_part_of_an_id(figures, record):
    record["settings"]["participants"] = {"strip_id": ["NHS-4417"], "file": ["/home/me/p.csv"]}
    update_json(figures / "record.json", record | {"credit": "Tables by the clinic."})
    page = Page(figures)
    for private in ("NHS-4417", "/home/me", str(figures.parent)):
        assert private not in page.source
    for shown in ("ab" * 32, "cd" * 16, "python 3.12.1", "CPU (tensorflow)", "by the clinic"):
        assert shown in page.text


@pytest.mark.parametrize("name", ["<b>", "=1+1", "a_b$%", '"}</style><i>', "{{ 7*7 }} &amp; θ"])
def test_users_text_stays_text(figures, record, name):
    record["cohorts"][0] |= {"group_names": [f"c{name}", f"p{name}"], "covariates": [f"v{name}"]}
    record["cohorts"][0]["notes"] = [f"n{name}"]
    record["settings"]["analysis"]["clinical_reference"] = [name]
    update_json(figures / "record.json", record | {"caveat": f"w{name}", "credit": f"d{name}"})
    show = Outputs(figures.parent, f"s{name}")
    show.table("mine", pd.DataFrame({f"h{name}": [f"r{name}"]}), f"t{name}")
    show.finding("said", f"f{name}", warning=True)
    page = Page(figures)
    for place in "cpvnwdshrtf":
        assert place + name in page.text
    assert not {tag for tag, _ in page.tags} & {"b", "i"}
    assert page.source.count("</style>") == 1


def test_empty_and_blank_cells_are_shown(figures):
    table = pd.DataFrame({"site": ["", " " * 20, None], "AUC": [0.5, None, 0.25]})
    Outputs(figures.parent, "Validity").table("blanks", table, "Gaps.")
    assert "0.250" in Page(figures).text


def test_a_run_without_a_verdict_says_so(figures):
    contents = json.loads((figures / "contents.json").read_text())
    (figures / "contents.json").write_text(json.dumps({"table2": contents["table2"]}))
    assert "This run has no verdict" in Page(figures).text


def test_an_unfinished_run_is_refused_and_the_earlier_report_kept(figures):
    earlier = Page(figures).source
    (figures / "record.json").unlink()
    with pytest.raises(InputError, match=r"no .*record\.json.*finished run"):
        Page(figures)
    assert (figures.parent / "report.html").read_text("utf-8") == earlier


def test_each_outcome_has_its_own_sections_and_names_its_warnings(figures, record):
    other = record["cohorts"][0] | {"outcome": "FTD or not", "group_names": ["not", "FTD"]}
    update_json(figures / "record.json", {"cohorts": [*record["cohorts"], other]})
    show = Outputs(figures.parent, "Validity", outcome="FTD or not", suffix="_ftd")
    show.finding("chance", "Luck.", warning=True)
    page = Page(figures)
    assert {"Validity: AD against healthy", "Validity: FTD or not"} <= set(page.headings)
    assert "Caution (FTD or not). Luck." in page.text
    assert "Better than chance." in page.text
