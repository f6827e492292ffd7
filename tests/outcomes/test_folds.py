import numpy as np
import pytest

from mcnnrf.errors import InputError
from mcnnrf.outcomes.folds import most_folds, stratified_folds


@pytest.mark.parametrize("seed", range(60))
def test_folds_partition_keep_families_whole_and_hold_both_classes(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(random.integers(12, 60), size=80)
    labels = random.random(80) < random.uniform(0.15, 0.5)
    if seed % 2:
        labels = groups % 3 == 0
    folds = stratified_folds(labels, groups, min(10, most_folds(labels, groups)), seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(80))
    for train, test in folds:
        assert len(train) + len(test) == 80
        assert not set(groups[train]) & set(groups[test])
        assert 0 < labels[test].mean() < 1


def test_unrelated_people_are_spread_evenly():
    labels = np.arange(103) < 37
    tests = [test for _, test in stratified_folds(labels, None, 10, 0)]
    assert {labels[test].sum() for test in tests} == {3, 4}
    assert {len(test) for test in tests} == {10, 11}


def test_too_small_a_class_says_what_to_change():
    with pytest.raises(InputError, match=r"smaller group has 3\. Use fewer folds"):
        stratified_folds(np.arange(30) < 3, None, 5, 0)
