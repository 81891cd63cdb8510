"""Drawing new rows from a model."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Integers, Seed
from priorly._runtime.threads import parallel_map, spans
from priorly.data.schema import UNNAMED, Name, match_names
from priorly.data.tables.values import as_container, restored
from priorly.errors import PriorlyError, listing
from priorly.model.families.base import draw_by_class
from priorly.model.model import Model

_BATCH_CELLS = 2**18


def sample(
    model: Model, n: int | Mapping[Any, int], random_state: Seed = None, label: object = None
) -> tuple[Any, Array]:
    """A table like the training one, and its labels. See `draw_labels` for `n` and `label`."""
    random = np.random.default_rng(random_state)
    labels = draw_labels(model, n, random, label)
    return draw_table(model, labels, random), model.classes[labels]


def draw_labels(
    model: Model, n: int | Mapping[Any, int], random: np.random.Generator, label: object = None
) -> Integers:
    """`n` classes by the priors, `n` of `label`, or as many of each as the dict `n` says."""
    if isinstance(n, Mapping) and label is not None:
        raise PriorlyError("Give either the rows by class, or a number of rows and a label.")
    counts = n if isinstance(n, Mapping) else {label: n}
    if not all(isinstance(count, Integral) and count >= 0 for count in counts.values()):
        raise PriorlyError(f"The number of rows must be a whole number, 0 or more, not {n!r}.")
    if label is None and not isinstance(n, Mapping):
        drawn = draw_by_class(model.priors[:, None], np.zeros(n, np.int32), random)
        return drawn.astype(np.int32)
    classes = match_names(counts, model.classes.tolist())
    for name, position in zip(counts, classes, strict=True):
        if position < 0:
            raise PriorlyError(f"No class is named {name!r}: {listing(model.classes.tolist())}.")
    return np.repeat(np.array(classes, np.int32), list(counts.values()))


def draw_table(model: Model, labels: Integers, random: np.random.Generator) -> Any:
    """One row for each class position in `labels`."""
    schema = model.schema
    batches = spans(len(labels), max(4096, _BATCH_CELLS // len(schema.used)))
    seeds = random.integers(2**63, size=len(batches))

    def draw(job: tuple[slice, int]) -> list[Any]:
        stream = np.random.default_rng(job[1])
        return [block.sample(labels[job[0]], stream) for block in model.likelihoods]

    by_block = zip(*parallel_map(draw, list(zip(batches, seeds, strict=True))), strict=True)
    drawn = [
        (block.columns, _stacked(parts))
        for block, parts in zip(model.likelihoods, by_block, strict=True)
        if parts[0] is not None
    ]
    if not drawn:
        raise PriorlyError(
            "This model is a score, not a distribution, so it cannot sample. Use MultinomialNB."
        )
    names, first = drawn[0]
    if schema.container in UNNAMED[:2] and names == schema.names and len(set(schema.types)) == 1:
        return _as_matrix(first, model)
    columns: dict[Name, Array] = {}
    for names, values in reversed(drawn):
        columns.update(zip(names, _dense(values).T, strict=True))
    types = dict(zip(schema.names, schema.types, strict=True))
    types.update(dict.fromkeys(schema.of_kind("text"), "string"))
    return as_container(
        {name: restored(columns[name], types[name]) for name in schema.used}, schema
    )


def _as_matrix(values: Any, model: Model) -> Any:
    cell_type = model.schema.types[0]
    if model.schema.container == "numpy":
        return restored(_dense(values).ravel(), cell_type).reshape(values.shape)
    from scipy.sparse import csr_array

    matrix = csr_array(values.astype(float))
    matrix.data = restored(matrix.data, cell_type)
    return matrix


def _stacked(parts: tuple[Any, ...]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def _dense(values: Any) -> Array:
    return values if isinstance(values, np.ndarray) else values.toarray()
