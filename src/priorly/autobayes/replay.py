"""Rows drawn from a model, to stand in for the rows that it learned from and did not keep."""

from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.autobayes.sampler import Sampler
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples, Labels, Table
from priorly.data.tables.columns import Column
from priorly.data.tables.frames import FrameTable
from priorly.data.tables.labels import concatenate_labels
from priorly.errors import quietly
from priorly.model.classifier import Classifier
from priorly.model.families.base import draw_by_class

# Several light rows for each real one, so that the luck of the draw adds little noise.
_DRAWS_FOR_A_ROW = 4
_MOST_ROWS, _MOST_CELLS = 60_000, 4_000_000
# A structure chosen on fewer rows than this has little to teach once far more have been counted.
_ROWS_TO_TEACH = 500
_OUTGROWN = 4


def sampler_of(classifier: Classifier) -> Sampler:
    [sampler] = [part for part in classifier.model.likelihoods if isinstance(part, Sampler)]
    return sampler


def is_outgrown(classifier: Classifier) -> bool:
    """Whether its weights were chosen on a handful of rows, of the many that it has counted."""
    family, total = sampler_of(classifier).family, classifier.summary.weights.sum()
    if family.planned_weight is None:
        return False
    is_few = family.planned_weight < _ROWS_TO_TEACH * family.row_weight
    return bool(is_few and total >= _OUTGROWN * family.planned_weight)


def replay(classifier: Classifier, schema: Schema, random: np.random.Generator) -> Examples:
    """Rows with the columns of `schema`, which weigh as much in all as those that were counted.

    Their cells come from the model's sampler. Their classes are then drawn anew from the model's
    probabilities, which know more than the sampler does. Keys are left missing.
    """
    summary, sampler = classifier.summary, sampler_of(classifier)
    total = summary.weights.sum()
    wanted = _DRAWS_FOR_A_ROW * total / sampler.family.row_weight
    n_rows = max(1, int(min(wanted, _MOST_ROWS, _MOST_CELLS / len(schema.used))))
    labels = _draw_classes(summary.weights[:, None], np.zeros(n_rows, np.int32), random)
    cells = dict(zip(sampler.columns, sampler.sample(labels, random).T, strict=True))
    cells.pop(sampler.family.key, None)  # type: ignore[arg-type]
    missing = np.full(n_rows, None)
    table = _table_of({name: cells.get(name, missing) for name in schema.used}, schema)
    if not is_outgrown(classifier):
        by_frequency = classifier.with_priors(None).model
        with quietly():
            probabilities = by_frequency.predict_proba(table)
        labels = _draw_classes(probabilities.T, np.arange(n_rows, dtype=np.int32), random)
    return Examples(table, Labels(summary.classes, labels, np.full(n_rows, total / n_rows)))


def joined(first: Examples, second: Examples, schema: Schema) -> Examples:
    """The rows of two tables that are aligned with the schema."""
    tables = first.table, second.table
    columns = {
        name: np.concatenate([_cells(table, name, schema) for table in tables])
        for name in schema.used
    }
    return Examples(_table_of(columns, schema), concatenate_labels([first.labels, second.labels]))


def _draw_classes(weights: Floats, cases: Integers, random: np.random.Generator) -> Integers:
    return draw_by_class(weights, cases, random).astype(np.int32)


def _cells(table: Table, name: Name, schema: Schema) -> Array:
    if schema.kinds[schema.positions[name]] != "categorical":
        return table.numbers((name,))[:, 0]
    coded = table.coded((name,))
    return np.array([*coded.levels[0], None], object)[coded.codes[:, 0]]


def _table_of(columns: dict[Name, Any], schema: Schema) -> Table:
    categories = set(schema.of_kind("categorical"))
    typed = {
        name: Column(np.ascontiguousarray(cells, object if name in categories else float))
        for name, cells in columns.items()
    }
    return FrameTable(typed, len(next(iter(columns.values()))), "polars").aligned(schema)
