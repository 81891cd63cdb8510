"""The figures of one evaluation, for people and for programs."""

from dataclasses import dataclass
from typing import Any

from priorly._runtime.display import Displayable, Section
from priorly.evaluation.metrics.confusion import RATES, Confusion
from priorly.evaluation.metrics.measure import Measure, json_ready


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Displayable):
    """Measures of a model on labelled rows.

    Attributes
    ----------
    confusion
        Of the rows that were answered. Accuracy, the rates and `cost` follow from it.
    cross_entropy, brier_score, roc_auc
        Of all rows, whatever the decision rule. With no positive class the AUC and the rates
        are means over the classes, each against the rest.
    roc_auc_interval
        DeLong's 95% interval, when there is a positive class.
    coverage
        The proportion of rows answered, if the rule could abstain.
    cost
        The mean cost of an answered row, if costs were given.
    """

    rows: int
    confusion: Confusion
    cross_entropy: Measure
    brier_score: float
    roc_auc: Measure
    roc_auc_interval: tuple[float, float] | None = None
    abstained: int = 0
    coverage: float | None = None
    cost: float | None = None
    threshold: float | None = None

    @property
    def classes(self) -> list[Any]:
        return self.confusion.classes

    @property
    def positive(self) -> Any:
        return self.confusion.positive

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def error_rate(self) -> float:
        return self.confusion.error_rate

    @property
    def sensitivity(self) -> Measure:
        return self.confusion.sensitivity

    @property
    def specificity(self) -> Measure:
        return self.confusion.specificity

    @property
    def precision(self) -> Measure:
        return self.confusion.precision

    @property
    def f1(self) -> Measure:
        return self.confusion.f1

    @property
    def notes(self) -> list[str]:
        """Why a figure is undefined or infinite, or what it leaves out."""
        measures = [self.cross_entropy, self.roc_auc, *map(self.confusion.rate, RATES)]
        notes = [measure.reason for measure in measures if measure.reason]
        if self.abstained:
            notes.append(
                f"No answer was given for {self.abstained:,} of {self.rows:,} rows. "
                "Accuracy, the rates and the confusion matrix cover the others."
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values.

        Returns
        -------
        dict
            It can be written as strict JSON. A figure that is not finite is None, and "notes"
            says why.
        """
        extras = ["roc_auc_interval", "abstained", "positive", "classes", "confusion", "notes"]
        return json_ready({name: getattr(self, name) for name in [*_FIGURES, *extras]})

    def sections(self) -> list[Section]:
        figures = [(title, getattr(self, name)) for name, title in _FIGURES.items()]
        rows = [(title, value) for title, value in figures if value is not None]
        summary = Section("Evaluation", (), rows, [*self._conventions(), *self.notes])
        matrix, by_class = self.confusion.sections()
        return [summary, matrix] if self.positive is not None else [summary, matrix, by_class]

    def _conventions(self) -> list[str]:
        if self.positive is None:
            return ["ROC AUC and the rates are means over the classes, each against the rest."]
        remarks = [f"The positive class is {self.positive!r}."]
        if self.roc_auc_interval:
            remarks += [
                "ROC AUC's 95% interval is {:.4f} to {:.4f}.".format(*self.roc_auc_interval)
            ]
        return remarks


_FIGURES = {
    "rows": "rows",
    "threshold": "threshold",
    "coverage": "proportion answered",
    "accuracy": "accuracy",
    "error_rate": "error rate",
    "cost": "mean cost",
    "cross_entropy": "cross entropy",
    "brier_score": "Brier score",
    "roc_auc": "ROC AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "f1": "F1",
}
