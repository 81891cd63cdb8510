"""Figures, on matplotlib. Each function takes an optional `ax`, draws on it and returns it.

A class has the same colour, line and marker in every figure, set by its place among the sorted
classes. Names are drawn as typed, never as mathematics. No global setting is changed.
"""

from priorly.reporting.plots import *  # noqa: F403
from priorly.reporting.plots import __all__ as __all__
