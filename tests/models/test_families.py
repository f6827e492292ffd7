import numpy as np
import pytest

from mcnnrf.models.feature_families import MOST, cluster_families, find_families
from mcnnrf.models.stack.learners import spectrum

CHANNELS = ["O1", "O2", "Fz", "Cz", "T7", "Fp1"]


@pytest.mark.parametrize(
    ("pattern", "family"),
    [
        ("eeg:relpower_theta_{}", "relpower_theta"),
        ("eeg:coherence_alpha_{}_P4", "coherence_alpha"),
        ("{}.Alpha1 power", "alpha1_power"),
        ("eeg:logvar_alpha_00{1}", "logvar_alpha"),
        ("mri:lh_{2}_thickness", "thickness"),
        ("x{1}", "other"),
    ],
)
def test_families_from_names(pattern, family):
    names = [pattern.format(name, at, "abcdef"[at]) for at, name in enumerate(CHANNELS)]
    assert find_families([*names, "eeg:dominant_frequency"]) == (family,) * 6 + ("other",)


def test_the_number_of_families_is_bounded():
    names = [f"{'a' * length}_{channel}" for length in range(1, 60) for channel in CHANNELS]
    assert len(set(find_families(names))) == MOST + 1


def test_clusters_are_the_columns_that_vary_together():
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.arange(60) % 4)
    Z = rng.normal(size=(100, 4))[:, truth] + 0.5 * rng.normal(size=(100, 60))
    found = cluster_families(Z, spectrum(Z).axes)
    assert {tuple(c) for c in found} == {tuple(np.flatnonzero(truth == k)) for k in range(4)}
