"""From probabilities to actions: a threshold, a table of costs, or no answer at all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.errors import PriorlyError, listing
from priorly.evaluation.metrics.inputs import as_classes, find_class, find_positive

ABSTAIN = -1
# See `cost_matrix` for the forms.
Costs: TypeAlias = Mapping[Any, Any] | ArrayLike


@dataclass(frozen=True)
class Decision:
    """A rule for choosing a class. With no settings it chooses the most probable one.

    Parameters
    ----------
    threshold : float, optional
        Choose the positive class when its probability is above this, and otherwise the most
        probable other class. At 0 it is always chosen, and at 1 never.
    positive : label, optional
        Of two classes it is the second. With more, a threshold needs it. A threshold from
        `choose_threshold` brings the class that it was chosen for.
    costs : dict or array-like, optional
        Choose the class of least expected cost. Give a matrix with actual classes down and
        predicted ones across, or a dict in one of three forms: `{actual: cost}`, `{(actual,
        predicted): cost}` or `{actual: {predicted: cost}}`. Unless named, a mistake costs 1
        and a right answer 0.
    abstain : float, optional
        Give no answer when no class has at least this probability.

    Examples
    --------
    >>> logs = np.log([[0.9, 0.1], [0.7, 0.3], [0.4, 0.6]])
    >>> Decision(threshold=0.2).predict(logs, ["ham", "spam"]).tolist()
    ['ham', 'spam', 'spam']
    >>> Decision(abstain=0.65).predict(logs, ["ham", "spam"]).tolist()
    ['ham', 'ham', None]
    """

    threshold: float | None = None
    positive: Any = None
    costs: Costs | None = None
    abstain: float | None = None

    def __post_init__(self) -> None:
        require_probability(self.threshold, "threshold")
        require_probability(self.abstain, "abstain")
        if self.positive is None:
            object.__setattr__(self, "positive", getattr(self.threshold, "positive", None))
        if self.threshold is not None and self.costs is not None:
            raise PriorlyError("Give either a threshold or costs: costs imply their own threshold.")

    @property
    def is_default(self) -> bool:
        """Whether the rule is simply the most probable class."""
        return self.threshold is None and self.costs is None and self.abstain is None

    def choose(self, log_probabilities: Floats, classes: Any) -> Integers:
        """Choose a class for each row, by its position. A tie goes to the first class.

        Parameters
        ----------
        log_probabilities : array-like of shape (rows, classes)
            As from `predict_log_proba`.
        classes : array-like
            The class of each column.

        Returns
        -------
        ndarray of shape (rows,)
            Positions in `classes`, with -1 for no answer.
        """
        logs, labels = np.asarray(log_probabilities), as_classes(classes)
        if logs.shape[1:] != (len(labels),):
            raise PriorlyError(
                f"Log probabilities of shape {logs.shape} do not fit {len(labels)} classes."
            )
        positive = find_positive(self.positive, labels)
        if self.threshold is not None:
            choices = _by_threshold(logs, self.threshold, positive, labels)
        elif self.costs is not None:
            choices = (np.exp(logs) @ cost_matrix(self.costs, labels)).argmin(axis=1)
        else:
            choices = logs.argmax(axis=1)
        if self.abstain:
            choices[~(logs >= np.log(self.abstain)).any(axis=1)] = ABSTAIN
        return choices

    def predict(self, log_probabilities: Floats, classes: Any) -> Array:
        """Choose a label for each row.

        Parameters
        ----------
        log_probabilities : array-like of shape (rows, classes)
            As from `predict_log_proba`.
        classes : array-like
            The class of each column.

        Returns
        -------
        ndarray of shape (rows,)
            The labels. A rule that may abstain gives objects, with None for no answer.
        """
        choices = self.choose(log_probabilities, classes)
        if self.abstain is None:
            return np.asarray(classes).take(choices)
        return np.array([*as_classes(classes), None], object).take(choices)


def cost_matrix(costs: Any, classes: Sequence[Any]) -> Floats:
    """The cost of each prediction (across) for each actual class (down).

    `costs` is such a matrix in the order of `classes`, a pandas frame labelled that way, or a
    mapping in one of three forms: `{actual: cost of any mistake}`, `{(actual, predicted): cost}`
    or `{actual: {predicted: cost}}`. Unless named, a mistake costs 1 and a right answer 0.

    Examples
    --------
    >>> cost_matrix({"fraud": 20}, ["fraud", "honest"]).tolist()
    [[0.0, 20.0], [1.0, 0.0]]
    """
    if hasattr(costs, "index") and hasattr(costs, "to_dict"):
        costs = _pandas_costs(costs, classes)
    if not isinstance(costs, Mapping):
        return _checked(costs, len(classes))
    matrix = (1 - np.eye(len(classes))).astype(object)
    for actual, predicted, cost in _entries(costs):
        row = find_class(actual, classes, "The costs' class")
        if predicted is None:
            matrix[row, np.arange(len(classes)) != row] = cost
        else:
            matrix[row, find_class(predicted, classes, "The costs' class")] = cost
    return _checked(matrix, len(classes))


def require_probability(value: object, name: str) -> None:
    """Refuse anything but None or a number from 0 to 1."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if value is not None and not (is_number and 0 <= value <= 1):  # type: ignore[operator]
        raise PriorlyError(f"{name} is {value!r}. Give a number from 0 to 1.")


def _by_threshold(
    logs: Floats, threshold: float, positive: int | None, classes: list[Any]
) -> Integers:
    if positive is None:
        raise PriorlyError(f"A threshold needs a positive class. Name one of {listing(classes)}.")
    if threshold == 0 or len(classes) == 1:
        return np.full(len(logs), positive)
    others = np.delete(np.arange(len(classes)), positive)
    runner_up = others[0] if len(others) == 1 else others[logs[:, others].argmax(axis=1)]
    return np.where(logs[:, positive] > np.log(threshold), positive, runner_up)


def _pandas_costs(costs: Any, classes: Sequence[Any]) -> Any:
    if costs.ndim == 1:
        return costs.to_dict()
    unlabelled = list(costs.index) == list(costs.columns) == list(range(len(classes)))
    return costs.to_numpy() if unlabelled else costs.to_dict("index")


def _entries(costs: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
    # Whole rows come first, so that a pair overrides its row whatever the mapping's order.
    for key, value in sorted(costs.items(), key=lambda item: isinstance(item[0], tuple)):
        if isinstance(key, tuple) and len(key) == 2:
            yield *key, value
        elif isinstance(value, Mapping):
            yield from ((key, predicted, cost) for predicted, cost in value.items())
        else:
            yield key, None, value


def _checked(costs: Any, size: int) -> Floats:
    try:
        matrix = np.asarray(costs, np.float64)
    except (TypeError, ValueError) as error:
        raise PriorlyError(f"Costs must be numbers: {error}.") from None
    if matrix.shape != (size, size):
        raise PriorlyError(
            f"The costs have shape {matrix.shape}. Give {size} by {size}, with actual classes "
            "down and predicted ones across, or a mapping from class to the cost of missing it."
        )
    if not np.isfinite(matrix).all():
        raise PriorlyError(f"A cost is {matrix[~np.isfinite(matrix)][0]}. Each must be finite.")
    return matrix
