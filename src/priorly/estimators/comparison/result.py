"""The outcome of a comparison."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Displayable, Section
from priorly.data.schema import Name, match_names
from priorly.errors import listing
from priorly.evaluation import Evaluation
from priorly.evaluation.metrics.measure import json_ready
from priorly.model.model import Model

_COLUMNS = {
    "log_loss": "log loss",
    "log_loss_se": "±",
    "test_error": "test error",
    "test_error_se": "±",
    "training_error": "training error",
    "roc_auc": "ROC AUC",
}


@dataclass(frozen=True, eq=False)
class Result:
    """One contestant's figures. Names that end in `_se` are standard errors.

    Attributes
    ----------
    model, training_error
        The model fitted on all rows, and its error on those rows.
    log_probabilities, evaluation
        Out of fold, for the comparison's `scored_rows` and `classes`.
    log_loss
        Cross entropy with probabilities held above 1e-15, so that one row cannot make it infinite.
    gap, gap_se
        The log loss above the best contestant's, with the error of that paired difference.
    seconds
        For fitting, tuning and predicting all the folds.
    """

    name: str
    log_loss: float
    log_loss_se: float
    test_error: float
    test_error_se: float
    training_error: float
    seconds: float
    model: Any = field(repr=False)
    log_probabilities: Floats = field(repr=False)
    evaluation: Evaluation = field(repr=False)
    gap: float = 0.0
    gap_se: float = 0.0
    # The model of each fold, where those had to be fitted anew. A report explains by them.
    _fold_models: list[Model] = field(default_factory=list, repr=False)

    @property
    def accuracy(self) -> float:
        return self.evaluation.accuracy

    @property
    def roc_auc(self) -> float:
        return self.evaluation.roc_auc

    @property
    def rivals_best(self) -> bool:
        """Whether the gap to the best is within two standard errors."""
        return not self.gap > 2 * self.gap_se

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values.

        Returns
        -------
        dict
            It can be written as strict JSON.
        """
        names = ["name", *_COLUMNS, "accuracy", "gap", "gap_se", "seconds"]
        return json_ready({name: getattr(self, name) for name in names})


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Displayable):
    """Contestants ranked by out-of-fold log loss. Iterate over it, or index it by name or rank.

    Attributes
    ----------
    skipped
        The reason, for each contestant that did not run.
    failed
        Those of `skipped` that could not be fitted. Their reasons may quote the data.
    y, scored_rows, sample_weight
        The labels, positions in the input and weights of the rows that were tested.
    guessing_error
        The error of always answering the largest class.
    giveaways
        Columns that alone give almost every label.
    grouping
        What was kept in one fold, as in "rows with the same 'customer'", or None.
    """

    results: list[Result]
    skipped: dict[str, str]
    failed: list[str]
    classes: Array
    y: Array
    scored_rows: Integers
    sample_weight: Floats | None
    rows: int
    folds: int
    scheme: str
    grouping: str | None
    guessing_error: float
    giveaways: list[Name]
    notes: list[str]

    @property
    def best(self) -> Result:
        return self.results[0]

    @property
    def positive(self) -> Any:
        return self.best.evaluation.positive

    @property
    def verdict(self) -> str:
        """Which contestant won, and how clearly, in words."""
        best, *others = self.results
        if not others:
            return f"Only {best.name} ran."
        if rivals := [result.name for result in others if result.rivals_best]:
            return f"The best is {best.name}, but within chance of it: {', '.join(rivals)}."
        return (
            f"The best is {best.name}: its log loss is {others[0].gap:.2g} below that of "
            f"{others[0].name}, which is more than chance explains."
        )

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: str | int) -> Result:
        if not isinstance(key, str):
            return self.results[key]
        names = [result.name for result in self.results]
        if (position := match_names([key], names)[0]) < 0:
            raise KeyError(f"{key!r} has no result. {self.skipped.get(key, listing(names, 12))}")
        return self.results[position]

    def to_dict(self) -> dict[str, Any]:
        """Give the ranking, the verdict and the notes as plain values.

        Returns
        -------
        dict
            It can be written as strict JSON, and is what `priorly compare --json` prints.
        """
        names = ["rows", "folds", "scheme", "classes", "positive", "guessing_error", "verdict"]
        names += ["grouping", "skipped", "failed", "giveaways", "notes"]
        found = {name: getattr(self, name) for name in names}
        ranked = [result.to_dict() for result in self.results]
        return json_ready({"best": self.best.name, "results": ranked} | found)

    def sections(self) -> list[Section]:
        rows = [
            [r.name, *(f"{getattr(r, name):.4f}" for name in _COLUMNS), round(r.seconds, 2)]
            for r in self.results
        ]
        title = f"{self.rows:,} rows, {len(self.classes)} classes, {self.scheme}"
        key = "Ranked by log loss on unseen rows; ± is one standard error."
        key += f" Always guessing the largest class has error {self.guessing_error:.4f}."
        key += "" if self.positive is None else f" The positive class is {self.positive!r}."
        skipped = [f"{name} did not run. {reason}" for name, reason in self.skipped.items()]
        header = ["model", *_COLUMNS.values(), "seconds"]
        return [Section(title, header, rows, [self.verdict, *self.notes, *skipped, key])]
