"""The kinds of pass over an input. Each works on separate pieces, whose results merge in order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Generic, Self, TypeAlias, TypeVar

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.stored import same
from priorly.data.tables.targets import refuse_measurements
from priorly.errors import LimitError, PriorlyError
from priorly.model.fitting import Plan, Recipe, Summary, merge_summaries, summarise
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.keys import draw_group_keys
from priorly.training.streaming.sample import StreamSample

Partial = TypeVar("Partial")
Result = TypeVar("Result")
Value = TypeVar("Value")
# None stands for a batch without rows.
Batches: TypeAlias = Iterable[TrainingBatch | None]

# A piece may hold this many times its even fraction of the planning sample.
_UNEVENNESS = 4


class Pass(ABC, Generic[Partial, Result]):
    """Work on every row of an input. A stream is one piece; on Dask, each partition is one."""

    # Whether the pieces must wait for `prepared`.
    needs_first_batch = False

    def prepared(self, first: TrainingBatch | None) -> Self:
        """The pass, once it has seen the input's first batch."""
        return self

    @abstractmethod
    def read(self, batches: Batches, piece: int = 0, n_pieces: int = 1) -> Partial | None:
        """What one piece contributes; None if it has no rows."""

    @abstractmethod
    def merge(self, partials: Sequence[Partial]) -> Partial:
        """What some neighbouring pieces contribute together."""

    @abstractmethod
    def result(self, total: Partial) -> Result:
        """What goes back to the caller."""

    def merge_pieces(self, *partials: Partial | None) -> Partial | None:
        found = [partial for partial in partials if partial is not None]
        return self.merge(found) if found else None

    def finish(self, total: Partial | None) -> Result:
        if total is None:
            raise PriorlyError("There are 0 rows. Give at least one.")
        return self.result(total)


@dataclass(frozen=True)
class CountingPass(Pass[Summary, Summary]):
    """Summarises the rows under a plan."""

    plan: Plan

    def read(self, batches: Batches, piece: int = 0, n_pieces: int = 1) -> Summary | None:
        summaries = (summarise(self.plan, batch.examples) for batch in filter(None, batches))
        first = next(summaries, None)
        return first and merge_summaries(self.plan, chain([first], summaries))

    def merge(self, partials: Sequence[Summary]) -> Summary:
        return merge_summaries(self.plan, partials)

    def result(self, total: Summary) -> Summary:
        return total


Sampled: TypeAlias = tuple[StreamSample, Summary | None]


@dataclass(frozen=True)
class SamplingPass(Pass[Sampled, Result]):
    """Draws the recipe's planning sample and, if there is a guessed plan, counts under that."""

    recipe: Recipe
    guess: Plan | None = None

    @property
    def keeps_groups(self) -> bool:
        """Whether the rows of a group enter the sample together."""
        return "group" in self.recipe.field_values()

    def read(self, batches: Batches, piece: int = 0, n_pieces: int = 1) -> Sampled | None:
        random = np.random.default_rng(piece)
        total: Sampled | None = None
        for batch in filter(None, batches):
            cutoff = total[0].cutoff if total else 1
            keys = self._draw_keys(batch, random)
            sample = StreamSample.of(batch, keys, self.recipe, cutoff, _UNEVENNESS / n_pieces)
            is_still_counting = total is None or total[1] is not None
            more = sample, self._count_under_guess(batch) if is_still_counting else None
            total = self.merge([total, more]) if total else more
        return total

    def merge(self, partials: Sequence[Sampled]) -> Sampled:
        samples, summaries = zip(*partials, strict=True)
        sample = reduce(StreamSample.merge, samples)
        if self.guess and all(summaries):
            return sample, merge_summaries(self.guess, summaries)
        return sample, None

    def _draw_keys(self, batch: TrainingBatch, random: np.random.Generator) -> Floats:
        if not self.keeps_groups:
            return random.random(len(batch))
        group = self.recipe.field_values().get("group")
        return draw_group_keys(batch.examples.table, group, random)

    def _count_under_guess(self, batch: TrainingBatch) -> Summary | None:
        try:
            return summarise(self.guess, batch.examples) if self.guess else None
        except LimitError:
            raise
        except PriorlyError:  # unless the guess was to blame, the next pass fails too
            return None


@dataclass(frozen=True)
class PlanningPass(SamplingPass[tuple[Plan, Summary | None]]):
    """Plans on a sample of the rows. To save a second pass, it also counts under a guessed plan.

    The result is the plan and, if the guess was right, its summary.
    """

    @property
    def needs_first_batch(self) -> bool:  # type: ignore[override]
        return not self.recipe.is_tuned

    def prepared(self, first: TrainingBatch | None) -> Self:
        try:
            return replace(self, guess=self.recipe.plan(first.examples)) if first else self
        except PriorlyError:  # unless these rows were to blame, planning on the sample fails too
            return self

    def result(self, total: Sampled) -> tuple[Plan, Summary | None]:
        sample, summary = total
        examples = sample.examples
        refuse_measurements(examples.labels)
        plan = self.recipe.plan(examples)
        was_right = self.guess and same(self.guess.families, plan.families)
        return plan, summary if was_right else None


@dataclass(frozen=True)
class MappingPass(Pass[list[Value], list[Value]]):
    """Lists a function's value for each batch that has rows."""

    function: Callable[[TrainingBatch], Value]

    def read(self, batches: Batches, piece: int = 0, n_pieces: int = 1) -> list[Value] | None:
        return [self.function(batch) for batch in filter(None, batches)] or None

    def merge(self, partials: Sequence[list[Value]]) -> list[Value]:
        return list(chain.from_iterable(partials))

    def result(self, total: list[Value]) -> list[Value]:
        return total
