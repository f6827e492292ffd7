import numpy as np
import pandas as pd
import pytest
from benchmarks import added_value
from scipy import stats
from sklearn.metrics import roc_auc_score

from mcnnrf.errors import InputError
from mcnnrf.evaluation.comparison import Check, Gain, compare, holm, standard_error, verdict
from mcnnrf.models.stack import Stack
from mcnnrf.outcomes.folds import stratified_folds
from mcnnrf.report.findings import comparisons_table


def tidy(labels, repeats, score):
    """`score(train, test)` gives the probabilities of models A and B."""
    parts = []
    for repeat in range(repeats):
        for fold, (train, test) in enumerate(stratified_folds(labels, None, 10, repeat)):
            for model, probability in zip("AB", score(train, test), strict=True):
                place = {"model": model, "protocol": "cv", "condition": "main"}
                place |= {"repeat": repeat, "fold": fold, "person": test, "group": test}
                parts.append(
                    pd.DataFrame(place | {"label": labels[test], "probability": probability})
                )
    return pd.concat(parts, ignore_index=True)


def fixed_scores(shifts=(2.0, 0.5), repeats=2, people=100):
    labels = np.arange(people) % 2
    scores = np.random.default_rng(0).normal(size=(2, people)) + np.outer(shifts, labels)
    return tidy(labels, repeats, lambda train, test: stats.norm.cdf(scores[:, test]))


def test_gain_interval_and_p_value_agree():
    predictions = fixed_scores()
    aucs = predictions.groupby(["model", "repeat", "fold"])[["label", "probability"]].apply(
        lambda rows: roc_auc_score(rows["label"], rows["probability"])
    )
    gain = compare(predictions.sample(frac=1, random_state=0), better="A", than="B")
    assert gain.gain == pytest.approx(aucs["A"].mean() - aucs["B"].mean())
    error = (gain.ci_high - gain.gain) / stats.t.ppf(0.975, 19)
    assert gain.p_value == pytest.approx(2 * stats.t.sf(gain.gain / error, 19))
    assert gain.p_value < 0.01
    mirrored = (-gain.gain, -gain.ci_high, -gain.ci_low, gain.p_value)
    assert compare(predictions, better="B", than="A") == pytest.approx(mirrored)


def test_repeats_do_not_count_as_people():
    few, many = (compare(fixed_scores(repeats=repeats), "A", "B") for repeats in (5, 20))
    assert many.ci_high - many.ci_low > 0.75 * (few.ci_high - few.ci_low)


def test_identical_models_in_a_small_cohort_prove_nothing():
    predictions = fixed_scores(people=60).query("model == 'A'")
    twins = pd.concat([predictions, predictions.assign(model="B")])
    gain = compare(twins, "A", "B")
    assert (gain.gain, gain.p_value) == (0, 1)
    assert verdict(gain, 0.02) == "cannot tell"
    assert compare(pd.concat([twins] * 3), "A", "B") == gain  # nor do three visits each


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.01, 0.09, "adds"),
        (-0.01, 0.09, "cannot tell"),
        (-0.01, 0.015, "adds nothing useful"),
        (0.002, 0.015, "adds nothing useful"),
        (-0.09, -0.01, "adds nothing useful"),
    ],
)
def test_verdict(low, high, expected):
    assert verdict(Gain((low + high) / 2, low, high, 0.5), smallest_useful_gain=0.02) == expected


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(-0.029, 0.01, "can replace"), (-0.031, 0.2, "cannot tell"), (-0.2, -0.031, "cannot replace")],
)
def test_verdict_of_a_replacement(low, high, expected):
    assert verdict(Gain((low + high) / 2, low, high, 0.5), 0.02, margin=0.03) == expected


@pytest.mark.parametrize("margin", [None, 0.03])
def test_one_failed_check_withholds_a_yes(margin):
    checks = [Check("One", True, ""), Check("Two", False, "")]
    assert verdict(Gain(0.1, 0.05, 0.15, 0), 0.02, checks, margin) == "cannot tell"
    assert verdict(Gain(0.1, 0.05, 0.15, 0), 0.02, checks[:1], margin) != "cannot tell"


def test_non_inferiority_has_p_of_5_per_cent_when_the_interval_ends_at_the_margin():
    predictions = fixed_scores((1.0, 1.2))
    gain = compare(predictions, "A", "B")
    assert compare(predictions, "A", "B", -gain.ci_low) == pytest.approx((*gain[:3], 0.05))


def test_holm():
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03, 0.6]), [0.09, 0.04, 0.09, 0.6])


def test_a_misspelt_model_stops_a_table_of_comparisons():
    predictions = fixed_scores().replace({"model": {"B": "MCNNRF"}})
    with pytest.raises(InputError, match=r"named 'MCNRF'.* Did you mean 'MCNNRF'"):
        comparisons_table(predictions, {"one": ("A", "MCNNRF"), "two": ("A", "MCNRF")})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.query("model == 'A'"), "no predictions of a model named 'B'"),
        (lambda p: pd.concat([p, p.assign(condition="noisy")]), "one condition first"),
        (lambda p: p[1:], "the same people in each fold"),
        (lambda p: p.query("fold == 0"), "at least 2 folds"),
    ],
)
def test_tables_that_cannot_be_compared(spoil, message):
    with pytest.raises(InputError, match=message):
        compare(spoil(fixed_scores()), "A", "B")


def test_the_benchmark_measures_this_test_on_two_real_stacks():
    one = added_value.trial("strong_eeg", 60, number=0, repeats=1)
    X, labels, names = added_value.draw("strong_eeg", 60, added_value.seed_of("strong_eeg", 60, 0))
    X = pd.DataFrame(X, columns=names)

    def score(train, test):
        for modalities in (("covariate", "mri", "eeg"), ("covariate", "mri")):
            model = Stack(modalities).fit(X.iloc[train], labels[train])
            yield model.predict_proba(X.iloc[test])[:, 1]

    gain = compare(tidy(labels[:60], 1, score), "A", "B")
    half = stats.t.ppf(0.975, 9) * standard_error(one.gains, one.people)
    assert one.gains.any()
    assert (gain.gain, gain.ci_high) == pytest.approx((one.gains.mean(), one.gains.mean() + half))
