"""A classifier built from given distributions instead of rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.data.schema import CellType, Kind, Level, Name, Schema
from priorly.data.tables import Examples
from priorly.data.tables.labels import encode_labels
from priorly.errors import PriorlyError, listing
from priorly.model.classifier import Classifier
from priorly.model.distributions import Categorical, Distribution
from priorly.model.distributions.frozen import as_distribution
from priorly.model.families.known import KnownFamily, NoRows, is_discrete, level_probabilities
from priorly.model.fitting import Plan, Recipe, Summary
from priorly.model.priors import Priors, plain_setting


@dataclass(frozen=True)
class KnownRecipe(Recipe, tag="known-recipe"):
    """The distributions are in the order of the sorted labels."""

    distributions: Mapping[Level, Distribution]
    priors: Priors = None
    columns: tuple[Name, ...] | None = None

    estimator = "BayesClassifier"

    def plan(self, examples: Examples | None = None) -> Plan:
        given = tuple(self.distributions.values())
        width = given[0].dimensions
        names = range(width) if self.columns is None else self.columns
        if not len(names) == len(set(names)) == width:
            raise PriorlyError(f"columns is {listing(names)}. Give {width} distinct names.")
        kind, cell_type = _column_kind(given)
        container: Any = "numpy" if self.columns is None else "polars"
        schema = Schema(names, (kind,) * width, (cell_type,) * width, container)
        return Plan(schema, (KnownFamily(names, given),), self.priors)


def known_classifier(distributions: Any, priors: Any = None, columns: Any = None) -> Classifier:
    """Priors are equal unless given. A list of them follows the order of `distributions`."""
    if not isinstance(distributions, Mapping) or not distributions:
        raise PriorlyError("Give a dict from each class's label to its distribution.")
    classes, codes = encode_labels(list(distributions))
    labels, given = classes[codes].tolist(), list(map(as_distribution, distributions.values()))
    _require_comparable(dict(zip(labels, given, strict=True)))
    priors, columns = plain_setting(priors), plain_setting(columns)
    if isinstance(priors, tuple) and len(priors) == len(labels):
        priors = dict(zip(labels, priors, strict=True))
    by_label = {labels[k]: given[k] for k in np.argsort(codes)}
    recipe = KnownRecipe(by_label, priors, (columns,) if isinstance(columns, str) else columns)
    summary = Summary(classes, np.ones(len(classes)), (NoRows(),))
    return Classifier(recipe, recipe.plan(), summary, closed=True).warn_of_notices()


def _require_comparable(distributions: Mapping[Level, Distribution]) -> None:
    (label, first), *others = distributions.items()
    for other_label, other in others:
        pair = f"The distributions of {label!r} and {other_label!r}"
        if other.dimensions != first.dimensions:
            raise PriorlyError(
                f"{pair} have {first.dimensions} and {other.dimensions} dimensions. "
                "Every class must describe the same columns."
            )
        if is_discrete(other) != is_discrete(first) or _has_names(other) != _has_names(first):
            raise PriorlyError(
                f"{pair} cannot be compared. Make all continuous, all discrete numbers, "
                "or all named levels."
            )


def _has_names(distribution: Distribution) -> bool:
    return isinstance(distribution, Categorical) and str in map(type, distribution.levels)


def _column_kind(distributions: tuple[Any, ...]) -> tuple[Kind, CellType]:
    if all(isinstance(each, Categorical) for each in distributions):
        types = set(map(type, level_probabilities(distributions)[0]))
        if str in types or types == {bool}:
            return "categorical", "string" if str in types else "boolean"
        return "categorical", "float" if float in types else "integer"
    if is_discrete(distributions[0]):
        whole = not any((each.sample(100, 0) % 1).any() for each in distributions)
        return "poisson", "integer" if whole else "float"
    return "gaussian", "float"
