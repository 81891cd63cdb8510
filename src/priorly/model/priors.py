"""Class priors: as the user gives them, and as numbers."""

import os
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Floats
from priorly.data.schema import Level, match_names
from priorly.errors import PriorlyError, listing
from priorly.model.families.base import Classes

# None is the class frequencies. "none" leaves the prior out of the score.
Priors: TypeAlias = Mapping[Level, float] | tuple[float, ...] | Literal["uniform", "none"] | None
# As users give them.
PriorsLike: TypeAlias = Mapping[Any, float] | ArrayLike | None


def plain_setting(value: Any) -> Any:
    """A setting in built-in, immutable types: a Series becomes a dict and an array a tuple."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "items"):
        return {plain_setting(key): plain_setting(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    if np.iterable(value):
        return tuple(map(plain_setting, value))
    return value.item() if isinstance(value, np.ndarray) else value


def resolve_priors(priors: Priors, classes: Classes) -> Floats:
    """One probability for each class. A class without rows gets 0, whatever was asked."""
    if priors is None:
        return classes.weights / classes.weights.sum()
    if priors in ("uniform", "none"):
        given = np.full(len(classes.labels), 1 / len(classes.labels))
    else:
        given = _checked(priors, classes)
    if classes.weights.all():
        return given
    given = given * (classes.weights > 0)
    if not given.any():
        raise PriorlyError("Every class with a positive prior has no rows. Give other priors.")
    return given / given.sum()


def _checked(priors: Any, classes: Classes) -> Floats:
    labels = classes.labels.tolist()
    if not isinstance(priors, Mapping | tuple):
        raise PriorlyError(f"priors is {priors!r}. Give a list, a dict by label, or 'uniform'.")
    if len(priors) != len(labels):
        hint = " To learn in batches, declare classes=." if len(priors) > len(labels) else ""
        raise PriorlyError(
            f"Number of priors must match number of classes: {len(priors)} given for "
            f"{listing(labels)}.{hint}"
        )
    if isinstance(priors, Mapping):
        places = match_names(labels, list(priors))
        if sorted(places) != list(range(len(labels))):
            raise PriorlyError(f"Priors name {listing(priors)}; the classes are {listing(labels)}.")
        values = list(priors.values())
        priors = [values[place] for place in places]
    if not all(isinstance(prior, Real) and float(prior) >= 0 for prior in priors):
        raise PriorlyError(f"Priors must be non-negative numbers, but are {listing(priors)}.")
    given = np.array(priors, float)
    if abs(given.sum() - 1) > 1e-5:
        raise PriorlyError(f"The sum of the priors should be 1, but is {given.sum():g}.")
    return given
