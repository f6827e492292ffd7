"""The quality page of `mcnnrf features eeg`. It is per person, and needs no script or network.

Its pictures are SVG paths written from the numbers: Matplotlib would take minutes for a cohort.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcnnrf.cohort.eeg import cleaning, markers, spans, states
from mcnnrf.cohort.eeg.channels import CHANNELS, POSTERIOR, rows_of
from mcnnrf.cohort.eeg.extract import Survey
from mcnnrf.cohort.eeg.features import MIN_HZ, STEP_HZ
from mcnnrf.cohort.eeg.measure import KEPT, Findings
from mcnnrf.cohort.outliers import FAR, robust_scores
from mcnnrf.files import replacing
from mcnnrf.report.templates import template

COLOURS = {
    KEPT: "#009E73",
    states.DROWSY: "#332288",
    markers.SLEEP: "#8877CC",
    markers.OPEN: "#56B4E9",
    markers.BREATHING: "#CC79A7",
    markers.PHOTIC: "#F0E442",
    cleaning.SWING: "#D55E00",
    cleaning.BURST: "#E69F00",
    cleaning.DROPOUT: "#000000",
    markers.BAD: "#882255",
    markers.PAUSE: "#FFFFFF",
    spans.EYES_UNKNOWN: "#99AABB",
    spans.NOT_CHOSEN: "#BBBBBB",
}
LOG_POWER = (-3, 3)  # the spectra's axis, in log10 µV²/Hz
ROW_UV = 50  # between two channels of a trace
MOST_MARKS = 60


def doubts(found: Survey) -> list[list[str]]:
    """For each recording, why it deserves a look."""
    quality, used = found.quality, found.quality["included"]
    levels = [
        np.nan if one.spectra is None else np.log10(np.median(one.spectra) + 1e-9)
        for one in found.findings
    ]
    tests = {
        "left out": ~used,
        "over half is artefact": quality["usable_seconds"] + quality["drowsy_seconds"]
        < quality["selected_seconds"] / 2,
        "drowsy": quality["drowsy_seconds"] > quality["selected_seconds"] / 4,
        "bad channels": quality["channels"].fillna(len(CHANNELS)) < len(CHANNELS) - 1,
        "unusual amplitude": robust_scores(pd.DataFrame(levels)[used])[0].abs() > FAR,
    }
    table = pd.DataFrame(tests).reindex(quality.index).eq(True)
    return [list(table.columns[row]) for row in table.to_numpy(bool)]


def write_page(found: Survey, path: Path) -> None:
    rows = found.quality.astype(object).fillna("").to_dict("records")
    recordings = [
        {"number": at, "quality": rows[at], "found": found.findings[at], "doubts": own}
        for at, own in enumerate(doubts(found))
    ]
    recordings.sort(key=lambda one: (one["quality"]["included"], -len(one["doubts"])))
    drawn = {"spectrum": _spectrum, "posterior": _posterior, "trace": _trace, "bars": _bars}
    page = template("recordings.html.j2").stream(
        recordings=recordings,
        channels=CHANNELS,
        colours=COLOURS,
        row_uv=ROW_UV,
        most_marks=MOST_MARKS,
        **drawn,
    )
    with replacing(path) as temporary:
        page.dump(str(temporary), "utf-8")


def _path(x: float, step: int, y: np.ndarray) -> str:
    y = np.nan_to_num(y).round().astype(int)
    return f"M{x:g} {y[0]}l{step} " + f" {step} ".join(map(str, np.diff(y).tolist()))


def _spectrum(power: np.ndarray) -> str:
    """On a canvas of 10 units to a hertz, and 40 to a power of ten."""
    heights = LOG_POWER[1] - np.log10(power + 1e-9).clip(*LOG_POWER)
    return _path(10 * MIN_HZ, round(10 * STEP_HZ), 40 * heights)


def _posterior(found: Findings) -> str:
    assert found.spectra is not None
    return _spectrum(np.median(found.spectra[rows_of(POSTERIOR)], axis=0))


def _trace(microvolts: np.ndarray, row: int) -> str:
    """On a canvas of 2 units to a sample, and 1 to a microvolt. Positive is up."""
    return _path(0, 2, ROW_UV * (row + 1) - microvolts.astype(float).clip(-3 * ROW_UV, 3 * ROW_UV))


def _bars(found: Findings) -> Iterator[dict[str, Any]]:
    """What became of each stretch, as a path on a canvas that is 1 to a second."""
    for name in filter(found.timeline.__contains__, COLOURS):
        own = found.timeline[name]
        outline = "".join(f"M{start:.1f} 0H{stop:.1f}V1H{start:.1f}z" for start, stop in own)
        yield {"name": name, "path": outline, "seconds": round(sum(b - a for a, b in own))}
