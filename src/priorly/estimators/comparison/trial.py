"""Running one contestant, within a time limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.errors import PriorlyError
from priorly.estimators.comparison.contestants import Contestant
from priorly.estimators.comparison.folds import Split
from priorly.estimators.comparison.problem import Problem

_FIRST_SAMPLE = 500
_GROWTH = 4


@dataclass(frozen=True)
class Trial:
    """Out-of-fold predictions in the order of the splits, and a fit on all rows."""

    log_probabilities: Floats
    seconds: float
    model: Any
    training_choices: Integers


def run_trial(
    contestant: Contestant, problem: Problem, splits: Sequence[Split], limit: float
) -> Trial:
    """Raise `PriorlyError` as soon as the whole is seen to need more than `limit` seconds."""
    model, fits = contestant.model, len(splits) + 1
    if contestant.objection:
        raise PriorlyError(contestant.objection)
    _enforce(contestant.fixed_seconds * fits, limit)
    _rehearse(model, problem, fits, limit)
    logs, times = [], []
    for split in splits:
        start = perf_counter()
        logs.append(problem.log_probabilities(problem.fitted(model, split.train), split.test))
        times.append(perf_counter() - start)
        # One fold may be slow by accident, and past halfway finishing wastes less than stopping.
        if (len(times) > 1 or times[0] > limit) and len(times) < fits / 2:
            _enforce(min(times) * fits, limit)
    every = np.arange(len(problem.y))
    whole = problem.fitted(model, every)
    choices = problem.log_probabilities(whole, every).argmax(axis=1)
    return Trial(np.concatenate(logs), sum(times), whole, choices)


def _rehearse(model: Any, problem: Problem, fits: int, limit: float) -> None:
    """Time growing samples for as long as that is cheap, and extrapolate from the last two."""
    rows = np.random.default_rng(0).permutation(len(problem.y))
    # This run pays for imports and compilation, which are not the model's own time.
    if _timed(model, problem, rows[: min(_FIRST_SAMPLE, len(rows) - 1)]) is None:
        return
    steps = int(math.log(len(rows) / _FIRST_SAMPLE, _GROWTH)) if limit < math.inf else 0
    earlier = None
    for scale in _GROWTH ** np.arange(steps, 0, -1) if steps > 1 else ():
        sample = rows[: len(rows) // scale]
        if (seconds := _timed(model, problem, sample)) is None:
            return
        is_last = earlier and (scale == _GROWTH or _forecast(seconds, earlier, _GROWTH) > limit / 6)
        if earlier and is_last and _forecast(seconds, earlier, scale) * fits > limit:
            # One slow run may be a busy machine, or code compiled for the first time.
            seconds = min(seconds, _timed(model, problem, sample) or seconds)
            _enforce(_forecast(seconds, earlier, scale) * fits, limit)
        earlier = seconds


def _forecast(seconds: float, earlier: float, scale: float) -> float:
    """The time goes on growing as a power of the rows, at most the square."""
    return seconds * scale ** min(2, max(0, math.log(seconds / earlier, _GROWTH)))


def _timed(model: Any, problem: Problem, rows: Integers) -> float | None:
    """The seconds of one fold of this size, or None if the model fails on so few rows."""
    start, rows = perf_counter(), np.sort(rows)
    try:
        problem.log_probabilities(problem.fitted(model, rows), rows[::3])
    except Exception:  # any real fault comes back, and is reported, in the folds
        return None
    return perf_counter() - start


def _enforce(seconds: float, limit: float) -> None:
    if seconds > limit:
        raise PriorlyError(
            f"It would take about {math.ceil(seconds):,} s, past the time limit of {limit:g} s."
        )
