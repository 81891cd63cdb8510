"""The one fitting path: summarise batches, merge the summaries, estimate a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Floats
from priorly._runtime.stored import Stored, expect, expect_array
from priorly._runtime.threads import parallel_map, spans
from priorly.data.schema import Schema
from priorly.data.tables import Examples
from priorly.data.tables.labels import enforce_class_limit, union_of_classes
from priorly.model.families.base import Classes, Family
from priorly.model.model import Model
from priorly.model.priors import Priors, resolve_priors
from priorly.model.statistics.base import Statistics, widen
from priorly.model.statistics.level_counts import LevelCounts
from priorly.model.statistics.ranges import Ranges

if TYPE_CHECKING:
    from priorly.model.classifier import Classifier, Revision

# A batch grows by its usual size for every so many numbers in its record, to repay the merge.
_RECORD_CELLS_A_BATCH = 2**18
# Threads are given up rather than hold more than this many numbers in unmerged records.
_LIVE_RECORD_CELLS = 2**28
_FEW_LEVELS = 50_000


@dataclass(frozen=True)
class Plan(Stored, tag="plan"):
    """A fixed structure. Summaries made under one plan merge exactly."""

    schema: Schema
    families: tuple[Family[Any], ...]
    priors: Priors = None
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe(Stored, ABC):
    """What the user asked for. Its fields are the parameters of the estimator named `estimator`."""

    estimator: ClassVar[str]
    # The size of the sample that `plan` is given when the rows do not fit in memory.
    planning_rows: ClassVar[int] = 100_000
    planning_bytes: ClassVar[int] = 32_000_000

    @abstractmethod
    def plan(self, examples: Examples) -> Plan:
        """Check the settings and decide the structure. No row of `examples` has weight 0."""

    def revision(self, classifier: "Classifier") -> "Revision | None":
        """How its classifier learns from more rows, if by more than counting them."""
        return None

    def default_priors(self) -> Priors:
        return None

    @property
    def is_glass_box(self) -> bool:
        """Whether its terms add up to a scorecard, which is then shown with the model."""
        return False

    @property
    def is_tuned(self) -> bool:
        """Whether the rows decide more than the kinds: validation then plans anew in each fold,
        and a stream plans on a sample of all its rows."""
        return False


@dataclass(frozen=True)
class Summary(Stored, tag="summary"):
    """Everything that some rows said: each class's weight, and each family's record."""

    classes: Array
    weights: Floats
    records: tuple[Statistics, ...]
    ranges: Ranges | None = None

    def merge(self, other: "Summary") -> "Summary":
        """The summary of both sets of rows, matching classes by name."""
        classes = union_of_classes(self.classes, other.classes)
        first, second = self.with_classes(classes), other.with_classes(classes)
        records = tuple(a.merge(b) for a, b in zip(first.records, second.records, strict=True))
        ranges = self.ranges and other.ranges and self.ranges.merge(other.ranges)
        return Summary(classes, first.weights + second.weights, records, ranges)

    def with_classes(self, classes: Array) -> "Summary":
        """With a longer, sorted list of classes."""
        if len(classes) == len(self.classes):
            return self
        enforce_class_limit(len(classes))
        positions = np.searchsorted(classes, self.classes)
        records = tuple(record.with_classes(positions, len(classes)) for record in self.records)
        return Summary(classes, widen(self.weights, positions, len(classes)), records, self.ranges)

    def check(self, plan: Plan) -> None:
        """Raise `ModelFileError` unless a loaded summary belongs to the plan."""
        classes = self.classes
        expect(classes.ndim == 1 and (classes[:-1] < classes[1:]).all(), "classes")
        expect_array(self.weights, classes.shape)
        expect(0 < self.weights.sum() < np.inf and len(classes) <= limits.CLASSES, "classes")
        expect(len(self.records) == len(plan.families), "settings and statistics")
        for family, record in zip(plan.families, self.records, strict=True):
            expect(type(record) is family.record, "settings and statistics")
            family.check(record, len(classes))
        if self.ranges:
            self.ranges.check(plan.schema)


def summarise(plan: Plan, examples: Examples) -> Summary:
    """Summarise rows on all cores. Batches and merge order depend on the data alone."""
    examples = examples.counted().aligned(plan.schema)
    table, classes = examples.table, examples.labels.classes
    enforce_class_limit(len(classes))

    def summarise_batch(rows: slice) -> Summary:
        batch = examples.rows(rows)
        ranges = Ranges.of(batch.table, plan.schema)
        records = tuple(family.summarise(batch.table, batch.labels) for family in plan.families)
        return _within_limits(plan, Summary(classes, batch.labels.class_weights, records, ranges))

    cells = [family.record_cells(table, len(classes)) for family in plan.families]
    limits.enforce_record(max(cells, default=0))
    if table.n_rows <= 32:
        return summarise_batch(slice(None))
    step = min((family.batch_rows(table) for family in plan.families), default=table.n_rows)
    step *= max(1, sum(cells) // _RECORD_CELLS_A_BATCH)
    if table.n_rows * len(table.names) > 2**20:
        step = min(step, -(-table.n_rows // 2))
    batches = spans(table.n_rows, step)
    threads = max(1, _LIVE_RECORD_CELLS // (2 * sum(cells) + 1))
    return merge_summaries(plan, parallel_map(summarise_batch, batches, threads))


def merge_summaries(plan: Plan, summaries: Iterable[Summary]) -> Summary:
    """Merge in order, refusing a total that outgrows the limits."""

    def merge(first: Summary, second: Summary) -> Summary:
        return _within_limits(plan, first.merge(second))

    # A merge costs as much as its larger vocabulary, so small ones first merge with each other.
    waiting: list[Summary] = []
    for summary in summaries:
        while waiting and _level_count(waiting[-1]) <= 2 * _level_count(summary) + _FEW_LEVELS:
            summary = merge(waiting.pop(), summary)
        waiting.append(summary)
    return reduce(merge, waiting)


def estimate(plan: Plan, summary: Summary) -> Model:
    classes = Classes(summary.classes, summary.weights)
    priors = resolve_priors(plan.priors, classes)
    pairs = zip(plan.families, summary.records, strict=True)
    likelihoods = tuple(family.estimate(record, classes) for family, record in pairs)
    uses_priors = plan.priors != "none"
    return Model(plan.schema, summary.classes, priors, likelihoods, uses_priors, summary.ranges)


def with_formats(plan: Plan, formats: dict[str, str]) -> Plan:
    """The plan, remembering how the training file wrote its columns."""
    return replace(plan, schema=replace(plan.schema, formats=formats))


def _within_limits(plan: Plan, summary: Summary) -> Summary:
    for family, record in zip(plan.families, summary.records, strict=True):
        family.enforce_limits(record)
    return summary


def _level_count(summary: Summary) -> int:
    return sum(len(record.counts) for record in summary.records if isinstance(record, LevelCounts))
