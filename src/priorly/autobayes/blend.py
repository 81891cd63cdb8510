"""The family that AutoBayes fits: terms over one grid, added up with class offsets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.kernels.cells import UNKNOWN
from priorly._runtime.stored import expect, expect_array, same
from priorly.autobayes.drawing import Sources, draw_rows
from priorly.autobayes.grid import Grid, Reading
from priorly.autobayes.histograms import Histograms
from priorly.autobayes.levels import Levels
from priorly.autobayes.mixtures import MixtureScorer
from priorly.autobayes.pairs import PairTables
from priorly.autobayes.terms import Scorer, Setting, Term, class_places, spread
from priorly.autobayes.words import Phrases, PhraseScorer
from priorly.data.schema import Level, Name
from priorly.data.tables import Labels, Table
from priorly.errors import listing
from priorly.model.families.base import Classes, Family, Likelihood
from priorly.model.families.categorical import CategoricalFamily
from priorly.model.families.text import Words
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.level_counts import LevelCounts

_ROWS_COUNTED, _ROWS_SCORED = 16_384, 4096
_TERMS_SHOWN = 40


@dataclass(frozen=True)
class Records(Statistics):
    """One record for each term. The categorical columns', if there are any, is the last."""

    parts: tuple[Statistics, ...]

    @property
    def levels(self) -> tuple[tuple[Level, ...], ...]:
        last = self.parts[-1]
        return last.levels if isinstance(last, LevelCounts) else ()

    def merge(self, other: Self) -> "Records":
        return Records(tuple(a.merge(b) for a, b in zip(self.parts, other.parts, strict=True)))

    def with_classes(self, positions: Integers, n_classes: int) -> "Records":
        return Records(tuple(part.with_classes(positions, n_classes) for part in self.parts))

    def check(self, n_classes: int, n_columns: int) -> None:
        expect(self.parts, "settings and statistics")  # each term checks its own


@dataclass(frozen=True)
class BlendFamily(Family):
    """`offsets` belong to `classes`; a class that comes later has none. Histograms come first."""

    grid: Grid
    terms: tuple[Term, ...]
    classes: Array
    offsets: Floats
    unit: float

    record = Records

    def summarise(self, batch: Table, labels: Labels) -> Records:
        reading = self.grid.read(batch)
        return Records(tuple(term.summarise(reading, labels) for term in self.terms))

    def estimate(self, statistics: Records, classes: Classes) -> "Blend":
        setting = Setting(self.grid, classes, self.unit)
        pairs = zip(self.terms, statistics.parts, strict=True)
        scorers = tuple(term.estimate(record, setting) for term, record in pairs)
        offsets = np.append(self.offsets, 0)[class_places(classes.labels, self.classes)]
        return Blend(self, statistics, classes, scorers, offsets)

    def record_cells(self, table: Table, n_classes: int) -> int:
        return sum(term.record_cells(n_classes) for term in self.terms)

    def enforce_limits(self, statistics: Records) -> None:
        for term, record in zip(self.terms, statistics.parts, strict=True):
            if isinstance(term, Phrases):
                term.family.enforce_limits(record)  # type: ignore[arg-type]
            elif isinstance(term, Levels):
                CategoricalFamily(self.grid.categories).enforce_limits(record)  # type: ignore[arg-type]

    def batch_rows(self, table: Table) -> int:
        return min(_ROWS_COUNTED, table.batch_rows()) * (4 if self.grid.texts else 1)

    def check(self, statistics: Statistics, n_classes: int) -> None:
        super().check(statistics, n_classes)
        assert isinstance(statistics, Records)
        self.grid.check()
        expect(self.columns == self.grid.columns and self.unit > 0, "settings")
        expect(self.classes.ndim == 1 and type(self.terms[0]) is Histograms, "settings")
        expect_array(self.offsets, self.classes.shape, signed=True)
        blocks = [term.block for term in self.terms if hasattr(term, "block")]
        expect(all(same(block, blocks[0]) for block in blocks), "numeric blocks")
        for term, record in zip(self.terms, statistics.parts, strict=True):
            limits.enforce_record(term.record_cells(n_classes))
            term.check(record, self.grid, n_classes)


@dataclass(frozen=True)
class Blend(Likelihood):
    """A score that gives calibrated probabilities; it is no normalised density."""

    family: BlendFamily
    records: Records
    classes: Classes
    scorers: tuple[Scorer, ...]
    offsets: Floats

    @property
    def columns(self) -> tuple[Name, ...]:  # type: ignore[override]
        return self.family.grid.columns

    def add_scores(self, batch: Table, scores: Floats) -> Mapping[Name, int] | None:
        reading, unseen = self.family.grid.read(batch), None
        for scorer in self.scorers:
            unseen = scorer.add_scores(reading, scores) or unseen
        scores += self._offsets(reading)
        return unseen

    def _offsets(self, reading: Reading) -> Floats:
        """Offsets make up for the terms' biases, so they fade as cells go unknown."""
        if reading.codes.max(initial=0) < UNKNOWN and len(self.family.grid.varied):
            return self.offsets[None]
        share = self._known(reading).sum(axis=0) / max(1, len(self.family.grid.varied))
        return share[:, None] * self.offsets

    def _known(self, reading: Reading) -> Flags:
        known, varied = np.zeros(reading.codes.shape, bool), self.family.grid.varied
        known[varied] = reading.codes[varied] != UNKNOWN
        return known

    def contributions(self, batch: Table) -> Floats:
        reading = self.family.grid.read(batch)
        parts = np.zeros((batch.n_rows, len(self.columns), len(self.offsets)))
        for scorer in self.scorers:
            scorer.add_parts(reading, parts)
        parts += spread(self._offsets(reading), parts, self._known(reading).T)
        return parts.swapaxes(1, 2)

    def word_contributions(self, row: Table) -> Mapping[Name, Mapping[str, Floats]]:
        texts = [scorer for scorer in self.scorers if isinstance(scorer, PhraseScorer)]
        if not texts:
            return {}
        reading, totals = self.family.grid.read(row), self.contributions(row)[0].T
        found = {}
        for scorer in texts:
            words = scorer.by_word(reading)
            rest = totals[scorer.column] - sum(words.values())
            found[self.columns[scorer.column]] = words | ({"(length)": rest} if rest.any() else {})
        return found

    def word_information(self, priors: Floats) -> Mapping[Name, tuple[Sequence[str], Floats]]:
        found = (words.word_information(priors) for words in self._texts)
        return {name: evidence for column in found for name, evidence in column.items()}

    def information(self, priors: Floats) -> Floats:
        """From each column's own counts, as it would tell of the class alone."""
        nats = self._sources.information(priors)
        for term, _ in self._records_of(Phrases):
            j = len(self.family.grid.numbers) + term.position
            nats[j] = max(nats[j], term.information)
        return nats

    def sample(self, labels: Integers, random: np.random.Generator) -> Array:
        return draw_rows(self._sources, labels, random)

    def sections(self, labels: Array) -> Sequence[Section]:
        grid = self.family.grid
        rows = [(words, float(w)) for term in self.family.terms for words, w in term.describe(grid)]
        rows.sort(key=lambda row: -row[1])
        remarks = [f"... and {len(rows) - _TERMS_SHOWN:,} more"] * (len(rows) > _TERMS_SHOWN)
        if gaps := [self.columns[j] for j in np.flatnonzero(grid.gaps < UNKNOWN)]:
            remarks.append(f"A missing cell counts as evidence in {listing(gaps, 12)}.")
        title = (
            "What it chose: evidence, weighed on held-out rows (naive Bayes gives each column 1)"
        )
        offsets = list(zip(labels.tolist(), self.offsets.tolist(), strict=True))
        return [
            Section(title, ["evidence", "weight"], rows[:_TERMS_SHOWN], remarks),
            Section("Added to the log priors", ["class", "offset"], offsets),
            *(section for words in self._texts for section in words.sections(labels)),
        ]

    def batch_rows(self, table: Table) -> int:
        return min(_ROWS_SCORED, table.batch_rows())

    def _records_of(self, kind: type[Term]) -> list[tuple[Any, Any]]:
        pairs = zip(self.family.terms, self.records.parts, strict=True)
        return [(term, record) for term, record in pairs if isinstance(term, kind)]

    @cached_property
    def _texts(self) -> list[Words]:
        return [t.family.estimate(record, self.classes) for t, record in self._records_of(Phrases)]

    @cached_property
    def _sources(self) -> Sources:
        mixtures = [scorer for scorer in self.scorers if isinstance(scorer, MixtureScorer)]
        return Sources(
            self.family.grid,
            self.family.unit,
            self._records_of(Histograms)[0][1].sums,
            mixtures[-1] if mixtures else None,
            next(iter(self._records_of(PairTables)), None),
            next((record for _, record in self._records_of(Levels)), None),
            self._texts,
        )
