import numpy as np
import pytest

from mcnnrf.cohort.eeg import EegOptions
from mcnnrf.cohort.eeg.spans import Mark, usable_spans
from mcnnrf.errors import InputError

MARKERS = [Mark(10, 0, "Comment/Eyes Closed"), Mark(40, 0, "eyes open"), Mark(70, 0, "EYES_CLOSED")]


def test_markers_run_until_their_end_marker():
    options = EegOptions(annotation="eyes closed", until="Eyes open")
    assert usable_spans(MARKERS, 100, options) == [(10, 40), (70, 100)]
    assert usable_spans(MARKERS, 100, options, [(30, 80)]) == [(30, 40), (70, 80)]
    assert usable_spans(MARKERS, 100, EegOptions(whole=True)) == [(0, 100)]


def test_a_boundary_cuts_without_removing():
    assert usable_spans([Mark(30, 50, "boundary")], 100, EegOptions()) == [(0, 30), (30, 100)]


@pytest.mark.parametrize(
    ("options", "chosen", "message"),
    [
        ({}, [], "marks both"),
        ({"annotation": "eyes closed"}, [], "marks an instant"),
        ({"annotation": "rest"}, [], "No annotation is called 'rest'.*'eyes open'"),
        ({"annotation": "eyes closed", "until": "opne"}, [], "No annotation is called 'opne'"),
        ({}, [(0, 5000)], "past the end"),
    ],
)
def test_ambiguous_choices_are_refused(options, chosen, message):
    with pytest.raises(InputError, match=message):
        usable_spans(MARKERS, 100, EegOptions(**options), chosen)


@pytest.mark.parametrize("seed", range(20))
def test_each_wanted_second_is_used_once(seed):
    rng = np.random.default_rng(seed)
    marks = [Mark(rng.integers(100), rng.integers(2, 30), text) for text in ["rest", "BAD_x"] * 4]
    covered = {"rest": np.zeros(100, bool), "BAD_x": np.zeros(100, bool)}
    for onset, duration, text in marks:
        covered[text][onset : onset + duration] = True
    used = np.zeros(100)
    for start, stop in usable_spans(marks, 100, EegOptions(annotation="rest")):
        used[start:stop] += 1
    assert (used == (covered["rest"] & ~covered["BAD_x"])).all()
