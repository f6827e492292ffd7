"""Read FreeSurfer's stats files and *stats2table output under one set of column names."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from mcnnrf.errors import InputError
from mcnnrf.tables.formats import read_grid
from mcnnrf.tables.reading import read_table

# DKTatlas40 is FreeSurfer 5.3's spelling; the mapped files are FastSurfer's.
ATLAS_FILES = {
    "desikan": ("aparc",),
    "dkt": ("aparc.DKTatlas", "aparc.DKTatlas40", "aparc.DKTatlas.mapped", "aparc.mapped"),
    "destrieux": ("aparc.a2009s",),
}
HOLES = {
    "surfaceholes": "surface_holes",
    "lhsurfaceholes": "lh_surface_holes",
    "rhsurfaceholes": "rh_surface_holes",
}
_ETIV = ("etiv", "icv", "estimatedtotalintracranialvol", "intracranialvol")
_STIV = ("stiv", "segmentedtotalintracranialvol")
# Ratios, and totals that only some versions write: their gaps would give the version away.
_UNUSED = re.compile(r"-to-[es]TIV$|NotVent(Surf|Vox)$|^VentricleChoroid|^NumVert$", re.IGNORECASE)
_CORTEX_COLUMNS = {"ThickAvg": "thickness", "GrayVol": "volume", "SurfArea": "area"}
_CORTEX_TOTALS = {"MeanThickness": "thickness", "WhiteSurfArea": "area"}
_CORNER = re.compile(r"Measure:(?P<aseg>\S+)|[lr]h\.(?P<atlas>aparc\S*)\.[a-z]+", re.IGNORECASE)


@cache
def column_name(name: str) -> str | None:
    """Our name for a segment, a total, or a region as aparcstats2table spells it."""
    if name.lower() in _ETIV:
        return "eTIV"
    if name.lower() in _STIV:
        return "sTIV"
    if name.lower() in HOLES:
        return HOLES[name.lower()]
    if _UNUSED.search(name):
        return None
    if name.startswith(("lh_", "rh_")):
        return name.replace("&", "_and_")  # FreeSurfer 6 alone writes G&S_frontomargin
    name = re.sub(r"-Proper\*?$|Vol(?=$|NotVent)", "", name)
    return f"{name.replace('CorticalWhiteMatter', 'CerebralWhiteMatter')}_volume"


def aseg_file(subject: Path) -> Path | None:
    # Without its surface step, FastSurfer writes only the second.
    return _first(subject, ["aseg.stats", "aseg+DKT.stats"])


def cortex_files(subject: Path, atlas: str) -> dict[str, Path]:
    return {
        side: file
        for side in ("lh", "rh")
        if (file := _first(subject, [f"{side}.{name}.stats" for name in ATLAS_FILES[atlas]]))
    }


def _first(subject: Path, names: Sequence[str]) -> Path | None:
    return next((file for name in names if (file := subject / "stats" / name).is_file()), None)


def read_stats(path: Path, part: str) -> dict[str, float]:
    """The values of one stats file; `part` is aseg, lh or rh."""
    text = path.read_text(encoding="utf-8", errors="replace")
    rows = [line.split() for line in text.splitlines() if line.strip() and line[0] != "#"]
    values = {}
    try:
        header = re.findall(r"^# ColHeaders(.*)", text, re.MULTILINE)[0].split()
        promised = re.search(r"^# NRows\s+(\d+)", text, re.MULTILINE)
        if not rows or (promised and len(rows) != int(promised[1])):
            raise ValueError
        for cells in rows:
            row = dict(zip(header, cells, strict=True))
            if part == "aseg":
                values[row["StructName"]] = float(row["Volume_mm3"])
            else:
                for column, measure in _CORTEX_COLUMNS.items():
                    values[f"{part}_{row['StructName']}_{measure}"] = float(row[column])
        # Counted from both ends, as FreeSurfer 6 forgets one comma in the middle.
        for name, value in re.findall(r"^# Measure [^,]+, *([^,\s]+).*,(.+),.+$", text, re.M):
            if name in _CORTEX_TOTALS:
                values[f"{part}_{name}_{_CORTEX_TOTALS[name]}"] = float(value)
            elif part == "aseg" or name.lower() in _ETIV + _STIV:
                values[name] = float(value)
    except (IndexError, KeyError, ValueError):
        raise InputError(f"{path.name} is cut short or damaged. Copy or make it again.") from None
    return {ours: value for name, value in values.items() if (ours := column_name(name))}


def version_of(subject: Path, stats: Path) -> str:
    stamp = subject / "scripts" / "build-stamp.txt"
    text = stamp.read_text(encoding="utf-8", errors="replace") if stamp.is_file() else ""
    if match := re.search(r"-v?(\d\.\d+\.\d+)", text):
        return match[1]
    text = stats.read_text(encoding="utf-8", errors="replace")
    match = re.search(r"^# (?:cvs_version|FastSurfer_version) +(.*\S)", text, re.MULTILINE)
    version = match[1] if match else ""
    # Before version 7, the header gives the revision of the program's source file.
    revisions = {
        "mri_segstats.c,v 1.75.2": "5",
        "mri_segstats.c,v 1.121": "6.0",
        "mris_anatomical_stats.c,v 1.79": "6.0",
    }
    return next((name for revision, name in revisions.items() if revision in version), version)


def read_stats_table(path: Path) -> tuple[str | None, pd.DataFrame] | None:
    """The atlas (None for aseg) and the values by id; None if this is some other file."""
    corners: list[re.Match[str]] = []

    def score(row: Sequence[str]) -> float:
        if len(row) > 1 and (corner := _CORNER.fullmatch(row[0].strip())):
            corners.append(corner)
            return 1
        return 0

    try:
        read_grid(path, score, None, "utf-8")
    except InputError:
        if corners:
            raise
    if not corners:
        return None
    corner = corners[0]
    if corner["aseg"] and corner["aseg"].lower() not in ("volume", "volume_mm3"):
        raise InputError(f"{path} holds {corner[0]}. Run asegstats2table with --meas volume.")
    atlases = {name.lower(): atlas for atlas, names in ATLAS_FILES.items() for name in names}
    if corner["atlas"] and corner["atlas"].lower() not in atlases:
        raise InputError(
            f"{path} uses the parcellation {corner['atlas']}. Run aparcstats2table with --parc "
            "aparc, aparc.DKTatlas or aparc.a2009s, or leave this file out."
        )

    table = read_table(path, required=[corner[0]]).set_index(corner[0])
    if table.index.hasnans:
        raise InputError(f"{path} has a row without an id. Fill it in or remove it.")
    if words := list(table.select_dtypes(exclude="number")):
        raise InputError(f"{path}: the column {words[0]!r} holds text. Remove the text.")
    if table.index.str.contains(r"^[lr]h_.+_(?:thickness|area|volume)$|^Left-Hippocampus$").any():
        table = table.T  # written with --transpose
    # Ids are written as they were typed, often as paths.
    ids = table.index.str.replace(r"(?:/stats/[^/]+)?/*$", "", regex=True)
    table.index = ids.str.replace(r"^.*/", "", regex=True)
    # With --all-segs a structure has a column under each version's name, zero in the other;
    # and a cortical region that FreeSurfer did not find is written as zero.
    if corner["atlas"]:
        table = table.mask(table == 0)
    names = pd.Index([column_name(name) for name in table.columns])
    table = table.T.groupby(names, sort=False).max().T
    return atlases.get((corner["atlas"] or "").lower()), table
