"""What one pass over some batches yields. The results of separate passes merge in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

import numpy as np

from priorly._runtime.stored import same
from priorly.errors import LimitError, PriorlyError
from priorly.model.fitting import Plan, Recipe, Summary, merge_summaries, summarise
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.sample import RowSample

# None stands for a batch without rows.
Batches: TypeAlias = Iterable[TrainingBatch | None]


@dataclass(frozen=True)
class FirstPass:
    """A sample to plan from and, in the hope of saving a pass, counts under a guessed plan."""

    sample: RowSample
    guess: Plan | None
    summary: Summary | None

    def merge(self, other: "FirstPass") -> "FirstPass":
        sample = self.sample.merge(other.sample)
        if self.guess and self.summary and other.summary:
            summary = merge_summaries(self.guess, [self.summary, other.summary])
            return FirstPass(sample, self.guess, summary)
        return FirstPass(sample, None, None)

    def outcome(self, recipe: Recipe) -> tuple[Plan, Summary | None]:
        """The plan, and its summary if the guess was right."""
        plan = self.sample.plan(recipe)
        if self.guess and same(self.guess.families, plan.families):
            return plan, self.summary
        return plan, None


def guess_plan(recipe: Recipe, first: TrainingBatch | None) -> Plan | None:
    if recipe.is_tuned or first is None:
        return None
    try:
        return recipe.plan(first.examples)
    except PriorlyError:  # unless these rows were to blame, planning on the sample fails too
        return None


def first_pass(
    recipe: Recipe, guess: Plan | None, batches: Batches, seed: int = 0, fraction: float = 1
) -> FirstPass | None:
    """None if there are no rows. Each batch brings at most `fraction` of a full sample."""
    total, random = None, np.random.default_rng(seed)
    for batch in filter(None, batches):
        cutoff = total.sample.cutoff if total else 1
        sample = RowSample.of(batch, recipe, random, cutoff, fraction)
        more = FirstPass(sample, guess, _attempted_summary(guess, batch))
        total = total.merge(more) if total else more
        guess = total.guess if total.summary else None
    return total


def counting_pass(plan: Plan, batches: Batches) -> Summary | None:
    """None if there are no rows."""
    summaries = (summarise(plan, batch.examples) for batch in filter(None, batches))
    first = next(summaries, None)
    if first is None:
        return None
    return merge_summaries(plan, chain([first], summaries))


def _attempted_summary(guess: Plan | None, batch: TrainingBatch) -> Summary | None:
    try:
        return summarise(guess, batch.examples) if guess else None
    except LimitError:
        raise
    except PriorlyError:  # unless the guess was to blame, the next pass fails too
        return None
