"""Telling a target of classes from a measurement."""

import numpy as np

from priorly.data.tables.labels import Labels
from priorly.errors import PriorlyError


def looks_continuous(distinct: int, rows: int, span: float, has_fractions: bool = False) -> bool:
    """Whether numeric labels are many, rarely repeated, and not a run of class numbers.

    `span` is the highest label less the lowest. Fractions arise only in files, where a few
    that recur, such as the ratings 3.5 and 4.0, are read as the names of classes.
    """
    if has_fractions:
        return distinct > min(20, rows / 2)
    return distinct > max(50, rows / 5) and span > 2 * distinct


def refuse_measurements(labels: Labels) -> None:
    classes, rows = labels.classes, len(labels.codes)
    if classes.dtype.kind not in "iuf" or not len(classes):
        return
    if looks_continuous(len(classes), rows, np.ptp(classes.astype(float))):
        raise PriorlyError(
            f"The target looks continuous: {len(classes):,} different numbers in {rows:,} rows. "
            "Choose a column of classes, bin this one, or, if these are classes, turn them into "
            "strings."
        )
