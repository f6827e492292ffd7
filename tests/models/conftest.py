import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def awkward_tables():
    """Makes tiny, gappy, skewed tables with constant, empty and repeated columns."""

    def make(count):
        for seed in range(count):
            rng = np.random.default_rng(seed)
            people = rng.choice([4, 7, 20, 45])
            y = np.append([0, 1, 0, 1], rng.random(people - 4) < rng.random()).astype(int)
            groups = np.append(np.arange(4), rng.integers(rng.integers(1, 30), size=people - 4))
            blocks = []
            for name in ("eeg", "mri", "covariate"):
                width = rng.choice([1, 2, 6, 50])
                values = rng.standard_t(1, size=(people, width)) + rng.choice([0, 50]) * y[:, None]
                for change in (np.abs, np.sign, np.ones_like, lambda v: v[:, :1] + 0 * v):
                    columns = rng.random(width) < rng.choice([0, 0.3, 1], p=[0.5, 0.4, 0.1])
                    values[:, columns] = change(values)[:, columns]
                values[:, 1:][:, rng.random(width - 1) < 0.1] = np.nan
                values[4:][rng.random((people - 4, width)) < 0.2] = np.nan
                values[4:][rng.random(people - 4) < rng.choice([0, 0.5])] = np.nan
                blocks.append(pd.DataFrame(values).add_prefix(f"{name}:"))
            yield pd.concat(blocks, axis=1), y, groups if seed % 2 else None

    return make
