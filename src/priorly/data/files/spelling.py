"""One spelling for each level of a column, the same in every batch and file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import cast

import polars as pl

from priorly import limits
from priorly.data.cells.notation import MISSING, tidied
from priorly.data.schema import NameIndex
from priorly.data.tables.prose import is_prose
from priorly.errors import notify

# Past this many values a column holds identifiers or prose, and is only tidied.
_MOST_LEVELS = 100_000
_GUARDED = re.compile("^'(?=[-+=@])")


class Spellings:
    """Maps what a column's cells say to its levels. A model's `known` levels come first."""

    def __init__(
        self, name: str, missing: Sequence[str] | None, known: Sequence[object], kind: str | None
    ) -> None:
        self.name, self.missing, self.are_labels = name, missing, kind == "label"
        self.known = [level for level in known if isinstance(level, str)]
        self.index = NameIndex(self.known)
        # None until the first cells show whether they are levels.
        self.prose: bool | None = None
        if kind in ("text", "label", "categorical") or self.known:
            self.prose = kind == "text"
        self.level_of: dict[str, str | None] = {}
        # The keys of `level_of` and, unless each stands for itself, its values.
        self.spelled = pl.Enum([])
        self.levels: pl.Series | None = None
        self.by_key: dict[str, str] = {}
        self.by_letters = {_letters(level): level for level in self.known[:_MOST_LEVELS]}
        self.told: dict[str, str] = {}

    @property
    def is_new(self) -> bool:
        return not self.level_of and not self.prose

    def cut_from(self, cells: pl.Series) -> str | None:
        """The level that starts with the last cell, if that cell is the first of its kind."""
        last = cells[-1] if len(cells) else None
        if not last or last in self.level_of or last in self.known or (cells == last).sum() > 1:
            return None
        levels = [*self.known, *self.level_of, *cells.drop_nulls().unique(maintain_order=True)]
        return next((level for level in levels if level.startswith(last) and level != last), None)

    def apply(self, cells: pl.Series) -> pl.Series:
        """Each cell's level, as an Enum; plain strings for prose and very many levels."""
        if self.prose is None and cells.count():
            self.prose = _has_no_levels(cells.drop_nulls())
        if not self.prose:
            coded = cells.cast(self.spelled, strict=False)
            if coded.null_count() > cells.null_count():
                self._learn(cells.filter(coded.is_null()).drop_nulls())
                coded = cells.cast(self.spelled, strict=False)
        if self.prose:
            self._check_length(cells)
            changes = {cell: level for cell, level in self.level_of.items() if cell != level}
            return _composed(tidied(cells.replace(changes) if changes else cells, self.missing))
        return coded if self.levels is None else self.levels.gather(coded.to_physical())

    def adopt(self, by_key: dict[str, str]) -> bool:
        """Take on the levels that a copy has chosen, and tell whether they agree with these."""
        agreed = [self.by_key.setdefault(key, level) == level for key, level in by_key.items()]
        return all(agreed)

    def _check_length(self, cells: pl.Series) -> None:
        if (cells.str.len_bytes() > limits.CELL_CHARACTERS).any():
            limits.enforce(
                cast(int, cells.str.len_chars().max()),
                limits.CELL_CHARACTERS,
                f"Characters in one cell of column {self.name!r}",
                "Shorten the cell, or look for a quote mark that is never closed.",
            )

    def _learn(self, cells: pl.Series) -> None:
        """Of several new spellings the commonest stands, so that one slip never names a level."""
        counted = cells.rename("cell").value_counts(name="rows")
        self._check_length(counted["cell"])
        if len(self.level_of) + len(counted) > _MOST_LEVELS:
            self.prose = True
            return
        tidy = tidied(counted["cell"], self.missing).to_list()
        texts = [unicodedata.normalize("NFC", text or "") for text in tidy]
        totals: Counter[str] = Counter()
        for text, rows in zip(texts, counted["rows"].to_list(), strict=True):
            totals[text] += rows
        # Ties go to the plainest: no wide letters, then lower case before Title before UPPER.
        pairs = zip(texts, counted["cell"].to_list(), strict=True)
        ranked = sorted(((totals[t], -len(t.encode()), t, cell) for t, cell in pairs), reverse=True)
        for *_, text, cell in ranked:
            self.level_of[cell] = self._level(text) if text else None
        self.spelled, levels = pl.Enum(list(self.level_of)), list(self.level_of.values())
        if levels != list(self.level_of):
            distinct = [level for level in dict.fromkeys(levels) if level is not None]
            self.levels = pl.Series(levels, dtype=pl.Enum(distinct))

    def _level(self, text: str) -> str:
        spaced = " ".join(unicodedata.normalize("NFKC", text).split())
        matches = self.index.find([text, spaced, _GUARDED.sub("", text)]) if self.known else []
        if found := [self.known[position] for position in matches if position >= 0]:
            return found[0]
        # Some files end every line with a period, and so the label.
        key = _key(spaced.removesuffix(".") if self.are_labels else spaced)
        level = self.by_key.setdefault(key, text)
        if level != text:
            self._tell("joined", f"{text!r} is read as {level!r}, and so are like spellings.")
        elif (alike := self.by_letters.setdefault(_letters(spaced), text)) != text:
            self._tell("apart", f"{alike!r} and {text!r} look alike but stay different values.")
        return level

    def _tell(self, topic: str, message: str) -> None:
        if topic not in self.told:
            self.told[topic] = f"In column {self.name!r}, {message}"
            notify(self.told[topic])


def are_two_letter_codes(cells: pl.Series) -> bool:
    """Whether every cell is missing or two capitals, as country codes are, and not all are NA."""
    head = {cell.strip() for cell in cells.head(20) if cell}.difference(MISSING)
    if any(len(cell) > 2 for cell in head):
        return False
    codes = tidied(cells.unique(), None).drop_nulls()
    return len(codes) > 0 and codes.str.contains("^[A-Z]{2}$").all()


def _key(text: str) -> str:
    """The lower, Title and UPPER forms of a word share a key. Aa and aa, hid and hId do not."""
    lower = text.lower()
    is_word = lower == "no" or sum(map(str.isalpha, text)) >= 3
    is_usual = text in (lower, lower.title(), lower.capitalize()) or text.isupper()
    return lower if is_word and is_usual else text


def _letters(text: str) -> str:
    return text.casefold().rstrip(".") or text


def _composed(cells: pl.Series) -> pl.Series:
    """Accents as one character each, however the file stored them."""
    places = cells.str.contains(r"[^\x00-\xff]").arg_true()  # Latin-1 is composed already
    if not len(places):
        return cells
    return cells.clone().scatter(places, cells.gather(places).str.normalize("NFC"))


def _has_no_levels(cells: pl.Series) -> bool:
    """Whether the cells are identifiers or prose, whose spellings are not worth comparing."""
    sample = cells.gather_every(len(cells) // 50_000 + 1)
    distinct = sample.n_unique()
    if distinct <= 50:
        return False
    texts = sample.gather_every(len(sample) // 300 + 1).to_list()
    return distinct > 0.8 * len(sample) or is_prose(texts)
