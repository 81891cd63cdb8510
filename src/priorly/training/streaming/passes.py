"""What one pass over some batches yields. The results of separate passes merge in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from priorly._runtime.stored import same
from priorly.errors import LimitError, PriorlyError
from priorly.model.fitting import Plan, Recipe, Summary, merge_summaries, summarise
from priorly.training.streaming.parts import Part
from priorly.training.streaming.sample import RowSample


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
        return plan, self.summary if self.guess and same(
            self.guess.families, plan.families
        ) else None


def guess_plan(recipe: Recipe, first: Part | None) -> Plan | None:
    if recipe.is_tuned or first is None:
        return None
    try:
        return recipe.plan(first.examples)
    except PriorlyError:  # unless these rows were to blame, planning on the sample fails too
        return None


def first_pass(
    guess: Plan | None, parts: Iterable[Part | None], seed: int = 0, share: float = 1
) -> FirstPass | None:
    """None if there are no rows. Each batch brings at most `share` of a full sample."""
    total, random = None, np.random.default_rng(seed)
    for part in filter(None, parts):
        sample = RowSample.of(part, random, total.sample.cut if total else 1, share)
        more = FirstPass(sample, guess, _attempted_summary(guess, part))
        total = total.merge(more) if total else more
        guess = total.guess if total.summary else None
    return total


def counting_pass(plan: Plan, parts: Iterable[Part | None]) -> Summary | None:
    """None if there are no rows."""
    summaries = (summarise(plan, part.examples) for part in filter(None, parts))
    first = next(summaries, None)
    return first and merge_summaries(plan, chain([first], summaries))


def _attempted_summary(guess: Plan | None, part: Part) -> Summary | None:
    try:
        return summarise(guess, part.examples) if guess else None
    except LimitError:
        raise
    except PriorlyError:  # unless the guess was to blame, the next pass fails too
        return None
