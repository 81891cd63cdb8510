"""Which columns and words tell a model most about the class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.display import Displayable, Section
from priorly._runtime.threads import spans
from priorly.data.schema import Name
from priorly.model.attribution import column_places
from priorly.model.model import Model
from priorly.model.sampling import draw_labels, draw_table

_MOST_ROWS, _MOST_CELLS = 2000, 2**23
_BATCH_CELLS = 2**20
_ABOUT_COLUMNS = (
    "Bits measure what each column would tell if it were the only one. Explaining rows shows what "
    "it adds beside the others."
)
_ABOUT_WORDS = "Bits measure how strong a word's evidence is and how often the word occurs."


@dataclass(frozen=True, repr=False)
class Ranking(Displayable):
    """Rows of (name, bits, ...), most informative first. Iterate over it or index it."""

    title: str
    header: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    # What the figures measure.
    remark: str

    @property
    def names(self) -> list[Any]:
        return [row[0] for row in self.rows]

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> tuple[Any, ...]:
        return self.rows[position]

    def sections(self) -> Sequence[Section]:
        return [Section(self.title, self.header, self.rows, [self.remark])]


def top_columns(model: Model, n: int | None = 20) -> Ranking:
    """By the mutual information of each column alone with the class, under the model.

    It is exact for discrete columns, and otherwise the mean over seeded draws from the model.
    """
    columns = model.schema.used
    nats: Floats = np.zeros(len(columns))
    exact = [block.information(model.priors) for block in model.likelihoods]
    simulated = _simulated_information(model) if any(found is None for found in exact) else nats
    for block, found in zip(model.likelihoods, exact, strict=True):
        places = column_places(block.columns, columns)
        nats[places] = np.maximum(nats[places], simulated[places] if found is None else found)
    bits = nats / np.log(2)
    rows = [(columns[j], float(bits[j])) for j in np.argsort(-bits, kind="stable")[:n]]
    return Ranking("Most informative columns", ("column", "bits"), rows, _ABOUT_COLUMNS)


def top_words(model: Model, n: int | None = 20) -> Ranking:
    """By each word's share of the information in a text, with the class that it favours."""
    found: dict[tuple[Name, str], Floats] = {}
    for block in model.likelihoods:
        for name, (words, evidence) in block.word_information(model.priors, model.forms).items():
            for j in np.argsort(-evidence.sum(axis=1), kind="stable")[:n]:
                found.setdefault((name, words[j]), evidence[j])
    labels = model.classes.tolist()
    rows = [
        (word, float(evidence.sum() / np.log(2)), labels[evidence.argmax()], name)
        for (name, word), evidence in found.items()
    ]
    rows.sort(key=lambda row: -row[1])
    header = "word", "bits", "favours", "column"
    return Ranking("Most telling words", header, rows[:n], _ABOUT_WORDS)


def _simulated_information(model: Model) -> Floats:
    random = np.random.default_rng(0)
    labels = draw_labels(
        model, min(_MOST_ROWS, max(200, _MOST_CELLS // len(model.schema.used))), random
    )
    table, columns = model.table(draw_table(model, labels, random)), model.schema.used
    gains = np.zeros(len(columns))
    for rows in spans(len(labels), _BATCH_CELLS // (len(model.classes) * len(columns))):
        batch = table.rows(rows)
        scores = np.zeros((batch.n_rows, len(model.classes), len(columns)))
        for block in model.likelihoods:
            scores[:, :, column_places(block.columns, columns)] += block.separate_scores(batch)
        scores -= scores[:, model.priors > 0].max(axis=1, keepdims=True)
        own = scores[np.arange(batch.n_rows), labels[rows]]
        gains += (own - np.log(model.priors @ np.exp(np.minimum(scores, 0)))).sum(axis=0)
    return gains / len(labels)
