"""Choosing the pseudo-count by leave-one-out loss, from one set of counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from priorly.fitting import Plan, summarise
from priorly.tables import Examples
from priorly.tuning.loss import bounded_sample, first_best, log_loss
from priorly.validation.leave_one_out import left_out_scores

# The textbook value comes first, and so wins a tie.
ALPHAS = (1.0, 0.3, 3.0, 0.1, 10.0, 0.03, 30.0, 0.01, 0.003, 0.001)
_MOST_ROWS = 10_000


def tune_alpha(plan: Plan, examples: Examples) -> Plan:
    """The plan with the best of `ALPHAS` in every family that has one."""
    plans = [_with_alpha(plan, alpha) for alpha in ALPHAS]
    if not any(hasattr(family, "alpha") for family in plan.families):
        return plan
    examples = examples.aligned(plan.schema)
    summary, sample = summarise(plan, examples), bounded_sample(examples, _MOST_ROWS)
    # A weight stands for repeated rows, of which only one is left out.
    one_copy = replace(sample.labels, weights=np.minimum(sample.labels.row_weights, 1))
    left_out = replace(sample, labels=one_copy)
    results = [left_out_scores(candidate, summary, left_out) for candidate in plans]
    usable = np.flatnonzero(np.all([exact for _, exact in results], axis=0))
    losses = [log_loss(scores[usable], sample.labels.rows(usable)) for scores, _ in results]
    return plans[first_best(np.array(losses))]


def _with_alpha(plan: Plan, alpha: float) -> Plan:
    families: tuple[Any, ...] = plan.families
    changed = (replace(f, alpha=alpha) if hasattr(f, "alpha") else f for f in families)
    return replace(plan, families=tuple(changed))
