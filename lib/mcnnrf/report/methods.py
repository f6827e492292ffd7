"""The methods of one run in words for a manuscript, from the settings that it really used."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

Record = Mapping[str, Any]

REFERENCES = (
    "Liu, Wu, Fu, Luo, Luo, Qin, Huang and Chen (2025). Multimodal diagnosis of Alzheimer's "
    "disease based on resting-state electroencephalography and structural magnetic resonance "
    "imaging. Front. Physiol. 16. doi:10.3389/fphys.2025.1515881",
    "Nadeau and Bengio (2003). Inference for the generalization error. Mach. Learn. 52, 239–281.",
)
CRITERIA = {
    "FCQ": "F statistic divided by correlation",
    "FCD": "F statistic minus correlation",
    "MIQ": "mutual-information quotient",
}
PERMUTATION_FOLDS = 5  # as in evaluation.permutation, which is slow to import
TUNED = {"l2": "the L2 penalty", "epochs": "the epochs", "learning_rate": "the learning rate"}


def in_words(items: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, items)
    return f"{', '.join(others)} {last} {final}" if others else final


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def repeated(count: int) -> str:
    return {1: "run once", 2: "repeated twice"}.get(count, f"repeated {count} times")


def participants(record: Record) -> str:
    cohort = record["cohort"]
    control, patient = cohort["group_names"]
    unit = "records" if cohort["grouped"] else "people"
    sites = f" from {cohort['sites']} sites" if cohort["sites"] > 1 else ""
    text = (
        f"We analysed {cohort['patients'] + cohort['controls']:,} {unit}{sites} with both EEG and "
        f"MRI: {cohort['patients']:,} in the group “{patient}” (the patients) and "
        f"{cohort['controls']:,} in the group “{control}” (the controls). There were "
        f"{cohort['eeg_features']:,} EEG and {cohort['mri_features']:,} MRI features"
    )
    covariates = cohort["covariates"]
    text += (
        f"; the covariates were {in_words(covariates)}." if covariates else " and no covariates."
    )
    if cohort["partial"]:
        text += (
            f" Another {cohort['partial']:,} had one modality only, and served only to train the "
            "stacked model."
        )
    return text


def paragraphs(record: Record, sections: Collection[str]) -> dict[str, str]:
    """Text by heading. An analysis is described only if the run has its section."""
    caveat = record["caveat"].rstrip(".")
    found = {
        "Participants": f"{caveat}. " * bool(caveat) + participants(record),
        "Validation": _validation(record),
    }
    for section, heading, describe in (
        ("Added value", "Added value", _added_value),
        ("Clinical use", "Clinical use", _clinical_use),
        ("Validity", "Validity", _validity),
        ("Fusion", "Networks", _networks),
        ("Design claims", "Design claims", _design_claims),
        ("Final model", "Final model", _final_model),
    ):
        if section in sections:
            found[heading] = describe(record)
    return found | {"Software": _software(record)}


def _validation(record: Record) -> str:
    evaluation = record["settings"]["evaluation"]
    together = "; records of one person or family were never split apart"
    return (
        f"Performance was estimated by {evaluation['folds']}-fold cross-validation, stratified by "
        f"diagnosis and {repeated(evaluation['repeats'])} (seed {evaluation['seed']}), with the "
        f"same splits for all models{together * record['cohort']['grouped']}. Imputation, scaling, "
        "feature selection, tuning and training used the training folds only. Each model's "
        "final step weighted the two groups equally. The area under the ROC curve (AUC) was "
        "computed in each fold and averaged. Accuracy, sensitivity, specificity, precision and the "
        "Matthews correlation pooled each repeat's predictions at a threshold of 0.5. The 95% "
        "intervals allow for the overlap of training sets (Nadeau and Bengio, 2003)."
    )


def _added_value(record: Record) -> str:
    analysis = record["settings"]["analysis"]
    base = "covariates and MRI" if record["cohort"]["covariates"] else "MRI"
    again = ["with site as a covariate"] * (record["cohort"]["sites"] > 1)
    again += ["among people with complete covariates"] * bool(record["cohort"]["covariates"])
    hurdle = f", and did so again {in_words(again)}" if again else ""
    clinical = ", and a clinical reference model" * bool(analysis["clinical_reference"])
    return (
        f"The primary comparison, fixed beforehand, was the gain in AUC from adding EEG to {base} "
        "in a stacked linear model (Stack). Features were standardised, after a logarithm if "
        "positive and strongly skewed, and capped at 3 standard deviations; missing values were "
        "set to the training mean. Each modality was reduced to one score by a blend of ridge and "
        "sparse linear learners, tuned on leave-one-out scores, and the scores were combined by a "
        "linear discriminant with non-negative weights, with an EEG × MRI interaction term where "
        "the training data supported one. The gain was tested by a two-sided t test on the folds' "
        "differences. Its variance was theirs divided by one less than the number of folds, for "
        "the overlap of training sets (Nadeau and Bengio, 2003), plus (2/n)², where n is twice "
        "the harmonic mean of the two groups' numbers of unrelated people. "
        "EEG was said to add nothing useful if the 95% "
        f"interval lay below a gain of {analysis['smallest_useful_gain']:g}, and otherwise to add "
        f"if it lay above zero{hurdle}; any other result was inconclusive. Secondary p-values were "
        "corrected by Holm's method. Baselines were L2 logistic regression, a radial support "
        f"vector machine and a random forest{clinical}."
    )


def _clinical_use(record: Record) -> str:
    analysis = record["settings"]["analysis"]
    return (
        "Calibration was assessed by a calibration curve and the Brier score, for two equal "
        "groups. Sensitivity was also measured at a cut-off set on the training folds for "
        f"{percent(analysis['specificity'])} specificity. Predictive values and a decision curve "
        f"were computed for a prevalence of {percent(analysis['prevalence'])}."
    )


def _validity(record: Record) -> str:
    cohort, analysis = record["cohort"], record["settings"]["analysis"]
    several_sites = cohort["sites"] > 1
    confounds = ["the covariates"] * bool(cohort["covariates"]) + ["site"] * several_sites
    text = (
        f"Stack on EEG and MRI was tested against chance with {analysis['permutations']:,} "
        f"permutations of the diagnoses{' by person or family' * cohort['grouped']}"
        f"{' within site' * several_sites}, refitting everything in a {PERMUTATION_FOLDS}-fold "
        "cross-validation each time. "
    )
    if confounds:
        text += (
            f"We measured how well {in_words(confounds)} predicted the diagnosis, and repeated "
            "the comparison after removing their linear effect, estimated in the training "
            "controls, from every feature and from the model's score, among the people for whom "
            "it could be estimated. "
        )
    if several_sites:
        text += "Each site was also left out in turn. "
    return text + (
        "Robustness to noise, missing values and an absent modality in the test data was "
        f"measured with the cross-validation {_fewer_repeats(record)}."
    )


def _fewer_repeats(record: Record) -> str:
    settings = record["settings"]
    return repeated(min(settings["analysis"]["network_repeats"], settings["evaluation"]["repeats"]))


def _design_claims(record: Record) -> str:
    return (
        "MCNNRF's sigmoid attention was compared with softmax, its crossed attention maps with "
        "uncrossed ones, and constant initial kernels with Glorot ones, with the cross-validation "
        f"{_fewer_repeats(record)}."
    )


def _grid(grid: Mapping[str, list]) -> str:
    tried = [
        f"{TUNED[k]} ({in_words((f'{v:g}' for v in own), 'or')})" for k, own in grid.items() if own
    ]
    return in_words(tried) if tried else ""


def _networks(record: Record) -> str:
    selection, network, evaluation = (
        record["settings"][name] for name in ("selection", "network", "evaluation")
    )
    kernels = "Glorot" if network["kernels"] == "glorot" else "constant"
    phases = "end to end" if network["phases"] == "joint" else "starting from the unimodal networks"
    text = (
        "We also ran an independent implementation of the method of Liu et al. (2025). In each "
        f"modality, missing values were filled from the {selection['neighbours']} nearest "
        "neighbours, weighted by distance, and features were scaled to [0, 1] and ranked by "
        f"minimum redundancy and maximum relevance ({CRITERIA[selection['criterion']]}). Their "
        f"number, at most {selection['max_features']:,}, was chosen by a ridge classifier's AUC "
        f"over inner folds; they were then pruned by random-forest importance, or padded with "
        f"zeros, to {selection['width']}. Gated convolutional networks ({network['filters']} "
        f"filters, {kernels} initial kernels) were trained on each modality, with and without "
        f"multi-pooling, and fused by concatenation, bi-modal attention or multimodal joint "
        f"attention, trained {phases}. Training minimised cross-entropy with Adam (learning rate "
        f"{network['learning_rate']:g}, batches of {network['batch_size']}, {network['epochs']} "
        f"epochs, L2 penalty {network['l2']:g}). In the full model (MCNNRF), a random forest of "
        f"{network['trees']} trees classified the network's three stacked hidden layers. "
    )
    inner = f"by AUC over {evaluation['folds']} inner folds"
    if tuned := _grid(evaluation["grid"]):
        text += f"In place of the values above, each training set chose {tuned} {inner}. "
    text += (
        f"The networks were also tested once on about {percent(evaluation['holdout'])} of the "
        "cohort, held out, with intervals from resampling people"
    )
    if tuned := _grid(evaluation["holdout_grid"]):
        text += f", after the rest had chosen {tuned} {inner}"
    return text + "."


def _final_model(record: Record) -> str:
    return (
        f"The final model ({record['settings']['final_model']['name']}), which uses no covariates, "
        "was refitted on the whole cohort and has not been validated externally. A feature's "
        "importance was the difference between its mean contributions to the log-odds of patients "
        "and of controls, in the test folds."
    )


def _software(record: Record) -> str:
    names = {"python": "Python", "scikit-learn": "scikit-learn", "keras": "Keras"}
    versions = record["versions"]
    used = [f"{title} {versions[name]}" for name, title in names.items() if name in versions]
    return f"Analyses used mcnnrf {versions['mcnnrf']}, with {in_words(used)}."
