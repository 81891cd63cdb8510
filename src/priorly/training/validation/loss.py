"""What tuning minimises, and the rows it looks at."""

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.softmax import normalise
from priorly.data.tables import Examples, Labels

# One hopeless row must not decide a setting.
_WORST_LOSS = 35.0


def log_loss(scores: Floats, labels: Labels) -> float:
    """The weighted sum of clipped losses. `scores` (rows, classes) is overwritten."""
    normalise(scores, np.zeros(scores.shape[1]), True)
    own = scores[np.arange(len(scores)), labels.codes]
    return float(labels.row_weights @ np.fmin(-own, _WORST_LOSS))


def first_best(losses: Floats) -> int:
    """The first of the least losses, so that rounding does not break ties."""
    return int(np.argmax(losses.ravel() <= losses.min() * (1 + 1e-9) + 1e-12))


def bounded_sample(examples: Examples, most: int) -> Examples:
    n_rows = examples.table.n_rows
    if n_rows <= most:
        return examples
    return examples.rows(np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False)))
