"""One self-contained page for a clinician, made from a run's `figures` folder alone."""

import base64
import json
import re
from pathlib import Path
from typing import Any

from mcnnrf.errors import InputError
from mcnnrf.files import write_text
from mcnnrf.report import methods
from mcnnrf.report.limits import limits
from mcnnrf.report.templates import template
from mcnnrf.report.tripod import checklist

OWN = {
    "Cohort": "Who was studied, who was left out, and how much is missing. The results apply to "
    "people like these.",
    "Added value": "Each question sets two models side by side, on the same people. That "
    "comparison and its checks give the verdict; the rest is context.",
    "Clinical use": "What the model's calls would mean in a clinic: how many of each group it gets "
    "right, and whether its probabilities can be taken at face value.",
    "Validity": "Could the result come from chance, or from something other than the disease, "
    "such as age or the recording site? These checks look for such explanations.",
    "Final model": "The model that was fitted on everyone and saved, and the measurements it "
    "relies on. A measurement that helps to predict need not be a cause of the disease.",
}
VALIDATION = {
    "Cohort": "Who these people are, and how their measurements lie among those of the people "
    "that the model learned from.",
    "Added value": "Each question sets the saved model beside itself without some of its inputs, "
    "on the same new people. The model learned nothing from them.",
    "Performance": "How well the model tells the groups apart here, and whether its "
    "probabilities can be taken at face value.",
}
REPLICATION = {
    "Overview": "The sections from here on repeat the study of Liu et al. (2025) on this cohort, "
    "with their neural networks. The verdict does not depend on them.",
    "Feature selection": "Each modality is cut down to its most informative measurements before "
    "a network sees it. Those chosen again and again are the more trustworthy.",
    "Unimodal models": "How well the paper's networks tell the groups apart with one modality.",
    "Fusion": "How well the paper's four ways of combining EEG with MRI do. MCNNRF is the one "
    "that it proposes; details of its design are then changed in turn, to see if they matter.",
    "Robustness": "How much the results move when the same people are split afresh and the "
    "networks are trained again.",
    "Other models": "The recommended model beside ordinary ones and the paper's, on the same "
    "splits; and how each copes with worse data.",
    "Leakage": "What two common mistakes would buy on this cohort.",
    "Final network": "The paper's model that the study asks to save, and what it relies on.",
}
FURTHER = "An analysis that this study added to the standard ones."
SHOWN = ("finding", "table", "figure")
SUMMARY_FIGURE = "added_value"
# The tables' own sections are left out: they can hold parts of ids.
SETTINGS = ("simulation", "evaluation", "selection", "network", "analysis", "final_model")
ESTIMATE = re.compile(r"(\S+) (\(\S+ to \S+\))")
SCREEN_PIXELS_PER_DOT = 0.7


def write_report(figures: Path, path: Path) -> None:
    """Write the report of the run whose tables, figures and record are in `figures`."""
    contents, record = (_read(figures / name) for name in ("contents.json", "record.json"))
    entries = {name: _entry(figures, name, entry) for name, entry in contents.items()}
    done = {entry["section"] for entry in entries.values()}
    cohorts, external = record["cohorts"], "validated" in record
    outcomes = [cohort["outcome"] for cohort in cohorts] if len(cohorts) > 1 else [""]
    page = template("report.html.j2", css_text=_css_text).render(
        record=record,
        answers=entries.get("answers", {}).get("answers", []),
        summary_figure=entries.get(SUMMARY_FIGURE),
        warnings=[entry for entry in entries.values() if entry.get("warning")],
        participants=[methods.participants(cohort) for cohort in cohorts],
        sections=_sections(entries, outcomes, VALIDATION if external else OWN),
        limits=limits(record),
        methods=methods.of_validation(record) if external else methods.paragraphs(record, done),
        references=methods.REFERENCES,
        checklist=[] if external else checklist(record, done),
        settings={k: _listed(record["settings"][k]) for k in SETTINGS if record["settings"].get(k)},
    )
    write_text(path, page)


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no {path}. Give the `figures` folder of a finished run.")
    return json.loads(path.read_text("utf-8"))


def _entry(figures: Path, name: str, entry: dict[str, Any]) -> dict[str, Any]:
    entry = entry | {"name": name}
    if entry["kind"] == "figure":
        image = (figures / f"{name}.png").read_bytes()
        dots = int.from_bytes(image[16:20])  # where a PNG states its width
        entry["width"] = round(dots * SCREEN_PIXELS_PER_DOT)
        entry["png"] = base64.b64encode(image).decode()
    elif entry["kind"] == "table":
        entry["rows"] = [[_value_and_interval(cell) for cell in row] for row in entry["rows"]]
    return entry


def _value_and_interval(cell: str) -> tuple[str, ...]:
    """Apart, so that an interval can go below its value and six metrics fit a sheet of A4."""
    found = ESTIMATE.fullmatch(cell)
    return found.groups() if found else (cell, "")


def _sections(
    entries: dict[str, dict[str, Any]], outcomes: list[str], first: dict[str, str]
) -> list[dict[str, Any]]:
    """The answer's sections for each outcome in turn, then the paper's, then any others."""
    introductions = first | REPLICATION
    places = [(title, outcome) for outcome in outcomes for title in first]
    held: dict[tuple[str, str], list] = {place: [] for place in places}
    held |= {(title, outcomes[0]): [] for title in REPLICATION}
    for name, entry in entries.items():
        if entry["kind"] in SHOWN and name != SUMMARY_FIGURE:
            place = entry["section"] or "Results", entry["outcome"] or outcomes[0]
            held.setdefault(place, []).append(entry)
    return [
        {
            "title": title,
            "heading": f"{title}: {outcome}" if outcome else title,
            "outcome": outcomes.index(outcome) if outcome in outcomes else 0,
            "introduction": introductions.get(title, FURTHER),
            "replication": title in REPLICATION,
            "entries": own,
        }
        for (title, outcome), own in held.items()
        if own or title == "Cohort"
    ]


def _listed(settings: dict[str, Any]) -> str:
    return "; ".join(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in settings.items())


def _css_text(text: str) -> str:
    """Every character as its code, so that none can end a style sheet's string."""
    return "".join(f"\\{ord(character):06x}" for character in text)
