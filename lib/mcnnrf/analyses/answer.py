"""From questions to answers: the gain, the checks that a "yes" must pass, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

import pandas as pd

from mcnnrf.analyses import confounds, sentences
from mcnnrf.analyses.questions import Question
from mcnnrf.evaluation.comparison import Check, Gain, compare, holm, verdict
from mcnnrf.evaluation.metrics import fold_scores
from mcnnrf.evaluation.runner import Runner

LEVEL = 0.05
CHECK_REPEATS = 3  # more barely narrow an interval


@dataclass(frozen=True)
class Answer:
    """One question's numbers, checks and verdict. All but the last two are in `answers.csv`.

    Attributes
    ----------
    baseline, value : float
        The cross-validated `metric` without and with the addition, or of what would be replaced
        and of its replacement.
    gain, ci_low, ci_high : float
        `value` less `baseline`, with its 95% interval.
    p_information : None
        Left empty: no direct test of information is made.
    verdict : str
        "adds", "adds nothing useful", "can replace", "cannot replace" or "cannot tell".
    p_value : float
        Two-sided: of no gain or, for a replacement, of losing exactly the margin.
    p_holm : float or None
        For a secondary question, the corrected p-value of its "yes".
    people : int
        How many were tested: those with every modality of the question.
    """

    outcome: str
    question: str
    metric: str
    baseline: float
    value: float
    gain: float
    ci_low: float
    ci_high: float
    p_information: float | None
    verdict: str
    reason: str
    p_value: float
    p_holm: float | None
    people: int
    checks: tuple[Check, ...] = field(repr=False)
    asked: Question = field(repr=False)

    def __str__(self) -> str:
        return f"{sentences.conclusion(self.asked, self.verdict)} {self.reason}"

    @property
    def heading(self) -> str:
        return f"{self.outcome}: {self.question} Verdict: {self.verdict}."

    @property
    def beats_chance(self) -> bool:
        """Whether the proposed model works at all."""
        return self.checks[0].passed


def answers_table(answers: Sequence[Answer]) -> pd.DataFrame:
    columns = [column.name for column in fields(Answer) if column.repr]
    return pd.DataFrame(
        [[getattr(one, name) for name in columns] for one in answers], None, columns
    )


class Evidence(NamedTuple):
    """All that one question's own people say about it."""

    baseline: float
    value: float
    gain: Gain
    people: int
    of_model: list[Check]
    """Failing one of these matters whatever the gain is."""
    of_gain: list[Check]


def answer(questions: Sequence[Question], runners: Sequence[Runner]) -> list[Answer]:
    """Each question on its own runner's people. All but the first get Holm's correction."""
    found = [weigh(*pair) for pair in zip(questions, runners, strict=True)]
    # Only evidence for a "yes" is corrected: a large loss must not make another's gain easier.
    for_yes = [
        evidence.gain.p_value if evidence.gain.gain > -(question.margin or 0) else 1.0
        for question, evidence in zip(questions, found, strict=True)
    ]
    corrected = [None, *holm(for_yes[1:]).tolist()]
    answers = []
    for question, evidence, p_holm in zip(questions, found, corrected, strict=True):
        gain, of_gain = evidence.gain, evidence.of_gain
        if p_holm is not None:
            finding = sentences.after_holm(p_holm, len(questions) - 1)
            of_gain = [*of_gain, Check("Several questions", p_holm < LEVEL, finding)]
        checks = (*evidence.of_model, *of_gain)
        decided = verdict(gain, question.analysis.smallest_useful_gain, checks, question.margin)
        shown = checks if _clears(gain, question.margin) else evidence.of_model
        reasons = [sentences.change(question, evidence.baseline, evidence.value, gain, decided)]
        reasons += [check.finding for check in shown if not check.passed]
        answers.append(
            Answer(
                outcome=question.outcome.name,
                question=question.text,
                metric=question.outcome.metric,
                baseline=evidence.baseline,
                value=evidence.value,
                **gain._asdict(),
                p_information=None,
                verdict=decided,
                reason=" ".join(reasons),
                p_holm=p_holm,
                people=evidence.people,
                checks=checks,
                asked=question,
            )
        )
    return answers


def weigh(question: Question, runner: Runner) -> Evidence:
    predictions, gain, own_worth = _gains(question, runner)
    proposed, score = question.name_of(question.proposed), question.outcome.score
    scores = fold_scores(predictions, score).mean()
    value = float(scores[proposed])

    guesses = predictions[predictions["model"] == proposed].assign(model="", probability=0.5)
    over_chance = compare(pd.concat([predictions, guesses]), proposed, "", score=score)
    works = _clears(over_chance)
    of_model = [Check("Better than chance", works, sentences.chance(question, value, works))]
    if (site := confounds.site_score(runner, CHECK_REPEATS)) is not None:
        apart = site < confounds.SITE_DECIDES
        of_model.append(Check("Site alone", apart, sentences.site_alone(question, site, apart)))

    of_gain = []
    if own_worth:
        finding = sentences.own_worth(question, own_worth)
        of_gain.append(Check("Useful by itself", _clears(own_worth), finding))
    if strict := _with_confounds_known(question, runner):
        of_gain.append(strict)
    baseline = float(scores[question.name_of(question.baseline)])
    return Evidence(baseline, value, gain, predictions["person"].nunique(), of_model, of_gain)


def _gains(
    question: Question, runner: Runner, repeats: int | None = None
) -> tuple[pd.DataFrame, Gain, Gain | None]:
    """The predictions and the gain; for a replacement, also its gain over the covariates alone.

    Without that, noise could "replace" a modality that is useless too.
    """
    sides = [question.proposed, question.baseline]
    if question.margin is not None:
        sides.append(())
    models = question.models(*sides)
    predictions = runner.evaluate(models, runner.splits(repeats=repeats)).predictions
    (proposed, baseline, *alone), score = models, question.outcome.score
    gain = compare(predictions, proposed, baseline, question.margin or 0, score)
    return predictions, gain, compare(predictions, proposed, alone[0], 0, score) if alone else None


def _with_confounds_known(question: Question, runner: Runner) -> Check | None:
    """The comparison again, where no modality can stand in for site or a missing covariate.

    Site joins the covariates, and only people whose covariates are all known take part. There is
    no such check if that changes nothing.
    """
    sites, known = confounds.has_sites(runner.cohort), confounds.covariates_known(runner.cohort)
    if known.all() and not sites:
        return None
    name, allowing = "Site and missing covariates", sentences.allowing(sites, not known.all())
    if not confounds.enough(runner.cohort, known & runner.cohort.is_complete):
        return Check(name, False, sentences.too_few_known(question, confounds.FEWEST))
    strict = runner.on(confounds.with_site(runner.cohort).subset(known))
    _, gain, own_worth = _gains(replace(question, covariates=True), strict, CHECK_REPEATS)
    passed = _clears(gain, question.margin) and (own_worth is None or _clears(own_worth))
    return Check(name, passed, sentences.strict(allowing, gain, own_worth, passed))


def _clears(gain: Gain, margin: float | None = None) -> bool:
    return gain.ci_low > -(margin or 0)
