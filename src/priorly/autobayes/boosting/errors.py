"""What a model still gets wrong, by which new features are judged."""

from typing import NamedTuple, Self

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.boosting import total_errors
from priorly.data.tables import Labels

_MOST_CLASSES = 4


class Errors(NamedTuple):
    """The first two derivatives of the log-likelihood, as (some classes, rows)."""

    gradients: Floats
    hessians: Floats

    @classmethod
    def of(cls, probabilities: Floats, labels: Labels) -> Self:
        """For the commonest classes. Of two, one says it all."""
        classes = np.argsort(-labels.class_weights.round(6), kind="stable")
        classes = classes[: 1 if len(classes) == 2 else _MOST_CLASSES]
        own, weights = probabilities[classes], labels.row_weights
        return cls(((labels.codes == classes[:, None]) - own) * weights, own * (1 - own) * weights)

    def totals(self, cells: Integers, n_cells: int) -> Floats:
        """Each of the two, summed by `cells` (tables, rows), as (2, tables, classes, cells)."""
        totals = np.zeros((len(cells), len(self.gradients), n_cells, 2))
        total_errors(cells.astype(np.uint16), self.gradients, self.hessians, totals)
        return np.moveaxis(totals, 3, 0)
