"""A classifier without some of the rows that it counted."""

from dataclasses import replace

import numpy as np

from priorly.data.tables.labels import union_of_classes
from priorly.errors import PriorlyError
from priorly.model.classifier import Classifier
from priorly.model.fitting import Summary
from priorly.model.statistics.subtraction import NeverCounted, difference


def forget(classifier: Classifier, removed: Summary) -> Classifier:
    """Equal to the same plan with only the other rows counted. `removed` is of that plan."""
    summary, plan = classifier.summary, classifier.plan
    if len(union_of_classes(summary.classes, removed.classes)) > len(summary.classes):
        raise NeverCounted
    removed = removed.with_classes(summary.classes)
    weights = difference(summary.weights, removed.weights)
    if not weights.any():
        raise PriorlyError("That would leave the model with no rows. Delete the model instead.")

    # A class that the user declared, or gave a prior, stays even without rows.
    are_named = classifier.closed or not (plan.priors is None or isinstance(plan.priors, str))
    kept = np.flatnonzero((weights > 0) | are_named)
    records = []
    for family, own, theirs in zip(plan.families, summary.records, removed.records, strict=True):
        record = family.without(own, theirs, kept)
        if not family.could_count(record, weights[kept]):
            raise NeverCounted
        records.append(record)
    rest = Summary(summary.classes[kept], weights[kept], tuple(records))
    return replace(classifier, summary=rest)
