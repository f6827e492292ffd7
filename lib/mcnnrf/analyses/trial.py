"""A question's comparison, and the same again under stricter conditions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd
from scipy.special import logit

from mcnnrf.analyses.questions import Question
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.cohort.columns import Modality
from mcnnrf.evaluation.comparison import ADDS, CANNOT_REPLACE, Gain, compare, verdict
from mcnnrf.evaluation.runner import Runner
from mcnnrf.models import Stack

Wrap = Callable[[Any], Any] | None
"""What to make of each of a question's models."""
CHECK_REPEATS = 3  # more barely narrow an interval
KEPT = 0.75  # of a gain and of the people, for it to hold although its interval now reaches 0


def at_face_value(question: Question, gain: Gain) -> str:
    return verdict(gain, question.analysis.smallest_useful_gain, margin=question.margin)


def gains(
    question: Question, runner: Runner, repeats: int | None = None, wrap: Wrap = None
) -> tuple[pd.DataFrame, Gain, Gain | None]:
    """The predictions and the gain; for a replacement, also its gain over the covariates alone.

    Without that, noise could "replace" a modality that is useless too.
    """
    sides = [question.proposed, question.baseline]
    if question.margin is not None:
        sides.append(())
    models = question.models(*sides)
    if wrap:
        models = {name: wrap(model) for name, model in models.items()}
    predictions = runner.evaluate(models, runner.splits(repeats=repeats)).predictions
    (proposed, baseline, *alone), score = models, question.outcome.score
    gain = compare(predictions, proposed, baseline, question.margin or 0, score)
    return predictions, gain, compare(predictions, proposed, alone[0], 0, score) if alone else None


class Retrial(NamedTuple):
    gain: Gain
    own_worth: Gain | None
    holds: bool


@dataclass(frozen=True)
class Claim:
    """A verdict that the interval points to, and that credits one side with something."""

    question: Question
    runner: Runner
    gain: Gain

    @property
    def verdict(self) -> str:
        return at_face_value(self.question, self.gain)

    @property
    def credited(self) -> tuple[Modality, ...]:
        turned = self.verdict == CANNOT_REPLACE
        return self.question.baseline if turned else self.question.subject

    @property
    def rivals(self) -> tuple[Modality, ...]:
        turned = self.verdict == CANNOT_REPLACE
        return self.question.proposed if turned else self.question.baseline

    def scores(self) -> tuple[pd.Series, pd.Series]:
        """By id, the mean held-out log-odds from what is credited, and from the other side."""
        rival = self.question.models(self.rivals).popitem()[1]
        models = {"own": Stack([one.name for one in self.credited]), "rival": rival}
        rows = self.runner.evaluate(models, self.runner.splits(repeats=CHECK_REPEATS)).predictions
        odds = logit(rows["probability"].clip(1e-9, 1 - 1e-9))
        if not (self.rivals or self.question.covariates):
            odds = odds.where(rows["model"] == "own", 0)
        mean = odds.groupby([rows["model"], rows["person"]]).mean()
        return mean["own"], mean["rival"]

    def retried(self, cohort: Cohort, wrap: Wrap = None) -> Retrial:
        question = replace(self.question, covariates=cohort.has_covariates)
        _, gain, own_worth = gains(question, self.runner.on(cohort), CHECK_REPEATS, wrap)
        if self.verdict == CANNOT_REPLACE:
            own_worth = None
        holds = at_face_value(question, gain) == self.verdict
        # Else the luck of the folds would fail every other gain that only just passed.
        if self.verdict == ADDS and gain.gain >= KEPT * self.gain.gain:
            holds |= cohort.is_complete.sum() >= KEPT * self.runner.cohort.is_complete.sum()
        return Retrial(gain, own_worth, bool(holds and (not own_worth or own_worth.ci_low > 0)))
