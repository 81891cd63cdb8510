"""One column through all the files: its profile, its type, and its notation in each file."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import polars as pl

from priorly.data.files.cells import inference
from priorly.data.files.cells.column_formats import ColumnFormat
from priorly.data.files.cells.notation import NUMBER_STYLES, STYLES, Notation, own_type
from priorly.data.files.cells.parsing import outgrows, parse_column
from priorly.data.files.cells.plain import Plain, Reading, Search
from priorly.data.files.cells.profile import Profile
from priorly.data.files.cells.spelling import Spellings
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.sources import Source
from priorly.data.schema import CellType
from priorly.errors import PriorlyError, listing

_NOUNS: dict[CellType | None, str] = {
    "integer": "number",
    "float": "number",
    "datetime": "date",
    "boolean": "true or false value",
}


class Undecided(Exception):
    """The rows seen so far do not settle how to read a batch."""


class ColumnReader:
    def __init__(self, name: str, kind: str | None, options: FileOptions, wanted: Wanted) -> None:
        self.name, self.kind, self.options = name, kind, options
        self.is_target = False
        self.is_fixed = False
        self.type: CellType | None = None
        self.trained = ColumnFormat.of(name, wanted.schema.formats if wanted.schema else {})
        self.missing = self.trained.missing if options.missing is None else options.missing
        self.levels = wanted.classes if kind == "label" else wanted.levels.get(name, ())
        self.profile: dict[Source, Profile] = {}
        self.notations: dict[Source, Notation] = {}

    @cached_property
    def spellings(self) -> Spellings:
        spellings = Spellings(self.name, self.missing, self.levels, prose=self.kind == "text")
        if self.kind in ("label", "categorical"):
            spellings.prose = False
        return spellings

    def fix_type(self, cell_type: CellType) -> None:
        self.type, self.is_fixed = "integer" if cell_type == "whole" else cell_type, True

    def search(self, cells: pl.Series) -> Search | None:
        """None if there is no use in looking for plain numbers among the cells."""
        if self.kind == "ignore" or self._known_type not in (None, "integer", "float"):
            return None
        return None if own_type(cells.dtype) else Search(self._marks)

    def observe(self, source: Source, cells: pl.Series, plain: Plain | None) -> None:
        profile = self.profile.setdefault(source, Profile())
        if self.kind == "ignore":
            return
        if self.kind == "label" and not self.is_fixed and not own_type(cells.dtype):
            inference.refuse_identifiers(self.name, cells.drop_nulls())
        if plain:
            profile.add_plain(plain)
        else:
            profile.add(cells, self.missing, self._known_type)
        # Digits that a file with types stores as strings are meant as codes.
        profile.codes |= source.has_types and not own_type(cells.dtype)

    def choose_type(self) -> None:
        if self.is_fixed or self.type == "string" or self.kind == "ignore":
            return
        files = list(self.profile.values())
        if self.kind == "label":
            inference.refuse_continuous(self.name, files)
        self.type = inference.choose_type(files, self.kind)

    def own_style(self, source: Source) -> str | None:
        """The style that the column's cells prove, if they do."""
        return inference.choose_style(self.profile[source], self.type, ())

    def choose_notation(self, source: Source, neighbours: Counter[str], *, final: bool) -> None:
        """`neighbours` counts the styles that the file's other columns prove."""
        profile, styles = self.profile[source], STYLES.get(self.type, ())
        hints = [style for style, _ in neighbours.most_common() if style in styles][:1]
        hints.append(self.trained.style)
        # Where commas separate cells they do not mark decimals, and 1.234 is rarely a thousand.
        separator = source.dialect.separator if source.dialect else None
        if separator == "," or (separator != ";" and "," not in profile.telling.get(".", "")):
            hints.append(".")
        forced = self.options.decimal if styles == NUMBER_STYLES else self.options.dates
        style = forced if forced in styles else inference.choose_style(profile, self.type, hints)
        if style is None and not final:
            raise Undecided
        if style is None:
            raise source.error(inference.ambiguity(self.name, profile, self.type))
        style = "loose" if self.is_fixed and self.type == "boolean" else style
        percent = 0.01 if self.trained.scale == "fraction" else 1
        self.notations[source] = Notation(self.type, style, profile.unit, percent)
        if self.is_fixed and styles == NUMBER_STYLES:
            self._check_scale(source, profile)

    def refine_type(self) -> None:
        if self.is_fixed:
            return
        styled = ((self.profile[source], way.style) for source, way in self.notations.items())
        self.type = inference.refine_type(self.type, styled)
        if self.is_target and self.type not in (None, "integer", "boolean"):
            self.type = "string"
        self.notations = {s: replace(way, type=self.type) for s, way in self.notations.items()}

    def reading(self, source: Source, cells: pl.Series) -> Reading | None:
        """None unless the cells are numbers that can be read together with others."""
        if self.type not in ("integer", "float") or self.kind == "ignore" or self.is_target:
            return None
        notation = self.notations[source]
        return Reading(notation, cells.dtype, self._marks, self.kind, self.is_fixed)

    def read(self, source: Source, cells: pl.Series, lines: pl.Series, *, final: bool) -> pl.Series:
        if self.kind == "ignore":
            return pl.Series(dtype=pl.Float64).clear(len(cells))
        if self.type == "string":
            values = self.spellings.apply(cells.cast(pl.String))
        else:
            values = self._parsed(source, cells, lines, final)
        if self.is_target and values.has_nulls():
            row = values.is_null().arg_true()[0]
            written = (cells.cast(pl.String)[row] or "").strip()
            remedy = f"If {written!r} is a class, give --missing ''." if written else ""
            message = f"the label in {self.name!r} is missing. Fill it in or remove the row. "
            raise source.error((message + remedy).strip(), lines[row])
        return values

    def holds_plain_floats(self, source: Source) -> bool:
        """Whether the CSV parser may read the cells as floats itself, which is quicker."""
        notation, profile = self.notations.get(source), self.profile.get(source)
        is_float = notation is not None and (notation.type, notation.style) == ("float", ".")
        return is_float and self.missing is None and profile is not None and not profile.dressed

    def learned_format(self, position: int) -> ColumnFormat:
        """What later files should assume. The first file that shows a style speaks for all."""
        files = list(self.profile.items())
        styles = (
            way.style
            for source, way in self.notations.items()
            if way.style != "." or self.profile[source].dressed or _uses_semicolons(source)
        )
        scale = ""
        if self.type == "float" and all(max(-e.lowest, e.highest) <= 1 for _, e in files):
            scale = "fraction"
        return ColumnFormat(
            style=next(filter(None, styles), ""),
            unit=files[0][1].unit if self.type in ("integer", "float") else "",
            scale="percent" if any(e.percent for _, e in files) else scale,
            missing=self.missing,
            position=position if self.is_target else None,
        )

    @property
    def _known_type(self) -> CellType | None:
        return self.type if self.is_fixed or self.type == "string" else None

    @property
    def _marks(self) -> tuple[str, ...] | None:
        return None if self.missing is None else tuple(self.missing)

    def _parsed(self, source: Source, cells: pl.Series, lines: pl.Series, final: bool) -> pl.Series:
        notation = self.notations[source]
        values, misfits, placeholders = parse_column(cells, notation, self.missing)
        too_narrow = not self.is_fixed and outgrows(cells, values, notation, self.kind)
        if not final and (len(misfits) or too_narrow):
            raise Undecided
        if len(misfits) and not (
            self.is_fixed and self.kind == "categorical" and not self.is_target
        ):
            raise self._misfit(source, str(cells[misfits[0]]), lines[misfits[0]])
        if len(gaps := misfits if len(misfits) else placeholders):
            found = listing([cells[gaps[0]]])
            message = f"{found} in column {self.name!r} is read as missing."
            source.tell(f"gap {self.name}", message, lines[gaps[0]])
        return values

    def _misfit(self, source: Source, cell: str, line: int) -> PriorlyError:
        style = self.notations[source].style
        way = {".": " with a decimal point", ",": " with a decimal comma"}.get(style, "")
        way = f" written {style}" if style.endswith("first") else way
        remedy = "Correct it, or give it as --missing" + (
            "." if self.is_fixed else f", or read the column with --kind '{self.name}=categorical'."
        )
        noun = _NOUNS.get(self.type, self.type)
        message = f"{listing([cell])} in column {self.name!r} is not a {noun}{way}. {remedy}"
        return source.error(message, line)

    def _check_scale(self, source: Source, profile: Profile) -> None:
        column, saved = f"column {self.name!r}", self.trained
        if saved.unit and profile.unit not in ("", saved.unit):
            raise source.error(
                f"{column} is in {profile.unit!r}, but was in {saved.unit!r} in training. "
                "Convert it."
            )
        is_small = max(-profile.lowest, profile.highest) <= 1 and bool(profile.fine)
        if saved.scale == "percent" and is_small and not profile.percent:
            raise source.error(
                f"{column} had percent signs in training, so its {profile.highest:g} may be a "
                "fraction or a percentage. Write it with percent signs."
            )
        if profile.percent and saved.scale != "percent":
            worth = 0.12 if saved.scale == "fraction" else 12
            source.tell(f"percent {self.name}", f"in {column}, 12% is read as {worth}.")
        elif profile.unit != saved.unit and profile.unit:
            source.tell(f"unit {self.name}", f"the unit {profile.unit!r} in {column} is ignored.")

    def flat(self, source: Source, cells: pl.Series) -> pl.Series:
        """Cells of a type that we know, or else strings."""
        if self.kind == "ignore" or own_type(cells.dtype):
            return cells
        try:
            return cells.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise source.error(
                f"column {self.name!r} holds {cells.dtype}, not single values. Leave it out with "
                "--drop, or spread it over several columns."
            ) from None


def _uses_semicolons(source: Source) -> bool:
    return bool(source.dialect) and source.dialect.separator == ";"
