"""The report's generated prose: methods, limits and the TRIPOD+AI list."""

import re

import pytest

from mcnnrf.evaluation.comparison import FLOOR
from mcnnrf.report.html import OWN, REPLICATION
from mcnnrf.report.limits import limits
from mcnnrf.report.methods import paragraphs
from mcnnrf.report.tripod import checklist
from mcnnrf.settings import Analysis, Evaluation, FinalModel, Network, Selection

EVERY_SECTION = OWN | REPLICATION
CHANGES = [
    ("evaluation", "folds", 7, "7-fold"),
    ("evaluation", "repeats", 4, "repeated 4 times"),
    ("evaluation", "seed", 42, "seed 42"),
    ("evaluation", "holdout", 0.25, "25% of the cohort"),
    ("evaluation", "grid", {"epochs": [5, 9, 13]}, "chose the epochs (5, 9 or 13)"),
    ("selection", "criterion", "MIQ", "mutual-information"),
    ("selection", "max_features", 120, "at most 120"),
    ("selection", "width", 32, "to 32."),
    ("selection", "neighbours", 4, "4 nearest"),
    ("network", "filters", 6, "6 filters"),
    ("network", "epochs", 40, "40 epochs"),
    ("network", "batch_size", 16, "batches of 16"),
    ("network", "learning_rate", 0.02, "learning rate 0.02"),
    ("network", "l2", 0.03, "L2 penalty 0.03"),
    ("network", "kernels", "constant", "filters, constant initial"),
    ("network", "phases", "pretrained", "from the unimodal networks"),
    ("network", "trees", 77, "77 trees"),
    ("analysis", "clinical_reference", ["hippocampus"], "clinical reference"),
    ("analysis", "smallest_useful_gain", 0.035, "gain of 0.035"),
    ("analysis", "specificity", 0.975, "97.5% specificity"),
    ("analysis", "prevalence", 0.07, "prevalence of 7%"),
    ("analysis", "permutations", 1999, "1,999 permutations"),
    ("analysis", "network_repeats", 2, "repeated twice"),
    ("final_model", "name", "MCNNBA", "names MCNNBA"),
]


def methods(record, sections=EVERY_SECTION):
    return " ".join(paragraphs(record, sections).values())


@pytest.mark.parametrize(("section", "name", "value", "words"), CHANGES)
def test_the_methods_follow_each_setting(record, section, name, value, words):
    assert words not in methods(record)
    record["settings"][section][name] = value
    assert words in methods(record)


def test_no_setting_is_left_out_of_the_methods():
    kinds = (Evaluation, Selection, Network, Analysis, FinalModel)
    assert {name for kind in kinds for name in kind.model_fields} == {c[1] for c in CHANGES} | {
        "holdout_grid"
    }


def test_the_methods_follow_the_questions_and_the_grid_in_use(record):
    assert not re.search("replacement|Holm|0.5 or 2", methods(record))
    record["questions"].append(record["questions"][0] | {"margin": 0.045})
    record["method"]["holdout_grid"] = {"l2": [0.5, 2]}
    for words in ("margin (0.045)", "Holm", "chosen the L2 penalty (0.5 or 2)"):
        assert words in methods(record)


@pytest.mark.parametrize(
    ("change", "gone", "new"),
    [
        ({"sites": 0}, "site", "names no second site"),
        ({"covariates": []}, "the covariates were", "The covariates were none"),
        ({"grouped": True}, "94 people", "never split apart"),
        ({"partial": 12, "group_sizes": [53, 141]}, "only 41", "Another 12"),
    ],
)
def test_methods_and_limits_follow_the_cohort(record, change, gone, new):
    assert gone in methods(record) + " ".join(limits(record))
    assert new not in methods(record) + " ".join(limits(record))
    record["cohorts"][0] |= change
    assert gone not in methods(record)
    assert new in methods(record) + " ".join(limits(record))


def test_only_what_was_run_is_described(record):
    assert "Liu et al. (2025)" in methods(record)
    assert "each time in one 5-fold" in methods(record)
    assert f"plus ({FLOOR:g}/n)²" in methods(record)
    assert "permutations" not in methods(record, ["Added value", "Fusion"])


def test_copied_methods_carry_the_caveat(record):
    assert methods(record | {"caveat": "Simulated cohort"}).startswith("Simulated cohort. For AD")


def test_the_checklist_has_each_of_the_52_items_once(record):
    parts = {3: "abc", 5: "ab", 6: "abc", 8: "abc", 9: "abc", 12: "abcdefg", 18: "abcdef"}
    parts |= {20: "abc", 23: "ab", 27: "abc"}
    published = [f"{n}{part}" for n in range(1, 28) for part in parts.get(n, [""])]
    listed = []
    for item in checklist(record, EVERY_SECTION):
        if span := re.fullmatch(r"(\d+)a–(\w)", item.number):
            listed += [span[1] + part for part in "abcdefg" if part <= span[2]]
        else:
            listed += item.number.split(", ")
    assert listed == published
    assert len(listed) == 52


def test_the_checklist_claims_only_what_the_run_has(record):
    def covered(sections):
        return {item.number for item in checklist(record, sections) if item.where}

    everything = covered(EVERY_SECTION)
    assert everything - covered(set(EVERY_SECTION) - {"Final model"}) == {"22"}
    record["cohorts"][0]["sites"] = 1
    assert everything - covered(EVERY_SECTION) == {"12d", "23b"}
