import numpy as np
import pytest

from mcnnrf.cohort.eeg import EegOptions, markers
from mcnnrf.cohort.eeg.markers import Mark, kinds_of
from mcnnrf.cohort.eeg.spans import select
from mcnnrf.errors import InputError

MARKERS = [Mark(10, 0, "Comment/Eyes Closed"), Mark(40, 0, "eyes open"), Mark(70, 0, "EYES_CLOSED")]
WORDS = {
    markers.CLOSED: "Close eyes;eyesClosed;Eyes shut;E/C;Closed;Augen zu;"
    "Augen geschlossen;Yeux fermés;"
    "ojos cerrados;Occhi chiusi;ogen dicht;Comment/YF;Глаза закрыты;閉眼",
    markers.OPEN: "Open your eyes;EO;Augen auf;Augen öffnen;Yeux ouverts;ojos abiertos;"
    "Occhi aperti",
    markers.BREATHING: "HV;HV start;Post HV 30 s;Hyperventilation;HPN;iperpnea;hiperventilación",
    markers.PHOTIC: "Photic 10 Hz;PHOTO 3Hz;IPS on;Fotostimulation;SLI;15 Hz;Flash",
    markers.SLEEP: "Drowsy;Sleep stage N2;N1;müde;Schlaf;somnolence;pt asleep",
    markers.AWAKE: "Awake;Sleep stage W;wach",
    markers.BAD: "BAD_move;Artefakt;Comment/Artifact",
    "": "ECG;EOG check;Stimulus/S  1;eye blink;photograph;Recording starts;Impedance;cough;12;"
    "Sleep deprived;Schlafentzug;No photic;HV not performed;Augen auf/zu",
}


def rest(marks, length=100, chosen=(), **options):
    return select(marks, length, EegOptions(**options), chosen).rest


@pytest.mark.parametrize("kind", WORDS)
def test_markers_are_known_in_many_words(kind):
    assert [text for text in WORDS[kind].split(";") if "".join(kinds_of(text)) != kind] == []


def test_markers_run_until_their_end_marker():
    options = {"annotation": "eyes closed", "until": "Eyes open"}
    for same in (options, {"annotation": "Augen zu"}, {}):
        assert rest(MARKERS, **same) == [(10, 40), (70, 100)]
        assert rest(MARKERS, chosen=[(30, 80)], **same) == [(30, 40), (70, 80)]
    assert rest(MARKERS, whole=True) == [(0, 100)]
    assert rest(MARKERS, annotation="eyes open") == rest(MARKERS, chosen=[(40, 70)]) == [(40, 70)]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([(30, 50, "boundary")], [(0, 30), (30, 900)]),
        ([(100, 0, "HV"), (200, 0, "HV end")], [(0, 100), (320, 900)]),
        ([(100, 0, "Hyperventilation")], [(0, 100), (400, 900)]),
        ([(100, 60, "HV")], [(0, 100), (280, 900)]),
        ([(100, 0, "IPS on"), (150, 0, "IPS off")], [(0, 100), (150, 900)]),
        ([(100, 0, "Photic 5 Hz"), (115, 0, "Photic 10 Hz")], [(0, 100), (135, 900)]),
        ([(100, 0, "Drowsy"), (300, 0, "awake"), (600, 0, "N2")], [(0, 100), (300, 600)]),
        ([(0, 0, "EC"), (50, 10, "EO")], [(0, 50), (60, 900)]),
        ([(0, 0, "EO"), (50, 100, "EC")], [(50, 150)]),
        ([(0, 200, "EC"), (50, 20, "EO")], [(0, 50), (70, 200)]),
        (
            [(0, 0, "EC"), (100, 0, "HV, eyes closed"), (200, 0, "EC after HV")],
            [(0, 100), (320, 900)],
        ),
        ([(0, 0, "EC"), (100, 0, "Eyes closed, drowsy"), (300, 0, "EC")], [(0, 100), (300, 900)]),
        ([(10, 0, "50 Hz"), (850, 0, "Photic off")], [(0, 10), (30, 850), (850, 900)]),
        ([(800, 0, "eyes open")], [(0, 800)]),
    ],
)
def test_only_waking_rest_with_closed_eyes_is_used(marks, expected):
    assert rest([Mark(*mark) for mark in marks], 900) == expected


def test_what_is_asked_for_by_name_is_not_left_out():
    marks = [Mark(0, 60, "rest"), Mark(20, 10, "Photic"), Mark(70, 20, "Drowsy")]
    assert rest(marks, annotation="rest") == [(0, 20), (30, 60)]
    assert rest(marks, annotation="drowsy") == [(70, 90)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"annotation": "go"}, "marks an instant"),
        ({"annotation": "rest"}, "No annotation is called 'rest'.*'eyes open'"),
        ({"annotation": "eyes closed", "until": "opne"}, "No annotation is called 'opne'"),
        ({"chosen": [(0, 5000)]}, "past the end"),
    ],
)
def test_ambiguous_choices_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        rest([*MARKERS, Mark(5, 0, "go")], **options)


@pytest.mark.parametrize("seed", range(20))
def test_each_wanted_second_is_used_once_and_every_other_has_one_reason(seed):
    rng = np.random.default_rng(seed)
    texts = ["rest", "BAD_x", "rest", "Photic", "rest", "eyes open"]
    marks = [Mark(rng.integers(100), rng.integers(2, 30), text) for text in texts]
    covered = {text: np.zeros(100, bool) for text in texts}
    for onset, duration, text in marks:
        covered[text][onset : onset + duration] = True
    found, counts = select(marks, 100, EegOptions(annotation="rest")), np.zeros((2, 100))
    for row, spans in zip(counts, (found.rest, sum(found.left_out.values(), [])), strict=True):  # noqa: RUF017
        for start, stop in spans:
            row[int(start) : int(stop)] += 1
    wanted = covered["rest"] & ~covered["BAD_x"] & ~covered["Photic"]
    if (covered["rest"] & ~covered["eyes open"]).any():
        wanted &= ~covered["eyes open"]
    assert (counts == [wanted, ~wanted]).all()
