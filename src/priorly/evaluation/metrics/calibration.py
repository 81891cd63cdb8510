"""Whether events given a probability of 80% happen 80% of the time."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Flags, Floats
from priorly._runtime.display import Displayable, Section
from priorly._runtime.kernels.metrics import sum_bins
from priorly.errors import PriorlyError
from priorly.evaluation.metrics.inputs import Scored, as_scored
from priorly.evaluation.metrics.losses import checked_rows, checked_vector

_MOST_BINS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Displayable):
    """The mean probability, the observed frequency and the rows of each bin that has any."""

    predicted: Floats
    observed: Floats
    rows: Floats
    positive: Any

    @property
    def error(self) -> float:
        """The expected calibration error: the mean of |predicted - observed| over rows."""
        return float(np.average(np.abs(self.predicted - self.observed), weights=self.rows))

    def sections(self) -> list[Section]:
        subject = "the most probable class" if self.positive is None else repr(self.positive)
        rows = np.column_stack([self.predicted, self.observed, self.rows]).tolist()
        remarks = [f"Expected calibration error: {self.error:.4g}."]
        title = f"Calibration for {subject}"
        return [Section(title, ["predicted", "observed", "rows"], rows, remarks)]


def calibration_curve(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    bins: int = 10,
    strategy: Literal["uniform", "quantile"] = "uniform",
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Calibration:
    """Group rows by probability, and set each group's mean beside how often the class occurred.

    With more than two classes and no positive one, each row is judged on its most probable
    class.

    Parameters
    ----------
    y, probabilities, positive, classes, sample_weight
        As for `cross_entropy`.
    bins : int, default 10
        The number of bins. A bin includes its upper edge.
    strategy : {"uniform", "quantile"}, default "uniform"
        Whether the bins have equal widths or hold equally many rows.

    Returns
    -------
    Calibration
        The mean probability, the observed frequency and the rows of each bin that has any.

    Examples
    --------
    >>> curve = calibration_curve([0, 0, 1, 1], [0.25, 0.75, 0.75, 0.75], bins=2)
    >>> curve.predicted.tolist(), curve.observed.round(3).tolist()
    ([0.25, 0.75], [0.0, 0.667])
    """
    if not isinstance(bins, Integral) or not 1 <= bins <= _MOST_BINS:
        raise PriorlyError(f"bins is {bins!r}. Give a whole number from 1 to {_MOST_BINS:,}.")
    scored = as_scored(y, probabilities, positive, classes, sample_weight)
    probabilities, hits = _forecasts(scored)
    weights, sums = scored.truth.weights, np.zeros((bins, 3))
    sum_bins(probabilities, hits, weights, _edges(probabilities, weights, bins, strategy), sums)
    rows, predicted, observed = sums[sums[:, 0] > 0].T
    return Calibration(predicted / rows, observed / rows, rows, scored.positive_label)


def _forecasts(scored: Scored) -> tuple[Floats, Flags]:
    if scored.scores.ndim == 2 and scored.positive is None:
        checked_rows(scored.scores, scored.truth)
        top = scored.scores.argmax(axis=1)
        return scored.scores[np.arange(len(top)), top], top == scored.truth.codes
    probabilities, positive = checked_vector(scored)
    return probabilities, scored.truth.codes == positive


def _edges(probabilities: Floats, weights: Floats | None, bins: int, strategy: str) -> Floats:
    fractions = np.arange(bins + 1) / bins
    if strategy == "uniform":
        return fractions
    if strategy != "quantile":
        raise PriorlyError(f"strategy is {strategy!r}. Use 'uniform' or 'quantile'.")
    return np.quantile(probabilities, fractions, weights=weights, method="inverted_cdf")
