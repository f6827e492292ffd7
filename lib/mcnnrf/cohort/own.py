"""A researcher's own tables to a Cohort."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mcnnrf.cohort import checks, participants
from mcnnrf.cohort.cohort import MODALITIES, Cohort
from mcnnrf.cohort.ids import check_ids_meet, merge_files, read_by_id
from mcnnrf.cohort.modality import choose_columns, plan_recipe, transform
from mcnnrf.cohort.names import chosen, counted, matching
from mcnnrf.errors import InputError
from mcnnrf.study import Study

NO_DIAGNOSIS = "no diagnosis"
OTHER_DIAGNOSIS = "another diagnosis"
NO_FEATURES = "neither EEG nor MRI"
NOT_LISTED = "not in the participants table"


def read_section(
    name: str, settings: Mapping[str, Any], notes: list[str], **columns: Sequence[str]
) -> pd.DataFrame:
    tables = [read_by_id(path, settings, **columns) for path in settings["file"]]
    if nameless := sum(table.attrs.pop("without_id") for table in tables):
        notes.append(f"{counted(nameless, 'row')} of the {name} table had no id.")
    if name != "participants" and len(tables) > 1:
        # Leave out unwanted columns first, so that two files cannot disagree about them.
        everything = list(dict.fromkeys(column for table in tables for column in table))
        unwanted = matching(everything, settings["exclude"])
        tables = [
            table.assign(**dict.fromkeys(table.columns.intersection(unwanted), float("nan")))
            for table in tables
        ]
    table = merge_files(tables, f"[{name}]")
    if patterns := [pattern for pattern in settings["missing"] if pattern != "*"]:
        chosen(list(table.columns), patterns, f"`missing` of [{name}]")
    return table


def read_participants(settings: Mapping[str, Any], notes: list[str]) -> pd.DataFrame:
    named = [
        settings[role] for role in ("label", "site", "sex", "person", "family") if settings[role]
    ]
    if stray := set(settings["categorical"]) - set(settings["covariates"]):
        raise InputError(f"{min(stray)!r} is under `categorical`; add it to `covariates` too.")
    text = {*settings["categorical"], *named}
    table = read_section(
        "participants",
        settings,
        notes,
        required=[*named, *settings["covariates"]],
        optional=[name for names in participants.USUAL.values() for name in names],
        numeric=[name for name in settings["covariates"] if name not in text],
    )
    participants.check_diagnoses_exist(table, settings)
    return table


def load_own(study: Study) -> Cohort:
    assert study.participants is not None
    settings = dict(study.participants)
    notes: list[str] = []
    people = read_participants(settings, notes).sort_index()
    labels = participants.code_labels(people, settings)
    undiagnosed = participants.known(people, settings["label"], settings).isna()
    reasons = {
        one: NO_DIAGNOSIS if undiagnosed[one] else OTHER_DIAGNOSIS
        for one in people.index[labels.isna()]
    }
    ids = people.index[labels.notna()]
    checks.check_size(len(ids), 1)
    roles = participants.role_columns(people, settings)
    # Ties run through people who are left out too: they still link their relatives.
    ties = participants.kinship(people, settings)
    groups = participants.join_groups(people.index, ties)

    recipe: dict[str, Any] = {}
    blocks: dict[str, pd.DataFrame] = {}
    for modality in MODALITIES:
        section = dict(study.tables[modality]) | {"visit": settings["visit"]}
        section["id"] = section["id"] or settings["id"]
        table = read_section(modality, section, notes)
        check_ids_meet(people.index, table.index, "the participants table", f"[{modality}]")
        reasons |= dict.fromkeys(table.index.difference(people.index), NOT_LISTED)
        table = table.loc[ids.intersection(table.index, sort=False)]
        checks.check_size(
            len(ids),
            sum(block.shape[1] for block in blocks.values())
            + len(choose_columns(list(table.columns), section, f"[{modality}]")),
        )
        reserved = [*settings["covariates"], *roles.values(), settings["id"]]
        recipe[modality], blocks[modality] = modality_features(
            table, section, reserved, settings["label"], modality, notes
        )
        notes += checks.check_label_copies(
            blocks[modality], labels[table.index], section["accept"], modality
        )
        ties.append(
            checks.check_duplicates(
                blocks[modality], groups, settings["accept_duplicates"], modality
            )
        )

    measured = pd.Index([]).append(
        [b.index[b.notna().to_numpy().any(axis=1)] for b in blocks.values()]
    )
    reasons |= dict.fromkeys(ids.difference(measured), NO_FEATURES)
    ids = ids[ids.isin(measured)]
    groups = participants.join_groups(people.index, ties)[ids]
    if groups.duplicated().any():
        notes.append(
            f"{len(ids):,} records come from {groups.nunique():,} unrelated people or families, "
            "each kept on one side of every split."
        )
    people, labels = people.loc[ids], labels[ids].astype(int).rename("label")
    people.attrs = labels.attrs = {}

    covariates = participants.tidy_covariates(people, settings)
    levels = participants.levels_of(covariates)
    notes += [
        f"The covariate {name!r} does not vary, so no model uses it."
        for name in covariates
        if name not in levels
    ]
    checks.check_missing_codes(covariates.select_dtypes(float), settings["accept"], "participants")
    as_numbers = covariates.apply(lambda c: c if c.dtype == float else c.rank(method="dense"))
    notes += checks.check_label_copies(as_numbers, labels, settings["accept"], "participants")
    blocks["covariate"] = participants.code_covariates(covariates, levels, "[participants]")
    kept = ("id", "visit", "strip_id", "missing", "sheet", "label", "positive", "negative")
    recipe["participants"] = {name: settings[name] for name in kept} | {"covariates": levels}

    def category(role: str) -> pd.Series | None:
        if role not in roles:
            return None
        cells = participants.categories(participants.known(people, roles[role], settings))
        return cells.fillna("unknown") if cells.notna().any() else None

    return Cohort(
        features=side_by_side(blocks, ids),
        labels=labels,
        groups=pd.Series(pd.factorize(groups)[0], index=ids, name="group"),
        covariates=covariates,
        site=category("site"),
        sex=category("sex"),
        group_names=(" or ".join(settings["negative"]), " or ".join(settings["positive"])),
        exclusions=pd.Series(reasons, dtype="str").sort_index(),
        notes=tuple(notes),
        recipe=recipe,
    )


def modality_features(
    table: pd.DataFrame,
    section: Mapping[str, Any],
    reserved: Sequence[str],
    label: str,
    modality: str,
    notes: list[str],
) -> tuple[dict[str, Any], pd.DataFrame]:
    if table.empty and not len(table):
        raise InputError(
            f"Nobody in [{modality}] is a patient or a control. "
            "Check `file`, `positive` and `negative`."
        )
    copies = matching(choose_columns(list(table.columns), section, f"[{modality}]"), [label])
    if copies and not matching(copies, section["accept"]):
        raise InputError(
            f"The column {copies[0]!r} of [{modality}] is the label. Add "
            f'exclude = ["{copies[0]}"] to [{modality}].'
        )
    recipe, decided = plan_recipe(table, section, reserved, modality)
    notes += decided
    checks.check_missing_codes(table[recipe["features"]], section["accept"], modality)
    return recipe, transform(table, recipe, f"[{modality}]")


def side_by_side(blocks: Mapping[str, pd.DataFrame], ids: pd.Index) -> pd.DataFrame:
    """The blocks as one table of floats, with each name prefixed by its block's."""
    parts = [block.reindex(ids).add_prefix(f"{name}:") for name, block in blocks.items()]
    return pd.concat(parts, axis=1).copy()
