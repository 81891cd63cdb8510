"""Target leakage: finding columns that are the label in disguise."""

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples

_SAMPLE_ROWS = 5000
# With fewer rows outside the largest class, a perfect column may be luck.
_FEWEST_MISTAKES = 10
# A giveaway leaves at most this proportion of the mistakes that guessing the largest class makes.
_MISTAKES_LEFT = 0.02


def find_giveaways(examples: Examples, schema: Schema, left_out: list[Name]) -> list[Name]:
    """The number and level columns that, each alone, give almost every label."""
    if schema.container == "sparse":
        return []
    sample = examples.rows(_sample_rows(examples.labels.codes))
    table, codes = sample.table.aligned(schema), sample.labels.codes
    guessing = len(codes) - np.bincount(codes).max()
    if guessing < _FEWEST_MISTAKES:
        return []
    numeric = schema.of_kind(*set(schema.kinds) - {"categorical", "text", "ignore"})
    numbers = dict(zip(numeric, table.numbers(numeric).T, strict=True)) if numeric else {}
    mistakes = {name: _mistakes(values, codes, ordered=True) for name, values in numbers.items()}
    for name in schema.of_kind("categorical"):
        mistakes[name] = _mistakes(table.coded((name,)).codes[:, 0], codes, ordered=False)
    leaking = {name for name, count in mistakes.items() if count <= _MISTAKES_LEFT * guessing}
    return [name for name in schema.names if name in leaking and name not in left_out]


def _sample_rows(codes: Integers) -> Integers:
    """A bounded sample, in which the largest class cannot crowd out the others."""
    rows = np.random.default_rng(0).permutation(len(codes))
    common = codes[rows] == np.bincount(codes).argmax()
    return np.sort(np.append(rows[common][: _SAMPLE_ROWS // 2], rows[~common][: _SAMPLE_ROWS // 2]))


def _mistakes(values: Array, codes: Integers, *, ordered: bool) -> float:
    """Rows outvoted among those of their value, plus a charge for rules that fit one row each.

    A missing cell counts as a value: being filled in for one class only is a common leak.
    """
    _, places, sizes = np.unique(values, return_inverse=True, return_counts=True)
    classes = int(codes.max()) + 1
    pairs, votes = np.unique(places * classes + codes, return_counts=True)
    # Sorted by value and then by votes, the last pair of each value holds its commonest class.
    value_of_pair = pairs // classes
    last_of_value = np.cumsum(np.bincount(value_of_pair)) - 1
    winners = np.lexsort([votes, value_of_pair])[last_of_value]
    outvoted = len(codes) - votes[winners].sum()
    if not ordered:
        return outvoted + np.count_nonzero(sizes == 1) / 2
    runs = 1 + int(np.count_nonzero(np.diff(pairs[winners] % classes)))
    return outvoted + max(0, runs - len(np.unique(codes))) / 2
