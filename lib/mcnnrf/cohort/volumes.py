"""Tell volumes, which grow with the head, from thicknesses, areas and ratios by their names."""

import re
from collections.abc import Iterable

from mcnnrf.tables.names import name_key

ICV = re.compile(
    r"(etiv|estimatedtotalintracranial|(total)?intracranial|e?icv|(sb)?tiv)(vol|volume)?"
)
SIDE = "(left|right|lh|rh|l|r)?"
# FreeSurfer's aseg tables name a volume by its structure alone.
STRUCTURE = re.compile(
    SIDE
    + "(lateralventricle|inflatvent|cerebellum(whitematter|cortex)|cerebral(whitematter|cortex)"
    "|thalamus(proper)?\\*?|caudate|putamen|pallidum|(whole)?hippocampus|amygdala|accumbens(area)?"
    "|ventraldc|vessel|choroidplexus|(non)?wmhypointensities|x?(3rd|4th|5th)ventricle|ventricles"
    "|brainstem|csf|opticchiasm|cc(mid)?(anterior|central|posterior)|unsegmentedwhitematter"
    "|wholebrain)" + SIDE
)
VOLUME_WORDS = {"vol", "volume", "volumes", "mm3", "cm3", "ml", "nvox"}
RATIO_WORDS = {"ratio", "norm", "normalised", "normalized", "adj", "adjusted", "percent", "pct"}
RATIO_WORDS |= {"%", "fraction", "relative", "asymmetry", "z", "icv", "tiv", "etiv"}


def is_icv(name: str) -> bool:
    return bool(ICV.fullmatch(name_key(re.sub(r"\s*[(\[].*", "", name))))


def is_volume(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("³", "3")).lower()
    words = set(re.findall(r"[a-z]+3?|%", spaced))
    if is_icv(name) or words & RATIO_WORDS:
        return False
    key = name_key(name)
    whole_brain = re.search(r"(seg|mask|cortex|matter|gray|tentorial|choroid)vol", key)
    return bool(
        words & VOLUME_WORDS
        or STRUCTURE.fullmatch(key)
        or (whole_brain and not key.endswith("etiv"))
        or re.match(r"(wm|ctx)[-_.][lr]h[-_.][a-z]+$", name.lower())
    )


def icv_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if is_icv(name)]
