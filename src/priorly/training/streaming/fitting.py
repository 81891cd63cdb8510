"""Fitting on batches that can be gone through more than once."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

from priorly.errors import PriorlyError
from priorly.model.classifier import Classifier, fit
from priorly.model.fitting import Plan, Recipe, Summary
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.passes import Batches, counting_pass, first_pass, guess_plan

Found = TypeVar("Found")

# Input up to this size is simply gathered and fitted in memory.
GATHERED_BYTES = 64_000_000


def fit_batches(recipe: Recipe, batches: Callable[[], Batches]) -> Classifier:
    """Choose the structure from a seeded sample of all the rows, and count every row.

    Each call of `batches` starts a pass. One pass is enough unless the recipe is tuned or the
    first batch gives a wrong idea of the kinds.
    """
    stream = filter(None, batches())
    gathered, is_all = _gather(stream)
    if is_all:
        return fit(recipe, TrainingBatch.joined(with_rows(gathered)).examples)
    guess = guess_plan(recipe, gathered[0])
    found = first_pass(recipe, guess, chain(_drained(gathered), stream))
    plan, summary = with_rows(found).outcome(recipe)
    return Classifier(recipe, plan, summary or count_batches(plan, batches()))


def count_batches(plan: Plan, batches: Batches) -> Summary:
    """The summary of all the batches, for `Classifier.with_summary` or a new classifier."""
    return with_rows(counting_pass(plan, batches))


def with_rows(found: Found | None) -> Found:
    if not found:
        raise PriorlyError("There are 0 rows to learn from. Give at least one.")
    return found


def _gather(stream: Iterable[TrainingBatch]) -> tuple[list[TrainingBatch], bool]:
    """The first batches, and whether they are all that there are."""
    gathered, size = [], 0
    for batch in stream:
        gathered.append(batch)
        size += batch.bytes
        if size > GATHERED_BYTES:
            return gathered, False
    return gathered, True


def _drained(batches: list[TrainingBatch]) -> Iterator[TrainingBatch]:
    """Empties the list as it goes, so that used batches are freed."""
    while batches:
        yield batches.pop(0)
