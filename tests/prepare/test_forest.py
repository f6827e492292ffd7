import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

from mcnnrf.prepare.forest import Forest

X, Y = make_classification(500, 12, n_informative=4, random_state=0)


def test_agrees_with_scikit_learns_forest():
    ours = Forest(400).fit(X[:200], Y[:200])
    theirs = RandomForestClassifier(400, class_weight="balanced", random_state=0).fit(
        X[:200], Y[:200]
    )
    assert np.abs(ours.predict_proba(X[200:]) - theirs.predict_proba(X[200:])).mean() < 0.03
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.02)


def test_walks_its_trees_as_scikit_learn_does(monkeypatch):
    votes, fit = [], DecisionTreeRegressor.fit

    def recording(tree, *arguments, **options):
        votes.append(fit(tree, *arguments, **options).predict(X))
        return tree

    monkeypatch.setattr(DecisionTreeRegressor, "fit", recording)
    found = Forest(7).fit(X[:200], Y[:200]).predict_proba(X)[:, 1]
    np.testing.assert_allclose(found, np.mean(votes, axis=0))


def test_unequal_classes_count_equally():
    forest = Forest().fit(np.ones((100, 2)), ["ill"] * 20 + ["well"] * 80)
    assert forest.predict_proba([[1, 1]])[0, 0] == pytest.approx(0.5, abs=0.03)
