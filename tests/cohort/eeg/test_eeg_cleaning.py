"""States, artefacts and bad channels; and the page that shows them."""

import re
from xml.etree import ElementTree

import mne
import numpy as np
import pandas as pd
import pytest
import scipy.signal
from benchmarks import eeg_cleaning as real
from tests.cohort.eeg.files import RATE, bids, edf, rhythm
from tests.cohort.eeg.test_eeg_reading import raw_of, read

from mcnnrf.cli import main
from mcnnrf.cohort.eeg import EegOptions, raw_features
from mcnnrf.cohort.eeg.channels import CHANNELS
from mcnnrf.cohort.eeg.cleaning import remove_blinks
from mcnnrf.cohort.eeg.filtering import filtered_epochs
from mcnnrf.cohort.eeg.reading import Opened
from mcnnrf.errors import InputError

CLOSED_THEN_OPEN = np.hstack([rhythm(30), rhythm(30, seed=1, size=2)])


def test_the_filter_is_mnes(recording):
    raw = recording(40, 500)
    opened = Opened.of(raw, {})
    found = np.hstack(list(filtered_epochs(opened, opened.names, [(0, 40)], 40).signal))
    expected = raw.copy().filter(1, 40, l_trans_bandwidth=1, h_trans_bandwidth=5)
    gaps = found - scipy.signal.resample(expected.get_data(units="uV"), 40 * 128, axis=1)
    assert gaps[:, 256:-256].std() < 0.001 * found.std()


def test_open_eyes_give_the_reactivity_and_nothing_else(tmp_path):
    edf(tmp_path / "a.edf", CLOSED_THEN_OPEN, notes=[(0, 0, "Augen zu"), (30, 0, "Augen auf")])
    edf(tmp_path / "b.edf", rhythm(30))
    assert main(["features", "eeg", str(tmp_path), "-o", str(tmp_path / "eeg.csv")]) == 0
    table = pd.read_csv(tmp_path / "eeg.csv", index_col=0)
    reactivity = table.filter(like="reactivity")
    assert table.drop(columns=reactivity.columns).diff().abs().max(axis=None) < 0.01
    assert list(reactivity.notna().sum(axis=1)) == [20, 0]
    alpha = [
        raw_features(raw_of(half))["logpower_alpha_O1"] for half in np.split(CLOSED_THEN_OPEN, 2, 1)
    ]
    assert reactivity.loc["a", "alpha_reactivity_O1"] == pytest.approx(
        alpha[0] - alpha[1], abs=0.05
    )


@pytest.mark.parametrize(
    "notes", [[(0, 0, "S 1"), (30, 0, "S 2")], [(30, 0, "silmät auki")], [(30, 30, "Block B")]]
)
def test_unknown_markers_are_asked_about_only_if_the_signal_changes_there(tmp_path, notes):
    edf(tmp_path / "p.edf", CLOSED_THEN_OPEN, notes=notes)
    assert f"{notes[-1][2]!r} divide it into different states" in read(tmp_path)[1]["reason"]
    assert read(tmp_path, whole=True)[1]["included"]
    edf(tmp_path / "p.edf", rhythm(60), notes=notes)
    assert read(tmp_path)[1]["usable_seconds"] == 60


def test_codes_on_a_trigger_channel_or_in_events_are_markers_too(tmp_path):
    codes = np.zeros((1, 60 * RATE))
    codes[0, [0, 30 * RATE]] = 1, 2
    trigger = mne.io.RawArray(codes, mne.create_info(["Status"], RATE, "stim"))
    with pytest.raises(InputError, match="'Trigger/2' divide it"):
        raw_features(raw_of(CLOSED_THEN_OPEN).add_channels([trigger]))
    events = "onset\tduration\ttrial_type\tvalue\n0\t30\trest\t1\n30\t30\trest\t2"
    edf(bids(tmp_path, events=events), CLOSED_THEN_OPEN)
    assert "'rest/2' divide it" in read(tmp_path)[1]["reason"]
    assert read(tmp_path, annotation="1")[1]["usable_seconds"] == 30


def test_drowsy_stretches_go_and_steady_slowing_stays(tmp_path):
    edf(tmp_path / "drowsy.edf", np.hstack([rhythm(60), rhythm(60, 6, size=12)]))
    features, quality = read(tmp_path)
    assert features["dominant_frequency_O1"] == pytest.approx(10, abs=0.1)
    assert (50 <= quality["drowsy_seconds"] <= 70, quality["drowsiness"] > 0.2) == (True, True)
    assert read(tmp_path, keep_drowsy=True)[0]["dominant_frequency_O1"] < 9
    edf(tmp_path / "slow.edf", rhythm(120, 6))
    features, quality = read(tmp_path / "slow.edf")
    assert features["dominant_frequency_O1"] == pytest.approx(6, abs=0.1)
    assert (quality["usable_seconds"], quality["drowsiness"] < 0.05) == (120, True)


@pytest.mark.parametrize("sign", [1, -1])
def test_blinks_are_removed_whichever_way_up(recording, sign):
    signal = recording(120, real.RATE).get_data(units="uV")
    spoilt = signal.copy()
    real.blinks(spoilt, np.random.default_rng(0))
    before, after = (
        (way(sign * spoilt) - way(signal))["logpower_delta_Fp1"]
        for way in (real.uncleaned, real.cleaned)
    )
    assert abs(after) < before / 5


def test_bursts_of_frontal_delta_are_no_blinks():
    epochs = np.random.default_rng(0).normal(0, 5, (60, 19, 256))
    wave = 60 * np.sin(2 * np.pi * 2 * np.arange(256) / 128) * np.hanning(256) ** 0.5
    epochs[::6, :7] += np.outer([1, 1, 0.5, 0.6, 0.6, 0.6, 0.5], wave)
    before = epochs.copy()
    assert remove_blinks(epochs, CHANNELS) == 0
    assert (epochs == before).all()


@pytest.mark.parametrize("fault", [name for name in real.FAULTS if "Drowsy" not in name])
def test_a_fault_in_a_real_recording_is_mended_or_left_empty(real_data, fault):
    spoil, feature = real.FAULTS[fault]
    for number in (2, 41, 72):
        signal = real.read(next(real_data.glob(f"ds004504/sub-{number:03}/eeg/*.edf")))
        spoilt = signal.copy()
        spoil(spoilt, np.random.default_rng(number))
        before, after = (way(spoilt) - way(signal) for way in (real.uncleaned, real.cleaned))
        assert pd.notna(real.cleaned(signal)[feature])
        assert after.notna().any() == (spoil is not real.lowpass)
        assert not abs(after[feature]) > abs(before[feature]) / 5


def test_each_kind_of_bad_channel_is_named(tmp_path):
    rng = np.random.default_rng(0)
    signal = (
        rng.normal(size=(19, 4)) @ rhythm(40)[:4] + 0.4 * rhythm(40, seed=1) + rhythm(40, seed=2)[0]
    )
    signal = mne.filter.filter_data(signal, RATE, None, 60)
    signal[1] = rng.normal(0, 0.8, signal.shape[1])
    signal[4] = np.roll(signal[4], 999)
    signal[7] += mne.filter.filter_data(rng.normal(0, 28, signal.shape[1]), RATE, 28, None)
    signal[13] = signal[14] + rng.normal(0, 0.2, signal.shape[1])
    edf(tmp_path / "p.edf", signal)
    expected = "Fp2 (dead), Fz (unrelated), T7 (muscle), P3 (bridged), Pz (bridged)"
    assert read(tmp_path)[1]["bad_channels"] == expected


def test_a_flat_vertex_is_the_reference_only_if_the_others_share_its_signal(recording):
    raw = recording()
    signal, flat = raw.get_data(), np.arange(19)[:, None] == CHANNELS.index("Cz")
    against, broken = (mne.io.RawArray(x, raw.info) for x in (signal - signal[9], signal * ~flat))
    assert (raw_features(against) - raw_features(raw)).abs().max(skipna=False) < 0.01
    assert np.isnan(raw_features(broken)["logpower_alpha_Cz"])


def test_a_recording_with_open_eyes_throughout_says_so():
    raw = raw_of(rhythm(30)).set_annotations(mne.Annotations([0], [0], ["EO"]))
    with pytest.raises(InputError, match=r"eyes open, 30 s; see --whole"):
        raw_features(raw)
    assert raw_features(raw, EegOptions(annotation="eyes open")).notna().all()


def test_the_page_shows_everyone_with_the_doubtful_first_and_text_as_text(tmp_path, capsys):
    edf(tmp_path / "in/a.edf", rhythm(30), notes=[(3, 0, "<script>x</script>")])
    edf(tmp_path / "in/b<i>.edf", np.hstack([rhythm(60), rhythm(60, 6)]))
    edf(tmp_path / "in/c.edf", rhythm(12))
    (tmp_path / "in/d.edf").write_text("broken")
    command = ["features", "eeg", str(tmp_path / "in"), "-o", str(tmp_path / "eeg.csv")]
    assert main(command) == 0
    assert "worth a look: 'b<i>'" in capsys.readouterr().out
    page = (tmp_path / "eeg_quality.html").read_text("utf-8")
    assert re.findall("<h2>(.*)</h2>", page) == ["c", "d", "b&lt;i&gt;", "a"]
    assert not re.search("<script|https?:|nan", page)
    drawn = [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page, re.S)]
    traces = [svg for svg in drawn if svg.get("aria-label") == "Trace"]
    assert [len(svg.findall("text")) for svg in traces] == [19, 19]
    assert "drowsy, " in page
    (tmp_path / "eeg_quality.html").write_text("my notes")
    assert main(command) == 1
    assert (tmp_path / "eeg_quality.html").read_text() == "my notes"
