import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from mcnnrf.models import Stack
from mcnnrf.models.adjusted import Adjusted


def mean_auc(confounded, diseased):
    """In new people, where patients are one deviation older."""
    aucs = []
    for seed in range(12):
        random, y = np.random.default_rng(seed), np.arange(520) % 2
        age = random.normal(y)
        values = random.normal(size=(520, 120)) + confounded * np.outer(
            age, random.normal(size=120)
        )
        values[:, :20] += diseased * y[:, None]
        X = pd.DataFrame(values).add_prefix("eeg:f").assign(**{"covariate:age": age})
        model = Adjusted(Stack(["eeg"])).fit(X[:120], y[:120])
        aucs.append(roc_auc_score(y[120:], model.predict_proba(X[120:])[:, 1]))
    return np.mean(aucs)


@pytest.mark.parametrize("confounded", [0, 0.5], ids=["noise", "only age"])
def test_adjusting_neither_keeps_the_confound_nor_writes_it_into_noise(confounded):
    assert mean_auc(confounded, 0) == pytest.approx(0.5, abs=0.06)


def test_the_disease_survives():
    assert mean_auc(0.5, 0.6) > 0.8
