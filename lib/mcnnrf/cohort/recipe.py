"""One modality's files to its features, by a recipe that can be repeated on new people."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcnnrf.cohort.volumes import icv_columns, is_icv, is_volume
from mcnnrf.errors import InputError
from mcnnrf.tables.ids import ROW_NUMBERS
from mcnnrf.tables.names import chosen, counted, examples, matching, name_key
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


def head_size(table: pd.DataFrame, name: str, where: str) -> np.ndarray:
    # FreeSurfer's own tables spell it in two ways, so files from several sources may too.
    names = sorted(icv_columns(table.columns), key=name.__ne__) if is_icv(name) else []
    icv = pd.DataFrame(numbers_of(table, names or [name], where)).bfill(axis=1)[0]
    odd = (icv <= 0) | ~(icv / icv.median()).fillna(1).between(0.2, 5)
    if odd.any():
        raise InputError(
            f"{where}: the intracranial volume {name!r} of {examples(table.index[odd])} is "
            f"{icv[odd].iloc[0]:g}, against a median of {icv.median():g}. Give everyone's in the "
            "same unit, and leave the cell empty if it is unknown."
        )
    return icv.to_numpy()


def transform(table: pd.DataFrame, recipe: Mapping[str, Any], where: str) -> pd.DataFrame:
    """Apply a recipe. Each row's result depends on that row alone."""
    names = pd.Index(recipe["features"])
    values = numbers_of(table, recipe["features"], where)
    if recipe.get("volumes"):
        values[:, names.isin(recipe["volumes"])] /= head_size(table, recipe["icv"], where)[:, None]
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
    table: pd.DataFrame, settings: Mapping[str, Any], reserved: Sequence[str], section: str
) -> tuple[dict[str, Any], list[str]]:
    """Turn a section's patterns into lists of columns, and say what was decided."""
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

    recipe = {
        name: settings[name] for name in ("id", "visit", "strip_id", "missing", "sheet", "exclude")
    }
    if icv := settings.get("icv"):
        found = icv_columns(everything) if icv is True else chosen(everything, [icv], "`icv`")
        found = [name for name in found if table[name].notna().any()]
        if settings["volumes"] is None:
            volumes = [name for name in names if is_volume(name) and name not in found]
        else:
            chosen(everything, settings["volumes"], "`volumes`")
            volumes = [name for name in matching(names, settings["volumes"]) if name not in found]
        if found and volumes:
            recipe |= {"icv": found[0], "volumes": volumes}
            names[:] = [name for name in names if name not in found]
            notes.append(
                f"{counted(len(volumes), 'volume')} divided by intracranial volume ({found[0]!r}), "
                "which is not itself a feature. Nothing else is divided."
            )
            if unknown := int(np.isnan(head_size(table, found[0], section)).sum()):
                notes.append(
                    f"the volumes of {counted(unknown, 'row')} without it count as missing."
                )
        elif volumes and settings["volumes"]:
            raise InputError(
                f"{section} has no column of intracranial volume to divide `volumes` by. "
                'Name it, as in icv = "eTIV".'
            )
        elif volumes:
            notes.append(
                "volumes are not divided by head size: its files hold no intracranial volume."
            )
        elif found:
            notes.append("no column is named like a volume, so none was divided by head size.")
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
