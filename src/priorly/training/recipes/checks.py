"""Checking single settings."""

from numbers import Real
from typing import Any

import numpy as np

from priorly.errors import PriorlyError


def number(name: str, value: Any, least: float = 0, most: float = np.inf) -> float:
    if not (
        isinstance(value, Real) and np.isfinite(float(value)) and least <= float(value) <= most
    ):
        limit = f"from {least:g} to {most:g}" if most < np.inf else f"of at least {least:g}"
        raise PriorlyError(f"{name} is {value!r}, but must be a number {limit}.")
    return float(value)


def choice(name: str, value: Any, *choices: str) -> None:
    if value not in choices:
        raise PriorlyError(f"{name} is {value!r}, but must be one of {', '.join(choices)}.")
