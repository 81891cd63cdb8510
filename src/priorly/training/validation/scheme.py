"""Choosing the folds that a table calls for: stratified, of whole groups, or in time order."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples, Labels
from priorly.errors import PriorlyError
from priorly.training.groups import Groups, find_groups
from priorly.training.groups.sketch import narrowed
from priorly.training.times import find_time, named_times
from priorly.training.validation.folds import (
    Split,
    assign_folds,
    assign_periods,
    fold_splits,
    period_splits,
)
from priorly.training.validation.loss import bounded_sample

# Dates that nobody named order the folds only if the classes are there from the start.
_MOST_OF_NEW_CLASSES = 0.05
# All the rows of a larger table are grouped only if a sample of this many shows groups.
_ROWS_SEARCHED = 100_000


@dataclass(frozen=True)
class Scheme:
    """The splits of a validation, and what to tell the user about them."""

    splits: list[Split]
    # Such as "5 stratified folds".
    description: str
    notes: list[str]
    groups: Groups | None

    @cached_property
    def tested(self) -> Integers:
        """The rows that some split tests, in the table's order."""
        return np.sort(np.concatenate([split.test for split in self.splits]))


def choose_scheme(
    examples: Examples,
    schema: Schema,
    n_folds: int,
    *,
    group: Name | Integers | None = None,
    time: Name | Array | None = None,
    detect: bool = True,
    seed: int | None = 0,
) -> Scheme:
    """`group` and `time` each name a column or hold a value for each row.

    With `detect`, whichever is not given is looked for, just as AutoBayes looks for it.
    """
    if not isinstance(n_folds, Integral) or n_folds < 2:
        raise PriorlyError(f"folds is {n_folds!r}. Give a whole number, 2 or more.")
    labels = examples.labels
    groups = choose_groups(examples, schema, group, detect)
    codes = None if groups is None else groups.codes
    notes = [] if groups is None else [groups_note(groups)]

    if time is not None:
        times = time if isinstance(time, np.ndarray) else named_times(examples, schema, time)
        splits, description = _in_time_order(times, n_folds, codes)
        if not splits:
            others = "" if groups is None else " in other groups"
            raise PriorlyError(
                f"No period has earlier rows{others} to learn from. Check the times."
            )
        return Scheme(splits, description, notes + _undated_note(times), groups)

    dates = find_time(examples, schema) if detect else None
    if dates is not None:
        times = named_times(examples, schema, dates)
        splits, description = _in_time_order(times, n_folds, codes)
        if splits and unseen_classes(labels, splits)[1] <= _MOST_OF_NEW_CLASSES:
            notes.append(f"The rows were put in time order by {dates!r}.")
            return Scheme(splits, description, notes + _undated_note(times), groups)

    n_folds = min(n_folds, len(labels.codes))
    splits = fold_splits(assign_folds(labels, n_folds, codes, np.random.default_rng(seed)))
    kind = "stratified folds" if groups is None else "folds of whole groups"
    return Scheme(splits, f"{len(splits)} {kind}", notes, groups)


def choose_groups(
    examples: Examples, schema: Schema, group: Name | Integers | None, detect: bool = True
) -> Groups | None:
    """The groups that are given, named or found, or None if the rows are independent."""
    if isinstance(group, np.ndarray):
        return Groups(group, None, "rows of one group", are_inferred=False)
    if group is not None:
        return find_groups(examples, schema, group)
    if not detect:
        return None
    examples, schema = narrowed(examples, schema)
    sample = bounded_sample(examples, _ROWS_SEARCHED)
    found = find_groups(sample, schema)
    if found is not None and sample is not examples:
        found = find_groups(examples, schema)
    return found if found is not None and found.codes.any() else None


def groups_note(groups: Groups) -> str:
    description = groups.description[0].upper() + groups.description[1:]
    return (
        f"{description} were kept in one fold: {len(groups.codes):,} rows make "
        f"{groups.codes.max() + 1:,} groups."
    )


def unseen_classes(labels: Labels, splits: list[Split]) -> tuple[Array, float]:
    """The classes that a split tests without training on, and their proportion of test rows."""
    unseen = []
    for split in splits:
        tested = labels.codes[split.test]
        trained = np.bincount(labels.codes[split.train], minlength=len(labels.classes))
        unseen.append(tested[trained[tested] == 0])
    codes = np.concatenate(unseen)
    return labels.classes[np.unique(codes)], len(codes) / sum(len(s.test) for s in splits)


def _undated_note(times: Array) -> list[str]:
    missing = np.count_nonzero(np.isnan(times))
    return [f"{missing:,} rows have no time, and were only trained on."] if missing else []


def _in_time_order(times: Array, n_folds: int, groups: Integers | None) -> tuple[list[Split], str]:
    # A row without a time joins the first period, which is never tested.
    is_dated, periods = ~np.isnan(times), np.zeros(len(times), np.int64)
    if is_dated.any():
        periods[is_dated] = assign_periods(times[is_dated], n_folds)
    splits = period_splits(periods, groups)
    n_tested = len({periods[split.test[0]] for split in splits})
    return splits, f"{n_tested} periods, each predicted from the earlier ones"
