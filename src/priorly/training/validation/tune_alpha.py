"""Choosing the pseudo-count by leave-one-out loss, from one set of counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from priorly.data.tables import Examples
from priorly.model.fitting import Plan, summarise
from priorly.training.validation.leave_one_out import left_out_scores
from priorly.training.validation.loss import bounded_sample, first_best, log_loss

# The textbook value comes first, and so wins a tie.
ALPHAS = (1.0, 0.3, 3.0, 0.1, 10.0, 0.03, 30.0, 0.01, 0.003, 0.001)
_MOST_ROWS = 10_000


def tune_alpha(plan: Plan, examples: Examples) -> Plan:
    """The plan with the best of `ALPHAS` in every family that has one."""
    if not any(hasattr(family, "alpha") for family in plan.families):
        return plan
    examples = examples.aligned(plan.schema)
    summary, sample = summarise(plan, examples), bounded_sample(examples, _MOST_ROWS)
    # A weight stands for repeated rows, of which only one is left out.
    one_copy = replace(sample.labels, weights=np.minimum(sample.labels.row_weights, 1))
    # Normalised complement weights have no closed form, so the plain ones stand in.
    plain = _with_setting(plan, "normalise", False)
    scores, exact = left_out_scores(plain, summary, replace(sample, labels=one_copy), ALPHAS)
    usable = np.flatnonzero(exact)
    losses = [log_loss(trial[usable], sample.labels.rows(usable)) for trial in scores]
    return _with_setting(plan, "alpha", ALPHAS[first_best(np.array(losses))])


def _with_setting(plan: Plan, name: str, value: Any) -> Plan:
    changed = (replace(f, **{name: value}) if hasattr(f, name) else f for f in plan.families)
    return replace(plan, families=tuple(changed))
