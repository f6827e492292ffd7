import numpy as np

from mcnnrf.prepare.low_rank import LowRank, fit_loadings


def test_a_missing_cell_gets_its_gaussian_conditional_mean():
    random = np.random.default_rng(0)
    loadings = random.uniform(-0.5, 0.5, (6, 2))
    covariance = loadings @ loadings.T
    np.fill_diagonal(covariance, 1)
    scores, gone = random.normal(size=6), np.array([True, False, False, True, False, False])
    expected = covariance[gone][:, ~gone] @ np.linalg.solve(
        covariance[~gone][:, ~gone], scores[~gone]
    )
    row = np.where(gone, np.nan, 10 + 2 * scores)
    (filled,) = LowRank(np.full(6, 10.0), np.full(6, 2.0), loadings).fill(row[None])
    np.testing.assert_allclose(filled[gone], 10 + 2 * expected)
    np.testing.assert_array_equal(filled[~gone], row[~gone])


def test_fitted_factors_beat_the_mean_on_new_people():
    random = np.random.default_rng(1)
    X = 0.8 * random.normal(size=(400, 3)).repeat(10, axis=1) + 0.6 * random.normal(size=(400, 30))
    holed = np.where(random.random(X.shape) < 0.1, np.nan, X)
    filled = LowRank(np.zeros(30), np.ones(30), fit_loadings(holed[:200])).fill(holed[200:])
    assert ((filled - X[200:])[np.isnan(holed[200:])] ** 2).mean() < 0.5


def test_one_feature_is_filled_with_its_mean():
    imputer = LowRank(np.array([3.0]), np.ones(1), fit_loadings(np.ones((50, 1))))
    assert imputer.fill(np.array([[np.nan], [1.0]])).tolist() == [[3.0], [1.0]]
