"""What drives predictions: the weighty columns and words, and how the classes go with them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from priorly.data.schema import Name, Names
from priorly.model import ranking
from priorly.model.model import Model
from priorly.model.roles import Roles
from priorly.model.wording import GROUP
from priorly.reporting import style
from priorly.reporting.page import privacy
from priorly.reporting.page.observed import Observed, observe
from priorly.reporting.page.study import Study

_MOST_COLUMNS, _MOST_LEADERS, _MOST_CHARTS, _MOST_WORDS = 12, 3, 6, 20
_WORDS_CONSIDERED = 2000
_MOST_ROWS, _MOST_CELLS, _MOST_FOLDS = 2000, 2**22, 10
# A column with less than this fraction of the first one's size is not named or charted.
_LEAST_FRACTION = 0.1


class Chart(NamedTuple):
    """The classes at the positions `classes` get a colour each, and any others share a grey."""

    observed: Observed
    classes: list[int]
    colours: list[str]


@dataclass(frozen=True)
class Drivers:
    """`model` is the explainer's, fitted on all rows."""

    study: Study
    model: Model

    @cached_property
    def columns(self) -> list[tuple[Names, float]]:
        """`Explanation.drivers` over held-out rows, from as many folds as give enough of them."""
        study, used = self.study, self.model.schema.used
        if len(used) == 1:
            return [(used, 1.0)]
        wanted = int(np.clip(_MOST_CELLS // (len(study.classes) * len(used)), 10, _MOST_ROWS))
        totals: dict[Names, float] = defaultdict(float)
        n_rows, roles = 0, Roles(self.model)
        for fold in range(len(study.splits))[::-1][:_MOST_FOLDS]:
            rows = np.random.default_rng(0).permutation(study.splits[fold].test)[:wanted]
            if n_rows < wanted and len(rows) > 1:
                n_rows += len(rows)
                for names, size in ranking.driver_sizes(study.explain(fold, np.sort(rows)), roles):
                    totals[names] += size * len(rows)
        sizes = [(names, total / n_rows) for names, total in totals.items()]
        sizes.sort(key=lambda pair: -pair[1])
        groups = (GROUP,), (study.key,)
        return [(names, size) for names, size in sizes if size > 1e-9 and names not in groups]

    @property
    def listed(self) -> list[tuple[Names, float]]:
        return self.columns[:_MOST_COLUMNS]

    @property
    def leaders(self) -> list[Names]:
        return self._weighty[:_MOST_LEADERS]

    @property
    def held_back(self) -> list[Name]:
        """The weighty columns that get no chart, as their levels may identify someone."""
        return [names[0] for names in self._weighty[:_MOST_COLUMNS] if self._identifies(names)]

    @cached_property
    def words(self) -> list[tuple[Any, ...]]:
        """The most telling of the words that may be shown."""
        ranked = ranking.top_words(self.model, _WORDS_CONSIDERED).rows
        ranked = [row for row in ranked if not self.study.identifies(row[3])]
        common = {
            name: privacy.common_words(self.study.table, name, [*{row[0] for row in ranked}])
            for name in {row[3] for row in ranked}
        }
        return [row for row in ranked if row[0] in common[row[3]]][:_MOST_WORDS]

    @cached_property
    def charts(self) -> list[Chart]:
        study, roles = self.study, Roles(self.model)
        found: dict[object, Chart] = {}
        for names in self._weighty[:_MOST_COLUMNS]:
            name = names[0]
            if len(found) == _MOST_CHARTS or study.kind_of(name) == "text":
                continue
            if not self._identifies(names):
                reading = next(iter(roles.date_readings(name)), None)
                chart = self._chart(observe(study, name, reading))
                if chart.classes and len(chart.observed.parts) > 1:
                    found.setdefault(reading or name, chart)  # two dates share a duration
        return list(found.values())

    @cached_property
    def _weighty(self) -> list[Names]:
        sizes = self.columns
        return [names for names, size in sizes if size >= _LEAST_FRACTION * sizes[0][1]]

    def _identifies(self, names: Names) -> bool:
        return any(map(self.study.identifies, names))

    def _chart(self, observed: Observed) -> Chart:
        """Of the positive class, or else of all; of too many, those that grow most common."""
        study = self.study
        chosen = range(len(study.classes)) if study.positive is None else [study.positive]
        classes = [k for k in chosen if study.class_rows[k] >= privacy.CROWD]
        if study.positive is not None or len(study.classes) <= len(style.COLOURS):
            return Chart(observed, classes, list(map(study.colour, classes)))
        peaks = observed.shares.max(axis=0, initial=0) - study.class_rows / study.class_rows.sum()
        classes = sorted(sorted(classes, key=lambda k: -peaks[k])[: len(style.COLOURS) - 1])
        return Chart(observed, classes, list(style.COLOURS[: len(classes)]))
