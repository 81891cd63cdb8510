"""Keeping groups in one fold when no machine holds all the rows."""

from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly.data.schema import Name, match_columns
from priorly.data.tables import infer_schema
from priorly.errors import PriorlyError, listing
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.passes import Sampled, SamplingPass
from priorly.training.validation.scheme import choose_groups


def column_label(batch: TrainingBatch, name: Name) -> Name:
    """The table's own name for the column of groups."""
    names = batch.examples.table.names
    [position] = match_columns([name], names)
    if position < 0:
        raise PriorlyError(f"groups is {name!r}, but the columns are {listing(names, 12)}.")
    return names[position]


@dataclass(frozen=True)
class GroupColumns:
    """Rows belong together if they agree in `key` or, without one, in every column."""

    key: Name | None
    description: str

    def hashes(self, batch: TrainingBatch) -> Array:
        """Equal for the rows of one group, in whichever partition they lie."""
        import pandas as pd

        frame = pd.DataFrame(batch.X)
        if self.key is not None:
            frame = frame[[column_label(batch, self.key)]]
        return pd.util.hash_pandas_object(frame, index=False).to_numpy()


@dataclass(frozen=True)
class GroupFolds:
    """The fold of each group, so that a partition can look its rows up in any order."""

    grouping: GroupColumns
    sorted_hashes: Array
    folds: Integers

    def of(self, batch: TrainingBatch) -> Integers:
        return self.folds[np.searchsorted(self.sorted_hashes, self.grouping.hashes(batch))]


@dataclass(frozen=True)
class GroupSearch(SamplingPass[GroupColumns | None]):
    """Looks for groups in a planning sample."""

    keeps_groups = True

    def result(self, total: Sampled) -> GroupColumns | None:
        examples = total[0].examples
        if examples.table.container == "sparse":
            return None
        schema = infer_schema(examples, self.recipe.field_values().get("kinds"), bits=False)
        found = choose_groups(examples, schema, None)
        if found and found.are_inferred:
            raise PriorlyError(
                f"The table has {found.description}, which must stay in one fold. On Dask, name "
                "the column that identifies them with groups=, or give cv=10 for plain folds."
            )
        return GroupColumns(found.key, found.description) if found else None
