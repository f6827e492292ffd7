"""How many people does a study need, to show information and to show a gain?

Scores are taken to be normal in both groups, so an AUC is a distance between them. The constants
were fitted to the real procedure on simulated cohorts; benchmarks/planning.py checks them.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from mcnnrf.analyses.information import CAUTION
from mcnnrf.analyses.questions import Question
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.errors import InputError
from mcnnrf.evaluation.comparison import FLOOR, LEVEL, Gain

POWER = 0.8
FEWEST_PEOPLE, MOST_PEOPLE = 30, 20_000
BEST_AUC = 0.999
USUAL_FEATURES = 16
# The evidence, as a squared z, at which Stack has learned half of a signal in the usual table.
HALF_LEARNED, HALF_OF_BASELINE = 6.2, 2.65
# The gain, in standard errors, that is shown half of the time; and the spread around that.
BAR, SPREAD = 2.68, 0.63
FREEDOM = 0.3  # a signal is looked for in about features^this directions
MOST_FEATURES = 200  # in real tables, further columns mostly repeat these
PEOPLE_PER_DIRECTION = 27  # with so many, the test of information uses half of the evidence


@dataclass(frozen=True)
class Plan:
    """What is assumed about a study that is yet to be run.

    Parameters
    ----------
    auc, gain : float
        The baseline's AUC, and what the addition raises it by, in a very large study.
    patients : float
        The share of the positive group.
    features : int
        How many columns are added.
    learns : bool
        False for a model that is already fitted, and is only tested.

    Examples
    --------
    >>> plan = Plan(auc=0.8, gain=0.05)
    >>> people_for(plan.power_of_information) < people_for(plan.power_of_gain)
    True
    """

    auc: float
    gain: float
    patients: float = 0.5
    features: int = USUAL_FEATURES
    learns: bool = True

    def __post_init__(self) -> None:
        if not 0.5 <= self.auc < 1:
            raise InputError(f"The baseline's AUC must be from 0.5 to below 1; got {self.auc:g}.")
        if not 0 < self.gain <= BEST_AUC + 1e-9 - self.auc:
            raise InputError(
                f"The gain must be above 0, and leave the AUC of {self.auc:g} below 1, as in 0.05; "
                f"got {self.gain:g}."
            )
        if not 0.01 <= self.patients <= 0.99:
            raise InputError(
                f"The share of patients lies between 0.01 and 0.99; got {self.patients:g}."
            )
        if self.features < 1:
            raise InputError(f"At least 1 feature must be added; got {self.features}.")

    @property
    def _directions(self) -> float:
        return min(self.features, MOST_FEATURES) ** FREEDOM

    def _signals(self, people: float) -> tuple[np.ndarray, np.ndarray]:
        """The baseline's squared distance and the addition's; and the evidence for each."""
        baseline, both = 2 * ndtri([self.auc, self.auc + self.gain]) ** 2
        distances = np.array([baseline, both - baseline])
        balance = self.patients * (1 - self.patients)
        return distances, people * balance * distances / (1 + balance * baseline)

    def power_of_information(self, people: float) -> float:
        """The chance that the test of information gives p < 0.05, or the gain shows as much."""
        used = people / (people + PEOPLE_PER_DIRECTION * self._directions)
        freedom, evidence = self._directions, used * self._signals(people)[1][1]
        power = stats.ncx2.sf(stats.chi2.isf(LEVEL / CAUTION, freedom), freedom, evidence)
        return max(float(power), self.power_of_gain(people))

    def found(self, people: float) -> tuple[float, float, float]:
        """What such a study finds on average: the baseline's AUC, the gain and its error."""
        distances, evidence = self._signals(people)
        half = HALF_LEARNED * self._directions / USUAL_FEATURES**FREEDOM
        learned = evidence / (evidence + np.array([HALF_OF_BASELINE, half]))
        learned = learned if self.learns else np.ones(2)
        baseline, both = np.sqrt(np.cumsum(distances * learned))
        # The share of controls that a patient outranks, with the addition less without it.
        z, weights = np.polynomial.hermite_e.hermegauss(16)
        shared, weights = baseline / both, weights / weights.sum()
        score = shared * z[:, None] + np.sqrt(1 - shared**2) * z
        gains = ndtr(both + score) - ndtr(baseline + z[:, None])
        gain = weights @ gains @ weights
        variance = weights @ (gains - gain) ** 2 @ weights
        variance /= np.sqrt(max(learned[0], 0.25))  # a half-learned baseline is itself unsteady
        error = np.sqrt(variance / (people * self.patients * (1 - self.patients)))
        return float(ndtr(baseline / np.sqrt(2))), float(gain), float(error)

    def power_of_gain(self, people: float) -> float:
        """The chance that the gain's 95% interval lies above 0."""
        _, gain, error = self.found(people)
        bar, spread = (BAR, SPREAD) if self.learns else (ndtri(1 - LEVEL / 2), 1)
        return float(ndtr((gain / max(error, 1e-12) - bar) / spread))


def people_for(power_at: Callable[[float], float], power: float = POWER) -> int | None:
    """The fewest, in tens, at which `power_at` reaches `power`; None beyond MOST_PEOPLE."""
    sizes = range(FEWEST_PEOPLE, MOST_PEOPLE + 1, 10)
    at = bisect_left(sizes, power, key=power_at)
    return sizes[at] if at < len(sizes) else None


def tested_people(cohort: Cohort) -> tuple[int, float]:
    """How many unrelated people are tested, and the share of the positive group among them."""
    cohort = cohort.complete
    controls, patients = cohort.groups.groupby(cohort.labels).nunique()
    return int(cohort.groups.nunique()), float(patients / (patients + controls))


def from_pilot(
    question: Question, cohort: Cohort, baseline: float, gain: float, learns: bool = True
) -> Plan:
    """The plan under which this cohort would find this `baseline` and `gain` on average.

    A gain below the smallest useful one is planned as that.
    """
    people, patients = tested_people(cohort)
    features = sum(len(one.columns) for one in question.subject)
    plan = Plan(0.5, 0.1, float(np.clip(patients, 0.01, 0.99)), features, learns)
    highest = BEST_AUC - 0.002
    auc = _solved(
        lambda auc: replace(plan, auc=auc, gain=1e-3).found(people)[0], baseline, 0.5, highest
    )
    most = BEST_AUC - auc
    least = min(question.analysis.smallest_useful_gain, most)
    plan = replace(plan, auc=auc, gain=least)
    return replace(
        plan, gain=_solved(lambda g: replace(plan, gain=g).found(people)[1], gain, least, most)
    )


def _solved(rising: Callable[[float], float], wanted: float, low: float, high: float) -> float:
    """Where `rising` is `wanted`, or else the nearer end."""
    if rising(low) >= wanted:
        return low
    return high if rising(high) <= wanted else brentq(lambda x: rising(x) - wanted, low, high)


def to_settle(
    question: Question, cohort: Cohort, baseline: float, gain: Gain, learns: bool = True
) -> tuple[float, int | None]:
    """A true gain that suits this cohort, and the people whose interval would decide it."""
    if question.margin is None:
        plan = from_pilot(question, cohort, baseline, gain.gain, learns)
        return plan.gain, people_for(plan.power_of_gain)
    # Neither side of a replacement holds the other, so only this cohort knows how they covary.
    have, patients = tested_people(cohort)
    floor = FLOOR / (4 * patients * (1 - patients))
    z, distance = ndtri(1 - LEVEL / 2), abs(gain.gain + question.margin)
    variance = max(((gain.ci_high - gain.ci_low) / (2 * z)) ** 2 - (floor / have) ** 2, 0) * have
    return gain.gain, people_for(
        lambda n: ndtr(distance / np.sqrt(variance / n + (floor / n) ** 2) - z)
    )
