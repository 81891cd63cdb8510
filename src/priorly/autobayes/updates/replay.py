"""Rows drawn from a model, to stand in for the rows that it learned from and did not keep."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.cells import MISSING
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.sampler import Sampler, plan_sampler
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples, Labels, Table
from priorly.data.tables.columns import Column
from priorly.data.tables.frames import FrameTable
from priorly.data.tables.labels import concatenate_labels
from priorly.errors import quietly
from priorly.model.classifier import Classifier
from priorly.model.families.base import Classes, draw_by_class
from priorly.model.statistics.base import ratio

# Light rows for each real one, so that the luck of the draw adds less noise.
_DRAWS_FOR_A_ROW = 4
_MOST_ROWS, _MOST_CELLS = 60_000, 4_000_000
# A structure chosen on fewer rows than this has little to teach once far more have been counted.
_ROWS_TO_TEACH = 500
_OUTGROWN = 4
# One class's rows may be real this many times as often as another's, beyond what luck explains.
_UNEVENNESS, _STANDARD_ERRORS = 5, 2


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
    drawn = _draw(sampler_of(classifier), classifier.summary.weights, schema, random)
    if is_outgrown(classifier):
        return drawn
    with quietly():
        probabilities = classifier.with_priors(None).model.predict_proba(drawn.table)
    codes = _draw_classes(probabilities.T, np.arange(len(probabilities), dtype=np.int32), random)
    return Examples(drawn.table, replace(drawn.labels, codes=codes))


def evened(
    batch: Examples, sample: PlanningSample, earlier: Floats, schema: Schema
) -> list[Examples]:
    """The batch, partly replaced by rows drawn like it, so that no class is far more often real.

    Otherwise terms would tell the classes apart by whether a row looks drawn. `sample` is the
    batch's, and `earlier` holds the class weights that are replayed.
    """
    labels, added = batch.labels, batch.labels.class_weights
    totals = earlier + added
    by_luck = _STANDARD_ERRORS * np.sqrt(totals / totals.sum() * added.sum() * sample.row_weight)
    fraction_real = ratio(added + by_luck, totals)[totals > 0].min()
    kept = np.minimum(added, _UNEVENNESS * fraction_real * totals)
    if (kept == added).all():
        return [batch]
    family = plan_sampler(sample)
    sampler = family.estimate(family.summarise(batch.table, labels), Classes(labels.classes, added))
    real = replace(labels, weights=labels.row_weights * ratio(kept, added)[labels.codes])
    drawn = _draw(sampler, added - kept, schema, sample.random)
    return [Examples(batch.table, real).counted(), drawn]


def joined(parts: Sequence[Examples], schema: Schema) -> Examples:
    """The rows of tables that are aligned with the schema."""
    parts = [part for part in parts if part.table.n_rows]
    columns = {
        name: np.concatenate([_cells(part.table, name, schema) for part in parts])
        for name in schema.used
    }
    return Examples(_table_of(columns, schema), concatenate_labels([p.labels for p in parts]))


def _draw(
    sampler: Sampler, class_weights: Floats, schema: Schema, random: np.random.Generator
) -> Examples:
    total = class_weights.sum()
    wanted = _DRAWS_FOR_A_ROW * total / sampler.family.row_weight
    n_rows = max(1, int(min(wanted, _MOST_ROWS, _MOST_CELLS / len(schema.used))))
    codes = _draw_classes(class_weights[:, None], np.zeros(n_rows, np.int32), random)
    cells = dict(zip(sampler.columns, sampler.sample(codes, random).T, strict=True))
    cells.pop(sampler.family.key, None)  # type: ignore[arg-type]
    for name, rates in _missing_rates(sampler).items():
        if name in cells and rates.any():
            blank = None if name in sampler.grid.categories else np.nan
            cells[name] = np.where(random.random(n_rows) < rates[codes], blank, cells[name])
    missing = np.full(n_rows, None)
    table = _table_of({name: cells.get(name, missing) for name in schema.used}, schema)
    return Examples(table, Labels(sampler.classes.labels, codes, np.full(n_rows, total / n_rows)))


def _missing_rates(sampler: Sampler) -> dict[Name, Floats]:
    """For each column, the fraction of each class's rows that lack it. The sampler fills them."""
    counts, numbers = sampler.code_counts, sampler.grid.numbers
    present = {name: counts[j, :MISSING].sum(axis=0) for j, name in enumerate(numbers)}
    present |= {name: own.by_column()[0] for name, own in sampler.level_counts.items()}
    totals = counts[:1].sum(axis=(0, 1))
    return {name: ratio(totals - own, totals).round(9) for name, own in present.items()}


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
