"""What a run cannot show, for the report."""

from collections.abc import Mapping
from typing import Any

from mcnnrf.report.methods import in_words, percent

FEW_PEOPLE = 100


def limits(record: Mapping[str, Any]) -> list[str]:
    cohort, analysis = record["cohort"], record["settings"]["analysis"]
    found = [record["caveat"].rstrip(".") + "."] if record["caveat"] else []
    if "simulation" in record["settings"]:
        found = ["These people are simulated, so the results say nothing about real patients."]
    found += [
        "Every estimate comes from splitting this one cohort. Performance at another hospital, "
        "with other machines and other patients, is unknown until it is tested there.",
        "The models reproduce the diagnoses as they were given, errors included. If the MRI or "
        "the EEG helped to make those diagnoses, that modality looks better than it is.",
        "Telling known patients from controls is easier than the choice that a clinic faces, "
        "among people with unexplained symptoms and with other dementias.",
        "The verdict is about these features and this model. Other EEG features, or more people "
        "to learn from, could give another answer.",
    ]
    if (fewest := min(cohort["patients"], cohort["controls"])) < FEW_PEOPLE:
        found.append(
            f"The smaller group has only {fewest} with both modalities. Read the intervals rather "
            "than the estimates, and do not rank models that are close."
        )
    if cohort["partial"]:
        found.append(
            f"Nobody who lacks a modality ({cohort['partial']:,} here) was tested. They may "
            "differ from those who have both."
        )
    if cohort["covariates"]:
        found.append(
            f"Only these covariates were allowed for: {in_words(cohort['covariates'])}. EEG "
            "may also reflect others, such as medication or drowsiness."
        )
    else:
        found.append(
            "The study names no covariates, so a gain from EEG may only reflect a difference "
            "between the groups in age or sex."
        )
    if cohort["sites"] < 2:
        found.append(
            "No sites or scanners were compared. If patients and controls were recorded in "
            "different places, the models may be recognising the place."
        )
    return [
        *found,
        "Probabilities assume that patients and controls are equally common. Predictive values "
        f"assume that {percent(analysis['prevalence'])} of those tested are patients.",
        "This is research software, not a medical device. Do not use it to diagnose anyone.",
    ]
