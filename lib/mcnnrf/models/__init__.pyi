from .paper import MCNN, PAPER_MODELS, paper_model, paper_models
from .stack import Stack

__all__ = ["MCNN", "PAPER_MODELS", "Stack", "paper_model", "paper_models"]
