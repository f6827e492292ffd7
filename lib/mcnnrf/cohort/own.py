"""A researcher's own tables to a Cohort for each outcome."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import pandas as pd

from mcnnrf.cohort import checks, participants
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.cohort.duplicates import check_duplicates
from mcnnrf.cohort.recipe import choose_columns, plan_recipe, transform
from mcnnrf.errors import InputError
from mcnnrf.study import COVARIATE, Contrast, Study, section_of
from mcnnrf.tables.ids import check_ids_meet, read_files
from mcnnrf.tables.names import chosen, counted, name_key

NO_DIAGNOSIS = "no diagnosis"
OTHER_DIAGNOSIS = "another diagnosis"
NO_FEATURES = "no measurement"
NOT_LISTED = "not in the participants table"

Settings = Mapping[str, Any]


def load_own(study: Study) -> list[Cohort]:
    """A cohort for each outcome. The tables of features are read once."""
    listed = dict(study.tables["participants"])

    @cache
    def read(modality: str) -> tuple[Settings, pd.DataFrame]:
        settings = dict(study.tables[modality]) | {"visit": listed["visit"]}
        settings["id"] = settings["id"] or listed["id"]
        return settings, read_files(settings["file"], settings)

    return [_cohort_of(study, contrast, read) for contrast in study.contrasts]


def participants_settings(study: Study, contrast: Contrast) -> dict[str, Any]:
    return dict(study.tables["participants"]) | contrast.model_dump(exclude={"name"})


def _cohort_of(
    study: Study, contrast: Contrast, read: Callable[[str], tuple[Settings, pd.DataFrame]]
) -> Cohort:
    settings = participants_settings(study, contrast)
    everyone = participants.read_participants(settings)
    notes = review_reading(everyone, settings, "participants")
    if study.outcomes and study.participants and study.participants.positive:
        notes.append("[[outcomes]] take the place of `positive` and `negative` of [participants].")
    labels = participants.code_labels(everyone, settings).dropna().astype(int).rename("label")
    everyone.attrs, labels.attrs = {}, {}
    checks.check_size(len(labels), 1)
    diagnoses = participants.known(everyone, settings["label"], settings).drop(labels.index)
    reasons = dict(diagnoses.isna().map({True: NO_DIAGNOSIS, False: OTHER_DIAGNOSIS}))
    roles = participants.role_columns(everyone, settings)
    reserved = [*settings["covariates"], *roles.values(), settings["id"]]
    # Ties run through people who are left out too: they still link their relatives.
    ties = participants.kinship(everyone, settings)

    recipe: dict[str, Any] = {}
    blocks: dict[str, pd.DataFrame] = {}
    for modality, title in study.titles.items():
        (own, table), section = read(modality), section_of(modality)
        notes += review_reading(table, own, section)
        check_ids_meet(everyone.index, table.index, "the participants table", f"[{section}]")
        reasons |= dict.fromkeys(table.index.difference(everyone.index), NOT_LISTED)
        table = table.loc[labels.index.intersection(table.index, sort=False)]
        table.attrs = {}
        label_columns = [str(one.label) for one in study.contrasts]
        recipe[modality], decided = checked_recipe(table, own, reserved, label_columns, section)
        block = blocks[modality] = transform(table, recipe[modality], f"[{section}]")
        checks.check_size(len(labels), sum(one.shape[1] for one in blocks.values()))
        decided += checks.one_sided_columns(block, labels[block.index])
        notes += [f"{title}: {note}" for note in decided]
        notes += checks.check_label_copies(block, labels[block.index], own["accept"], section)
        groups = participants.join_groups(everyone.index, ties)
        ties += check_duplicates(block, groups, settings["accept_duplicates"], title)

    for pair in combinations(blocks, 2):
        checks.check_distinct({section_of(name): blocks[name] for name in pair})
    measured = [one.index[one.notna().to_numpy().any(axis=1)] for one in blocks.values()]
    has_any = labels.index.isin(measured[0].append(measured[1:]))
    reasons |= dict.fromkeys(labels.index[~has_any], NO_FEATURES)
    labels = labels[has_any]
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
    blocks[COVARIATE] = participants.code_covariates(covariates, levels, "[participants]")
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
        group_names=contrast.group_names,
        outcome_name=contrast.name or "",
        given_titles=study.titles,
        exclusions=pd.Series(reasons, dtype="str").sort_index(),
        notes=tuple(notes),
        recipe=recipe,
    )


def review_reading(table: pd.DataFrame, settings: Settings, section: str) -> list[str]:
    chosen(list(table.columns), [p for p in settings["missing"] if p != "*"], "`missing`")
    if nameless := table.attrs["without_id"]:
        return [f"{counted(nameless, 'row')} of [{section}] left out, having no id."]
    return []


def checked_recipe(
    table: pd.DataFrame,
    settings: Settings,
    reserved: Sequence[str],
    labels: Sequence[str],
    section: str,
) -> tuple[dict[str, Any], list[str]]:
    if not len(table):
        raise InputError(
            f"Nobody in [{section}] is in either group. Check `file`, `positive` and `negative`."
        )
    keys = set(map(name_key, labels))
    for name in choose_columns(list(table.columns), settings, f"[{section}]"):
        if name_key(name) in keys:
            raise InputError(
                f'The column {name!r} of [{section}] is the label. Add exclude = ["{name}"] to '
                f"[{section}], or list the measurements under `columns`."
            )
    recipe, notes = plan_recipe(table, settings, reserved, f"[{section}]")
    checks.check_missing_codes(table[recipe["features"]], settings["accept"], section)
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
