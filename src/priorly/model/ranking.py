"""Which columns and words tell a model most about the class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.display import Displayable, Section
from priorly._runtime.threads import spans
from priorly.data.schema import Name, Names
from priorly.errors import PriorlyError
from priorly.model.attribution import column_places
from priorly.model.explanation import (
    Explanation,
    by_source,
    contests,
    contributions_apart,
    log_odds_between,
)
from priorly.model.model import Model
from priorly.model.roles import Roles
from priorly.model.sampling import draw_labels, draw_table

_MOST_ROWS, _MOST_CELLS = 2000, 2**23
_BATCH_CELLS = 2**20
_ABOUT_COLUMNS = (
    "Bits measure what each column would tell if it were the only one. The drivers of explained "
    "rows measure what it adds beside the others."
)
_ABOUT_DRIVERS = (
    "This measures what each column adds beside the others, between a row's two likeliest classes. "
    "Log-odds of 0.7 double the odds. Near copies count as one."
)
_ABOUT_WORDS = "Bits measure how strong a word's evidence is and how often the word occurs."


@dataclass(frozen=True, repr=False)
class Ranking(Displayable):
    """Rows of (name, size, ...), largest first. Print it, iterate over it or index it.

    Attributes
    ----------
    names : list
        The first member of each row.
    """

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
        rows = [
            (", ".join(map(str, name)) if isinstance(name, tuple) else name, *rest)
            for name, *rest in self.rows
        ]
        return [Section(self.title, self.header, rows, [self.remark])]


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
    roles = Roles(model)
    for reading, own in roles.date_information.items():
        places = column_places(reading.columns, columns)
        nats[places] = np.maximum(nats[places], own)
    bits = nats / np.log(2)
    ranked = [(columns[j], float(bits[j])) for j in np.argsort(-bits, kind="stable")]
    rows = [row for row in ranked if row[0] != roles.key][:n]
    remark = _ABOUT_COLUMNS
    if roles.key is not None:
        remark += f" {roles.key!r} is left out: it names the groups, and says nothing of a new one."
    return Ranking("Most informative columns", ("column", "bits"), rows, remark)


def drivers(explanation: Explanation, n: int | None = 20) -> Ranking:
    """See `Explanation.drivers`."""
    rows = [
        (names if len(names) > 1 else names[0], size)
        for names, size in driver_sizes(explanation, explanation.roles)[:n]
    ]
    return Ranking("What drives these rows", ("column", "mean log-odds"), rows, _ABOUT_DRIVERS)


def driver_sizes(explanation: Explanation, roles: Roles) -> list[tuple[Names, float]]:
    """Each column or group of near copies with its mean absolute log-odds, largest first."""
    if len(explanation) < 2:
        raise PriorlyError("Drivers are what differs between rows. Explain at least two.")
    columns, parts = contributions_apart(explanation)
    parts = np.nan_to_num(parts, neginf=0)
    parts -= parts.mean(axis=0)  # what a column says of every row is part of the prior
    odds = by_source(roles, columns, log_odds_between(parts, *contests(explanation)))
    sizes = [(names, float(np.abs(own).mean())) for names, own in odds.items()]
    return sorted(sizes, key=lambda pair: -pair[1])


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
