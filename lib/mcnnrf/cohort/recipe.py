"""One modality's files to its features, by a recipe that can be repeated on new people."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcnnrf.cohort import volumes
from mcnnrf.cohort.clinical_names import is_score
from mcnnrf.cohort.foreign import copies, foreign_columns
from mcnnrf.errors import InputError
from mcnnrf.study import TITLES
from mcnnrf.tables.ids import ROW_NUMBERS
from mcnnrf.tables.names import chosen, counted, examples, matching, name_key, toml_list
from mcnnrf.tables.numbers import refuse_stray_text


def split_off_text(table: pd.DataFrame, where: str) -> tuple[list[str], list[str]]:
    """The names of the columns of numbers, and of those of words or dates."""
    words = list(table.columns[table.dtypes != np.dtype(float)])
    for name in words:
        refuse_stray_text(table[name].astype("str"), where, " If it is no feature, `exclude` it.")
    return list(table.columns.difference(words, sort=False)), words


def numbers_of(table: pd.DataFrame, names: Sequence[str], where: str) -> np.ndarray:
    """The named columns, found in any order and letter case."""
    present = set(table.columns)
    absent = [name for name in names if name not in present]
    spelling = {name_key(name): name for name in table.columns} if absent else {}
    if lacking := [name for name in absent if name_key(name) not in spelling]:
        raise InputError(
            f"{where} lacks {counted(len(lacking), 'column')}: {examples(lacking, 10)}. Make the "
            "table in the same way as the study's; a column may be empty."
        )
    columns = table[[name if name in present else spelling[name_key(name)] for name in names]]
    if words := split_off_text(columns, where)[1]:
        raise InputError(f"{where}: {examples(words)} must hold numbers, not words.")
    values = columns.to_numpy(dtype=float, copy=True)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{where}: {names[column]!r} is infinite for {table.index[row]!r}. Correct it, or "
            'count it as missing with missing = ["inf", "-inf"].'
        )
    return values


def head_size(table: pd.DataFrame, recipe: Mapping[str, Any], where: str) -> np.ndarray:
    """Each row's intracranial volume; NaN where it is unknown or impossible."""
    # FreeSurfer's own tables spell it in two ways, so files from several sources may too.
    name = recipe["icv"]
    names = sorted(volumes.icv_columns(table), key=name.__ne__) if volumes.is_icv(name) else []
    names = [one for one in names if volumes.is_segmented(one) == volumes.is_segmented(name)]
    head = pd.DataFrame(numbers_of(table, names or [name], where)).bfill(axis=1)[0].to_numpy()
    present = set(map(name_key, table.columns))
    inside = [one for one in recipe.get("inside", ()) if name_key(one) in present]
    wrong = volumes.impossible(head, numbers_of(table, inside, where), recipe.get("skull", False))
    if wrong.sum() > np.count_nonzero(~np.isnan(head)) / 2:
        raise InputError(
            f"{where}: the intracranial volume {name!r} of {examples(table.index[wrong])} is "
            f"impossible: the first is {head[wrong][0]:g}. Give it in the unit of the other "
            "volumes, and leave the cell empty if it is unknown."
        )
    return np.where(wrong, np.nan, head)


def transform(table: pd.DataFrame, recipe: Mapping[str, Any], where: str) -> pd.DataFrame:
    """Apply a recipe. Each row's result depends on that row alone."""
    names = pd.Index(recipe["features"])
    values = numbers_of(table, recipe["features"], where)
    # FreeSurfer gives a region that it did not find a thickness of 0.
    thickness = names.str.contains("thick", case=False)
    values[:, thickness] = np.where(values[:, thickness] == 0, np.nan, values[:, thickness])
    if recipe.get("volumes"):
        values[:, names.isin(recipe["volumes"])] /= head_size(table, recipe, where)[:, None]
    if recipe.get("log"):
        logged = names.isin(recipe["log"])
        if len(wrong := np.argwhere((values <= 0) & logged)):
            row, column = wrong[0]
            raise InputError(
                f"{where}: {names[column]!r} is {values[row, column]:g} for {table.index[row]!r}, "
                "which has no logarithm. Is it on a log scale already? Leave the column out of "
                "`log`, or list the value under `missing`."
            )
        np.log(values, out=values, where=logged)
    return pd.DataFrame(values, index=table.index, columns=names, copy=False)


def choose_columns(names: Sequence[str], settings: Mapping[str, Any], section: str) -> list[str]:
    """The columns that `columns` and `exclude` leave."""
    excluded = set(chosen(names, settings["exclude"], f"`exclude` of {section}"))
    wanted = chosen(names, settings["columns"], f"`columns` of {section}") or names
    return [name for name in wanted if name not in excluded]


def plan_recipe(
    table: pd.DataFrame,
    settings: Mapping[str, Any],
    reserved: Sequence[str],
    section: str,
    listed: pd.DataFrame | None = None,
) -> tuple[dict[str, Any], list[str]]:
    """Turn a section's patterns into lists of columns, and say what was decided.

    `reserved` are the names, and `listed` the numbers, of the participants table's columns.
    """
    everything = list(table.columns)
    names = choose_columns(everything, settings, section)
    notes = []

    def leave_out(unwanted: Sequence[str], why: str) -> None:
        dropped = set(unwanted)
        if found := [name for name in names if name in dropped]:
            names[:] = [name for name in names if name not in dropped]
            notes.append(f"{counted(len(found), 'column')} left out, {why}: {examples(found)}.")

    leave_out(matching(names, ROW_NUMBERS), "being unnamed or row numbers")
    taken = set(map(name_key, reserved))
    leave_out([n for n in names if name_key(n) in taken], "being part of the participants table")
    leave_out(split_off_text(table[names], section)[1], "holding words or dates")
    lowest, highest = table[names].min(), table[names].max()
    leave_out(list(lowest.index[lowest.isna()]), "being empty")
    leave_out(list(lowest.index[lowest == highest]), "being constant")
    wanted = matching(
        names, [*settings["accept"], *(p for p in settings["columns"] if "*" not in p)]
    )
    odd = [name for name in foreign_columns(table[names]) if name not in wanted] if names else []
    # Any other modality may be made of scores.
    doubted = [name for name in names if name not in wanted] if section[1:-1] in TITLES else odd
    leave_out([name for name in doubted if is_score(name)], "being clinical scores")
    if listed is not None:
        leave_out(list(copies(table[odd], listed)), "repeating the participants table")

    recipe = {
        name: settings[name] for name in ("id", "visit", "strip_id", "missing", "sheet", "exclude")
    }
    if settings.get("icv") and names:
        division, decided = plan_division(table, names, settings, section)
        recipe, notes = recipe | division, notes + decided
        if division:
            heads = {division["icv"], *volumes.icv_columns(names)} - set(division["volumes"])
            names = [name for name in names if name not in heads]
    if not names:
        raise InputError(
            f"{section} has no column of numbers that vary. "
            + " ".join(notes)
            + " Check `file`, `columns` and `exclude`."
        )
    chosen(everything, settings["log"], f"`log` of {section}")
    if log := matching(names, settings["log"]):
        recipe["log"] = log
        notes.append(f"{counted(len(log), 'column')} replaced by the natural logarithm.")
    return recipe | {"features": names}, notes


def plan_division(
    table: pd.DataFrame, names: Sequence[str], settings: Mapping[str, Any], section: str
) -> tuple[dict[str, Any], list[str]]:
    """Divide all of the volumes among `names` by head size, or none; and ask if in doubt."""
    everything, icv, patterns = list(table.columns), settings["icv"], settings["volumes"]
    numbers = table.select_dtypes(float)
    found = volumes.icv_columns(everything) if icv is True else chosen(everything, [icv], "`icv`")
    found = [name for name in found if table[name].notna().any()]
    others = [name for name in names if name not in found]
    chosen(everything, patterns or [], "`volumes`")
    by_name = [name for name in others if volumes.is_volume(name)]
    divided = by_name if patterns is None else matching(others, patterns)
    if not found:
        if patterns != [] and (head := volumes.unnamed_head_size(numbers)):
            rest = table[[name for name in others if name != head]]
            likely = [*by_name, *volumes.unnamed_volumes(rest, numbers[head])]
            raise InputError(
                f"The column {head!r} of {section} looks like intracranial volume. If it is, add "
                f'icv = "{head}" and {_volumes_line(likely)}; if not, add icv = false.'
            )
        if patterns and divided:
            raise InputError(
                f"{section} has no column of intracranial volume to divide `volumes` by. "
                'Name it, as in icv = "eTIV".'
            )
        note = "volumes are not divided by head size: its files hold no intracranial volume."
        return {}, [note] if divided else []

    given = pd.Series(numbers_of(table, found[:1], section)[:, 0], table.index)
    if patterns is None and (unsure := volumes.unnamed_volumes(table[others], given)):
        raise InputError(
            f"{examples(unsure, 10)} of {section} may be volumes, though not named so. Either all "
            f"volumes are divided by {found[0]!r}, or none. Add {_volumes_line(by_name + unsure)}, "
            "less any that is no volume; or add icv = false."
        )
    if not divided:
        return {}, ["no column is a volume, so none was divided by head size."]
    contents = [n for n in numbers if n not in found and (n in divided or volumes.is_volume(n))]
    inside = volumes.inside_the_skull(numbers[contents], given)
    skull = volumes.like_a_skull(given.to_numpy()).sum() > given.count() / 2
    division = {"icv": found[0], "volumes": divided, "inside": inside, "skull": bool(skull)}
    if len(huge := given.index[given > 5 * given.median()]):
        raise InputError(
            f"{section}: the intracranial volume {found[0]!r} of {examples(huge)} is "
            f"{given[huge[0]]:g}, against a median of {given.median():g}. Give everyone's in the "
            "same unit, and list a code for no value under `missing`."
        )
    notes = [
        f"{counted(len(divided), 'volume')} divided by intracranial volume ({found[0]!r}), "
        "which is not itself a feature. Nothing else is divided."
    ]
    if unknown := int(np.isnan(head_size(table, division, section)).sum()):
        notes.append(
            f"the volumes of {counted(unknown, 'row')} count as missing, since their intracranial "
            "volume is unknown or impossible, such as smaller than the brain."
        )
    return division, notes


def _volumes_line(names: Sequence[str]) -> str:
    patterns = dict.fromkeys("*_volume" if name.endswith("_volume") else name for name in names)
    return f"volumes = {toml_list(patterns)}"
