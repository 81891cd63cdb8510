"""Lining up true labels, classes, scores and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.data.schema import match_names
from priorly.data.tables.labels import Labels, as_weights, encode_labels
from priorly.errors import PriorlyError, listing

BATCH_ROWS = 1 << 17


@dataclass(frozen=True, eq=False)
class Truth(Labels):
    """Labels whose first `known` classes are a model's, in its order. The others it never saw."""

    known: int = field(kw_only=True)

    @classmethod
    def of(cls, classes: list[Any], known: int, codes: Integers, weights: Floats | None) -> "Truth":
        return cls(np.fromiter(classes, object, len(classes)), codes, weights, known=known)

    @property
    def known_classes(self) -> list[Any]:
        return self.classes[: self.known].tolist()

    @property
    def total(self) -> float:
        return len(self.codes) if self.weights is None else float(self.weights.sum())

    def sum_of(self, values: Array) -> float:
        """The weighted sum. A row of weight 0 adds nothing, even if its value is infinite."""
        if self.weights is None:
            return float(values.sum())
        return float(np.where(self.weights > 0, values, 0) @ self.weights)

    def against(self, classes: Any) -> "Truth":
        """Recoded to a model's classes. Labels that it lacks come after them."""
        known = as_classes(classes)
        extended, positions = unite(known, self.classes.tolist())
        unchanged = positions == list(range(len(positions)))
        codes = self.codes if unchanged else np.array(positions, np.int32).take(self.codes)
        return Truth.of(extended, len(known), codes, self.weights)


def as_truth(
    y: ArrayLike, sample_weight: ArrayLike | None = None, classes: ArrayLike | None = None
) -> Truth:
    labels, codes = _zeros_and_ones(y) or encode_labels(y)
    if not len(codes):
        raise PriorlyError("There are no rows to score.")
    truth = Truth.of(labels.tolist(), len(labels), codes, as_weights(sample_weight, len(codes)))
    return truth if classes is None else truth.against(classes)


def _zeros_and_ones(y: object) -> tuple[Array, Integers] | None:
    """A long array of 0 and 1 is its own codes. Recoding it would cost as much as most metrics."""
    if type(y) is not np.ndarray or y.ndim != 1 or y.dtype != np.int64 or len(y) <= BATCH_ROWS:
        return None
    # Any other value, negative ones too, would set another bit.
    is_binary = np.bitwise_or.reduce(y) == 1 and not y[:BATCH_ROWS].all()
    return (np.arange(2), y) if is_binary else None


def as_classes(classes: Any) -> list[Any]:
    """Plain Python labels, in the order given."""
    labels = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
    labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if len(set(labels)) < len(labels):
        raise PriorlyError(f"The classes {listing(labels)} hold a label twice. Give each once.")
    return labels


def unite(known: list[Any], labels: list[Any]) -> tuple[list[Any], list[int]]:
    """`known` followed by the labels that it lacks, and each label's position in that list."""
    united, positions = list(known), match_names(labels, known)
    for index, label in enumerate(labels):
        if positions[index] < 0:
            positions[index] = len(united)
            united.append(label)
    return united, positions


def find_class(label: object, classes: Sequence[Any], role: str = "The positive class") -> int:
    [position] = match_names([label], classes)
    if position < 0:
        raise PriorlyError(f"{role} {label!r} is not one of the classes: {listing(classes)}.")
    return position


def find_positive(positive: object, classes: Sequence[Any]) -> int | None:
    """The chosen class's position; unchosen, the second of two classes and otherwise none."""
    if positive is not None:
        return find_class(positive, classes)
    return 1 if len(classes) == 2 else None


def paired(classes: list[Any], positive: object) -> list[Any]:
    """Add the absent partner of a lone label, where `positive` or custom says what it is."""
    if len(classes) != 1:
        return classes
    [label] = classes
    if label in (0, 1) and positive in (None, 0, 1):
        return [type(label)(0), type(label)(1)]
    return classes if positive is None else unite(classes, [positive])[0]


def require_rows(found: int, expected: int, what: str) -> None:
    if found != expected:
        raise PriorlyError(f"There are {expected:,} labels but {found:,} {what}. Give one per row.")


@dataclass(frozen=True)
class Scored:
    """Labels beside their scores: a column for each class, or a vector for the positive one."""

    truth: Truth
    scores: Floats
    positive: int | None

    @property
    def positive_label(self) -> Any:
        return None if self.positive is None else self.truth.classes[self.positive]

    def one_class(self) -> tuple[Floats, int]:
        """The positive class's scores and position, for measures that need such a class."""
        if self.positive is None:
            raise PriorlyError(
                f"Say which class is positive, with positive=. "
                f"The labels are {listing(self.truth.classes.tolist())}."
            )
        vector = self.scores if self.scores.ndim == 1 else self.scores[:, self.positive]
        return vector, self.positive


def as_scored(
    y: ArrayLike, score: ArrayLike, positive: object, classes: Any, sample_weight: ArrayLike | None
) -> Scored:
    truth, scores = as_truth(y, sample_weight, classes), as_scores(score)
    require_rows(len(scores), len(truth.codes), "scores")
    named = _column_classes(score, truth.known_classes) if scores.ndim == 2 else None
    if named:
        # A frame's column order must not decide which class is positive.
        if positive is None and len(named) == truth.known == 2:
            positive = truth.classes[1]
        truth = truth.against(classes := named)
    elif scores.ndim == 1 and positive is None:
        positive = _class_in_name(score, truth.classes.tolist())
    width = scores.shape[1] if scores.ndim == 2 else None
    if classes is None and width in (None, 2) and truth.known == 1:
        truth = _with_partner(truth, positive, ordered=width == 2)
    if width not in (None, truth.known):
        raise PriorlyError(
            f"The scores have {width} columns, but the classes are "
            f"{listing(truth.known_classes)}. "
            "Name the columns' classes in order, as in classes=model.classes_."
        )
    return Scored(truth, scores, find_positive(positive, truth.known_classes))


def as_scores(score: ArrayLike) -> Floats:
    """A vector or a matrix of floats. Single precision is kept, to spare a copy."""
    try:
        scores = np.asarray(score)
        scores = scores if scores.dtype == np.float32 else scores.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise PriorlyError(f"Scores must be numbers, with none missing: {error}.") from None
    if scores.ndim not in (1, 2):
        raise PriorlyError(f"Scores must be a vector or rows by classes, not {scores.shape}.")
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


def _column_classes(score: ArrayLike, labels: list[Any]) -> list[Any] | None:
    """The classes that a frame's columns are named after, plainly or as in `p_spam`."""
    names = list(getattr(score, "column_names", getattr(score, "columns", ())))
    bare = [name.removeprefix("p_") if isinstance(name, str) else name for name in names]
    for candidates in (names, bare):
        positions = match_names(labels, candidates)
        if min(positions) >= 0:
            label_at = dict(zip(positions, labels, strict=True))
            return [label_at.get(position, name) for position, name in enumerate(candidates)]
    return None


def _class_in_name(score: ArrayLike, labels: list[Any]) -> Any:
    """The class of a lone column named as in `p_spam`, or None."""
    names = list(getattr(score, "columns", [getattr(score, "name", None)]))
    if not (isinstance(names[0], str) and names[0].startswith("p_")):
        return None
    [position] = match_names([names[0].removeprefix("p_")], labels)
    return labels[position] if position >= 0 else None


def _with_partner(truth: Truth, positive: object, ordered: bool) -> Truth:
    # Only 0 and 1 say which of two columns is whose; a named positive class does not.
    classes = paired(truth.classes.tolist(), None if ordered else positive)
    return truth.against(classes)
