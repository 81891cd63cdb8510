"""How each column was understood."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from priorly.data.schema import Name, match_columns
from priorly.reporting.page.study import Study

_MOST_COLUMNS, _MOST_LEVELS_NAMED = 1000, 4
_KINDS = {
    "gaussian": "number",
    "kernel": "number, any shape",
    "binned": "number, in bins",
    "poisson": "count",
    "multinomial": "count",
    "bernoulli": "yes or no",
    "categorical": "category",
    "text": "text",
}
_TIMES = {"date": "date", "datetime": "date and time", "time": "time", "duration": "duration"}


@dataclass(frozen=True)
class ColumnSummary:
    name: Name
    reading: str
    # The share of cells that are missing, or None for a column that is not read.
    missing: float | None = None
    levels: int = 0
    common_levels: tuple[object, ...] = ()
    words: float = 0


def summarise_columns(study: Study) -> list[ColumnSummary]:
    """The first thousand, in the table's order."""
    names = study.schema.names
    chosen = set(match_columns(study.settings.kinds or (), names))
    return [_summary(study, name, j in chosen) for j, name in enumerate(names[:_MOST_COLUMNS])]


def _summary(study: Study, name: Name, is_chosen: bool) -> ColumnSummary:
    position, table = study.schema.positions[name], study.table
    kind, cell_type = study.schema.kinds[position], study.schema.types[position]
    if kind == "ignore":
        why = "empty" if name in study.schema.empty else "an identifier"
        return ColumnSummary(name, "left out, as asked" if is_chosen else f"left out: {why}")
    if kind == "text":
        texts = table.texts(name)
        lengths = [len(text.split()) for text in texts[:: 1 + len(texts) // 10_000] if text]
        return ColumnSummary(
            name, "text", texts.count("") / len(texts), words=fmean(lengths or [0])
        )
    if kind == "categorical":
        codes = table.coded((name,)).codes
        named = tuple(study.common_levels(name)[:_MOST_LEVELS_NAMED])
        levels = np.count_nonzero(np.bincount(codes[codes >= 0]))
        reading = "names the groups" if name == study.key else _KINDS[kind]
        return ColumnSummary(name, reading, float(np.mean(codes < 0)), int(levels), named)
    missing = np.isnan(table.numbers((name,)))
    return ColumnSummary(name, _TIMES.get(cell_type, _KINDS[kind]), float(missing.mean()))
