"""Aggregate tables that describe a cohort; none holds an id."""

import numpy as np
import pandas as pd

from mcnnrf.cohort.cohort import Cohort


def independent_counts(cohort: Cohort) -> tuple[int, int]:
    """Each group's people with every modality, counting a family or a person's visits once."""
    groups, labels = cohort.groups[cohort.is_complete], cohort.labels[cohort.is_complete]
    return groups[labels == 0].nunique(), groups[labels == 1].nunique()


def auc_standard_error(auc: float, patients: int, controls: int) -> float:
    """Hanley and McNeil's formula with Newcombe's mean group size, which treats both alike."""
    others = (patients + controls) / 2 - 1
    spread = 1 + others * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return float(np.sqrt(auc * (1 - auc) * spread / (patients * controls)))


def demographics(cohort: Cohort) -> pd.DataFrame:
    """A row per characteristic and a column per group: mean (SD), or count (percentage)."""
    columns = dict(cohort.covariates.items())
    for name, column in (("sex", cohort.sex), ("site", cohort.site)):
        if column is not None:
            columns[str(column.name or name)] = column.astype("str")
    sides = [(cohort.labels == label).to_numpy() for label in (0, 1)]
    rows = [["People", *(f"{side.sum():,}" for side in sides)]]
    if cohort.groups.duplicated().any():
        rows[0][0] = "Records"
        rows.append(["Unrelated people", *(f"{cohort.groups[s].nunique():,}" for s in sides)])

    def counts(title: str, holds: pd.Series) -> list[str]:
        return [title, *(f"{holds[side].sum():,} ({holds[side].mean():.0%})" for side in sides)]

    for name, column in columns.items():
        if pd.api.types.is_numeric_dtype(column):
            # The mean and SD of one or two people would give their values away.
            spread = (
                f"{own.mean():.1f} ({own.std():.1f})" if own.count() > 2 else "too few"
                for own in (column[side] for side in sides)
            )
            rows.append([f"{name}, mean (SD)", *spread])
        else:
            rows += [counts(f"{name}: {v}", column == v) for v in sorted(column.dropna().unique())]
        if column.isna().any():
            rows.append(counts(f"{name}: missing", column.isna()))
    return pd.DataFrame(rows, columns=["characteristic", *cohort.group_names])


def missing_data(cohort: Cohort) -> pd.DataFrame:
    """Per modality and group: who lacks it wholly, and the share of empty cells in the rest."""
    rows = []
    for modality, title in cohort.titles.items():
        empty = cohort.block(modality).isna().to_numpy()
        for label, group in enumerate(cohort.group_names):
            shares = empty[(cohort.labels == label).to_numpy()].mean(axis=1)
            present = shares[shares < 1]
            rows.append(
                {
                    "modality": title,
                    "group": group,
                    "features": empty.shape[1],
                    "people": len(shares),
                    "without_modality": len(shares) - len(present),
                    "with_gaps": int((present > 0).sum()),
                    "missing_share": present.mean() if len(present) else np.nan,
                }
            )
    return pd.DataFrame(rows)


def auc_precision(cohort: Cohort, aucs: tuple[float, ...] = (0.7, 0.8, 0.9)) -> pd.DataFrame:
    """Half the width of the 95% interval that this many people give, at each true AUC."""
    controls, patients = independent_counts(cohort)
    margins = [1.96 * auc_standard_error(auc, patients, controls) for auc in aucs]
    return pd.DataFrame({"auc": aucs, "margin": margins})
