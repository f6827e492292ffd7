from .estimator import Stack

__all__ = ["Stack"]
