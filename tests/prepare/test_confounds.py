import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from mcnnrf.errors import InputError
from mcnnrf.prepare.confounds import ConfoundRemover


def older_patients():
    random, y = np.random.default_rng(0), np.arange(600) % 2
    age = random.normal(70 + 8 * y, 5)
    X = pd.DataFrame({"mri:volume": 100 - 2 * age - 10 * y + random.normal(size=600)})
    X[random.random(600) < 0.2] = np.nan
    return X.assign(**{"eeg:empty": np.nan, "covariate:age": age, "covariate:patients only": y}), y


def test_equals_a_regression_on_the_controls_and_keeps_the_disease():
    X, y = older_patients()
    found = ConfoundRemover().fit_transform(X, y)
    assert list(found) == ["mri:volume", "eeg:empty"]
    assert found.isna().equals(X[list(found)].isna())
    controls = X[(y == 0) & X["mri:volume"].notna()]
    slope = LinearRegression().fit(controls[["covariate:age"]], controls["mri:volume"]).coef_[0]
    expected = X["mri:volume"] - slope * (X["covariate:age"] - X["covariate:age"][y == 0].mean())
    np.testing.assert_allclose(found["mri:volume"], expected, atol=1e-4)
    assert found["mri:volume"].groupby(y).mean().diff()[1] == pytest.approx(-10, abs=0.5)


def test_needs_a_covariate():
    X, y = older_patients()
    with pytest.raises(InputError, match="at least one 'covariate:"):
        ConfoundRemover().fit(X[["mri:volume"]], y)
