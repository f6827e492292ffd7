import numpy as np
import pytest
from sklearn.linear_model import Ridge

from mcnnrf.models.stack import learners
from mcnnrf.models.stack.learners import Groups, Ridges, Sparse, Target


def ridge_scores(Z, target):
    return Ridges(Z, [slice(None)], target.groups).candidates(target)


def problem(width, grouped, people=30):
    rng = np.random.default_rng(width)
    labels = rng.permutation(np.arange(people) % 3 == 0).astype(int)
    Z = rng.normal(size=(people, width)) + rng.normal(size=(people, 1))
    Z[:, :2] += 2 * labels[:, None]
    groups = rng.integers(people // 2, size=people) if grouped else np.arange(people)
    return Z - Z.mean(axis=0), Target(labels, Groups(groups)), groups


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("width", [2, 8, 70])
def test_ridge_equals_refitting_without_each_group(width, grouped):
    Z, target, groups = problem(width, grouped)
    ((held_out,), (duals,)), y = ridge_scores(Z, target), target.values
    coef = duals @ learners.spectrum(Z).axes.T @ Z
    for at, penalty in list(enumerate(learners.ridge_penalties(Z)))[::3]:
        np.testing.assert_allclose(coef[at], Ridge(penalty).fit(Z, y).coef_, atol=1e-9)
        for group in np.unique(groups):
            out = groups == group
            expected = Ridge(penalty).fit(Z[~out], y[~out]).predict(Z[out]) - y[~out].mean()
            np.testing.assert_allclose(held_out[at, out], expected, atol=1e-9)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(("width", "people"), [(8, 30), (70, 30), (40, 400)])
def test_sparse_equals_refitting_without_each_group(width, people, grouped):
    Z, target, groups = problem(width, grouped, people)
    rules, y = Sparse(Z, learners.spectrum(Z), target.groups).candidates(target), target.values
    penalty = learners.SPARSE_PENALTIES[0] * max(Z.shape)
    cut = learners.THRESHOLDS[0] * np.sqrt(2 * np.log(width))
    spread = np.linalg.norm(Z - Ridge(penalty).fit(Z, Z).predict(Z), axis=0)

    def rule(rows):
        centred = Z[rows] - Z[rows].mean(axis=0)
        unexplained = penalty * np.linalg.inv(centred.T @ centred + penalty * np.eye(width))
        z = unexplained @ centred.T @ y[rows] / spread
        return unexplained @ (np.sign(z) * np.maximum(np.abs(z) - cut, 0) / spread)

    assert rules.coef[0].any()
    np.testing.assert_allclose(rules.coef[0], rule(groups >= 0), atol=1e-7)
    for group in np.unique(groups)[:15]:
        out = groups == group
        expected = (Z[out] - Z[~out].mean(axis=0)) @ rule(~out)
        np.testing.assert_allclose(rules.held_out[0, out], expected, atol=1e-7)


def test_choosing_among_many_useless_rules_does_not_flatter_the_blend():
    rng, best, blended = np.random.default_rng(0), [], []
    target = Target(np.arange(80) % 2, Groups(np.arange(80)))
    for _ in range(40):
        parts = [Z - Z.mean(axis=0) for Z in rng.normal(size=(20, 80, 10))]
        scores = [ridge_scores(Z, target)[0][0, 4] for Z in parts]
        held_out, _ = learners.blend(np.array(scores), target, np.square)
        best.append(max(np.corrcoef(s, target.values)[0, 1] for s in scores))
        blended.append(np.corrcoef(held_out, target.values)[0, 1])
    assert np.mean(best) > 0.2
    assert np.mean(blended) < 0.02


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("width", [12, 300])
@pytest.mark.parametrize("shared", [1, 30])
def test_single_precision_is_enough_even_for_nearly_equal_features(width, grouped, shared):
    Z, target, _ = problem(width, grouped, people=120)
    Z = Z + shared * Z[:, :1]
    Z /= Z.std(axis=0)
    exact, quick = (
        Ridges(Z.astype(kind), [slice(None)], target.groups).fit(target) for kind in ("f8", "f4")
    )
    tolerance = 0.005 if shared == 1 else 0.06  # standard deviations; the latter at r = 0.999
    np.testing.assert_allclose(quick.held_out, exact.held_out, atol=tolerance)
    np.testing.assert_allclose(Z @ quick.coef, Z @ exact.coef, atol=tolerance)
