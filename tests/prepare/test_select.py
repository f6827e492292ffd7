import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from mcnnrf.errors import InputError
from mcnnrf.prepare import mrmr, select
from mcnnrf.prepare.mrmr import mrmr_ranking
from mcnnrf.prepare.select import MRMRSelector, nested_ridge_scores


def table(seed, people=60, features=30):
    random = np.random.default_rng(seed)
    y = np.arange(people) % 2
    X = random.normal(size=(people, features)) + random.normal(size=(people, 1))
    return X + y[:, None] * random.uniform(0, 1, features), y


def textbook_mrmr(X, y, count, criterion):
    if criterion == "MIQ":
        levels = np.digitize((X - X.mean(0)) / X.std(0), [-0.5, 0.5]).T
        relevance = np.array([mutual_info_score(y, a) for a in levels])
        redundancy = np.array([[mutual_info_score(a, b) for a in levels] for b in levels])
    else:
        relevance, redundancy = f_classif(X, y)[0], np.abs(np.corrcoef(X.T))
    chosen = [relevance.argmax()]
    while len(chosen) < count:
        mean = redundancy[chosen].clip(1e-3).mean(axis=0)
        score = relevance - mean if criterion == "FCD" else relevance / mean
        score[chosen] = -np.inf
        chosen.append(score.argmax())
    return chosen


@pytest.mark.parametrize("criterion", mrmr.CRITERIA)
@pytest.mark.parametrize(("seed", "lookahead"), [(0, 1), (1, 3), (2, 192)])
def test_ranking_equals_the_textbook(criterion, seed, lookahead, monkeypatch):
    monkeypatch.setattr(mrmr, "LOOKAHEAD", lookahead)
    X, y = table(seed, people=151, features=16)
    for count in (7, 16):
        assert list(mrmr_ranking(X, y, count, criterion)) == textbook_mrmr(X, y, count, criterion)


def test_constant_columns_never_rank_and_copies_rank_once():
    X, y = table(0, features=4)
    X = np.column_stack([np.full(60, 0.1), X, X, y])
    ranking = mrmr_ranking(X, y, 50)
    assert ranking[0] == 9
    assert sorted(ranking) == list(range(1, 10))
    with pytest.raises(InputError, match="FCQ, FCD, MIQ; got 'fcq'"):
        mrmr_ranking(X, y, 3, "fcq")


def test_one_factorisation_equals_a_ridge_classifier_per_size():
    X, y = table(0, people=30, features=40)
    found = nested_ridge_scores(X[:20], y[:20], X[20:])
    for size in (1, 10, 40):
        expected = RidgeClassifier().fit(X[:20, :size], y[:20]).decision_function(X[20:, :size])
        np.testing.assert_allclose(found[:, size - 1], expected, atol=1e-9)


def test_inner_folds_rank_afresh_so_noise_scores_at_chance():
    X, y = np.random.default_rng(0).random((100, 1500)), np.arange(100) % 2
    assert MRMRSelector(max_features=50).fit(X, y).scores_.max() < 0.68


def test_importance_check_keeps_mrmr_order():
    X, y = table(1, features=45)
    selector = MRMRSelector(width=4).fit(X, y)
    assert list(selector.sizes_) == [10, 20, 30, 40, 45]
    assert selector.best_size_ == selector.sizes_[selector.scores_.argmax()]
    places = [list(mrmr_ranking(X, y, selector.best_size_)).index(f) for f in selector.selected_]
    assert len(places) == 4
    assert places == sorted(places)


@pytest.mark.parametrize("constant", [False, True])
def test_pads_a_narrow_table(constant):
    X, y = table(0, features=1)
    X = pd.DataFrame(X * (not constant), columns=["only"])
    found = MRMRSelector(width=4).set_output(transform="pandas").fit_transform(X, y)
    assert found.shape == (60, 4)
    assert (found.iloc[:, 1:] == 0).all(axis=None)
    assert found.columns[0] == ("padding0" if constant else "only")


def test_inner_folds_are_given_the_groups(monkeypatch):
    X, y = table(0)
    groups, real, seen = np.arange(60) % 20, select.stratified_folds, []
    monkeypatch.setattr(select, "stratified_folds", lambda *a: seen.extend(real(*a)) or seen)
    MRMRSelector().fit(X, y, groups=groups)
    assert [set(groups[train]) & set(groups[test]) for train, test in seen] == [set()] * 5


def test_works_in_a_grid_search():
    search = GridSearchCV(
        make_pipeline(MRMRSelector(trees=10), RidgeClassifier()),
        {"mrmrselector__width": [4, 8]},
        cv=2,
    )
    assert search.fit(*table(0)).best_score_ > 0.6
