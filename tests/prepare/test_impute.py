import numpy as np
import pytest
from sklearn.impute import KNNImputer
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mcnnrf.prepare.impute import WeightedKNNImputer


@pytest.mark.parametrize("seed", range(8))
def test_equals_knn_imputer_on_standardised_columns(seed):
    random = np.random.default_rng(seed)
    X = random.normal(5, 1, (60, 30)) * 10.0 ** random.integers(-6, 6, 30)
    X[random.random(X.shape) < random.uniform(0.02, 0.4)] = np.nan
    X[3:, 0] = np.nan  # fewer donors than neighbours
    X[:3, 0], X[-1] = [1, 2, 4], np.nan
    scaler, neighbours = StandardScaler().fit(X[:45]), int(random.integers(1, 12))
    reference = KNNImputer(n_neighbors=neighbours, weights="distance").fit(scaler.transform(X[:45]))
    found = WeightedKNNImputer(neighbours).fit(X[:45]).transform(X)
    np.testing.assert_allclose(
        scaler.transform(found), reference.transform(scaler.transform(X)), atol=1e-4
    )
    assert (found[~np.isnan(X)] == X[~np.isnan(X)]).all()


def test_keeps_empty_and_constant_columns():
    X = np.array([[np.nan, 0.1, 1], [np.nan, 0.1, 2], [np.nan, np.nan, 3], [np.nan, 0.1, 4]])
    np.testing.assert_allclose(WeightedKNNImputer().fit_transform(X)[:, :2], [[0, 0.1]] * 4)


@parametrize_with_checks([WeightedKNNImputer()])
def test_is_a_scikit_learn_transformer(estimator, check):
    check(estimator)
