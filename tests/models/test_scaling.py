import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from mcnnrf.models.scaling import fit_scaling


def test_tame_columns_get_ordinary_standard_scores():
    X = np.random.default_rng(0).uniform(-1, 5, size=(50, 4))
    X[::7, 1] = np.nan
    expected = np.nan_to_num(StandardScaler().fit_transform(X))
    np.testing.assert_allclose(fit_scaling(X).scores(X), expected)


def test_gross_outliers_do_not_flatten_a_column():
    X = np.random.default_rng(0).normal(size=(100, 1))
    X[:3, 0] = 1e9, -1e4, 999
    scores = fit_scaling(X).scores(X)[:, 0]
    assert scores[3:].std() == pytest.approx(1, abs=0.02)
    assert scores[:3].tolist() == [3, -3, 3]


def test_skewed_positive_columns_are_logged():
    normal = np.random.default_rng(0).normal(size=(200, 1))
    scaling = fit_scaling(1e-12 * np.exp(1.5 * normal))
    expected = fit_scaling(normal).scores(normal)
    np.testing.assert_allclose(scaling.scores(1e-12 * np.exp(1.5 * normal)), expected, atol=1e-9)
    assert scaling.scores(np.array([[0.0], [-1.0], [np.nan]]))[:, 0].tolist() == [-3, -3, 0]


def test_constant_and_empty_columns_score_zero_but_a_rare_category_does_not():
    X = np.column_stack([np.full(70, 0.1), np.full(70, np.nan), np.arange(70) < 2])
    scores = fit_scaling(X).scores(np.array([[5.0, 5.0, 1.0]]))
    assert scores.tolist() == [[0, 0, 3]]
