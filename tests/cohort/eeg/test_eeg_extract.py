import os
import shutil
import signal
import subprocess
import sys
import time

import edfio
import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest

from mcnnrf.cli import main
from mcnnrf.cohort.eeg import EegOptions, eeg_features, raw_features
from mcnnrf.cohort.eeg.channels import CHANNELS
from mcnnrf.errors import InputError
from mcnnrf.files import STUDIES


def by_id(path, **options):
    return [t.set_index("participant_id") for t in eeg_features(path, EegOptions(**options))]


def test_every_format_agrees_and_a_damaged_file_stops_nothing(recording, save, tmp_path, capsys):
    raw = recording()
    for name in ["007.edf", "b.bdf", "c.vhdr", "site/d.set", "e_raw.fif"]:
        save(raw, tmp_path / "in" / name)
    (tmp_path / "in/007.edf").rename(tmp_path / "in/007.EDF")
    for name in ["broken.edf", "._007.edf"]:
        (tmp_path / "in" / name).write_text("not a recording")
    for _ in range(2):  # the command may replace its own output
        assert main(["features", "eeg", str(tmp_path / "in"), "-o", str(tmp_path / "eeg.csv")]) == 0
    assert "Left out broken: The file could not be read" in capsys.readouterr().err
    table = pd.read_csv(tmp_path / "eeg.csv", dtype={"participant_id": str}, index_col=0)
    assert list(table.index) == ["007", "b", "c", "d", "e"]
    assert (table - raw_features(raw)).abs().max(axis=None) < 0.01
    quality = pd.read_csv(tmp_path / "eeg_quality.csv")
    assert list(quality["included"]) == [True, True, False, True, True, True]
    assert set(quality["usable_seconds"].dropna()) == {24}


def test_the_rate_and_filter_of_an_ecg_channel_do_not_count(recording, tmp_path):
    raw = recording()
    signals = [
        edfio.EdfSignal(
            x * 1e6, 128, label=f"EEG {name}-Ref", physical_dimension="uV", prefiltering="LP:45Hz"
        )
        for name, x in zip(raw.ch_names, raw.get_data(), strict=True)
    ]
    ecg = edfio.EdfSignal(np.sin(np.arange(24 * 512)), 512, label="ECG", prefiltering="LP:15Hz")
    edfio.Edf([ecg, *signals]).write(tmp_path / "a.edf")
    features, quality = by_id(tmp_path)
    assert list(quality.loc["a", ["sampling_hz", "lowpass_hz"]]) == [128, 45]
    assert (features.loc["a"] - raw_features(raw)).abs().max() < 0.01


@pytest.mark.parametrize("name", ["a.edf", "a.vhdr", "a.set"])
def test_annotations_in_any_language_are_found(recording, save, tmp_path, name):
    raw = recording(40).set_annotations(mne.Annotations([4], [30], ["yeux fermés"]))
    save(raw, tmp_path / name)
    assert by_id(tmp_path, annotation="Yeux fermés")[1].loc["a", "usable_seconds"] == 30


def test_artefacts_and_bad_channels_are_left_out(recording, save, tmp_path):
    clean = recording(60)
    data, rng = clean.get_data(), np.random.default_rng(1)
    data[0, 128 * 5 - 20 : 128 * 5 + 20] += 4e-4 * np.hanning(40)  # a blink
    data[7, 128 * 20 + 30 : 128 * 22 - 30] += rng.normal(scale=2e-5, size=196)  # muscle
    data[12, 128 * 31] = np.nan
    data[:, 128 * 40 : 128 * 42] = 0
    data[3], data[4], data[5] = 1e-3, *rng.normal(scale=2e-4, size=(2, data.shape[1]))
    raw = mne.io.RawArray(data, clean.info, first_samp=1280).drop_channels("Cz")
    raw.info["bads"] = ["F4"]
    save(raw.set_annotations(mne.Annotations([50], [4], ["BAD_talking"])), tmp_path / "a_raw.fif")
    features, quality = (table.loc["a"] for table in by_id(tmp_path))
    assert quality["bad_channels"] == "F3 (flat), Fz (noisy), F4 (marked), Cz (absent)"
    assert list(quality[["selected_seconds", "usable_seconds", "channels"]]) == [56, 48, 15]
    assert (features.isna() == features.index.str.contains("F3|Fz|F4|Cz")).all()
    assert (features - raw_features(clean)).filter(like="logpower").abs().max() < 0.15


def test_unusable_recordings_get_a_reason(recording, save, tmp_path, capsys):
    raw = recording()
    cases = {
        "Only 12 s": recording(12),
        "removed the delta band": raw.copy().filter(5, None),
        "--max-hz 35": raw.copy().filter(None, 35),
        "check the file's units": mne.io.RawArray(raw.get_data() * 1e6, raw.info),
    }
    for number, case in enumerate(cases.values()):
        save(case, tmp_path / f"{number}_raw.fif")
    assert main(["features", "eeg", str(tmp_path), "-o", str(tmp_path / "eeg.csv")]) == 1
    assert "Nobody could be included" in capsys.readouterr().err
    reasons = pd.read_csv(tmp_path / "eeg_quality.csv")["reason"]
    assert [text in reason for text, reason in zip(cases, reasons, strict=True)] == [True] * 4
    assert not (tmp_path / "eeg.csv").exists()


def test_a_very_long_recording_is_refused():
    samples = np.broadcast_to(0.0, (19, 3 * 3600 * 100))
    with pytest.raises(InputError, match="limit of 2 hours"):
        raw_features(mne.io.RawArray(samples, mne.create_info(list(CHANNELS), 100, "eeg")))


@pytest.mark.filterwarnings("ignore")
def test_bids_choices_and_sidecars(recording, tmp_path):
    for subject, session, task in [["1", "a", "rest"], ["1", "b", "rest"], ["2", "a", "oddball"]]:
        path = mne_bids.BIDSPath(subject, session, task, root=tmp_path)
        mne_bids.write_raw_bids(recording(40), path, format="EDF", allow_preload=True)
    chosen = path.copy().update(subject="1", task="rest", datatype="eeg", suffix="eeg")
    mne_bids.mark_channels(chosen, ch_names=["T7"], status="bad")
    chosen.update(suffix="events", extension=".tsv").fpath.write_text(
        "onset\tduration\ttrial_type\n0\t30\teyes_closed\n10\t4\tBAD_move\n30\t10\teyes_open\n"
    )
    shutil.copytree(tmp_path / "sub-1", tmp_path / "derivatives/sub-1")
    for options, message in [
        ({}, r"several tasks \(oddball, rest\)"),
        ({"task": "rest"}, r"sub-1 has several sessions \(a, b\)"),
        ({"task": "sleep"}, "Found: oddball, rest"),
    ]:
        with pytest.raises(InputError, match=message):
            by_id(tmp_path, **options)
    features, quality = by_id(tmp_path, task="Rest", session="ses-a", annotation="eyes closed")
    assert list(features.index) == ["sub-1"]
    assert list(quality.loc["sub-1", ["usable_seconds", "bad_channels"]]) == [26, "T7 (marked)"]
    assert "No EEG recording" in quality.loc["sub-2", "reason"]


@pytest.mark.parametrize(
    "sheet",
    [
        "file,participant_id,start,stop\nx1.edf,007,30,60\ngone.edf,008,,\n",
        "Our list\n\nID;File name;Start (s);End (s)\n007;X1;0:00:30;\n\n008;gone;;\n",
    ],
)
def test_a_sheet_gives_ids_and_spans(recording, save, tmp_path, sheet):
    halves = [recording(30, alpha_hz=hz).get_data() for hz in (11, 7)]
    for name in ("x1.edf", "x2.edf"):
        save(mne.io.RawArray(np.hstack(halves), recording().info), tmp_path / name)
    (tmp_path / "sheet.csv").write_text(sheet)
    features, quality = by_id(tmp_path, sheet=tmp_path / "sheet.csv")
    assert list(features.index) == ["007"]
    assert features.loc["007", "dominant_frequency_O1"] == pytest.approx(7, abs=0.3)
    assert "was not found" in quality.loc["008", "reason"]
    assert list(quality.loc["", ["file", "reason"]]) == ["x2.edf", "Not in the sheet."]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (None, "would both have the id 'rest'"),
        ("file,participant_id\nrest.edf,1", "could be"),
        ("file,participant_id\na/rest,1\nb/rest,1", "more than one file"),
        ("file,participant_id\na/rest,1\na/rest,2", "belongs to one person"),
        ("file,participant_id\na/rest,", "needs both"),
        ("file,participant_id,start\na/rest,1,2:30", "h:mm:ss"),
        ("file,participant_id,start,stop\na/rest,1,30,10", "must stop after"),
        ("file,participant_id,start,duration\na/rest,1,30,10", "'duration' is not understood"),
        ("file,participant_id,start (min)\na/rest,1,3", "is not understood"),
    ],
)
def test_ambiguous_files_and_sheets_are_refused(tmp_path, sheet, message):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "rest.edf").touch()
    (tmp_path / "sheet.csv").write_text(f"{sheet}\n")
    with pytest.raises(InputError, match=message):
        by_id(tmp_path, sheet=sheet and tmp_path / "sheet.csv")


@pytest.mark.parametrize("name", ["eeg.csv", "eeg_quality.csv"])
def test_a_users_table_is_never_overwritten(tmp_path, capsys, name):
    (tmp_path / name).write_text("participant_id,file\n1,a.edf\n")
    command = ["features", "eeg", str(tmp_path), "-o", str(tmp_path / "eeg.csv")]
    assert main(command) == main([*command, "--sheet", str(tmp_path / name)]) == 1
    errors = capsys.readouterr().err
    assert "not known to be from `mcnnrf features eeg`" in errors
    assert "is one of the inputs" in errors
    assert (tmp_path / name).read_text() == "participant_id,file\n1,a.edf\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_agree_with_one_process_and_die_with_it(recording, save, tmp_path):
    for seed in range(4):
        save(recording(seed=seed), tmp_path / f"{seed}.edf")
    script = (
        "import multiprocessing, sys; from mcnnrf.cohort.eeg import eeg_features\n"
        "eeg_features(sys.argv[1], jobs=2)[0].to_pickle(sys.argv[1] + '/table.pkl')\n"
        "print(*(child.pid for child in multiprocessing.active_children()), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as parent:
        workers = parent.stdout.readline().decode().split()
        parent.send_signal(signal.SIGKILL)
    assert len(workers) == 2
    pd.testing.assert_frame_equal(pd.read_pickle(tmp_path / "table.pkl"), eeg_features(tmp_path)[0])
    deadline = time.monotonic() + 30
    while any(os.path.exists(f"/proc/{pid}/exe") for pid in workers):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_sample_files_from_other_tools(real_data):
    features, quality = by_id(real_data / "formats/eeg", min_seconds=10)
    assert list(features.index) == ["Subject31_1", "sub-001_eeg_chunk_2"]
    assert features.notna().all(axis=None)
    assert "Only 2 s" in quality.loc["sub-01", "reason"]


def test_the_shipped_table_is_what_the_command_writes(real_data, tmp_path):
    folder, output = real_data / "ds004504", tmp_path / "eeg.csv"
    assert main(["features", "eeg", str(folder), "-o", str(output), "--jobs", "1"]) == 0
    shipped = pd.read_csv(STUDIES / "ds004504-eeg.csv")
    pd.testing.assert_frame_equal(pd.read_csv(output), shipped, atol=2e-3)
