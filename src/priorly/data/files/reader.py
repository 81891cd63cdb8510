"""Files as batches of one typed table, in bounded memory.

Types are chosen from the first batch. When a later batch disagrees, all the rows are surveyed
once and the work starts again, so a value counts the same wherever it first appears.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import polars as pl

from priorly._runtime.threads import Executor, thread_count
from priorly.data.cells.mixed import as_written
from priorly.data.cells.plain import Plain, find_plain, read_numbers
from priorly.data.cells.stacks import map_columns, map_stacks
from priorly.data.files.batch import Batch
from priorly.data.files.column_reader import ColumnReader, Undecided
from priorly.data.files.formats import source_rows
from priorly.data.files.formats.mail import gather_documents
from priorly.data.files.naming import Naming
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import missing_cells
from priorly.data.files.sources import Paths, Source, find_sources
from priorly.data.schema import CellType
from priorly.errors import PriorlyError

Result = TypeVar("Result")

_BATCHES_AHEAD = 2


class Retyped(PriorlyError):
    """Batches already handed out were misread. Reading again will give the right ones."""


class _Cells(NamedTuple):
    """A batch of a file's cells, with one series for each column of the table."""

    source: Source
    columns: list[pl.Series]
    lines: pl.Series
    kept: pl.DataFrame


class Reader:
    """The rows of some files, which may be gone through any number of times."""

    def __init__(
        self, paths: Paths, options: FileOptions | None = None, wanted: Wanted | None = None
    ) -> None:
        self.options, self.wanted = options or FileOptions(), wanted or Wanted()
        self.sources = gather_documents(find_sources(paths), self.wanted)
        # False for a copy that sees only some of the rows.
        self.may_survey = True
        self._start()

    def _start(self) -> None:
        self.naming = Naming(self.options, self.wanted)
        self.columns: list[ColumnReader] = []
        self.surveyed = False
        self._begun: Iterator[Batch] | None = None

    def of_every_column(self) -> "Reader":
        """A reader of the same rows, with the columns that a model passes over."""
        whole = copy(self)
        whole.wanted = Wanted(target=self.wanted.target)
        whole._start()
        return whole

    @property
    def target(self) -> str | None:
        """The target as the table spells it, once a batch has been read."""
        return self.naming.target

    def formats(self) -> dict[str, str]:
        """What a schema should remember about how these files are written."""
        formats = {c.name: c.learned_format(place).text() for place, c in enumerate(self.columns)}
        return {name: text for name, text in formats.items() if text}

    def progress(self) -> tuple[float, float]:
        """The bytes that the current pass has read, and those of all the files."""
        done = sum(source.size * source.fraction_read for source in self.sources)
        return done, self.size

    @property
    def size(self) -> int:
        return sum(source.size for source in self.sources)

    def peek(self) -> list[ColumnReader]:
        """The columns, as far as the first batch shows them."""
        if not self.columns:
            rest = self._batches()
            self._begun = chain([next(rest)], rest)
        return self.columns

    def batches(self) -> Iterator[Batch]:
        """At least one batch a file. Consume them within `settled` if the work can be redone."""
        begun, self._begun = self._begun, None
        return begun or self._batches()

    def _batches(self) -> Iterator[Batch]:
        started = False
        for source, cells, lines, kept in _reading_ahead(self._rows()):
            try:
                frame = self._typed(source, cells, lines)
            except Undecided:
                if not self.may_survey or (self.survey() and started):
                    raise Retyped(
                        f"{source.name}: later rows write dates or numbers differently from "
                        "what the first ones suggested. Give --dates or --decimal."
                    ) from None
                frame = self._typed(source, cells, lines)
            started = True
            yield Batch(frame, kept)

    def settled(self, work: Callable[[], Result]) -> Result:
        """Do some work on the batches; again, if late rows changed how a column is read."""
        try:
            return work()
        except Retyped:
            return work()

    def table(self) -> pl.DataFrame:
        frames = self.settled(lambda: [batch.frame for batch in self.batches()])
        return pl.concat(frames, how="vertical_relaxed", rechunk=True)

    def survey(self) -> bool:
        """Decide from every row, and tell whether any rows already read would now differ."""
        before = [column.notations for column in self.columns]
        for column in self.columns:
            column.profiles, column.notations = {}, {}
        for source, cells, _, _ in self._rows():
            self._observe(source, self._flat(source, cells))
        self.surveyed = True
        self._decide(self.sources, choose_types=True)
        pairs = zip(self.columns, before, strict=True)
        return not all(
            c.notations[source].extends(old[source]) for c, old in pairs for source in old
        )

    def _rows(self) -> Iterator[_Cells]:
        for source in self.sources:
            source.fraction_read = 0
        for source in self.sources:
            names, source.numbers, numbers_are_known = None, {}, False
            for rows in source_rows(source, self.options, self.wanted):
                names = names or self.naming.find(source, rows.cells)
                read, keep = names
                self.columns = self.columns or list(map(self._column_reader, self.naming.names))
                own = {cells.name: cells for cells in rows.cells.get_columns()}
                kept = pl.DataFrame({name: as_written(own[keep[name]]) for name in keep})
                cells = {
                    name: own[read[name]] if name in read else missing_cells(len(rows))
                    for name in self.naming.names
                }
                if self.wanted.label is not None:
                    cells[str(self.target)] = pl.repeat(self.wanted.label, len(rows), eager=True)
                yield _Cells(source, list(cells.values()), rows.lines, kept)
                if not numbers_are_known and source in self.columns[-1].notations:
                    types = {read.get(c.name): c.parser_type(source) for c in self.columns}
                    as_text = {None, *keep.values()}
                    source.numbers = {
                        str(name): dtype
                        for name, dtype in types.items()
                        if dtype is not None and name not in as_text
                    }
                    numbers_are_known = True
            source.fraction_read = 1

    def _column_reader(self, name: str) -> ColumnReader:
        schema, is_target = self.wanted.schema, name == self.target
        kind, cell_type = self.naming.kinds.get(name), self.naming.types.get(name)
        if is_target and schema:
            cell_type = _label_type(self.wanted.classes)
        column = ColumnReader(
            name, kind or ("label" if is_target else None), self.options, self.wanted
        )
        column.is_target, column.was_empty = is_target, name in self.naming.optional
        if cell_type:
            column.fix_type("string" if kind == "text" else cell_type)
        return column

    def _typed(self, source: Source, cells: list[pl.Series], lines: pl.Series) -> pl.DataFrame:
        columns, cells = self.columns, self._flat(source, cells)
        plain: list[Plain | None] = [None] * len(cells)
        if source not in columns[0].profiles:
            is_first = not columns[0].profiles
            plain = self._observe(source, cells)
            self._decide([source], choose_types=is_first)
        # Each column takes the quickest of three ways: already parsed, in a stack, or on its own.
        values = [columns[i].ready(source, cells[i], plain[i]) for i in range(len(cells))]
        rest = [place for place, own in enumerate(values) if own is None]
        ways = (columns[place].reading(source, cells[place]) for place in rest)
        stacked = map_stacks(read_numbers, ways, [cells[place] for place in rest])
        for place, own in zip(rest, stacked, strict=True):
            values[place] = own

        def read(place: int) -> None:
            values[place] = columns[place].read(source, cells[place], lines, final=self.surveyed)

        map_columns(read, [place for place in rest if values[place] is None], len(lines))
        return pl.DataFrame(dict(zip(self.naming.names, values, strict=True)))

    def _flat(self, source: Source, cells: list[pl.Series]) -> list[pl.Series]:
        # Polars takes a name such as ^a$ for a pattern, so such cells go without it.
        cells = [own.alias("") if own.name.startswith("^") else own for own in cells]
        if not source.has_types:
            return cells
        return [column.flat(source, own) for column, own in zip(self.columns, cells, strict=True)]

    def _observe(self, source: Source, cells: list[pl.Series]) -> list[Plain | None]:
        plain = map_stacks(find_plain, map(ColumnReader.search, self.columns, cells), cells)

        def observe(place: int) -> None:
            self.columns[place].observe(source, cells[place], plain[place])

        map_columns(observe, range(len(cells)), len(cells[0]))
        return plain

    def _decide(self, sources: Sequence[Source], *, choose_types: bool) -> None:
        for column in self.columns if choose_types else ():
            column.choose_type()
        for source in sources:
            proven = Counter(filter(None, (column.own_style(source) for column in self.columns)))
            for column in self.columns:
                column.choose_notation(source, proven, final=self.surveyed)
        for column in self.columns if choose_types else ():
            column.refine_type()


def _reading_ahead(items: Iterator[Result]) -> Iterator[Result]:
    """Once the first item has settled the types, make others while the caller works on one."""
    yield from islice(items, 1 if thread_count() > 1 else None)
    helper = Executor(1)
    try:
        coming = deque(helper.submit(next, items, None) for _ in range(_BATCHES_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(helper.submit(next, items, None))
            yield item
    finally:
        helper.shutdown(cancel_futures=True)


def _label_type(classes: Sequence[object]) -> CellType:
    if not len(classes) or isinstance(classes[0], str):
        return "string"
    if isinstance(classes[0], bool):
        return "boolean"
    return "integer" if isinstance(classes[0], int | float) else "datetime"
