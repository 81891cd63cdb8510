"""A model seen through one or two of its columns, with the others integrated out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly.data.schema import Kind, Name, match_columns
from priorly.data.tables import Table
from priorly.data.tables.values import restored
from priorly.errors import PriorlyError, listing
from priorly.model.model import Model
from priorly.model.roles import Roles
from priorly.model.sampling import draw_table
from priorly.reporting import style

_DRAWS = 4000


def core(model: Any) -> Model:
    found = getattr(model, "model_", model)
    if not isinstance(found, Model):
        raise PriorlyError(f"This needs a fitted priorly model, not a {type(model).__name__}.")
    return found


def find_column(model: Model, column: object) -> Name:
    """A column that the model reads. It need not be named if there is only one."""
    used = model.schema.used
    if column is None and len(used) == 1:
        return used[0]
    if column is None or (position := match_columns([column], used)[0]) < 0:
        raise PriorlyError(f"column is {column!r}. Choose one of {listing(used, 12)}.")
    if used[position] == Roles(model).key:
        raise PriorlyError(
            f"Column {used[position]!r} names the groups, so its levels identify people or things "
            "and are not drawn. Choose another column."
        )
    return used[position]


def kind_of(model: Model, name: Name) -> Kind:
    return model.schema.kinds[model.schema.positions[name]]


def has_levels(model: Model, name: Name) -> bool:
    return kind_of(model, name) in ("categorical", "bernoulli")


def is_count(model: Model, name: Name) -> bool:
    return kind_of(model, name) in ("poisson", "multinomial")


def has_densities(model: Model) -> bool:
    """AutoBayes weighs its terms, and Complement NB is a score: neither integrates to 1."""
    return all(block.is_density for block in model.likelihoods)


def require_numbers(model: Model, name: Name) -> None:
    if (kind := kind_of(model, name)) in ("categorical", "text", "bernoulli"):
        remedy = "top_words" if kind == "text" else "evidence_curve"
        raise PriorlyError(f"Column {name!r} is {kind}, not a measurement. Draw it with {remedy}.")


def with_others_missing(model: Model, columns: Mapping[Name, Array]) -> dict[Name, Array]:
    """A table in which every other column is missing."""
    missing = np.full(len(next(iter(columns.values()))), np.nan)
    return {name: columns.get(name, missing) for name in model.schema.names}


def draws(model: Model) -> Table:
    """Seeded rows, equally many of each class, to show where the model expects values."""
    labels = np.resize(np.flatnonzero(model.priors), _DRAWS).astype(np.int32)
    return model.table(draw_table(model, labels, np.random.default_rng(0)))


def extent(values: Array, margin: float = 0.05, tail: float = 0.0) -> tuple[float, float]:
    """The range of the values, less the fraction `tail` at each end and plus a margin."""
    values = values[np.isfinite(values)]
    if not len(values):
        raise PriorlyError("There is nothing to draw: the column holds no numbers.")
    low, high = np.quantile(values.astype(float), [tail, 1 - tail])
    room = margin * (high - low) if high > low else abs(low) / 10 or 1
    return low - room, high + room


def steps(model: Model, name: Name, limits: tuple[float, float], count: int) -> Floats:
    """Evenly spaced values that the column can take."""
    values = np.linspace(*limits, count)
    return np.unique(np.rint(values).clip(0)) if is_count(model, name) else values


def axis_title(model: Model, name: Name) -> str:
    in_seconds = model.schema.types[model.schema.positions[name]] in ("duration", "time")
    return style.column_title(name) + (" (seconds)" if in_seconds else "")


def on_axis(model: Model, name: Name, values: Floats) -> Array:
    """Models hold dates as seconds; an axis should show dates."""
    is_date = model.schema.types[model.schema.positions[name]] in ("date", "datetime")
    return restored(np.asarray(values), "datetime") if is_date else values
