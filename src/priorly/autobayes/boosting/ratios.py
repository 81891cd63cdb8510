"""Ratios of two numbers, such as debt over income, which thresholds on each can only approximate.

A quick boosted model is fitted first. A ratio is kept if it explains the errors that remain.
"""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.threads import parallel_map, spans
from priorly.autobayes.boosting.bag import Schedule, boost, random_columns
from priorly.autobayes.boosting.errors import Errors
from priorly.autobayes.boosting.rows import pilot_rows
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.histograms import bandwidths_and_gains
from priorly.model.features.derived import Derived, quotients
from priorly.training.ranks import RankedColumn, rank_numbers

_PILOT = Schedule(first_rate=0.3, last_rate=0.5, most_rounds=6, trees_a_round=12)
_PILOT_COLUMNS = random_columns(depth=4, breadth=1.5)
_FEWEST_VALUES = 12
_MOST_ROWS, _SEARCH_CELLS, _BATCH_CELLS = 10_000, 20_000_000, 2**17
_GROUPS, _ROWS_FOR_EDGES = 16, 256
_SHORTLIST, _MOST_RATIOS = 64, 16
_RIDGE = 3.0
# In nats, beyond the logarithm of the number of ratios that were tried.
_LEAST_GAIN = 3.0
# Infinite ratios are ranked as this, so that the bins' means stay finite.
_LARGEST = 1e300


def find_ratios(sample: PlanningSample) -> dict[Derived, RankedColumn]:
    grid, rows = sample.grid, pilot_rows(sample, _MOST_ROWS)
    numbers = _richest_numbers(sample, int(np.sqrt(2 * _SEARCH_CELLS / len(rows.held_out))))
    if len(numbers) < 2:
        return {}
    # Whether or not a ratio is found, the other random choices stay as they are.
    pilot = boost(rows, _PILOT_COLUMNS, _PILOT, sample.random.spawn(1)[0])
    errors = Errors.of(pilot.held_out_probabilities, rows.labels)

    cells = grid.values(sample.table)[sample.held_out.rows[:_MOST_ROWS]]
    cells = np.ascontiguousarray(cells.T, float)
    pairs = numbers[np.stack(np.triu_indices(len(numbers), 1), axis=1)]
    found = {}
    for pair in _best_pairs(cells, pairs, errors):
        number = Derived("ratio", tuple(grid.numbers[j] for j in pair))
        values = number.values(sample.table).clip(-_LARGEST, _LARGEST)
        found[number] = rank_numbers(str(number), values)
    return found


def _richest_numbers(sample: PlanningSample, most: int) -> Integers:
    """The most telling of those with many values. A number that is often 0 comes early, since it
    makes a better numerator."""
    grid, (_, gains) = sample.grid, bandwidths_and_gains(sample)
    rich = np.flatnonzero(grid.sizes[: len(grid.numbers)] >= _FEWEST_VALUES)
    rich = rich[np.argsort(-gains[rich].round(6), kind="stable")[:most]]
    zeros = np.count_nonzero(grid.values(sample.table)[:_MOST_ROWS, rich] == 0, axis=0)
    return rich[np.argsort(-zeros, kind="stable")]


def _best_pairs(cells: Floats, pairs: Integers, errors: Errors) -> Integers:
    """Greedily: each ratio takes its Newton step, so that others like it gain nothing more."""

    def gains_of(part: slice) -> Floats:
        return _gains(errors.totals(_groups(cells, pairs[part]), _GROUPS))

    least = np.log(len(pairs)) + _LEAST_GAIN
    parts = spans(len(pairs), _BATCH_CELLS // cells.shape[1])
    gains = np.concatenate(list(parallel_map(gains_of, parts)))
    best = np.argsort(-gains.round(6), kind="stable")[:_SHORTLIST]
    pairs = pairs[best[gains[best] > least]]
    chosen: list[int] = []
    groups = _groups(cells, pairs)
    while len(chosen) < min(len(pairs), _MOST_RATIOS):
        totals = errors.totals(groups, _GROUPS)
        gains = _gains(totals).round(6)
        gains[chosen] = 0
        if gains.max() <= least:
            break
        chosen.append(place := int(gains.argmax()))
        gradients, hessians = totals[:, place]
        steps = (gradients / (hessians + _RIDGE))[:, groups[place]]
        errors = Errors(errors.gradients - errors.hessians * steps, errors.hessians)
    return pairs[chosen]


def _groups(cells: Floats, pairs: Integers) -> Integers:
    """Each row's quantile group in each ratio, as (pairs, rows). Missing ratios come lowest."""
    values = quotients(cells[pairs[:, 0]], cells[pairs[:, 1]])
    first_rows = np.sort(values[:, :_ROWS_FOR_EDGES], axis=1)
    edges = first_rows[:, np.arange(1, _GROUPS) * first_rows.shape[1] // _GROUPS]
    groups = np.zeros(values.shape, np.uint8)
    for edge in edges.T:
        groups += values > edge[:, None]
    return groups


def _gains(totals: Floats) -> Floats:
    """What the best run of neighbouring groups gains against the rest: G² / (H + ridge) / 2."""
    below = np.cumsum(totals, axis=3)
    starts, stops = np.triu_indices(_GROUPS, 1)
    inside = below[..., stops] - below[..., starts]
    parts = inside, below[..., -1:] - inside, below[..., -1:]
    inner, outer, whole = (gradients**2 / (hessians + _RIDGE) for gradients, hessians in parts)
    return (inner + outer - whole).max(axis=(1, 2), initial=0) / 2
