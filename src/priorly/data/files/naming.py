"""Which column of a file is which column of the table."""

from collections.abc import Sequence

import polars as pl

from priorly.data.cells.column_formats import ColumnFormat
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.sources import Source
from priorly.data.mail.columns import document_kinds
from priorly.data.schema import CellType, Schema, match_columns
from priorly.errors import listing


class Naming:
    """The table's names are a model's or, without one, those of the first file."""

    def __init__(self, options: FileOptions, wanted: Wanted) -> None:
        self.options, self.wanted = options, wanted
        self.target = wanted.target
        self.names: list[str] = []
        self.kinds: dict[str, str] = {}
        self.types: dict[str, CellType] = {}
        # Columns that were empty in training, which a file need not have.
        self.optional: list[str] = []
        if schema := wanted.schema:
            self.kinds = dict(zip(map(str, schema.names), schema.kinds, strict=True))
            self.types = dict(zip(map(str, schema.names), schema.types, strict=True))
            self.kinds.pop(self.target or "", None)
            self.names = [str(name) for name in schema.used]
            for name in map(str, schema.empty):
                if name in self.names:
                    self.optional.append(name)
                elif wanted.is_learning:
                    del self.kinds[name], self.types[name]
                    self.names.append(name)
                    self.optional.append(name)
            self.names += [] if self.target is None else [self.target]

    def find(self, source: Source, cells: pl.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
        """The file's name for each column that is read from it, and for each column to keep."""
        own, schema = cells.columns, self.wanted.schema
        if not own:
            raise source.error("it has no columns.")
        if not self.names:
            self._adopt(source, own)
        meant = own
        if schema and self._goes_by_position(source, schema, own):
            meant = self._in_training_order(source, schema, cells)
        read = [name for name in self.names if self.kinds.get(name) != "ignore"]
        if self.wanted.label is not None:
            read.remove(str(self.target))
        places = zip(read, self._places(source, meant, read, self.optional), strict=True)
        if not schema and len(own) > len(self.names):
            source.tell("extra", "columns that the first file lacks are left out.")
        keep = self.wanted.keep
        labels = own if keep and min(match_columns(keep, own)) >= 0 else meant
        kept = {labels[place]: own[place] for place in self._places(source, labels, keep)}
        return {name: own[place] for name, place in places if place >= 0}, kept

    def _adopt(self, source: Source, own: list[str]) -> None:
        if self.target is not None:
            self.target = own[self._places(source, own, [self.target])[0]]
            if self.target in source.repeated_names:
                raise source.error(f"two columns are named {self.target!r}. Rename one of them.")
        for column, own_kind in document_kinds(own, self.target).items():
            if own_kind == "text" and column != self.target:
                self.kinds[str(column)] = own_kind
        for name, kind in self.wanted.kinds.items():
            self.kinds[own[self._places(source, own, [name])[0]]] = kind
        if self.target is not None and self.kinds.get(self.target, "categorical") != "categorical":
            raise source.error(f"{self.target!r} is the target, so it can only be categorical.")
        self.names = own

    def _goes_by_position(self, source: Source, schema: Schema, own: list[str]) -> bool:
        if not (self.options.header or source.has_names):
            return True
        if not isinstance(schema.names[0], int) or min(match_columns(self.names, own)) >= 0:
            return False
        if not source.has_names and pl.Series(own).cast(pl.Float64, strict=False).count():
            raise source.error("its first row looks like data. Give --no-header.")
        source.tell("order", f"the model has no column names, so it takes {listing(own)} in order.")
        return True

    def _in_training_order(self, source: Source, schema: Schema, cells: pl.DataFrame) -> list[str]:
        names = [str(name) for name in schema.names]
        target = self.target or str(schema.target or "label")
        position = ColumnFormat.of(str(schema.target), schema.formats).position
        if self.target in cells.columns and self.options.header:
            position = cells.columns.index(target)
        position = len(names) if position is None else position
        full = [*names[:position], target, *names[position:]]
        layouts = (
            [full]
            if self.wanted.reads_target
            else [full, names, [str(name) for name in schema.used]]
        )
        has_trailing_separator = cells[:, -1].null_count() == cells.height
        for width in (cells.width, cells.width - has_trailing_separator):
            if fitting := [layout for layout in layouts if len(layout) == width]:
                return fitting[0]
        raise source.error(
            f"it has {cells.width} column{'s' * (cells.width > 1)}, which must be the {len(full)} "
            f"of the training table in their order ({listing(full, 12)})"
            + ("." if self.target else f", or all those but {target!r}.")
        )

    def _places(
        self, source: Source, own: list[str], names: Sequence[str], optional: Sequence[str] = ()
    ) -> list[int]:
        places = match_columns(names, own)
        unmatched = (name for name, place in zip(names, places, strict=True) if place < 0)
        if absent := [name for name in unmatched if name not in optional]:
            message = f"there is no column {listing(absent)}. The columns are {listing(own, 20)}."
            raise source.error(message + self._hint(source, own))
        return places

    def _hint(self, source: Source, own: list[str]) -> str:
        expected = self.names or self.wanted.names
        if (
            source.has_names
            or not self.options.header
            or max(match_columns(expected, own), default=0) >= 0
        ):
            return ""
        if len(own) == 1:
            return " If that is several columns, give --separator; if it is data, --no-header."
        return " If that row is data, give --no-header: the columns are then named 1, 2, ..."
