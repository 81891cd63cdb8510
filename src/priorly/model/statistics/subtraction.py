"""Taking counts back out. Whole numbers subtract exactly, and other weights up to rounding."""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.errors import PriorlyError

ROUNDING = 1e-9


class NeverCounted(PriorlyError):
    """The counts do not hold the rows that were to be taken out of them."""

    def __init__(self) -> None:
        super().__init__(
            "The model has not counted these rows, so it cannot forget them. Give them as they "
            "were learned, with the same labels and weights, and no more often."
        )


class HoldsMoments(PriorlyError):
    """Adding and then removing one large value would leave a variance wrong for good."""

    def __init__(self) -> None:
        super().__init__(
            "This model holds means and variances, from which rows cannot be taken out exactly. "
            "Fit it again without the rows."
        )


def difference(total: Floats, part: Floats) -> Floats:
    """`total - part`, in which rounding error is 0 and nothing may be negative."""
    left = total - part
    are_whole = (total == np.floor(total)) & (part == np.floor(part))
    left[~are_whole & (np.abs(left) <= ROUNDING * total)] = 0
    if (left < 0).any():
        raise NeverCounted
    return left


def counts_without(total: Floats, part: Floats, kept: Integers) -> Floats:
    """The difference of two (cells, classes) tables, for the `kept` classes.

    The other classes have no rows left, so they must have no counts left.
    """
    left = difference(total, part)
    if np.delete(left, kept, axis=1).any():
        raise NeverCounted
    return left.take(kept, axis=1)


def fits_within(counts: Floats, class_weights: Floats) -> bool:
    """Whether no count of rows in a (cells, classes) table is more than its class has."""
    return bool((counts <= class_weights * (1 + ROUNDING)).all())
