"""Is it the disease that the model recognises, or age, sex and site?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from mcnnrf.auc import auc
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.cohort.describe import auc_standard_error
from mcnnrf.evaluation.comparison import Gain, compare
from mcnnrf.evaluation.metrics import interval, summarise
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.splits import Split, seed_from
from mcnnrf.models.baselines import LogisticBaseline
from mcnnrf.models.stack import Stack
from mcnnrf.prepare.folds import most_folds
from mcnnrf.settings import Evaluation

SITE = "covariate:site="
SITE_DECIDES = 0.9  # the AUC of site alone from which disease and site cannot be told apart
FEWEST = 5  # of each group, for an AUC worth reporting


def has_sites(cohort: Cohort) -> bool:
    return cohort.site is not None and cohort.site[cohort.is_paired].nunique() > 1


def with_site(cohort: Cohort) -> Cohort:
    """The cohort with one more covariate column per site."""
    if not has_sites(cohort):
        return cohort
    sites = pd.get_dummies(cohort.site, prefix=SITE, prefix_sep="", dtype=float)
    return replace(cohort, features=pd.concat([cohort.features, sites], axis=1))


def confound_aucs(runner: Runner, splits: Sequence[Split]) -> pd.DataFrame:
    """How well covariates, site and both predict the diagnosis, as `summarise` gives it."""
    cohort = with_site(runner.cohort)
    confounds = cohort.block("covariate")
    is_site = confounds.columns.str.startswith(SITE)
    inputs = {"Covariates": confounds.columns[~is_site], "Site": confounds.columns[is_site]}
    inputs = {name: columns for name, columns in inputs.items() if len(columns)}
    if len(inputs) == 2:
        inputs["Covariates and site"] = confounds.columns
    models = {name: LogisticBaseline(features=tuple(columns)) for name, columns in inputs.items()}
    results = runner.on(replace(cohort, features=confounds)).evaluate(models, splits)
    return summarise(results.predictions).query("metric == 'auc'")


def site_auc(runner: Runner, splits: Sequence[Split]) -> float | None:
    if not has_sites(runner.cohort):
        return None
    return float(confound_aucs(runner, splits).set_index("model").at["Site", "value"])


def _if_enough(cohort: Cohort, keep: np.ndarray, fewest: int = FEWEST) -> Cohort | None:
    return (
        cohort.subset(keep)
        if most_folds(cohort.labels[keep], cohort.groups[keep]) >= fewest
        else None
    )


def strict_gain(runner: Runner, settings: Evaluation) -> Gain | None:
    """The primary comparison again, where EEG cannot stand in for site or a missing covariate.

    Site joins the covariates, and only people whose covariates are all known take part. It is
    None if that changes nothing, and uninformative if too few people are left.
    """
    cohort = with_site(runner.cohort)
    complete = cohort.block("covariate").notna().all(axis=1).to_numpy()
    if complete.all() and not has_sites(cohort):
        return None
    if _if_enough(cohort, complete & cohort.is_paired) is None:
        return Gain(0, -1, 1, 1)
    own = runner.on(cohort.subset(complete))
    models = {"with": Stack(["covariate", "mri", "eeg"]), "without": Stack(["covariate", "mri"])}
    splits = own.splitter.cv(settings.folds, settings.repeats, settings.seed)
    return compare(own.evaluate(models, splits).predictions, *models)


def adjustable(cohort: Cohort) -> Cohort | None:
    """The paired people whose confounds can be regressed out, with site among their covariates.

    A site's effect is learned from its controls. With too few of them, a small site is left
    unadjusted, and one with many patients is left out. So is anyone who lacks a covariate.
    """
    cohort = cohort.paired
    keep = cohort.block("covariate").notna().all(axis=1).to_numpy()
    if has_sites(cohort):
        people = cohort.groups[keep].groupby([cohort.site, cohort.labels]).nunique()
        enough = people.unstack(fill_value=0).reindex(columns=[0, 1], fill_value=0) >= FEWEST
        keep = keep & ~cohort.site.isin(enough.index[enough[1] & ~enough[0]]).to_numpy()  # type: ignore[union-attr]
        cohort = with_site(cohort)
        unadjusted = [f"{SITE}{name}" for name in enough.index[~enough[0]]]
        cohort = replace(cohort, features=cohort.features.drop(columns=unadjusted))
    return _if_enough(cohort, keep, 2 * FEWEST) if cohort.block("covariate").shape[1] else None


def leave_one_site_out(runner: Runner, models: Mapping[str, Any], seed: int) -> pd.DataFrame:
    """AUC at each site of models trained at the others; NaN where either side lacks a group."""
    splitter, site, rows = runner.splitter, runner.cohort.site, []
    assert site is not None
    for number, name in enumerate(sorted(site.dropna().unique())):
        test = np.flatnonzero((site == name).to_numpy() & splitter.paired)
        elsewhere = np.flatnonzero(((site != name) & site.notna()).to_numpy())
        split = splitter.split(("site", 0, number), elsewhere, test, seed_from(seed, 8, number))
        sides = [most_folds(splitter.labels[at], splitter.groups[at]) for at in (split.train, test)]
        found = pd.DataFrame({"model": list(models)})
        if min(sides) >= FEWEST:
            found = summarise(runner.evaluate(models, [split]).predictions).query("metric == 'auc'")
        rows.append(found.assign(subgroup=str(name), people=len(test)))
    columns = ["subgroup", "model", "people", "value", "ci_low", "ci_high"]
    return pd.concat(rows, ignore_index=True).reindex(columns=columns)


def by_subgroup(predictions: pd.DataFrame, subgroup: pd.Series) -> pd.DataFrame:
    """AUC within each sex or site. Folds are too small for this, so each repeat is pooled."""
    rows = []
    for (name, model), own in predictions.groupby([predictions["person"].map(subgroup), "model"]):
        controls, patients = (own["group"][own["label"] == side].nunique() for side in (0, 1))
        found = (np.nan, np.nan, np.nan)
        if min(controls, patients) >= FEWEST:
            value = float(
                np.mean([auc(r["label"], r["probability"]) for _, r in own.groupby("repeat")])
            )
            error = auc_standard_error(value, patients, controls)
            people = patients + controls if error else min(patients, controls)
            found = (value, *interval(value, error, people, stats.norm.ppf(0.975)))
        rows.append((str(name), model, own["person"].nunique(), *found))
    return pd.DataFrame(rows, columns=["subgroup", "model", "people", "value", "ci_low", "ci_high"])
