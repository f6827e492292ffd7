"""From prepared features to a probability, for the paper's estimator and its saved form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from mcnnrf.architecture import Trained
from mcnnrf.errors import InputError
from mcnnrf.prepare.forest import Nodes

ROWS = 4096  # at a time through the network and the forest
SUREST = 0.995  # a unanimous forest would have infinite log-odds


class Classifier(NamedTuple):
    """A trained network, and the forest on its hidden layers unless its dense head decides."""

    network: Trained
    forest: Nodes | None

    def probability(self, x: np.ndarray) -> np.ndarray:
        from mcnnrf.networks.train import apply

        found = []
        for start in range(0, len(x), ROWS):
            outputs = apply(self.network, x[start : start + ROWS])
            if self.forest is None:
                found.append(expit(outputs["logit"].astype(float)))
            elif self.forest.feature.max() >= outputs["hidden"].shape[1]:
                raise InputError("The model is damaged: its forest does not fit its network.")
            else:
                found.append(self.forest.vote(outputs["hidden"]))
        return np.concatenate(found)

    def shares(
        self, x: np.ndarray, average: np.ndarray, columns: Sequence[np.ndarray], missing: np.ndarray
    ) -> np.ndarray:
        """The log-odds that each person would lose were one input `average`; 0 where `missing`.

        `columns` says, for each modality, which column of `missing` each input came from.
        """
        surest = 1 - 1e-12 if self.forest is None else SUREST

        def log_odds(inputs: np.ndarray) -> np.ndarray:
            return logit(self.probability(inputs).clip(1 - surest, surest))

        whole, shares = log_odds(x), np.zeros(missing.shape)
        together = max(ROWS // len(x), 1)  # features that are tried in one pass
        for side, own in enumerate(columns):
            for start in range(0, len(own), together):
                places = np.arange(len(own))[start : start + together]
                changed = np.repeat(x[None], len(places), axis=0)
                changed[places - start, :, side, places] = average[side, places, None]
                without = log_odds(np.concatenate(changed)).reshape(len(places), -1)
                shares[:, own[places]] = (whole - without).T
        return np.where(missing, 0, shares)
