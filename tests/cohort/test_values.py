"""Codes and second units stop a run; the tails, floors and steps of honest columns do not."""

import numpy as np
import pandas as pd
import pytest

from mcnnrf.cohort.values import check_values, codes_in
from mcnnrf.errors import InputError

COLUMNS = {
    "age": lambda rng: rng.normal(72, 7, 120).round().clip(50, 92),
    "schooling": lambda rng: rng.integers(8, 21, 60) * 1.0,
    "volume": lambda rng: rng.normal(3500, 450, 100).round(1),
    "z": lambda rng: rng.normal(size=100),
    "power": lambda rng: rng.lognormal(1, 0.7, 100),
    "yes or no": lambda rng: rng.integers(2, size=80) * 1.0,
    "CDR": lambda rng: rng.choice([0, 0.5, 1, 3], 100, p=[0.5, 0.3, 0.17, 0.03]),
    "APOE": lambda rng: rng.choice([22.0, 23, 24, 33, 34, 44], 100),
    "pack years": lambda rng: np.where(rng.random(100) < 0.6, 0, rng.uniform(5, 60, 100).round()),
    "assay with a floor": lambda rng: np.log(
        np.maximum(x := rng.lognormal(size=99), 0.3) - 0.15 * (x < 0.3)
    ),
}
CODES = {
    "age": [[-1], [0], [998, 999], [-1, 999], [555], [-9, -8, -7]],
    "schooling": [[-4], [88, 99], [55]],
    "volume": [[0], [-1], [9999], [12345]],
    "z": [[-9], [88.8888], [-999, 999]],
    "power": [[-1], [1234.5]],
    "yes or no": [[9], [8, 9], [-4]],
}


@pytest.mark.parametrize("times", [2, 15])
@pytest.mark.parametrize(("name", "codes"), [(n, one) for n in CODES for one in CODES[n]])
def test_any_code_is_found(name, codes, times):
    for seed in range(10):
        column = COLUMNS[name](np.random.default_rng(seed))
        column[: times * len(codes)] = np.repeat(codes, times)
        assert codes_in(column) == codes
    table = pd.DataFrame({name: column, "other": np.random.default_rng(0).random(len(column))})
    with pytest.raises(InputError, match=rf"missing = \[{', '.join(map(str, codes))}\]"):
        check_values(table, [], "eeg")
    check_values(table, [name], "eeg")


@pytest.mark.parametrize("name", COLUMNS)
def test_honest_columns_pass(name):
    rng = np.random.default_rng(0)
    check_values(pd.DataFrame({f"c{k}": COLUMNS[name](rng) for k in range(300)}), [], "eeg")


def test_the_outlier_of_a_copied_row_is_no_code():
    values = np.random.default_rng(0).normal(size=(60, 30))
    values[0, 0] = 40
    values[1] = values[0]
    check_values(pd.DataFrame(values).add_prefix("c"), [], "eeg")


@pytest.mark.parametrize(
    ("name", "factor", "rows"),
    [("volume", 0.001, 50), ("volume", 1000, 4), ("age", 12, 40), ("power", 1e-12, 30)],
)
def test_two_units_are_found(name, factor, rows):
    for seed in range(10):
        column = COLUMNS[name](np.random.default_rng(seed))
        column[:rows] *= factor
        with pytest.raises(InputError, match="two units"):
            check_values(pd.DataFrame({name: column}), [], "mri")


def test_real_tables_pass(real_data):
    for path in ("csf_panel/*.csv", "salzburg_eeg/*.csv", "abide1/aseg*", "paquid/*.csv"):
        table = pd.read_csv(next(real_data.glob(path)), sep=None, engine="python")
        check_values(table.select_dtypes("number"), [], "eeg")
    for path in real_data.glob("biofind/GRDVAR*.csv"):
        check_values(pd.read_csv(path, header=None).add_prefix("c"), [], "eeg")


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * np.resize([1, 1e-3, 1e-6], 100),
        lambda x: np.log10(x * np.resize([1, 1e-12], 100)),
    ],
    ids=["three units", "logarithms in two"],
)
def test_other_mixtures_of_units_are_found(change):
    column = change(COLUMNS["volume"](np.random.default_rng(0)))
    with pytest.raises(InputError, match="two units"):
        check_values(pd.DataFrame({"x": column}), [], "mri")
