"""The methods of one run in words for a manuscript, from the settings that it really used."""

from collections.abc import Collection, Mapping
from typing import Any

from mcnnrf.tables.names import in_words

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
TUNED = {"l2": "the L2 penalty", "epochs": "the epochs", "learning_rate": "the learning rate"}


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def repeated(count: int) -> str:
    return {1: "run once", 2: "repeated twice"}.get(count, f"repeated {count} times")


def participants(cohort: Record) -> str:
    """One of the record's `cohorts` in words."""
    (negative, positive), (negatives, positives) = cohort["group_names"], cohort["group_sizes"]
    unit = "records" if cohort["grouped"] else "people"
    sites = f" from {cohort['sites']} sites" if cohort["sites"] > 1 else ""
    had = in_words(cohort["required"]) if cohort["required"] else in_words(cohort["features"], "or")
    counts = (f"{count:,} for {title}" for title, count in cohort["features"].items())
    text = (
        f"For {cohort['outcome']}, we analysed {negatives + positives:,} {unit}{sites} with "
        f"{had}: "
        f"{positives:,} in the group “{positive}” and {negatives:,} in the group “{negative}”. "
        f"The features numbered {in_words(counts)}"
    )
    covariates = cohort["covariates"]
    text += (
        f"; the covariates were {in_words(covariates)}." if covariates else ", with no covariates."
    )
    if cohort["partial"]:
        text += (
            f" Another {cohort['partial']:,} lacked a modality. They helped to train the stacked "
            "model, and were tested only on questions about modalities that they had."
        )
    return text


def most(record: Record, key: str) -> Any:
    """The largest value among the outcomes' cohorts; for a flag, whether any has it."""
    return max(cohort[key] for cohort in record["cohorts"])


def paragraphs(record: Record, sections: Collection[str]) -> dict[str, str]:
    """Text by heading. An analysis is described only if the run has its section."""
    caveat = record["caveat"].rstrip(".")
    people = " ".join(map(participants, record["cohorts"]))
    if len(record["cohorts"]) > 1:
        people += " Outcomes that share a group share its people."
    found = {
        "Participants": f"{caveat}. {people}" if caveat else people,
        "Validation": _validation(record),
    }
    for section, heading, describe in (
        ("Added value", "Added value", _added_value),
        ("Clinical use", "Clinical use", _clinical_use),
        ("Validity", "Validity", _validity),
        ("Unimodal models", "Networks", _networks),
        ("Fusion", "Design claims", _design_claims),
        ("Final model", "Final model", _final_model),
        ("Other models", "Other models", _other_models),
    ):
        if section in sections:
            found[heading] = describe(record)
    return found | {"Software": _software(record)}


def of_validation(record: Record) -> dict[str, str]:
    """The same for a saved model that was put to new people."""
    cohort, validated = record["cohorts"][0], record["validated"]
    caveat = record["caveat"].rstrip(".")
    found = {
        "Participants": f"{caveat}. {participants(cohort)}" if caveat else participants(cohort),
        "Model": f"We applied {validated['model']}, unchanged. {validated['credit']}",
        "Added value": "The model was compared with itself without the modalities in question, "
        "which for Stack equals a model fitted without them. The variance of a difference in AUC "
        "was the jackknife's over unrelated people, plus (2/n)², where n is twice the harmonic "
        "mean of the two groups' sizes. Checks refitted only the mixture of the model's scores. "
        + _verdicts(record, "by its interval"),
        "Calibration": "The slope came from a logistic regression of the diagnosis on the model's "
        "log-odds, and the intercept from the same at a slope of 1, for two equal groups, with "
        "Platt's targets and standard errors that are robust to relatives. Intervals of the other "
        "measures came from resampling people.",
    }
    if validated["recalibrate"]:
        found["Calibration"] += (
            " Recalibration refitted that slope and intercept, and was judged by up to "
            f"{record['settings']['evaluation']['folds']} folds."
        )
    return found | {"Software": _software(record)}


def _validation(record: Record) -> str:
    evaluation = record["settings"]["evaluation"]
    together = (
        "; records of one person or family, as stated or as found from their likeness, "
        "were never split apart"
    )
    together = together if most(record, "grouped") else ""
    return (
        f"Performance was estimated by {evaluation['folds']}-fold cross-validation, stratified by "
        f"diagnosis and {repeated(evaluation['repeats'])} (seed {evaluation['seed']}), with the "
        f"same splits for all models{together}. Imputation, scaling, "
        "feature selection, tuning and training used the training folds only. Each model's "
        "final step weighted the two groups equally. The area under the ROC curve (AUC) was "
        "computed in each fold and averaged. Accuracy, sensitivity, specificity, precision and the "
        "Matthews correlation pooled each repeat's predictions at a threshold of 0.5. The 95% "
        "intervals allow for the overlap of training sets (Nadeau and Bengio, 2003)."
    )


def _added_value(record: Record) -> str:
    first = record["questions"][0]
    text = (
        f"The primary comparison ({first['outcome']}) was of the AUC of a stacked linear model "
        f"(Stack) on {first['proposed']} with that of {first['baseline']}. "
        "Features were standardised, after a logarithm if "
        "positive and strongly skewed, and capped at 3 standard deviations; missing values were "
        "set to the training mean. Each modality was reduced to one score by a blend of ridge and "
        "sparse linear learners, tuned on leave-one-out scores, and the scores were combined by a "
        "linear discriminant with non-negative weights, with an interaction term for two "
        "modalities where the training data supported one. A difference was tested by a two-sided "
        "t test on the folds' differences. Its variance was theirs divided by one less than the "
        "number of folds, for the overlap of training sets (Nadeau and Bengio, 2003), plus "
        "(2/n)², where n is twice the harmonic mean of the two groups' numbers of unrelated "
        "people. "
    )
    return text + _verdicts(record, "by permutation, unless p < 0.0001 by the t test")


def _verdicts(record: Record, against_chance: str) -> str:
    analysis, others = record["settings"]["analysis"], record["questions"][1:]
    margins, text = {question["margin"] for question in record["questions"]}, ""
    if None in margins:
        site = " and the site" if most(record, "sites") > 1 else ""
        text += (
            "An addition was said to add nothing useful if the 95% interval lay below a gain of "
            f"{analysis['smallest_useful_gain']:g}, and otherwise to add if it lay above zero. "
            "Failing both, it was said to carry information if a direct test gave p < 0.05. For "
            f"that test, the covariates{site} were projected out; the baseline modalities, with "
            "smooth curves of each column, "
            "were removed from the diagnosis and from each principal component of the addition by "
            "mixed models; and the residuals' weighted squared correlations were compared with "
            f"{record['method']['resamples']:,} random flips of each unrelated person's sign, "
            f"and the p-value was multiplied by {record['method']['caution']:g} as a margin. "
        )
    if stated := sorted(margins - {None}):
        text += (
            "A replacement was accepted if the 95% interval excluded a loss as large as the margin "
            f"({in_words((f'{margin:g}' for margin in stated), 'or')}) and it improved on the "
            "covariates alone, or on chance without any; it was rejected if the whole interval "
            "was a larger loss. "
        )
    method, sites = record["method"], most(record, "sites") > 1
    text += f"For a positive verdict, the model had to beat chance ({against_chance})"
    if sites:
        text += f", and site alone had to have an AUC below {method['site_decides']:g}"
    text += (
        f". The result also had to hold (cross-validation {repeated(method['check_repeats'])}) "
        f"{'with site as a covariate, and ' if sites else ''}among people without gaps in their "
        "covariates or in the other model's measurements; after allowing, non-linearly, for any "
        "recorded characteristic or pattern of missing cells that went with both the diagnosis "
        "and the measurements, other than known consequences of the disease; with the other "
        "model's measurements standardised within any batches that shifted them; and without any "
        "column that was unlike the rest of its table. A gain also held if it kept "
        f"{percent(method['gain_kept'])} of its size in at least that share of the people. Any "
        "other result was inconclusive."
    )
    if sites:
        text += " The sites' gains were compared by Cochran's Q."
    if stated:
        text += " The same conditions on confounds and gaps held for rejecting a replacement."
    if analysis["clinical_reference"] and "validated" not in record:
        text += " A clinical reference was logistic regression on a few named features."
    if others:
        text += (
            f" The secondary questions, {len(others)} over all outcomes, were corrected together "
            "by Holm's method, for the gain and for the information in turn."
        )
    return text


def _clinical_use(record: Record) -> str:
    analysis = record["settings"]["analysis"]
    return (
        "Calibration was assessed by a calibration curve and the Brier score, for two equal "
        "groups. Sensitivity was also measured at a cut-off set on the training folds for "
        f"{percent(analysis['specificity'])} specificity. Predictive values and a decision curve "
        f"were computed for a prevalence of {percent(analysis['prevalence'])}."
    )


def _validity(record: Record) -> str:
    several_sites, has_covariates = most(record, "sites") > 1, bool(most(record, "covariates"))
    units = " by person or family" if most(record, "grouped") else ""
    text = (
        "The model of each outcome's first question was tested against chance with "
        f"{record['settings']['analysis']['permutations']:,} permutations of the diagnoses{units}"
        f"{' within site' if several_sites else ''}, refitted each time in one "
        f"{record['method']['permutation_folds']}-fold cross-validation whose folds were drawn "
        "without the diagnoses."
    )
    named = {"the covariates": has_covariates, "site": several_sites}
    if confounds := [name for name, present in named.items() if present]:
        text += (
            f" We measured how well {in_words(confounds)} predicted the diagnosis, and repeated "
            "the comparison once after removing their linear effect, estimated in the training "
            "people of the reference group, from every feature and from the model's score, among "
            "the people for whom it could be estimated."
        )
    return (
        f"{text} Each site was also fitted alone, and left out, in turn." if several_sites else text
    )


def _other_models(record: Record) -> str:
    return (
        "Baselines were L2 logistic regression, a radial support vector machine and a random "
        "forest, without covariates. Where missing cells went with the diagnosis, these and the "
        "networks were trained with both groups' gaps in each group. Robustness to noise, missing "
        "values and an absent modality in the test data was measured with the cross-validation "
        f"{_fewer_repeats(record)}."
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
    fused = (
        f", and fused by concatenation, bi-modal attention or multimodal joint attention, trained "
        f"{phases}. In the full model (MCNNRF), a random forest of {network['trees']} trees "
        "classified the network's three stacked hidden layers"
    )
    fused = fused if len(record["cohorts"][0]["branches"]) > 1 else ""
    text = (
        "We also ran an independent implementation of the method of Liu et al. (2025). In each "
        f"modality, missing values were filled from the {selection['neighbours']} nearest "
        "neighbours, weighted by distance, and features were scaled to [0, 1] and ranked by "
        f"minimum redundancy and maximum relevance ({CRITERIA[selection['criterion']]}). Their "
        f"number, at most {selection['max_features']:,}, was chosen by a ridge classifier's AUC "
        f"over inner folds; they were then pruned by random-forest importance, or padded with "
        f"zeros, to {selection['width']}. Gated convolutional networks ({network['filters']} "
        f"filters, {kernels} initial kernels) were trained on each modality, with and without "
        f"multi-pooling{fused}. Training minimised cross-entropy with Adam (learning rate "
        f"{network['learning_rate']:g}, batches of {network['batch_size']}, {network['epochs']} "
        f"epochs, L2 penalty {network['l2']:g}). "
    )
    inner = f"by AUC over {evaluation['folds']} inner folds"
    if tuned := _grid(evaluation["grid"]):
        text += f"In place of the values above, each training set chose {tuned} {inner}. "
    text += (
        f"The networks were also tested once on about {percent(evaluation['holdout'])} of the "
        "cohort, held out, with intervals from resampling people"
    )
    if tuned := _grid(record["method"]["holdout_grid"]):
        text += f", after the rest had chosen {tuned} {inner}"
    return text + "."


def _final_model(record: Record) -> str:
    name = record["settings"]["final_model"]["name"]
    network = "" if name == "Stack" else f" The study names {name} as a network to save too."
    return (
        f"The headline model, Stack on {record['questions'][0]['proposed']}, was refitted on the "
        "whole cohort and has not been validated externally. A feature's importance was the "
        "difference between its mean contributions to the log-odds of the two groups, in the test "
        f"folds.{network}"
    )


def _software(record: Record) -> str:
    names = {"python": "Python", "scikit-learn": "scikit-learn", "keras": "Keras"}
    versions = {k: v for k, v in record["versions"].items() if k != "keras" or "devices" in record}
    used = [f"{title} {versions[name]}" for name, title in names.items() if name in versions]
    return f"Analyses used mcnnrf {versions['mcnnrf']}, with {in_words(used)}."
