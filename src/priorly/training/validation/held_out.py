"""Probabilities for labelled rows, as a fitted model gives them to rows that it has not seen."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.tables import Examples, infer_schema
from priorly.errors import quietly
from priorly.model.classifier import Classifier
from priorly.model.fitting import Recipe, summarise
from priorly.training.validation.out_of_fold import predict_splits
from priorly.training.validation.scheme import Scheme, choose_scheme

_FOLDS = 10
_ROWS_COMPARED = 1000


class HeldOutScores(NamedTuple):
    # The rows that were scored, and their probabilities under the model's classes.
    rows: Integers
    probabilities: Floats
    # The folds, if the rows were the model's training rows.
    scheme: Scheme | None


def held_out_scores(
    classifier: Classifier, examples: Examples, with_every_column: Callable[[], Examples]
) -> HeldOutScores:
    """The model's own probabilities, or out-of-fold ones if these are its training rows.

    The folds need the same rows `with_every_column`, as the model may not read their key.
    """
    if not _are_training_rows(classifier, examples):
        rows = np.arange(examples.table.n_rows)
        return HeldOutScores(rows, classifier.model.predict_proba(examples.table), None)
    recipe = _with_same_kinds(classifier)
    settings = recipe.field_values()
    examples = examples.including(classifier.summary.classes)
    whole = with_every_column()
    schema, group, time = infer_schema(whole), settings.get("group"), settings.get("time")
    scheme = choose_scheme(whole, schema, _FOLDS, group=group, time=time)
    probabilities = predict_splits(recipe, examples, scheme.splits)
    return HeldOutScores(scheme.tested, probabilities[scheme.tested], scheme)


def _are_training_rows(classifier: Classifier, examples: Examples) -> bool:
    """A model holds no rows, but counting its training rows anew must give it back."""
    summary, labels = classifier.summary, examples.labels
    counted = summary.weights > 0
    if labels.classes.tolist() != summary.classes[counted].tolist():
        return False
    if not np.array_equal(labels.class_weights, summary.weights[counted]):
        return False
    recounted = summarise(classifier.plan, examples.including(summary.classes))
    sample = examples.table.evenly_spaced(min(_ROWS_COMPARED, examples.table.n_rows))
    with quietly():
        expected = classifier.model.predict_log_proba(sample)
        found = classifier.like(recounted).model.predict_log_proba(sample)
    return np.allclose(found, expected, rtol=1e-6, atol=1e-6)


def _with_same_kinds(classifier: Classifier) -> Recipe:
    """The model's recipe, for a table of just the columns that the model reads."""
    recipe, schema = classifier.recipe, classifier.schema
    if "kinds" not in recipe.field_values():
        return recipe
    kinds = {name: schema.kinds[schema.positions[name]] for name in schema.used}
    return replace(recipe, kinds=kinds)  # type: ignore[call-arg]
