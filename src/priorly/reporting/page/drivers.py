"""What drives predictions: the weighty columns and words, and how the classes go with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from markupsafe import Markup

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.data.schema import Name
from priorly.model import ranking
from priorly.model.model import Model
from priorly.reporting import style
from priorly.reporting.page import privacy
from priorly.reporting.page.study import Study
from priorly.reporting.page.svg import svg
from priorly.reporting.plots import evidence, marginals, reasons

_MOST_COLUMNS, _MOST_CURVES, _MOST_WORDS, _MOST_LEVELS, _CLASSES_PICKED = 15, 5, 20, 12, 4
_WORDS_CONSIDERED = 2000
_MOST_ROWS, _MOST_CELLS = 2000, 2**22


@dataclass(frozen=True)
class Drivers:
    """`model` is the explainer's, fitted on all rows."""

    study: Study
    model: Model

    @cached_property
    def columns(self) -> list[tuple[Name, float]]:
        """Each column's mean pull between the two likeliest classes, in log-odds, largest first.

        The rows are held out, so a column gets no credit for rows that it merely memorised.
        """
        study, used = self.study, self.model.schema.used
        most = np.clip(_MOST_CELLS // (len(study.classes) * len(used)), 10, _MOST_ROWS)
        rows = np.random.default_rng(0).permutation(study.splits[-1].test)[:most]
        explanation = study.explain(len(study.splits) - 1, np.sort(rows))
        terms = np.nan_to_num(explanation.contributions, neginf=0)
        terms -= terms.mean(axis=0)  # what a column says of every row is part of the prior
        best, rival = np.transpose([explanation.contest(row) for row in range(len(terms))])
        pulls = np.abs(terms[np.arange(len(terms)), best] - terms[np.arange(len(terms)), rival])
        ranked = zip(explanation.columns, pulls.mean(axis=0).tolist(), strict=True)
        return sorted(ranked, key=lambda pair: -pair[1])[:_MOST_COLUMNS]

    @cached_property
    def words(self) -> list[tuple[Any, ...]]:
        """The most telling of the words that may be shown."""
        ranked = ranking.top_words(self.model, _WORDS_CONSIDERED).rows
        common = {
            name: privacy.common_words(self.study.table, name, [*{row[0] for row in ranked}])
            for name in {row[3] for row in ranked}
        }
        return [row for row in ranked if row[0] in common[row[3]]][:_MOST_WORDS]

    @cached_property
    def classes(self) -> list[int]:
        """Those that may get a curve: the positive one, or else all, unless too small to show."""
        study, positive = self.study, self.study.positive
        chosen = range(len(study.classes)) if positive is None else [positive]
        return [k for k in chosen if study.class_rows[k] >= privacy.CROWD]

    @property
    def picks_classes(self) -> bool:
        return len(self.classes) > len(style.COLOURS)

    def columns_figure(self) -> Markup:
        title, height = "mean evidence (log-odds)", style.rows_height(len(self.columns)) - 0.3
        return svg(lambda ax: reasons.column_bars(self.columns, title, ax), "Columns", height)

    def words_figure(self) -> Markup:
        classes, height = self.study.classes, style.rows_height(len(self.words)) * 0.8
        return svg(lambda ax: reasons.word_bars(self.words, classes, ax), "Telling words", height)

    def curves(self) -> list[tuple[Name, Markup]]:
        most = _MOST_CURVES - bool(self.words)  # with the bar charts, they fill a grid two wide
        return list(islice(self._curves(), most)) if self.classes else []

    def shares(self, name: Name) -> tuple[Array, Floats]:
        """A column's levels or typical values, and the share of each class among their rows."""
        values, groups = self._groups(name)
        codes, width = self.study.problem.examples.labels.codes, len(self.study.classes)
        cells = (groups * width + codes)[groups >= 0]
        counts = np.bincount(cells, minlength=len(values) * width).reshape(-1, width)
        return values, counts / counts.sum(axis=1, keepdims=True)

    def _curves(self) -> Iterator[tuple[Name, Markup]]:
        for name, _ in self.columns:
            if marginals.kind_of(self.model, name) != "text":
                values, shares = self.shares(name)
                if len(values) > 1:
                    yield name, self._curve(name, values, shares)

    def _groups(self, name: Name) -> tuple[Array, Integers]:
        table = self.study.table
        if not marginals.has_levels(self.model, name):
            return privacy.crowded_bins(table.numbers((name,)).ravel())
        levels, coded = (
            sorted(privacy.common_levels(table, name)[:_MOST_LEVELS]),
            table.coded((name,)),
        )
        places = [levels.index(level) if level in levels else -1 for level in coded.levels[0]]
        return np.array(levels, object), np.array([*places, -1])[coded.codes.ravel()]

    def _curve(self, name: Name, values: Array, shares: Floats) -> Markup:
        moving = sorted(self.classes, key=lambda k: -np.ptp(shares[:, k]))
        drawn = sorted(moving[:_CLASSES_PICKED]) if self.picks_classes else self.classes
        view = evidence.ColumnView(self.model, name, values, shares, drawn, "percentage")
        rows = len(values) if marginals.has_levels(self.model, name) else 8
        return svg(
            view.draw, f"Classes by {style.column_title(name)}", style.rows_height(rows) + 0.2
        )
