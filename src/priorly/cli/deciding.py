"""The options that turn probabilities into answers."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from priorly.cli.models import target_of
from priorly.cli.options import numbers
from priorly.cli.terminal import say
from priorly.data.files import FileOptions, Reader
from priorly.data.schema import Level, match_names
from priorly.data.tables import Examples, as_examples
from priorly.errors import PriorlyError
from priorly.evaluation.decision import Decision
from priorly.model.classifier import Classifier
from priorly.training.streaming.files import reader_for


@dataclass(frozen=True, kw_only=True)
class DecisionOptions:
    """How to choose a class.

    Parameters
    ----------
    prior
        CLASS=PROBABILITY for every class, or "uniform", in place of the model's priors.
    positive
        The class that thresholds and two-class metrics are about; of two, the second.
    threshold
        Choose the positive class when its probability is above this.
    recall
        Choose the threshold that finds this proportion of the positive class.
    precision
        Choose the threshold at which this proportion of positive answers are right.
    choose_on
        Labelled rows that choose that threshold: held-out rows, or the training rows, which are
        then scored out of fold. evaluate uses its own rows unless this is given.
    cost
        CLASS=COST of missing a class, or ACTUAL:PREDICTED=COST. Other mistakes cost 1.
    abstain
        Give no answer unless some class has at least this probability.
    """

    prior: list[str] | None = None
    positive: str | None = None
    threshold: float | None = None
    recall: float | None = None
    precision: float | None = None
    choose_on: str | None = None
    cost: list[str] | None = None
    abstain: float | None = None

    def decision(
        self, classifier: Classifier, files: FileOptions, labelled: Reader | None = None
    ) -> Decision:
        rules = [self.threshold, self.recall, self.precision, self.cost]
        if sum(rule is not None for rule in rules) > 1:
            raise PriorlyError("Give only one of --threshold, --recall, --precision and --cost.")
        threshold = self.threshold
        if self.recall is not None or self.precision is not None:
            threshold = self._chosen_threshold(classifier, files, labelled)
        elif self.choose_on:
            raise PriorlyError("--choose-on needs a goal. Give --recall or --precision.")
        classes = classifier.summary.classes.tolist()
        given = numbers("--cost", "CLASS=COST or ACTUAL:PREDICTED=COST", self.cost)
        costs = {_mistake(text, classes): cost for text, cost in given.items()}
        return Decision(threshold, self.positive, costs or None, self.abstain)

    def _chosen_threshold(
        self, classifier: Classifier, files: FileOptions, labelled: Reader | None
    ) -> float:
        from priorly.evaluation.thresholds import choose_threshold
        from priorly.training.validation.held_out import held_out_scores

        if self.choose_on:
            target = labelled.target if labelled else target_of(classifier, None)
            labelled = reader_for(classifier, self.choose_on, files, target=target)
        if labelled is None:
            raise PriorlyError("Name the labelled rows to choose the threshold on: --choose-on.")
        examples, whole = _examples(labelled), labelled.of_every_column()
        rows, probabilities, scheme = held_out_scores(
            classifier, examples, lambda: _examples(whole)
        )
        threshold = choose_threshold(
            examples.labels.classes[examples.labels.codes[rows]],
            probabilities,
            recall=self.recall,
            precision=self.precision,
            positive=self.positive,
            classes=classifier.summary.classes,
        )
        source = "On the rows that chose it, taken as held out,"
        if scheme is not None:
            source = f"These are the training rows. Out of fold ({scheme.description})"
            for note in scheme.notes:
                say(f"note: {note}")
        say(
            f"note: The threshold is {float(threshold):.6g}. {source} it gives recall "
            f"{threshold.recall:.4g} and precision {threshold.precision:.4g}."
        )
        return float(threshold)


Deciding = Annotated[DecisionOptions, Parameter(name="*", group="Deciding")]
MOST_PROBABLE = DecisionOptions()


def _examples(reader: Reader) -> Examples:
    return as_examples(reader.table(), reader.target)


def _mistake(text: str, classes: list[Level]) -> str | tuple[str, str]:
    """A class, or a pair of classes. Either may itself hold a colon."""
    pairs = [(text[:cut], text[cut + 1 :]) for cut, mark in enumerate(text) if mark == ":"]
    if not pairs or match_names([text], classes) != [-1]:
        return text
    return next((pair for pair in pairs if -1 not in match_names(pair, classes)), pairs[0])
