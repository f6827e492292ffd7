"""Models that can be saved, sent to another hospital and applied to new people."""

from mcnnrf.saved.model import SavedModel, load_model

__all__ = ["SavedModel", "load_model"]
