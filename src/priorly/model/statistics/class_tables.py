"""Tables of (levels or terms, classes): arrays, or only their entries if those are far fewer."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.kernels.sparse_tables import add_sparse_product
from priorly._runtime.stored import Stored, expect, expect_array, expect_positions
from priorly.data.tables import SparseRows
from priorly.data.tables.labels import rows_by_code
from priorly.data.tables.levels import number_rows
from priorly.model.statistics.base import sums_by, widen
from priorly.model.statistics.subtraction import NeverCounted, counts_without, difference

# An array is the faster, so it is used up to this size (16 MB), or if it is this full.
_SMALL_CELLS, _CELLS_FOR_EACH_ENTRY = 2**21, 8

Shape: TypeAlias = tuple[int, ...]


class Entries(NamedTuple):
    """Some cells of a table, by row and then by class."""

    rows: Integers
    classes: Integers
    values: Floats

    @staticmethod
    def joined(parts: list["Entries"]) -> "Entries":
        """End to end, and so no longer in order."""
        return Entries._make(map(np.concatenate, zip(*parts, strict=True)))

    def renumbered(self, number_of: Integers) -> "Entries":
        """With each row under its new number. Those numbered -1 go."""
        rows = number_of.take(self.rows)
        return self._replace(rows=rows).where(rows >= 0)

    def shifted(self, by_rows: int) -> "Entries":
        return self._replace(rows=self.rows + by_rows)

    def where(self, chosen: Integers | Flags | slice) -> "Entries":
        return Entries(self.rows[chosen], self.classes[chosen], self.values[chosen])


NO_ENTRIES = Entries(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


@dataclass(frozen=True)
class SparseTable(Stored, tag="sparse-table"):
    """Row i has the entries `starts[i]` to `starts[i + 1]`. All other cells are 0."""

    starts: Integers
    classes: Integers
    values: Floats
    n_classes: int

    @classmethod
    def of(cls, entries: Entries, shape: Shape) -> "SparseTable":
        starts = np.append(0, np.cumsum(np.bincount(entries.rows, minlength=shape[0])))
        return cls(starts, entries.classes.astype(np.int64), entries.values, int(shape[1]))

    @property
    def shape(self) -> Shape:
        return len(self), self.n_classes

    @property
    def size(self) -> int:
        """The numbers that it holds."""
        return len(self.values)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: Integers) -> Floats:
        """Some rows as an array, of the shape of `rows` and then the classes."""
        places = np.ravel(rows) % max(1, len(self))
        chosen = rows_of(SparseRows(self.starts, self.classes, self.values), places)
        return chosen.dense(self.n_classes).reshape(*np.shape(rows), self.n_classes)

    def add_product(self, cells: SparseRows, scores: Floats) -> None:
        """Add `cells @ table` to `scores`."""
        add_sparse_product(*cells, self.starts, self.classes, self.values, scores)


ClassTable: TypeAlias = Floats | SparseTable


def is_dense(shape: Shape, n_entries: int) -> bool:
    """Whether an array is the way to hold so many entries."""
    return shape[0] * shape[1] <= max(_SMALL_CELLS, _CELLS_FOR_EACH_ENTRY * n_entries)


def entries_of(table: ClassTable) -> Entries:
    if isinstance(table, SparseTable):
        return Entries(*SparseRows(table.starts, table.classes, table.values).entries())
    cells = np.flatnonzero(table != 0)
    rows = cells // table.shape[1]
    return Entries(rows, cells - rows * table.shape[1], table.take(cells))


def table_of(entries: Entries, shape: Shape) -> ClassTable:
    """The table with these entries, which are in order and each of a different cell."""
    if not is_dense(shape, len(entries.values)):
        return SparseTable.of(entries, shape)
    table = np.zeros(shape)
    table[entries.rows, entries.classes] = entries.values
    return table


def as_array(table: ClassTable) -> Floats:
    return table[np.arange(len(table))] if isinstance(table, SparseTable) else table


def summed(parts: list[Entries], shape: Shape) -> ClassTable:
    """The table of the sums of entries that come in any order."""
    rows, classes, values = Entries.joined(parts)
    cells, places = distinct_cells(rows, classes, shape)
    entries = cells._replace(values=sums_by(places, values, len(cells.rows)))
    return table_of(entries.where(np.flatnonzero(entries.values)), shape)


def added(parts: list[tuple[ClassTable, Integers]], n_rows: int) -> ClassTable:
    """The sum of tables, each with the distinct rows of the sum at which its own rows stand."""
    shape = n_rows, parts[0][0].shape[1]
    if not is_dense(shape, 0) and not is_dense(shape, sum(_n_entries(t) for t, _ in parts)):
        entries = [(entries_of(table), places) for table, places in parts]
        return summed([own._replace(rows=places[own.rows]) for own, places in entries], shape)
    total = np.zeros(shape)
    for table, places in parts:
        total[places] += as_array(table)
    return total


def subtracted(total: ClassTable, part: ClassTable, kept: Integers) -> ClassTable:
    """`counts_without`, for tables of either kind."""
    if isinstance(total, np.ndarray) and isinstance(part, np.ndarray):
        return counts_without(total, part, kept)
    own, removed = entries_of(total), entries_of(part)
    rows, classes, _ = Entries.joined([own, removed])
    cells, places = distinct_cells(rows, classes, total.shape)
    own_places, removed_places = np.split(places, [len(own.rows)])
    left = difference(
        sums_by(own_places, own.values, len(cells.rows)),
        sums_by(removed_places, removed.values, len(cells.rows)),
    )
    rest = cells._replace(values=left).where(left > 0)
    if not np.isin(rest.classes, kept).all():
        raise NeverCounted
    rest = rest._replace(classes=np.searchsorted(kept, rest.classes))
    return table_of(rest, (len(total), len(kept)))


def widened(table: ClassTable, positions: Integers, n_classes: int) -> ClassTable:
    """For a longer list of classes, in which the table's stand at `positions`."""
    shape = len(table), n_classes
    if isinstance(table, np.ndarray) and is_dense(shape, _n_entries(table)):
        return widen(table, positions, n_classes, axis=1)
    entries = entries_of(table)
    return table_of(entries._replace(classes=positions[entries.classes]), shape)


def row_sums(table: ClassTable) -> Floats:
    if isinstance(table, SparseTable):
        return sums_by(entries_of(table).rows, table.values, len(table))
    return np.einsum("ij->i", table)


def class_sums(table: ClassTable) -> Floats:
    if isinstance(table, SparseTable):
        return sums_by(table.classes, table.values, table.n_classes)
    return np.einsum("ij->j", table)


def commonest(counts: ClassTable) -> Integers:
    """The rows that are ranked, shown and drawn: all, unless an array could not hold them."""
    if not isinstance(counts, SparseTable):
        return np.arange(len(counts))
    order = np.argsort(-row_sums(counts), kind="stable")
    return np.sort(order[: _SMALL_CELLS // counts.n_classes])


def draw_rows(counts: ClassTable, labels: Integers, random: np.random.Generator) -> Integers:
    """A row for each class in `labels`, in proportion to its counts or, with none, to all."""
    entries, overall = entries_of(counts), row_sums(counts)
    n_classes, drawn = counts.shape[1], np.empty(len(labels), np.int64)
    by_class = rows_by_code(entries.classes, n_classes)
    for own, rows in zip(by_class, rows_by_code(labels, n_classes), strict=True):
        if not len(rows):
            continue
        levels = entries.rows[own] if len(own) else np.arange(len(overall))
        weights = entries.values[own] if len(own) else overall
        drawn[rows] = random.choice(levels, len(rows), p=weights / weights.sum())
    return drawn


def _n_entries(table: ClassTable) -> int:
    return table.size if isinstance(table, SparseTable) else int(np.count_nonzero(table))


def distinct_cells(rows: Integers, classes: Integers, shape: Shape) -> tuple[Entries, Integers]:
    """The cells that occur, in order and with values of 0, and each occurrence's place in them."""
    keys = rows.astype(np.int64) * shape[1] + classes
    places: Integers
    if is_dense(shape, len(keys)):
        occurs = np.zeros(shape[0] * shape[1], bool)
        occurs[keys] = True
        cells, places = np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1).take(keys)
    else:
        firsts, numbers = number_rows(keys)
        cells, ranks = np.unique(keys[firsts], return_inverse=True)
        places = ranks.take(numbers)
    own_rows = cells // shape[1]
    return Entries(own_rows, cells - own_rows * shape[1], np.zeros(len(cells))), places


def only_rows(table: ClassTable, rows: Integers) -> ClassTable:
    if not isinstance(table, SparseTable):
        return table[rows]
    chosen = rows_of(SparseRows(table.starts, table.classes, table.values), rows)
    return table_of(Entries(*chosen.entries()), (len(rows), table.n_classes))


def rows_of(cells: SparseRows, rows: Integers) -> SparseRows:
    sizes = cells.starts[rows + 1] - cells.starts[rows]
    starts = np.append(0, np.cumsum(sizes))
    entries = np.arange(starts[-1]) + (cells.starts[rows] - starts[:-1]).repeat(sizes)
    return SparseRows(starts, cells.columns[entries], cells.values[entries])


def expect_table(table: ClassTable, shape: Shape, *, signed: bool = False) -> None:
    """Refuse a loaded table that is not of this shape, or whose entries lie outside it."""
    if not isinstance(table, SparseTable):
        expect_array(table, shape, signed=signed)
        return
    expect(table.n_classes == shape[1], "array shapes")
    expect_array(table.values, (table.size,), signed=signed)
    expect_positions(table.classes, (table.size,), shape[1])
    expect_positions(table.starts, (shape[0] + 1,), table.size + 1)
    starts = table.starts
    expect(
        starts[0] == 0 and starts[-1] == table.size and (np.diff(starts) >= 0).all(), "positions"
    )
