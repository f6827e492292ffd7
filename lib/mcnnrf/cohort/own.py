"""A researcher's own tables to a Cohort for each outcome."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import pandas as pd

from mcnnrf.cohort import checks, participants
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.cohort.groups import find_groups, join_groups, stated_ties
from mcnnrf.cohort.measured import Measured, Settings, measure, refuse_labels
from mcnnrf.cohort.others import excuses, quality_of, readable
from mcnnrf.cohort.values import check_values
from mcnnrf.study import COVARIATE, Contrast, Study, section_of
from mcnnrf.tables.ids import check_ids_meet, read_files
from mcnnrf.tables.names import chosen, counted, name_key

NO_DIAGNOSIS = "no diagnosis"
OTHER_DIAGNOSIS = "another diagnosis"
NO_FEATURES = "no measurement"
NOT_LISTED = "not in the participants table"
NO_CATEGORY = r"-\d+|9{2,}"  # codes for an unknown site or sex; a word is found from the data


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
    listed = everyone.select_dtypes(float)

    read_in: dict[str, Measured] = {}
    for modality, title in study.titles.items():
        (own, table), section = read(modality), section_of(modality)
        notes += review_reading(table, own, section)
        check_ids_meet(everyone.index, table.index, "the participants table", f"[{section}]")
        refuse_labels(table, own, section, [str(one.label) for one in study.contrasts])
        reasons |= dict.fromkeys(table.index.difference(everyone.index), NOT_LISTED)
        table = table.loc[labels.index.intersection(table.index, sort=False)]
        table.attrs = {}
        read_in[modality] = measure(table, own, section, labels, listed, reserved)
        checks.check_size(len(labels), sum(one.features.shape[1] for one in read_in.values()))
        notes += [f"{title}: {note}" for note in read_in[modality].notes]
    blocks = {name: one.features for name, one in read_in.items()}
    recipe = {name: one.recipe for name, one in read_in.items()}

    for pair in combinations(blocks, 2):
        checks.check_distinct({section_of(name): blocks[name] for name in pair})
    measured = [one.index[one.notna().to_numpy().any(axis=1)] for one in blocks.values()]
    has_any = labels.index.isin(measured[0].append(measured[1:]))
    reasons |= dict.fromkeys(labels.index[~has_any], NO_FEATURES)
    labels = labels[has_any]
    people = everyone.loc[labels.index]
    covariates = participants.tidy_covariates(people, settings)
    levels = participants.levels_of(covariates)
    named = [settings["id"], *(column for role, column in roles.items() if role != "sex")]
    named += [name for one in read_in.values() for name in one.also_listed]
    used = set(map(name_key, [settings["label"], *levels, *named]))
    unused = people[[name for name in people if name_key(name) not in used]]
    qualities = [quality_of(read(name)[0], title) for name, title in study.titles.items()]
    others = readable(unused.join(qualities).reindex(labels.index), settings)
    others[settings["id"]] = labels.index  # they may be all that shows a site
    excused = excuses(others, labels, settings)

    # Ties run through people who are left out too: they still link their relatives.
    stated = join_groups(everyone.index, stated_ties(everyone, settings))[labels.index]
    tables = [block.reindex(labels.index).to_numpy() for block in blocks.values()]
    groups, found = find_groups(stated, labels, tables, unused, settings["unrelated"])
    notes += found
    if "site" in people and "site" not in roles:
        notes.append('For results by site, add site = "site" to [participants].')

    notes += review_covariates(covariates, levels, labels, settings["accept"])
    blocks[COVARIATE] = participants.code_covariates(covariates, levels, "[participants]")
    kept = ("id", "visit", "strip_id", "missing", "sheet", "label", "positive", "negative")
    recipe["participants"] = {name: settings[name] for name in kept} | {"covariates": levels}

    def category(role: str) -> pd.Series | None:
        if role not in roles:
            return None
        cells = participants.categories(participants.known(people, roles[role], settings))
        cells = cells.mask(cells.str.fullmatch(NO_CATEGORY))
        return cells if cells.notna().any() else None

    return Cohort(
        features=side_by_side(blocks, labels.index),
        labels=labels,
        groups=groups,
        covariates=covariates,
        site=category("site"),
        sex=category("sex"),
        group_names=contrast.group_names,
        outcome_name=contrast.name or "",
        given_titles=study.titles,
        others=others.drop(columns=list(excused)),
        excused=excused,
        quality=pd.concat(qualities, axis=1).reindex(labels.index),
        foreign=tuple(
            f"{name}:{column}" for name, one in read_in.items() for column in one.foreign
        ),
        exclusions=pd.Series(reasons, dtype="str").sort_index(),
        notes=tuple(notes),
        recipe=recipe,
    )


def review_reading(table: pd.DataFrame, settings: Settings, section: str) -> list[str]:
    chosen(
        [*table.columns, settings["id"]], [p for p in settings["missing"] if p != "*"], "`missing`"
    )
    if nameless := table.attrs["without_id"]:
        return [f"{counted(nameless, 'row')} of [{section}] left out, having no id."]
    return []


def review_covariates(
    covariates: pd.DataFrame, levels: Settings, labels: pd.Series, accepted: Sequence[str]
) -> list[str]:
    numbers = covariates.select_dtypes(float)
    check_values(numbers, accepted, "participants")
    coded = numbers.join(covariates.select_dtypes(exclude=float).rank(method="dense"))
    return checks.check_label_copies(coded, labels, accepted, "participants") + [
        f"The covariate {name!r} varies in too few people, so no model uses it."
        for name in covariates
        if name not in levels
    ]


def side_by_side(blocks: Mapping[str, pd.DataFrame], ids: pd.Index) -> pd.DataFrame:
    """The blocks as one table of floats, with each name prefixed by its block's."""
    parts = [block.reindex(ids).add_prefix(f"{name}:") for name, block in blocks.items()]
    return pd.concat(parts, axis=1).copy()
