"""The confusion matrix, and the rates that are read from it."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.display import Displayable, Section
from priorly._runtime.kernels.metrics import count_pairs
from priorly._runtime.threads import parallel_map, spans
from priorly.data.schema import match_names
from priorly.data.tables.labels import encode_labels
from priorly.errors import PriorlyError, listing
from priorly.evaluation.metrics.inputs import (
    BATCH_ROWS,
    as_classes,
    as_truth,
    find_class,
    find_positive,
    paired,
    require_rows,
    unite,
)
from priorly.evaluation.metrics.measure import Measure, json_ready

Rate: TypeAlias = Literal["sensitivity", "specificity", "precision", "f1"]
Average: TypeAlias = Literal["macro", "weighted", "micro"]

RATES: dict[Rate, str] = {
    "sensitivity": "no row belongs to {}",
    "specificity": "every row belongs to {}",
    "precision": "no row was predicted as {}",
    "f1": "no row belongs to {0} or was predicted as {0}",
}
_MOST_CLASSES_SHOWN = 30
_CODE_TYPES = (np.int64, np.int32, np.bool_)
# The distinct actual labels, the distinct predicted ones, and the table of the two.
_Table: TypeAlias = tuple[list[Any], list[Any], Array]


@dataclass(frozen=True, repr=False, eq=False)
class Confusion(Displayable):
    """Rows counted by actual class (down) and predicted class (across).

    `np.asarray` and indexing give `counts`. The rates are those of the `positive` class, or
    their mean over the classes when there is none.
    """

    classes: list[Any]
    counts: Array
    positive: Any = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.counts, dtype, copy=copy)

    def __getitem__(self, index: Any) -> Any:
        return self.counts[index]

    def tolist(self) -> list[list[float]]:
        """Give the counts as nested lists.

        Returns
        -------
        list of lists
            One list for each actual class.
        """
        return self.counts.tolist()

    @property
    def accuracy(self) -> float:
        total = float(self.counts.sum())
        return float(self.counts.trace()) / total if total else math.nan

    @property
    def error_rate(self) -> float:
        total = float(self.counts.sum())
        return max(0.0, total - float(self.counts.trace())) / total if total else math.nan

    @property
    def sensitivity(self) -> Measure:
        return self.rate("sensitivity")

    @property
    def specificity(self) -> Measure:
        return self.rate("specificity")

    @property
    def precision(self) -> Measure:
        return self.rate("precision")

    @property
    def f1(self) -> Measure:
        return self.rate("f1")

    def by_class(self, rate: Rate) -> Floats:
        """Give a rate for each class against the rest.

        Parameters
        ----------
        rate : {"sensitivity", "specificity", "precision", "f1"}
            Which rate.

        Returns
        -------
        ndarray of shape (classes,)
            It is NaN where the rate is 0/0.
        """
        part, whole = self._fraction(rate)
        return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)

    def rate(self, rate: Rate, average: Average | None = None) -> Measure:
        """Give the positive class's rate, or an average over the classes.

        Parameters
        ----------
        rate : {"sensitivity", "specificity", "precision", "f1"}
            Which rate.
        average : {"macro", "weighted", "micro"}, optional
            As for `sensitivity`.

        Returns
        -------
        Measure
            A float from 0 to 1 that names its positive class.
        """
        if average is not None or self.positive is None:
            return Measure(self._average(rate, average or "macro"))
        value = self.by_class(rate)[find_class(self.positive, self.classes)]
        reason = f"The {rate} is undefined: {RATES[rate].format(repr(self.positive))}."
        return Measure(value, positive=self.positive, reason=reason if math.isnan(value) else "")

    def sections(self) -> list[Section]:
        return [self._table(), self._rates()]

    def _fraction(self, rate: Rate) -> tuple[Array, Array]:
        right = self.counts.diagonal()
        actual, predicted = self.counts.sum(axis=1), self.counts.sum(axis=0)
        if rate == "specificity":
            negatives = actual.sum() - actual
            return np.maximum(negatives - (predicted - right), 0), negatives
        wholes = {"sensitivity": actual, "precision": predicted, "f1": (actual + predicted) / 2}
        return right, wholes[rate]

    def _average(self, rate: Rate, average: Average) -> float:
        if average not in ("macro", "weighted", "micro"):
            raise PriorlyError(f"average is {average!r}. Use 'macro', 'weighted' or 'micro'.")
        actual = self.counts.sum(axis=1)
        occurs = actual + self.counts.sum(axis=0) > 0
        part, whole = (side[occurs] for side in self._fraction(rate))
        if not whole.any():
            return math.nan
        if average == "micro":
            return part.sum() / whole.sum()
        # Leaving out a class that is never predicted would flatter the model, so 0/0 is 0.
        rates = part / np.where(whole > 0, whole, 1)
        return np.average(rates, weights=actual[occurs] if average == "weighted" else None)

    def _table(self) -> Section:
        if len(self.classes) > _MOST_CLASSES_SHOWN:
            return self._commonest_mistakes()
        names = [str(label) for label in self.classes]
        rows = [[name, *counts] for name, counts in zip(names, self.tolist(), strict=True)]
        return Section("Confusion matrix", ["actual \\ predicted", *names], rows)

    def _commonest_mistakes(self) -> Section:
        actual, predicted = np.nonzero(self.counts)
        mistakes = np.where(actual == predicted, 0, self.counts[actual, predicted])
        order = np.argsort(-mistakes, kind="stable")[: min(20, np.count_nonzero(mistakes))]
        rows = [
            [str(self.classes[actual[i]]), str(self.classes[predicted[i]]), mistakes[i].item()]
            for i in order
        ]
        return Section("Commonest mistakes" if rows else "", ["actual", "predicted", "rows"], rows)

    def _rates(self) -> Section:
        columns = [json_ready(self.by_class(rate)) for rate in RATES]
        rows = zip(map(str, self.classes), self.counts.sum(axis=1).tolist(), *columns, strict=True)
        remarks = [] if self.positive is None else [f"The positive class is {self.positive!r}."]
        return Section("By class", ["class", "rows", *RATES], list(rows), remarks)


def confusion_matrix(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Confusion:
    """Count rows by actual and predicted class.

    Parameters
    ----------
    y, predicted : array-like of shape (rows,)
        The true and the predicted labels, of any type.
    positive : label, optional
        The class that counts as positive. Of two classes it is the second.
    classes : array-like, optional
        The order of the rows and columns, which is sorted by default. A class without rows
        is kept, and a label that is not listed is added at the end.
    sample_weight : array-like of shape (rows,), optional
        How many times each row counts.

    Returns
    -------
    Confusion
        The counts, with actual classes down and predicted ones across, and their rates.

    Examples
    --------
    >>> confusion = confusion_matrix(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    >>> confusion.tolist()
    [[1, 1], [0, 1]]
    >>> confusion.precision
    0.5 (positive class 'spam')
    """
    given = y, predicted, sample_weight
    actual, guesses, table = _small_numbers(*given) or _any_labels(*given)
    found = _sorted_union(actual, guesses)
    known = paired(found, positive) if classes is None else as_classes(classes)
    labels = unite(known, found)[0]
    counts = np.zeros((len(labels), len(labels)), table.dtype)
    np.add.at(counts, np.ix_(match_names(actual, labels), match_names(guesses, labels)), table)
    chosen = find_positive(positive, known if positive is None else labels)
    return Confusion(labels, counts, None if chosen is None else labels[chosen])


def _any_labels(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None) -> _Table:
    truth, (guesses, codes) = as_truth(y, sample_weight), encode_labels(predicted)
    require_rows(len(codes), len(truth.codes), "predictions")
    table = _tally(truth.codes, codes, truth.weights, (truth.known, len(guesses)))
    assert table is not None
    return truth.known_classes, guesses.tolist(), table


def _are_codes(labels: object) -> TypeGuard[Array]:
    return type(labels) is np.ndarray and labels.ndim == 1 and labels.dtype in _CODE_TYPES


def _small_numbers(y: object, predicted: object, sample_weight: object) -> _Table | None:
    """Arrays of small whole numbers are their own codes, and need only one read."""
    if not (_are_codes(y) and _are_codes(predicted)):
        return None
    if sample_weight is not None or not 0 < len(y) == len(predicted):
        return None
    if (table := _tally(y, predicted, None, (32, 32))) is None:
        return None
    down, across = np.flatnonzero(table.any(axis=1)), np.flatnonzero(table.any(axis=0))
    actual, guesses = down.astype(y.dtype), across.astype(predicted.dtype)
    return actual.tolist(), guesses.tolist(), table[down][:, across]


def _tally(
    actual: Array, predicted: Array, weights: Floats | None, shape: tuple[int, int]
) -> Array | None:
    """The table of two vectors of codes, or None if a code falls outside `shape`."""

    def count(rows: slice) -> Array | None:
        counts = np.zeros(shape, np.int64 if weights is None else np.float64)
        part = None if weights is None else weights[rows]
        return counts if count_pairs(actual[rows], predicted[rows], part, counts) else None

    batches = spans(len(actual), max(4 * BATCH_ROWS, 16 * math.prod(shape)))
    tables = [table for table in parallel_map(count, batches) if table is not None]
    return sum(tables[1:], tables[0]) if len(tables) == len(batches) else None


def _sorted_union(actual: list[Any], predicted: list[Any]) -> list[Any]:
    try:
        return sorted({*actual, *predicted})
    except TypeError:
        raise PriorlyError(
            f"The labels ({listing(actual)}) and the predictions ({listing(predicted)}) are of "
            "different types. Convert one to the type of the other."
        ) from None
