"""The one driver for rows that need not fit in memory, wherever they come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from priorly.model.classifier import Classifier, fit
from priorly.model.fitting import Plan, Recipe, Summary
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.passes import Batches, CountingPass, Pass, PlanningPass, Result

# A stream up to this size is gathered and fitted in memory.
GATHERED_BYTES = 64_000_000


class Rows(ABC):
    """Labelled rows that can be gone through more than once. A subclass says where passes run."""

    @abstractmethod
    def run(self, work: Pass[Any, Result]) -> Result:
        """Make one pass over all the rows."""

    def gathered(self) -> TrainingBatch | None:
        """All the rows, if they prove few enough to hold."""
        return None

    def fit(self, recipe: Recipe) -> Classifier:
        """Choose the structure from a seeded sample of all the rows, and count every row.

        One pass is enough unless the recipe is tuned or the first batch misleads about the kinds.
        """
        if whole := self.gathered():
            return fit(recipe, whole.examples)
        plan, summary = self.run(PlanningPass(recipe))
        return Classifier(recipe, plan, summary or self.count(plan))

    def count(self, plan: Plan) -> Summary:
        """The summary of all the rows under a plan."""
        return self.run(CountingPass(plan))


class Stream(Rows):
    """Batches that this process reads in turn. Each call of `batches` starts from the first."""

    def __init__(self, batches: Callable[[], Batches]) -> None:
        self.batches = batches
        # A reading that `gathered` began and the next pass carries on.
        self._begun: Iterator[TrainingBatch] | None = None

    def run(self, work: Pass[Any, Result]) -> Result:
        batches, self._begun = self._begun or filter(None, self.batches()), None
        if work.needs_first_batch:
            first = next(batches, None)
            work, batches = work.prepared(first), chain(filter(None, [first]), batches)
        return work.finish(work.read(batches))

    def gathered(self) -> TrainingBatch | None:
        batches, held, size = filter(None, self.batches()), [], 0
        for batch in batches:
            held.append(batch)
            size += batch.bytes
            if size > GATHERED_BYTES:
                self._begun = chain(_drained(held), batches)
                return None
        return TrainingBatch.joined(held) if held else None


def _drained(batches: list[TrainingBatch]) -> Iterator[TrainingBatch]:
    """Empties the list as it goes, so that used batches are freed."""
    while batches:
        yield batches.pop(0)
