"""The contracts of a family and of the likelihood it estimates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import Stored
from priorly.data.schema import Level, Name, Names
from priorly.data.tables import Labels, Table
from priorly.model.features.derived import Derived
from priorly.model.forms.base import Form
from priorly.model.statistics.base import Statistics

Record = TypeVar("Record", bound=Statistics)
FormType = TypeVar("FormType", bound=Form)


class Classes(NamedTuple):
    """The sorted labels, and the weight of the rows of each."""

    labels: Array
    weights: Floats


@dataclass(frozen=True)
class Likelihood(Generic[FormType]):
    """log p(block | class) as a `form`, and what else its family can say of it."""

    form: FormType
    _: KW_ONLY
    # If some probabilities are exactly 0, this form counts a row's zero factors, and `form` holds
    # each as its limit over alpha. The model puts the two together.
    zeros: FormType | None = None
    # What estimation decided on the user's behalf.
    notices: tuple[str, ...] = ()

    # False for a score that does not integrate to 1 over the rows.
    is_density: ClassVar[bool] = True
    # True for a constant that corrects the other likelihoods, and is no evidence of its own.
    is_offset: ClassVar[bool] = False
    # True for what earlier rows of the same group say, whatever the row's own cells say.
    remembers_groups: ClassVar[bool] = False

    @property
    def columns(self) -> Names:
        return self.form.columns

    @property
    def twins(self) -> Sequence[Names]:
        """Groups of columns that it knows to be near copies of each other."""
        return [] if self.form.is_empty else self.form.twins

    @property
    def key(self) -> Name | None:
        """The column that it knows to name the groups."""
        return None

    def separate_scores(self, batch: Table) -> Floats:
        """(rows, classes, columns): the log-likelihood of each column taken alone."""
        return self.form.contributions(batch)

    def information(self, priors: Floats) -> Floats | None:
        """What each column tells of the class, in nats, or None to have that simulated."""
        return None

    def derived_information(self, priors: Floats) -> Mapping[Derived, float]:
        """As `information`, for the numbers that it works out from the cells."""
        return {}

    def class_counts(self, column: Name) -> tuple[Array, Floats] | None:
        """If it keeps them, a column's levels or bin means and their (values, classes) counts."""
        return None

    def word_information(
        self, priors: Floats, forms: Sequence[Form]
    ) -> Mapping[Name, tuple[Sequence[str], Floats]]:
        """Each text column's words, and (words, classes) evidence that each brings to a class.

        `forms` are all the model's, since others may weigh the same words.
        """
        return {}

    def sample(self, labels: Integers, random: np.random.Generator) -> Any:
        """A (rows, columns) array or sparse matrix drawn for these classes, if it can draw."""
        return None

    def sections(self, labels: Array) -> Sequence[Section]:
        """The parameters, for a person."""
        return []


@dataclass(frozen=True)
class Family(Stored, ABC, Generic[Record]):
    """Settings for one block of columns: how rows become statistics, and those a likelihood.

    Every constant that affects the scores is a field, so that a saved model carries it.
    """

    columns: Names

    # The class of its statistics, `Record`, against which a loaded file is checked.
    record: ClassVar[type[Statistics]]

    @abstractmethod
    def summarise(self, batch: Table, labels: Labels) -> Record:
        """The statistics of a batch, whose weights are all positive. Bad cells raise."""

    @abstractmethod
    def estimate(self, statistics: Record, classes: Classes) -> Likelihood[Any]:
        """Parameters from statistics. Classes without rows must get finite ones."""

    def check_can_forget(self) -> None:
        """Raise if the model's statistics are not simply those of the rows that it was given."""

    def could_count(self, statistics: Record, class_weights: Floats) -> bool:
        """Whether rows of that weight could give these statistics, after some were forgotten."""
        return True

    def known_levels(self, statistics: Record) -> Mapping[Name, tuple[Level, ...]]:
        """The levels that it has met in each column that it reads by name."""
        return {}

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        """If its evidence has fitted weights, each piece in words, with its weight."""
        return []

    def record_cells(self, table: Table, n_classes: int) -> int:
        """About how many numbers a batch's statistics hold."""
        return n_classes * len(self.columns)

    def enforce_limits(self, statistics: Record) -> None:
        """Refuse statistics that have grown too large. Called after every batch and merge."""

    def batch_rows(self, table: Table) -> int:
        return table.batch_rows()

    def check(self, statistics: Record, n_classes: int) -> None:
        """Raise `ModelFileError` unless loaded statistics belong to these settings."""
        statistics.check(n_classes, len(self.columns))


def draw_by_class(table: Floats, labels: Integers, random: np.random.Generator) -> Integers:
    """For each label, a row of `table` (options, classes), drawn by that class's column."""
    cumulative = np.cumsum(table.T, axis=1)
    # Stacking the classes' unit intervals end to end lets one search serve them all.
    stacked = cumulative / cumulative[:, -1:] + np.arange(table.shape[1])[:, None]
    found = np.searchsorted(stacked.ravel(), labels + random.random(len(labels)), side="right")
    return np.minimum(found - labels.astype(np.int64) * len(table), len(table) - 1)


def by_class_section(
    title: str, heading: str, names: Sequence[object], table: Array, labels: Array, most: int = 40
) -> Section:
    """A table of (names, classes), cut to a readable length."""
    rows = [[name, *row] for name, row in zip(names[:most], table[:most].tolist(), strict=True)]
    remarks = [f"... and {len(names) - most:,} more"] if len(names) > most else []
    return Section(title, [heading, *labels.tolist()], rows, remarks)
