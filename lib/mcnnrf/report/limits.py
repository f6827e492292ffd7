"""What a run cannot show, for the report."""

from collections.abc import Mapping
from typing import Any

from mcnnrf.report.methods import most, percent
from mcnnrf.tables.names import in_words

FEW_PEOPLE = 100


def limits(record: Mapping[str, Any]) -> list[str]:
    cohorts, analysis = record["cohorts"], record["settings"]["analysis"]
    found = [record["caveat"].rstrip(".") + "."] if record["caveat"] else []
    if "simulation" in record["settings"]:
        found = ["These people are simulated, so the results say nothing about real patients."]
    if "validated" not in record:
        found.append(
            "Every estimate comes from splitting this one cohort. Performance at another hospital, "
            "with other machines and other people, is unknown until it is tested there."
        )
    found += [
        "The models reproduce the diagnoses as they were given, errors included. A modality that "
        "helped to make those diagnoses looks better than it is.",
        "Telling two known groups apart is easier than the choice that a clinic faces, among "
        "people with unexplained symptoms and many possible causes.",
        "The verdict is about these features and this model. Other features, or more people to "
        "learn from, could give another answer.",
    ]
    sizes = [pair for c in cohorts for pair in zip(c["group_sizes"], c["group_names"], strict=True)]
    fewest, group = min(sizes)
    if fewest < FEW_PEOPLE:
        found.append(
            f"The group “{group}” has only {fewest} to test on. Read the intervals "
            "rather than the estimates, and do not rank models that are close."
        )
    if any(c["partial"] or len(c["required"]) < len(c["features"]) for c in cohorts):
        found.append(
            "People who lack a modality were not tested on the questions about it. They may "
            "differ from those who have it."
        )
    covariates = cohorts[0]["covariates"]
    found.append(
        f"The covariates were {in_words(covariates or ['none'])}. Other explanations could be "
        "tried only if the tables record them. A measurement may also reflect what they do not, "
        "such as medication or a change of equipment."
    )
    if most(record, "sites") < 2 and "validated" not in record:
        found.append("The study names no second site, so no model was tested at another one.")
    positives = dict.fromkeys(f"“{cohort['group_names'][1]}”" for cohort in cohorts)
    return [
        *found,
        "Probabilities assume that the two groups are equally common. Predictive values assume "
        f"that {percent(analysis['prevalence'])} of those tested are in the group to be detected, "
        f"{in_words(positives, 'or')}.",
        "This is research software, not a medical device. Do not use it to diagnose anyone.",
    ]
