import numpy as np
import pytest

from mcnnrf.cohort.eeg.channels import CHANNELS, average_reference, match_channels
from mcnnrf.errors import InputError

OLD = [{"T7": "T3", "T8": "T4", "P7": "T5", "P8": "T6"}.get(name, name) for name in CHANNELS]
BANANA = ["Fp1-F7", "F7-T3", "T3-T5", "T5-O1", "Fp2-F8", "F8-T4", "T4-T6", "T6-O2", "Fz-Cz"]


@pytest.mark.parametrize(
    "form", ["{}", "EEG {}-REF", "EEG {}-LE", "{}.", "EEG_{}", "{}-A1", "{}:G2"]
)
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_clinical_names_map_to_one_set(form, case):
    labels = [case(form.format(name)) for name in OLD]
    others = ["ECG", "EEG A2-A1", "EEG T1-REF", "EOG Fp1", "Photic", "Oz", "T3-T5"]
    assert match_channels(others + labels) == (dict(zip(CHANNELS, labels, strict=True)), None)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (BANANA, "bipolar"),
        ([f"EEG {name.upper()}" for name in BANANA], "bipolar"),
        ([*CHANNELS, "T3"], "'T7' and 'T3' both name T7"),
        ([f"E{number}" for number in range(128)], "Only 0 of the 19"),
        ([f"{name}-A{1 + i % 2}" for i, name in enumerate(OLD)], r"different references \(A1, A2"),
    ],
)
def test_unusable_montages_are_named(labels, message):
    with pytest.raises(InputError, match=message):
        match_channels(labels)


def test_ear_references_can_be_accepted():
    labels = [f"{name}-A{1 + i % 2}" for i, name in enumerate(OLD)]
    assert len(match_channels(labels, allow_mixed_reference=True)[0]) == 19


def test_bad_channels_and_the_old_reference_have_no_influence():
    matrix = average_reference(frozenset({"Cz", "O1"}))
    assert not matrix[:, [CHANNELS.index("Cz"), CHANNELS.index("O1")]].any()
    assert matrix @ np.ones(19) == pytest.approx(0, abs=1e-6)
