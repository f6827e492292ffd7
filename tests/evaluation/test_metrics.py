import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference

from mcnnrf.evaluation.metrics import METRICS, by_repeat, interval, scores, summarise
from mcnnrf.outcomes.folds import stratified_folds


def predictions(seed=0, people=100, folds=10, repeats=1, gap=1.5):
    random, labels = np.random.default_rng(seed), np.arange(people) % 2
    probability = stats.norm.cdf(random.normal(gap * (labels - 0.5)))
    table = pd.DataFrame({"model": "m", "protocol": "p", "condition": "", "label": labels})
    table = table.assign(person=range(people), group=range(people), probability=probability)
    if folds == 1:
        return table.assign(repeat=0, fold=0)
    return pd.concat(
        table.iloc[test].assign(repeat=repeat, fold=fold)
        for repeat in range(repeats)
        for fold, (_, test) in enumerate(stratified_folds(labels, None, folds, repeat))
    )


@pytest.mark.parametrize("seed", range(12))
def test_metrics_equal_scikit_learn(seed):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(40) < random.integers(2, 30)).astype(int)
    p = random.random(40).round(1) * (0.4 if seed == 0 else 1)  # ties; once, nobody is called
    called = p >= 0.5
    assert scores(y, p) == pytest.approx(
        {
            "auc": reference.roc_auc_score(y, p),
            "accuracy": reference.accuracy_score(y, called),
            "sensitivity": reference.recall_score(y, called),
            "specificity": reference.recall_score(y, called, pos_label=0),
            "precision": reference.precision_score(y, called, zero_division=0),
            "mcc": reference.matthews_corrcoef(y, called),
        }
    )


def test_auc_is_averaged_over_folds_and_the_rest_over_repeats():
    table = predictions(repeats=3)
    table["probability"] = (table["probability"] + 0.1 * table["repeat"]).clip(upper=1)
    found = summarise(table).set_index("metric")["value"]
    folds = [rows for _, rows in table.groupby(["repeat", "fold"])]
    assert found["auc"] == pytest.approx(
        np.mean([reference.roc_auc_score(r.label, r.probability) for r in folds])
    )
    mccs = [
        reference.matthews_corrcoef(r.label, r.probability >= 0.5)
        for _, r in table.groupby("repeat")
    ]
    assert found["mcc"] == pytest.approx(np.mean(mccs))
    np.testing.assert_allclose(by_repeat(table)[list(METRICS)].mean(), found)


def width(table):
    found = summarise(table)
    return (found["ci_high"] - found["ci_low"]).to_numpy()


def test_intervals_count_people_not_repeats():
    ten = width(predictions(repeats=10))
    assert (width(predictions(repeats=40)) > 0.9 * ten).all()
    assert (width(predictions(people=400, repeats=10)) < 0.65 * ten).all()


def test_repeat_visits_do_not_narrow_the_holdout_interval():
    once = predictions(folds=1)
    np.testing.assert_allclose(width(pd.concat([once] * 4)), width(once), rtol=0.02)


@pytest.mark.parametrize("folds", [1, 10])
def test_perfect_predictions_keep_an_interval(folds):
    found = summarise(predictions(people=40, folds=folds, gap=30))
    np.testing.assert_allclose(found[["value", "ci_high"]], 1)
    assert (found["ci_low"] < 0.92).all()


def test_intervals_cover_the_truth():
    share = stats.norm.cdf(0.75)
    truth = [stats.norm.cdf(1.5 / np.sqrt(2)), share, share, share, share, 2 * share - 1]
    found = [summarise(predictions(seed, folds=5, repeats=3)) for seed in range(100)]
    covered = np.mean([(f["ci_low"] <= truth) & (truth <= f["ci_high"]) for f in found], axis=0)
    assert covered.min() >= 0.9


def test_interval_is_wilsons_for_a_plain_share():
    expected = stats.binomtest(31, 40).proportion_ci(method="wilson")
    assert interval(31 / 40, 0, 40, stats.norm.ppf(0.975)) == pytest.approx(tuple(expected))
