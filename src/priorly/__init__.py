"""Bayes classifiers for real tables and text."""

import lazy_loader

# The names in __init__.pyi load on first use: commands must start without scikit-learn or Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
