"""From questions to answers: the gain, the checks that it must pass, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import pandas as pd

from mcnnrf.analyses import confounds, sentences
from mcnnrf.analyses.explanations import explanations
from mcnnrf.analyses.permutation import permutation_test
from mcnnrf.analyses.questions import Question
from mcnnrf.analyses.trial import Claim, at_face_value, gains
from mcnnrf.evaluation.comparison import (
    CAN_REPLACE,
    CANNOT_REPLACE,
    YES,
    Check,
    Gain,
    compare,
    holm,
    verdict,
)
from mcnnrf.evaluation.metrics import fold_scores
from mcnnrf.evaluation.runner import Runner

LEVEL = 0.05
BEYOND_DOUBT = 1e-4
CHANCE = "Better than chance"


@dataclass(frozen=True)
class Answer:
    """One question's numbers, checks and verdict. All up to `people` are in `answers.csv`.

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
    tried : dict
        What became of each other explanation, by name. Empty if there was no claim to explain.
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
    tried: dict[str, str] = field(repr=False)
    asked: Question = field(repr=False)

    def __str__(self) -> str:
        return f"{sentences.conclusion(self.asked, self.verdict)} {self.reason}"

    @property
    def heading(self) -> str:
        return f"{self.outcome}: {self.question} Verdict: {self.verdict}."

    @property
    def beats_chance(self) -> bool:
        """Whether the proposed model works at all."""
        return all(check.passed for check in self.checks if check.name == CHANCE)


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
    checks: list[Check]
    tried: dict[str, str]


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
        gain, checks = evidence.gain, list(evidence.checks)
        if p_holm is not None and at_face_value(question, gain) in YES:
            finding = sentences.after_holm(p_holm, len(questions) - 1, p_holm < LEVEL)
            checks.append(Check("Several questions", p_holm < LEVEL, finding))
        change = sentences.change(
            question, evidence.people, evidence.baseline, evidence.value, gain
        )
        answers.append(
            Answer(
                outcome=question.outcome.name,
                question=question.text,
                metric=question.outcome.metric,
                baseline=evidence.baseline,
                value=evidence.value,
                **gain._asdict(),
                p_information=None,
                verdict=verdict(
                    gain, question.analysis.smallest_useful_gain, checks, question.margin
                ),
                reason=" ".join(
                    [change, *(c.finding for c in checks if c.notable or not c.passed)]
                ),
                p_holm=p_holm,
                people=evidence.people,
                checks=tuple(checks),
                tried=evidence.tried,
                asked=question,
            )
        )
    return answers


def weigh(question: Question, runner: Runner) -> Evidence:
    """The gain, the checks on the model, and those on whichever verdict the gain points to."""
    predictions, gain, own_worth = gains(question, runner)
    proposed, score = question.name_of(question.proposed), question.outcome.score
    scores = fold_scores(predictions, score).mean()
    baseline, value = float(scores[question.name_of(question.baseline)]), float(scores[proposed])

    checks = [_against_chance(question, runner, predictions, value)]
    if (site := confounds.site_score(runner)) is not None:
        apart = site < confounds.SITE_DECIDES
        finding = sentences.site_alone(question, site, apart)
        checks.append(Check("Site alone", apart, finding, bears_on_no=True))

    claim = at_face_value(question, gain)
    if own_worth and claim == CAN_REPLACE:
        finding = sentences.own_worth(question, own_worth)
        checks.append(Check("Useful by itself", own_worth.ci_low > 0, finding))
    # Each of these credits one side with something that the other lacks.
    more: list[Check] = []
    tried: dict[str, str] = {}
    if claim in (*YES, CANNOT_REPLACE):
        more, tried = explanations(Claim(question, runner, gain))
    return Evidence(baseline, value, gain, predictions["person"].nunique(), checks + more, tried)


def _against_chance(
    question: Question, runner: Runner, predictions: pd.DataFrame, value: float
) -> Check:
    """By permutation, unless the result is beyond doubt.

    Near chance the interval is too narrow, and lets too many small cohorts of noise pass.
    """
    name, model = question.headline
    guesses = predictions[predictions["model"] == name].assign(model="", probability=0.5)
    gain = compare(pd.concat([predictions, guesses]), name, "", score=question.outcome.score)
    p = None
    if gain.gain < 0 or gain.p_value > BEYOND_DOUBT:
        p = permutation_test(runner, model, question.analysis.permutations).p_value
    passed = p is None or p <= LEVEL
    return Check(CHANCE, passed, sentences.chance(question, value, p, passed))
