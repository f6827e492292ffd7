"""Files as hospitals export them. All are made up."""

import json
import re

import mne
import numpy as np
import pytest
import scipy.signal
from tests.cohort.eeg import files
from tests.cohort.eeg.files import NAMES, RATE, edf, rhythm

from mcnnrf.cohort.eeg import EegOptions, eeg_features, raw_features
from mcnnrf.cohort.eeg.channels import CHANNELS
from mcnnrf.cohort.eeg.nets import HYDROCEL, names_of
from mcnnrf.errors import InputError

SIGNAL = rhythm(30)


def raw_of(signal):
    return mne.io.RawArray(signal * 1e-6, mne.create_info(NAMES, RATE, "eeg"), verbose="error")


def read(path, **options):
    """The first row of each table; no features if there are none."""
    features, quality = eeg_features(path, EegOptions(**options))
    return features.iloc[0, 1:].astype(float) if len(features) else None, quality.iloc[0]


def assert_same(path, signal=SIGNAL, **options):
    features, quality = read(path, **options)
    assert quality["reason"] == ""
    gaps = (features - raw_features(raw_of(signal))).filter(regex="^logpower|posterior")
    assert gaps.dropna().abs().max() < 0.03
    assert gaps.filter(like="logpower").notna().all()


@pytest.mark.parametrize(
    ("name", "write"), [("p.lay", files.persyst), ("P.EEG", files.nihon_kohden)]
)
def test_clinical_formats_agree(tmp_path, name, write):
    write(tmp_path / name, SIGNAL)
    assert_same(tmp_path)
    assert len(eeg_features(tmp_path)[1]) == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["p-epo.fif", "p.set"])
def test_epoched_files_are_read_and_no_epoch_is_joined_to_the_next(tmp_path, name):
    for seconds, usable in ((3, 20), (1, None)):
        epochs = mne.make_fixed_length_epochs(raw_of(SIGNAL), seconds, preload=True)
        (epochs.export if name == "p.set" else epochs.save)(tmp_path / name, overwrite=True)
        features, quality = read(tmp_path)
        if usable:
            assert (quality["participant_id"], quality["usable_seconds"]) == ("p", usable)
            assert features["dominant_frequency_posterior"] == pytest.approx(10, abs=0.1)
        else:
            assert "Its epochs last 1 s" in quality["reason"]


def test_renamed_brainvision_files_are_read_together(tmp_path, save):
    save(raw_of(SIGNAL), tmp_path / "old.vhdr")
    for old in list(tmp_path.iterdir()):
        old.rename(old.with_stem("p007"))
    save(raw_of(rhythm(30, 6)), tmp_path / "old.vhdr")  # someone else has the old name now
    assert_same(tmp_path / "p007.vhdr")


def test_whatever_may_be_a_recording_is_named(tmp_path):
    edf(tmp_path / "a.edf", SIGNAL)
    for name in (
        "a.evt",
        "b.TRC",
        "c.EEG",
        "c.21E",
        "c.PNT",
        "d.e",
        "list.xlsx",
        "x.pdf",
        "README",
    ):
        (tmp_path / name).write_bytes(bytes(2000))
    (tmp_path / "samples.txt").write_text("1.5 " * 300_000)
    quality = eeg_features(tmp_path)[1].set_index("file")
    assert sorted(quality.index) == ["a.edf", "b.TRC", "c.EEG", "d.e", "samples.txt"]
    assert (quality["included"] == (quality["reason"] == "")).all()


@pytest.mark.parametrize("seed", range(5))
def test_spans_follow_the_clock_across_pauses(tmp_path, seed):
    pauses = np.random.default_rng(seed).integers(1, 300, 2).cumsum() + 0.5 * seed
    starts = (np.arange(75) + np.repeat([0, *pauses], 25)).tolist()
    signal = np.hstack([rhythm(25, hz) for hz in (12, 9, 6)])
    notes = [(starts[25], 25, "rest"), (starts[50], 25, "task")]
    edf(tmp_path / ("P.EDF" if seed % 2 else "p.edf"), signal, starts=starts, notes=notes)
    for name, hz in (("rest", 9), ("task", 6)):
        features = read(tmp_path, annotation=name)[0]
        assert features["dominant_frequency_posterior"] == pytest.approx(hz, abs=0.1)
    # Each stretch of 25 s has room for 12 epochs.
    assert read(tmp_path, whole=True)[1]["selected_seconds"] == 72


@pytest.mark.parametrize("unit", ["uv", "UV", "µV", "μV", "microV", b"\xb5V", b"\x83\xcaV", "MV"])
def test_any_spelling_of_the_unit(tmp_path, unit):
    edf(tmp_path / "p.edf", SIGNAL, unit=unit, step=1e-4 if unit == "MV" else 0.1)
    assert_same(tmp_path)


def test_a_unit_is_asked_for_and_spoils_no_file_that_has_one(tmp_path):
    edf(tmp_path / "none.edf", SIGNAL, unit="")
    edf(tmp_path / "right.edf", SIGNAL, unit="mV", step=1e-4)
    raw_of(SIGNAL * 1e6).save(tmp_path / "wrong_raw.fif")
    assert "--unit" in read(tmp_path / "none.edf")[1]["reason"]
    for path in tmp_path.iterdir():
        assert_same(path, unit="uV")
    with pytest.raises(InputError, match="--unit must be"):
        EegOptions(unit="ohm")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("HP:0.50 LP:30.0 N:50", [0.5, 30]),
        ("HP: 0,3 Hz; LP: 70 Hz", [0.3, 70]),
        ("HP:DC LP:1kHz", [0, 100]),
        ("HP:0.3s LP:35Hz", [0.531, 35]),
        ("LFF 1 HFF 70 Notch 60", [1, 70]),
        ("HP:-1.000 Hz LP:-2.0 Hz N:0.0", [0, 100]),
        ("HP:300ms LP:7.0e+01Hz N:50Hz", [0.531, 70]),
        ("0.5-30 Hz", [0.5, 30]),
        ("High cut 35Hz", [0, 35]),
    ],
)
def test_filters_in_a_header(tmp_path, header, expected):
    edf(tmp_path / "p.edf", SIGNAL, filters=header)
    assert list(read(tmp_path)[1][["highpass_hz", "lowpass_hz"]]) == expected


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"Lowpass": {"cutoff (Hz)": 30, "order": 4}, "Notch": {"frequency": 20}}, [0, 30]),
        ({"bandpass": {"range": "0.5-35 Hz", "Roll-off": "12dB/Octave"}}, [0.5, 35]),
        ({"first": {"type": "band-stop", "edges": [18, 22]}}, [0, 100]),
        ({"Offline lowpass": {"cutoff": 30, "dB/octave": 12, "poles": 4}}, [0, 30]),
        ({"a": {"about": "0,5-70 Hz, notch 50 Hz"}, "b": {"Low cutoff (s)": 10}}, [0.5, 70]),
        ("n/a", [0, 100]),
    ],
)
def test_filters_in_a_sidecar(tmp_path, filters, expected):
    edf(files.bids(tmp_path, eeg=json.dumps({"SoftwareFilters": filters})), SIGNAL)
    assert list(read(tmp_path)[1][["highpass_hz", "lowpass_hz"]]) == expected


def test_bids_tables_in_another_case_and_events_that_differ_in_value(tmp_path):
    rows = [f"{n.upper()}\teeg\tµV\t{'BAD' if n == 'Fz' else 'good'}\t0.1\t70" for n in NAMES[::-1]]
    channels = "\n".join(["name\ttype\tunits\tstatus\tlow_cutoff\thigh_cutoff", *rows])
    events = "onset\tduration\ttrial_type\tvalue\n0\t12\trest\t1\n12\t12\trest\t2\n24\tn/a\tn/a\t3"
    edf(files.bids(tmp_path, channels=channels, events=events), SIGNAL, unit="")
    found = read(tmp_path, annotation="rest")[1]
    assert list(found[["selected_seconds", "bad_channels", "lowpass_hz"]]) == [
        24,
        "Fz (marked)",
        70,
    ]


@pytest.mark.parametrize("method", ["fir", "iir"])
@pytest.mark.parametrize("hz", [20, 30])
def test_an_unstated_lowpass_is_seen_and_its_advice_works(tmp_path, hz, method):
    edf(tmp_path / "p.edf", mne.filter.filter_data(SIGNAL, RATE, None, hz, method=method))
    found = read(tmp_path)[1]
    assert "does not state" in found["reason"]
    assert found["lowpass_hz"] == pytest.approx(hz, abs=4)
    assert read(tmp_path, max_hz=max(found["lowpass_hz"], 20))[1]["included"]


def test_a_steep_spectrum_or_a_beta_peak_is_no_lowpass():
    for signal in (scipy.signal.lfilter([1], [1, -0.95], SIGNAL / 2), SIGNAL + rhythm(30, 22)[-1]):
        assert raw_features(raw_of(signal)).notna().all()


def nearest_of_the_19(montage):
    """For each electrode of a net, the 10-20 one that is nearest, and by what angle."""

    def directions(name):
        info = mne.create_info(mne.channels.make_standard_montage(name).ch_names, 1, "eeg")
        info.set_montage(name)
        places = np.array([channel["loc"][:3] for channel in info["chs"]])
        places -= mne.bem.fit_sphere_to_headshape(info, "eeg", verbose="error")[1]
        return dict(
            zip(info.ch_names, places / np.linalg.norm(places, axis=1)[:, None], strict=True)
        )

    usual = directions("biosemi64")
    return {
        k: max(CHANNELS, key=lambda n: usual[n] @ own) for k, own in directions(montage).items()
    }


@pytest.mark.parametrize(
    "montage",
    ["GSN-HydroCel-65_1.0", "GSN-HydroCel-129", "GSN-HydroCel-257", "biosemi128", "biosemi256"],
)
def test_a_nets_electrodes_are_taken_by_their_place(montage):
    nearest = nearest_of_the_19(montage)
    found = names_of([f"EEG {label}" for label in nearest], {})
    assert sorted(found.values()) == sorted(CHANNELS)
    assert {label: nearest[label[4:]] for label in found} == found


def test_biosemis_c3_is_not_the_10_20_one():
    labels = [f"{bank}{number}" for bank in "ABCD" for number in range(1, 33)]
    found = {name: label for label, name in names_of(labels, {}).items()}
    assert (found["C3"], found["Cz"]) == ("D19", "A1")
    assert names_of(labels[:64], {})["A13"] == "C3"


@pytest.mark.parametrize("vertex", [True, False])
def test_an_egi_file_against_its_vertex(tmp_path, recording, vertex):
    """The vertex is stored as zeros, or not at all."""
    signal = recording(30, RATE).get_data() * 1e6
    net = np.random.default_rng(0).normal(0, 5, (129, signal.shape[1]))
    net[np.array(HYDROCEL[128]) - 1] = signal
    files.egi(tmp_path / "p.raw", (net - net[-1])[: 128 + vertex])
    assert_same(tmp_path, signal)


def test_a_channel_map_names_the_rest(tmp_path):
    labels = [f"Kanal {number}" for number in range(18)] + ["Fp1"]  # which is really O2
    edf(tmp_path / "p.edf", SIGNAL, labels)
    assert re.search("Kanal 0.*--channels", read(tmp_path)[1]["reason"])
    rows = [f"{label.lower()};{name}" for label, name in zip(labels, NAMES, strict=True)]
    (tmp_path / "map.csv").write_text("\n".join(["Channel;Electrode", *rows, "x;Oz"]))
    assert_same(tmp_path, channels=tmp_path / "map.csv")
    with pytest.raises(InputError, match="to two of its channels"):
        names_of(labels, {"KANAL1": "O1", "KANAL2": "O1"})
