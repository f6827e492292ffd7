import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save

from mcnnrf.errors import InputError
from mcnnrf.saved import container, format1, load_model
from mcnnrf.saved.container import pack

FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"format{number}") for number in (1, 2))


@pytest.mark.parametrize("name", ["Stack", "MCNNRF"])
def test_models_of_format_1_still_give_their_probabilities(name):
    """These files were saved once, from a simulated cohort. Never make them again."""
    model = load_model(FORMAT_1 / f"{name}.mcnnrf")
    found = model.predict(FORMAT_1 / "eeg.csv", FORMAT_1 / "mri.csv")["probability"]
    expected = pd.read_csv(FORMAT_1 / "expected.csv", index_col=0)[name]
    assert expected.nunique() > 4
    np.testing.assert_allclose(found[expected.index], expected, atol=1e-5)


@pytest.mark.parametrize("version", [1, 2])
def test_every_set_of_modalities_and_covariates_keeps_its_probability(version, tmp_path):
    """The model of format 2 is that of format 1, saved again once. Never make them again."""
    tables = FORMAT_1 / "covariates"
    model = load_model(tables / "Stack.mcnnrf" if version == 1 else FORMAT_2 / "Stack.mcnnrf")
    expected = pd.read_csv(tables / "expected.csv", index_col=0)
    assert expected["modalities"].nunique() == 7
    for opened in (model, load_model(model.save(tmp_path))):
        found = opened.predict(*(tables / f"{name}.csv" for name in ("eeg", "mri", "covariates")))
        measured = expected["modalities"] != "covariates"
        assert set(found["note"][~measured]) == {"not scored: no EEG or MRI"}
        pd.testing.assert_frame_equal(
            found[measured][list(expected)], expected[measured], rtol=1e-10
        )


def test_a_model_is_a_plain_safetensors_file_with_the_same_bytes_each_time(saved, tmp_path):
    path = saved.save(tmp_path)
    arrays = load_file(path)
    assert arrays.keys() == saved.arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, saved.arrays[name], strict=True)
    assert path.read_bytes() == saved.save(tmp_path / "again").read_bytes()


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT", 3)
        saved.save(tmp_path)
    with pytest.raises(InputError, match="format 3, which is newer"):
        load_model(tmp_path)


@pytest.mark.parametrize("version", [1, 2])
def test_any_cut_or_changed_byte_is_refused(saved, tmp_path, version):
    path, random = saved.save(tmp_path), np.random.default_rng(0)
    whole = (FORMAT_1 / "Stack.mcnnrf" if version == 1 else path).read_bytes()
    for at in [*range(100), *random.integers(len(whole), size=100), len(whole) - 1]:
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(data)
            with pytest.raises(InputError, match=r"model\.mcnnrf: .*(damaged|newer)"):
                load_model(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data + b"\0", "damaged"),
        (lambda data: save({"weights": np.ones(2)}), "not an mcnnrf model"),
        (lambda data: pickle.dumps({"weights": [1]}), "not an mcnnrf model"),
    ],
)
def test_other_files_are_refused(saved, tmp_path, change, message):
    path = saved.save(tmp_path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "listed",
    [["float64", [10**15]], ["float64", [-1]], ["float64", [10**30]], ["object", [1]], "text"],
)
def test_a_stated_size_or_type_is_not_trusted(listed):
    body = json.dumps({"description": {}, "arrays": {"a": listed}}).encode() + b"\n" + bytes(8)
    data = f"mcnnrf model, format 1\n{hashlib.sha256(body).hexdigest()}\n".encode() + body
    with pytest.raises(InputError, match="does not fit its contents"):
        format1.unpack(data)


@pytest.mark.parametrize(
    ("name", "words", "array", "change", "message"),
    [
        ("Stack", {}, "stack/coef", lambda a: a[1:], "'stack/coef' is absent or malformed"),
        ("Stack", {}, "stack/mix", lambda a: a * np.nan, "'stack/mix' is absent or malformed"),
        ("Stack", {}, "stack/pairs", lambda a: np.array([[0, 2]]), "pairs do not fit"),
        ("MCNNRF", {}, "forest/left", lambda a: np.minimum(a, 0), "not made of trees"),
        ("MCNNRF", {}, "forest/right", lambda a: a + 10**6, "not made of trees"),
        ("MCNNRF", {}, "forest/roots", lambda a: a[::-1], "not made of trees"),
        ("MCNNRF", {}, "eeg/selected", lambda a: a + 1000, "does not fit its features"),
        ("MCNNRF", {"fusion": "my.module.Layer"}, "", None, "wrong at 'network.fusion'"),
        ("MCNNRF", {"filters": 10**6}, "", None, "larger than its weights"),
    ],
)
def test_an_edit_with_a_fresh_checksum_must_still_make_sense(
    tmp_path, name, words, array, change, message
):
    description, arrays = format1.unpack((FORMAT_1 / f"{name}.mcnnrf").read_bytes())
    if words:
        description["network"] |= words
    else:
        arrays[array] = change(arrays[array])
    (tmp_path / "model.mcnnrf").write_bytes(pack(description, arrays))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)


def test_a_failed_save_leaves_the_earlier_model_whole(saved, tmp_path, monkeypatch):
    earlier, write = saved.save(tmp_path).read_bytes(), Path.write_bytes

    def half_then_fail(path, data):
        write(path, data[: len(data) // 2])
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half_then_fail)
    with pytest.raises(OSError, match="No space"):
        saved.save(tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]
