"""scikit-learn estimators."""

from mcnnrf.models.paper import MCNN, PAPER_MODELS, paper_model
from mcnnrf.models.stack import Stack

__all__ = ["MCNN", "PAPER_MODELS", "Stack", "paper_model"]
