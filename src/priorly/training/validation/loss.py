"""The loss by which settings and models are chosen, and the rows that tuning looks at."""

import math

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.softmax import normalise
from priorly.data.tables import Examples, Labels

# Probabilities are held above 1e-15, so that one hopeless row cannot decide a choice.
_LARGEST_LOSS = -math.log(1e-15)


def clipped_losses(log_probabilities: Floats, labels: Labels) -> Floats:
    """Each row's -ln p(true class), with p held above 1e-15."""
    of_true_class = log_probabilities[np.arange(len(labels.codes)), labels.codes]
    return np.fmin(-of_true_class, _LARGEST_LOSS)


def log_loss(scores: Floats, labels: Labels) -> float:
    """The weighted sum of clipped losses. The log `scores` (rows, classes) are overwritten."""
    normalise(scores, np.zeros(scores.shape[1]), True)
    return float(labels.row_weights @ clipped_losses(scores, labels))


def first_best(losses: Floats) -> int:
    """The first of the least losses, so that rounding does not break ties."""
    return int(np.argmax(losses.ravel() <= losses.min() * (1 + 1e-9) + 1e-12))


def bounded_sample(examples: Examples, most: int) -> Examples:
    n_rows = examples.table.n_rows
    if n_rows <= most:
        return examples
    return examples.rows(np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False)))
