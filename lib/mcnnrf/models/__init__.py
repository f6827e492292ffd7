"""scikit-learn estimators. They load on first use, so applying a saved model needs NumPy alone."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
