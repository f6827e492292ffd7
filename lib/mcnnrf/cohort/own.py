"""A researcher's own tables to a Cohort."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mcnnrf.cohort import checks, participants
from mcnnrf.cohort.cohort import MODALITIES, Cohort
from mcnnrf.cohort.duplicates import check_duplicates
from mcnnrf.cohort.ids import check_ids_meet, read_files
from mcnnrf.cohort.modality import choose_columns, plan_recipe, transform
from mcnnrf.cohort.names import chosen, counted, name_key
from mcnnrf.errors import InputError
from mcnnrf.study import Study

NO_DIAGNOSIS = "no diagnosis"
OTHER_DIAGNOSIS = "another diagnosis"
NO_FEATURES = "neither EEG nor MRI"
NOT_LISTED = "not in the participants table"

Settings = Mapping[str, Any]


def load_own(study: Study) -> Cohort:
    settings = dict(study.tables["participants"])
    everyone = participants.read_participants(settings)
    notes = review_reading(everyone, settings, "participants")
    labels = participants.code_labels(everyone, settings).dropna().astype(int).rename("label")
    everyone.attrs, labels.attrs = {}, {}
    checks.check_size(len(labels), 1)
    diagnoses = participants.known(everyone, settings["label"], settings).drop(labels.index)
    reasons = dict(diagnoses.isna().map({True: NO_DIAGNOSIS, False: OTHER_DIAGNOSIS}))
    roles = participants.role_columns(everyone, settings)
    # Ties run through people who are left out too: they still link their relatives.
    ties = participants.kinship(everyone, settings)

    recipe: dict[str, Any] = {}
    blocks: dict[str, pd.DataFrame] = {}
    for modality in MODALITIES:
        section = dict(study.tables[modality]) | {"visit": settings["visit"]}
        section["id"] = section["id"] or settings["id"]
        table = read_files(section["file"], section)
        notes += review_reading(table, section, modality)
        check_ids_meet(everyone.index, table.index, "the participants table", f"[{modality}]")
        reasons |= dict.fromkeys(table.index.difference(everyone.index), NOT_LISTED)
        table = table.loc[labels.index.intersection(table.index, sort=False)]
        reserved = [*settings["covariates"], *roles.values(), settings["id"]]
        recipe[modality], decided = checked_recipe(
            table, section, reserved, settings["label"], modality
        )
        block = blocks[modality] = transform(table, recipe[modality], f"[{modality}]")
        checks.check_size(len(labels), sum(one.shape[1] for one in blocks.values()))
        notes += decided + checks.one_sided_columns(block, labels[block.index], modality)
        notes += checks.check_label_copies(block, labels[block.index], section["accept"], modality)
        groups = participants.join_groups(everyone.index, ties)
        ties += check_duplicates(block, groups, settings["accept_duplicates"], modality)

    checks.check_distinct(blocks["eeg"], blocks["mri"])
    eeg, mri = (block.index[block.notna().to_numpy().any(axis=1)] for block in blocks.values())
    reasons |= dict.fromkeys(labels.index.difference(eeg.union(mri)), NO_FEATURES)
    labels = labels[labels.index.isin(eeg.union(mri))]
    people = everyone.loc[labels.index]
    groups = participants.join_groups(everyone.index, ties)[labels.index]
    if groups.duplicated().any():
        notes.append(
            f"{len(groups):,} records come from {groups.nunique():,} unrelated people or "
            "families, each kept on one side of every split."
        )
    if "site" in people and "site" not in roles:
        notes.append(
            'Sites are not examined. To examine them, add site = "site" to [participants].'
        )

    covariates = participants.tidy_covariates(people, settings)
    levels = participants.levels_of(covariates)
    notes += review_covariates(covariates, labels, settings["accept"])
    blocks["covariate"] = participants.code_covariates(covariates, levels, "[participants]")
    kept = ("id", "visit", "strip_id", "missing", "sheet", "label", "positive", "negative")
    recipe["participants"] = {name: settings[name] for name in kept} | {"covariates": levels}

    def category(role: str) -> pd.Series | None:
        if role not in roles:
            return None
        cells = participants.categories(participants.known(people, roles[role], settings))
        return cells.fillna("unknown") if cells.notna().any() else None

    return Cohort(
        features=side_by_side(blocks, labels.index),
        labels=labels,
        groups=pd.Series(pd.factorize(groups)[0], index=labels.index, name="group"),
        covariates=covariates,
        site=category("site"),
        sex=category("sex"),
        group_names=(" or ".join(settings["negative"]), " or ".join(settings["positive"])),
        exclusions=pd.Series(reasons, dtype="str").sort_index(),
        notes=tuple(notes),
        recipe=recipe,
    )


def review_reading(table: pd.DataFrame, settings: Settings, section: str) -> list[str]:
    chosen(list(table.columns), [p for p in settings["missing"] if p != "*"], "`missing`")
    nameless = table.attrs.pop("without_id")
    return [f"{counted(nameless, 'row')} of [{section}] left out, having no id."] * bool(nameless)


def checked_recipe(
    table: pd.DataFrame, section: Settings, reserved: Sequence[str], label: str, modality: str
) -> tuple[dict[str, Any], list[str]]:
    if not len(table):
        raise InputError(
            f"Nobody in [{modality}] is a patient or a control. "
            "Check `file`, `positive` and `negative`."
        )
    for name in choose_columns(list(table.columns), section, f"[{modality}]"):
        if name_key(name) == name_key(label):
            raise InputError(
                f"The column {name!r} of [{modality}] is the label. "
                f'Add exclude = ["{name}"] to [{modality}].'
            )
    recipe, notes = plan_recipe(table, section, reserved, modality)
    checks.check_missing_codes(table[recipe["features"]], section["accept"], modality)
    return recipe, notes


def review_covariates(
    covariates: pd.DataFrame, labels: pd.Series, accepted: Sequence[str]
) -> list[str]:
    numbers = covariates.select_dtypes(float)
    checks.check_missing_codes(numbers, accepted, "participants")
    coded = numbers.join(covariates.select_dtypes(exclude=float).rank(method="dense"))
    return checks.check_label_copies(coded, labels, accepted, "participants") + [
        f"The covariate {name!r} does not vary, so no model uses it."
        for name, column in covariates.items()
        if column.nunique() < 2
    ]


def side_by_side(blocks: Mapping[str, pd.DataFrame], ids: pd.Index) -> pd.DataFrame:
    """The blocks as one table of floats, with each name prefixed by its block's."""
    parts = [block.reindex(ids).add_prefix(f"{name}:") for name, block in blocks.items()]
    return pd.concat(parts, axis=1).copy()
