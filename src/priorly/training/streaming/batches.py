"""Fitting on batches that can be gone through more than once."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

from priorly.errors import PriorlyError
from priorly.model.classifier import Classifier, fit
from priorly.model.fitting import Plan, Recipe, Summary
from priorly.training.streaming.parts import Part
from priorly.training.streaming.passes import counting_pass, first_pass, guess_plan

Found = TypeVar("Found")

# Input up to this size is simply gathered and fitted in memory.
GATHERED_BYTES = 64_000_000


def fit_parts(recipe: Recipe, parts: Callable[[], Iterable[Part | None]]) -> Classifier:
    """Choose the structure from a seeded sample of all the rows, and count every row.

    Each call of `parts` starts a pass. One pass is enough unless the recipe is tuned or the
    first batch gives a wrong idea of the kinds.
    """
    stream = filter(None, parts())
    gathered, is_all = _gather(stream)
    if is_all:
        return fit(recipe, Part.joined(with_rows(gathered)).examples)
    guess = guess_plan(recipe, gathered[0])
    plan, summary = with_rows(first_pass(guess, chain(_drained(gathered), stream))).outcome(recipe)
    return Classifier(recipe, plan, summary or count_parts(plan, parts()))


def count_parts(plan: Plan, parts: Iterable[Part | None]) -> Summary:
    """The summary of all the batches, for `Classifier.with_summary` or a new classifier."""
    return with_rows(counting_pass(plan, parts))


def with_rows(found: Found | None) -> Found:
    if not found:
        raise PriorlyError("There are 0 rows to learn from. Give at least one.")
    return found


def _gather(stream: Iterator[Part]) -> tuple[list[Part], bool]:
    gathered, size = [], 0
    for part in stream:
        gathered.append(part)
        if (size := size + part.bytes) > GATHERED_BYTES:
            return gathered, False
    return gathered, True


def _drained(parts: list[Part]) -> Iterator[Part]:
    while parts:
        yield parts.pop(0)
