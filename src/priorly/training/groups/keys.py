"""Recognising a key column: its values repeat, and the rows of one value are one entity's."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.data.schema import Name
from priorly.data.tables.identifiers import has_identifier_name
from priorly.data.tables.levels import number_rows
from priorly.training.groups.pairs import Pairs, class_correlation, quantiles, standard_error
from priorly.training.ranks import RankedColumn

_FEWEST_GROUPS = 20
# With fewer, the column all but names the class, and holding a group out would lose the class.
_FEWEST_GROUPS_A_CLASS = 3
_LEAST_FRACTION_REPEATED = 0.25
# Below this intraclass correlation, one row of a group says too little of another's class to leak.
_LEAST_CORRELATION, _STANDARD_ERRORS = 0.1, 4
_MOST_CANDIDATES, _MOST_WITNESSES = 8, 64
# Entities usually have few rows each. With more, as a city or a product has, more proof is needed.
_FEW_ROWS = 15
# Numbers that may be measurements are a key only if equal ones share their class this much more
# than close ones do. Whole numbers may also be sparse account numbers.
_CORRELATION_OF_WHOLE_NUMBERS, _CORRELATION_OF_FRACTIONS = 0.25, 0.5
# Two columns make the same groups if together they make no more than this many times as many.
_SAME_GROUPS = 1.05


class _Proof(NamedTuple):
    """A key needs both the mean `likeness` of the other columns within its groups and that
    `correlation` of the classes; or else the higher `correlation_alone`."""

    likeness: float
    correlation: float
    correlation_alone: float


_PROOF_FOR_FEW_ROWS, _PROOF_FOR_MANY_ROWS = _Proof(0.2, 0.1, 0.3), _Proof(0.5, 0.2, 0.7)


class _Witness(NamedTuple):
    """A column as quantiles or as levels, with the mean distance between two random rows."""

    name: Name
    cells: Array
    usual_distance: float

    @classmethod
    def of(cls, column: RankedColumn) -> "_Witness":
        if column.kind == "number":
            cells = quantiles(column)
            return cls(column.name, cells, 2 * float(cells.var()))
        shares = np.bincount(column.ranks + 1) / len(column.ranks)
        return cls(column.name, column.ranks, float(1 - shares @ shares))

    def likeness(self, first: Integers, second: Integers) -> float:
        """0 for random pairs, and 1 for pairs that always agree."""
        steps: Floats = self.cells[first] - self.cells[second]
        distances = steps**2 if steps.dtype.kind == "f" else steps != 0
        return float(1 - distances.mean() / self.usual_distance)


def find_key(columns: list[RankedColumn], labels: Integers) -> Name | None:
    """The column with the strongest claim to be a key, if any has one."""
    by_levels = sorted(columns, key=lambda column: -len(column.values))
    fewest = max(_FEWEST_GROUPS, _FEWEST_GROUPS_A_CLASS * len(np.unique(labels)))
    candidates = [c for c in by_levels if _could_be_key(c, fewest)][:_MOST_CANDIDATES]
    if not candidates:
        return None
    witnesses = [_Witness.of(column) for column in by_levels[:_MOST_WITNESSES]]
    claims = [_claim(column, witnesses, labels) for column in candidates]
    if max(claims) <= 0:
        return None
    # A steady measurement, such as an income, may make the same groups as the real key.
    strongest = candidates[int(np.argmax(claims))]
    keys = (c for c in candidates if is_identifier(c) and _make_the_same_groups(c, strongest))
    return next(keys, strongest).name


def is_identifier(column: RankedColumn) -> bool:
    """Whether a key is a name or a numbering, and not a measurement that is unique by luck."""
    if column.kind != "number" or has_identifier_name(column.name):
        return True
    values = column.values
    return bool((values % 1 == 0).all() and np.ptp(values) < 3 * len(values))


def _make_the_same_groups(first: RankedColumn, second: RankedColumn) -> bool:
    n_joint = len(number_rows(np.stack([first.ranks, second.ranks], axis=1))[0])
    return n_joint <= _SAME_GROUPS * min(len(first.values), len(second.values)) + 1


def _could_be_key(column: RankedColumn, fewest_groups: int) -> bool:
    if column.kind == "text" or len(column.values) < fewest_groups:
        return False
    sizes = np.bincount(column.ranks + 1)[1:]
    repeated = sizes[sizes > 1].sum() / len(column.ranks)
    return bool(repeated >= _LEAST_FRACTION_REPEATED and sizes.max() <= len(column.ranks) / 5)


def _claim(column: RankedColumn, witnesses: list[_Witness], labels: Integers) -> float:
    """Positive for a key. Rows of nearby measurements are alike too, which is no sign of one."""
    pairs, is_number = Pairs.within(column.ranks), column.kind == "number"
    correlation = class_correlation(labels, pairs.first, pairs.same)
    error = standard_error(labels, pairs.first)
    if correlation <= max(_LEAST_CORRELATION, _STANDARD_ERRORS * error):
        return 0.0
    others = [witness for witness in witnesses if witness.name != column.name]
    likeness = np.array([witness.likeness(pairs.first, pairs.same) for witness in others])
    beyond_neighbours = correlation
    if is_number:
        likeness -= [max(witness.likeness(pairs.first, pairs.following), 0) for witness in others]
        beyond_neighbours -= max(class_correlation(labels, pairs.first, pairs.following), 0)
    if not is_identifier(column):
        has_fractions = (column.values % 1).any()
        least = _CORRELATION_OF_FRACTIONS if has_fractions else _CORRELATION_OF_WHOLE_NUMBERS
        if beyond_neighbours < max(least, _STANDARD_ERRORS * np.sqrt(2) * error):
            return 0.0
    mean_likeness = float(likeness.mean()) if others else 0.0
    has_few_rows = np.count_nonzero(column.ranks >= 0) <= _FEW_ROWS * len(column.values)
    proof = _PROOF_FOR_FEW_ROWS if has_few_rows else _PROOF_FOR_MANY_ROWS
    is_fingerprint = mean_likeness >= proof.likeness and correlation >= proof.correlation
    if not is_fingerprint and beyond_neighbours < proof.correlation_alone:
        return 0.0
    return max(mean_likeness, 0) + correlation
