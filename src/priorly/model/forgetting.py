"""A classifier without some of the rows that it counted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from priorly.data.tables.labels import union_of_classes
from priorly.errors import PriorlyError, listing
from priorly.model.classifier import Classifier
from priorly.model.fitting import Summary
from priorly.model.statistics.subtraction import NeverCounted, difference


def forget(classifier: Classifier, count_rows: Callable[[], Summary]) -> Classifier:
    """Equal to the same plan with only the other rows counted. `count_rows` uses that plan."""
    summary, plan = classifier.summary, classifier.plan
    for family in plan.families:
        family.check_can_forget()
    removed = count_rows()
    if len(union_of_classes(summary.classes, removed.classes)) > len(summary.classes):
        raise PriorlyError(
            f"The rows have the classes {listing(removed.classes.tolist())}, but the model has "
            f"{listing(summary.classes.tolist())}. Give the labels that they were learned with."
        )
    removed = removed.with_classes(summary.classes)
    weights = difference(summary.weights, removed.weights)
    if not weights.any():
        raise PriorlyError("That would leave the model with no rows. Delete the model instead.")

    # A class that the user declared, or gave a prior, stays even without rows.
    are_named = classifier.closed or not (plan.priors is None or isinstance(plan.priors, str))
    kept = np.flatnonzero((weights > 0) | are_named)
    pairs = zip(summary.records, removed.records, strict=True)
    records = tuple(own.without(theirs, kept) for own, theirs in pairs)
    for family, record in zip(plan.families, records, strict=True):
        if not family.could_count(record, weights[kept]):
            raise NeverCounted
    ranges = summary.ranges and removed.ranges and summary.ranges.without(removed.ranges)
    rest = Summary(summary.classes[kept], weights[kept], records, ranges)
    return replace(classifier, summary=rest)
