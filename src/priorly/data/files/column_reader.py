"""One column through all the files: its profiles, its type, and its notation in each file."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import polars as pl

from priorly.data.cells import dates, inference
from priorly.data.cells.column_formats import ColumnFormat
from priorly.data.cells.mixed import MIXED, as_written
from priorly.data.cells.notation import (
    DATE_STYLES,
    DTYPES,
    MISSING,
    NUMBER_STYLES,
    STYLES,
    Notation,
    own_type,
)
from priorly.data.cells.parsing import outgrows, parse_column
from priorly.data.cells.plain import NumberReading, Plain, Search
from priorly.data.cells.profile import Profile
from priorly.data.files import targets
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.sources import Source
from priorly.data.files.spelling import Spellings, are_two_letter_codes
from priorly.data.schema import CellType
from priorly.errors import PriorlyError, listing

_NOUNS: dict[CellType | None, str] = {
    "integer": "number",
    "float": "number",
    "datetime": "date",
    "boolean": "true or false value",
}
_WAYS = {".": " with a decimal point", ",": " with a decimal comma"}
_WAYS |= {style: f" written {style}" for style in DATE_STYLES}


class Undecided(Exception):
    """The rows seen so far do not settle how to read a batch."""


class ColumnReader:
    def __init__(self, name: str, kind: str | None, options: FileOptions, wanted: Wanted) -> None:
        self.name, self.kind, self.options = name, kind, options
        self.is_target = False
        self.is_fixed = False
        self.was_empty = False
        self.na_is_code = False
        # Whether its times have a zone, as the first batch shows.
        self.has_zone: bool | None = None
        self.type: CellType | None = None
        self.trained = ColumnFormat.of(name, wanted.schema.formats if wanted.schema else {})
        self.levels = wanted.classes if kind == "label" else wanted.levels.get(name, ())
        self.missing = self.trained.missing if options.missing is None else options.missing
        if self.missing is None and not set(MISSING).isdisjoint(self.levels):
            self.missing = [mark for mark in MISSING if mark not in self.levels]
        self.profiles: dict[Source, Profile] = {}
        self.notations: dict[Source, Notation] = {}

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.name, self.missing, self.levels, self.kind)

    def fix_type(self, cell_type: CellType) -> None:
        self.type, self.is_fixed = "integer" if cell_type == "whole" else cell_type, True

    def search(self, cells: pl.Series) -> Search | None:
        """None if there is no use in looking for plain numbers among the cells."""
        if self.kind == "ignore" or self._known_type not in (None, "integer", "float"):
            return None
        return Search(self._marks) if cells.dtype == pl.String else None

    def observe(self, source: Source, cells: pl.Series, plain: Plain | None) -> None:
        if source not in self.profiles:
            self.profiles[source] = Profile(sample_size=None) if self.is_target else Profile()
        profile = self.profiles[source]
        profile.may_be_year_first |= "year-first" in (self.trained.style, self.options.dates)
        if self.kind == "ignore":
            return
        if self.kind == "label" and not self.is_fixed and cells.dtype == pl.String:
            targets.refuse_identifiers(self.name, cells.drop_nulls())
        if plain:
            profile.add_plain(plain)
        else:
            profile.add(cells, self.missing, self._known_type)
        # Digits that a file with types stores as strings are meant as codes.
        profile.codes |= source.has_types and not own_type(cells.dtype)

    def choose_type(self) -> None:
        if self.is_fixed or self.type == "string" or self.kind == "ignore":
            return
        files = list(self.profiles.values())
        if self.kind == "label":
            targets.refuse_continuous(self.name, files)
        self.type = inference.choose_type(files, self.kind)
        if self.is_target and any(map(targets.is_measurement, files)):
            self.type = "string"  # the user has said that each number is a class

    def own_style(self, source: Source) -> str | None:
        """The style that the column's cells prove, if they do."""
        return inference.choose_style(self.profiles[source], self.type, ())

    def choose_notation(self, source: Source, neighbours: Counter[str], *, final: bool) -> None:
        """`neighbours` counts the styles that the file's other columns prove."""
        profile, style = self.profiles[source], self._style(source, neighbours)
        if style is None and not final:
            raise Undecided
        if style is None:
            raise source.error(" ".join(inference.ambiguity(self.name, profile, self.type)))
        percent = 0.01 if self.trained.scale == "fraction" else 1
        self.notations[source] = Notation(self.type, style, profile.unit, percent)
        if self.is_fixed and self.type in ("integer", "float"):
            self._check_scale(profile, source)
        if profile.backdated and style != "year-first" and self.type in ("date", "datetime"):
            message = f"the year of {profile.backdated!r} is taken to be in the last century."
            source.tell(f"century {self.name}", f"in column {self.name!r}, {message}")

    def _check_scale(self, profile: Profile, source: Source) -> None:
        """Refuse numbers that are on another scale than in training, and tell of any in doubt."""
        name, trained = self.name, self.trained
        column = f"column {name!r}"
        if trained.unit and profile.unit not in ("", trained.unit):
            raise source.error(
                f"{column} is in {profile.unit!r}, but was in {trained.unit!r} in training. "
                "Convert it."
            )
        may_be_fractions = profile.is_within_one and bool(profile.with_fraction)
        if trained.scale == "percent" and may_be_fractions and not profile.percent:
            raise source.error(
                f"{column} had percent signs in training, so its {profile.highest:g} may be a "
                "fraction or a percentage. Write it with percent signs."
            )
        if profile.percent and trained.scale != "percent":
            worth = 0.12 if trained.scale == "fraction" else 12
            source.tell(f"percent {name}", f"in {column}, 12% is read as {worth}.")
        elif profile.unit not in ("", trained.unit):
            source.tell(f"unit {name}", f"the unit {profile.unit!r} in {column} is ignored.")

    def _style(self, source: Source, neighbours: Counter[str]) -> str | None:
        """By an option, else the column's cells, the file's other columns, and then training."""
        profile, styles = self.profiles[source], STYLES.get(self.type, ())
        if self.is_fixed and self.type == "boolean":
            return "loose"
        for option in (self.options.decimal, self.options.dates):
            if option in styles:
                return option
        hints = [style for style, _ in neighbours.most_common() if style in styles][:1]
        if styles == NUMBER_STYLES:
            has_commas = "," in profile.examples.get(".", "")
            hints += self.trained.decimal_hints(source.separator, has_commas)
        else:
            hints.append(self.trained.style)
        return inference.choose_style(profile, self.type, hints)

    def refine_type(self) -> None:
        if self.is_fixed:
            return
        styled = ((self.profiles[source], way.style) for source, way in self.notations.items())
        self.type = inference.refine_type(self.type, styled)
        if self.is_target and self.type not in (None, "integer", "boolean"):
            self.type = "string"
        self.notations = {s: replace(way, type=self.type) for s, way in self.notations.items()}

    def ready(self, source: Source, cells: pl.Series, plain: Plain | None) -> pl.Series | None:
        """The column's values, if the CSV parser or the search for numbers already has them."""
        if self.type not in ("integer", "float") or self.is_target or self.missing is not None:
            return None
        if plain is None or plain.values is None:
            is_parsed = source.dialect and cells.dtype == DTYPES[self.type]
            return cells if is_parsed else None
        if plain.pointed and self.notations[source].style != ".":
            return None
        if self.type == "float":
            return plain.values
        profile = self.profiles[source]
        is_exact = not profile.with_fraction and max(-profile.lowest, profile.highest) < 2**53
        return plain.values.cast(pl.Int64) if is_exact else None

    def reading(self, source: Source, cells: pl.Series) -> NumberReading | None:
        """None unless the cells are numbers that can be read together with others."""
        if self.type not in ("integer", "float") or self.kind == "ignore" or self.is_target:
            return None
        if cells.dtype == MIXED:
            return None
        notation = self.notations[source]
        return NumberReading(notation, cells.dtype, self._marks, self.kind, self.is_fixed)

    def read(self, source: Source, cells: pl.Series, lines: pl.Series, *, final: bool) -> pl.Series:
        if self.kind == "ignore":
            return pl.Series(dtype=pl.Float64).clear(len(cells))
        if self.type == "string":
            values = self._levels(source, as_written(cells).cast(pl.String), lines)
        else:
            values = self._parsed(source, cells, lines, final)
        if values.dtype == pl.Datetime:
            values = self._with_zone(source, as_written(cells), values)
        if self.is_target and values.has_nulls():
            row = values.is_null().arg_true()[0]
            written = (as_written(cells).cast(pl.String)[row] or "").strip()
            remedy = f"If {written!r} is a class, give --missing ''." if written else ""
            message = f"the label in {self.name!r} is missing. Fill it in or remove the row. "
            raise source.error((message + remedy).strip(), lines[row])
        return values

    def _with_zone(self, source: Source, cells: pl.Series, times: pl.Series) -> pl.Series:
        if self.has_zone is None:
            self.has_zone = dates.has_zone(cells)
        elif times.count() and dates.has_zone(cells) != self.has_zone:
            message = f"only some times in {self.name!r} have a zone. The others count as UTC."
            source.tell(f"zone {self.name}", message)
        return times.dt.replace_time_zone("UTC") if self.has_zone else times

    def _levels(self, source: Source, cells: pl.Series, lines: pl.Series) -> pl.Series:
        is_open = self.missing is None and not (self.is_fixed or self.is_target)
        if is_open and self.spellings.is_new and are_two_letter_codes(cells):
            # Among such codes NA is Namibia or North America.
            self.missing = self.spellings.missing = [mark for mark in MISSING if mark != "NA"]
            self.na_is_code = True
        if self.na_is_code and (cells == "NA").any():
            message = "is a code like the others. If it is a missing value, give --missing NA."
            source.tell(f"code {self.name}", f"'NA' in column {self.name!r} {message}")
        if self.is_target and source.lacks_last_line_end:
            whole = self.spellings.cut_from(cells)
            if whole:
                message = f"the last label, {cells[-1]!r}, may be {whole!r} cut short."
                source.tell("cut", f"{message} Check that the file is whole.", lines[-1])
        return self.spellings.apply(cells)

    def parser_type(self, source: Source) -> pl.DataType | None:
        """The type of number that the CSV parser may read the cells as, which is quicker."""
        notation, profile = self.notations.get(source), self.profiles.get(source)
        if notation is None or profile is None or profile.formatted or self.missing is not None:
            return None
        is_float = (notation.type, notation.style) == ("float", ".")
        is_integer = (notation.type, notation.style) == ("integer", "") and not self.is_target
        return DTYPES[notation.type] if is_float or is_integer else None

    def learned_format(self, position: int) -> ColumnFormat:
        """What later files should assume. The first file that shows a style speaks for all."""
        style, separator = "", ""
        for source, notation in self.notations.items():
            is_unusual = self.profiles[source].formatted or source.separator == ";"
            if notation.style and (notation.style != "." or is_unusual):
                style = notation.style
                separator = source.separator if style in NUMBER_STYLES else ""
                break
        profiles, scale = list(self.profiles.values()), ""
        if any(profile.percent for profile in profiles):
            scale = "percent"
        elif self.type == "float" and all(profile.is_within_one for profile in profiles):
            scale = "fraction"
        return ColumnFormat(
            style=style,
            separator=separator,
            unit=profiles[0].unit if self.type in ("integer", "float") else "",
            scale=scale,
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
        # Among a model's levels, a cell of another type is just a level that it has not seen.
        are_levels = self.is_fixed and self.kind == "categorical" and not self.is_target
        if len(misfits) and not (are_levels or (self.is_fixed and self.was_empty)):
            raise self._misfit(source, str(as_written(cells)[misfits[0]]), lines[misfits[0]])
        unread = misfits if len(misfits) else placeholders
        if len(unread):
            found = listing([as_written(cells)[unread[0]]])
            message = f"{found} in column {self.name!r} is read as missing."
            source.tell(f"missing {self.name}", message, lines[unread[0]])
        return values

    def _misfit(self, source: Source, cell: str, line: int) -> PriorlyError:
        noun, way = _NOUNS.get(self.type, self.type), _WAYS.get(self.notations[source].style, "")
        remedy = "Correct it, or give it as --missing"
        if self.type in ("date", "datetime") and "year-first" in self.profiles[source].examples:
            remedy += ", or give --dates year-first"
        if not self.is_fixed:
            remedy += f", or read the column with --kind '{self.name}=categorical'"
        message = f"{listing([cell])} in column {self.name!r} is not a {noun}{way}. {remedy}."
        return source.error(message, line)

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
