"""Models learned from files, and files read as a model expects them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import polars as pl

from priorly.data.files import FileOptions, Reader, Wanted
from priorly.data.files.batch import table_of, with_strings
from priorly.data.files.sources import Paths
from priorly.data.tables import Examples, as_examples
from priorly.errors import PriorlyError, listing, notify
from priorly.model.classifier import Classifier
from priorly.model.fitting import Recipe, Summary, with_formats
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.fitting import Rows, Stream


def reader_for(
    classifier: Classifier,
    paths: Paths,
    options: FileOptions | None = None,
    *,
    target: str | None = None,
    label: str | None = None,
    keep: tuple[str, ...] = (),
    is_learning: bool = False,
) -> Reader:
    """A reader of the model's columns, in the types and spellings of its training rows."""
    wanted = Wanted(
        target=target,
        label=label,
        keep=keep,
        schema=classifier.schema,
        classes=classifier.summary.classes.tolist(),
        levels={str(name): levels for name, levels in classifier.levels().items()},
        is_learning=is_learning,
    )
    return Reader(paths, options, wanted)


def stream_of(reader: Reader, dropped: tuple[str, ...]) -> Rows:
    return Stream(lambda: labelled_batches(reader, dropped))


# Says where a reader's rows are read, without some columns: here, or on a cluster.
RowsOf: TypeAlias = Callable[[Reader, tuple[str, ...]], Rows]


def fit_files(recipe: Recipe, reader: Reader, rows_of: RowsOf = stream_of) -> Classifier:
    """Fit on the rows of a reader that has a target, with the kinds that it was given."""

    def work() -> Classifier:
        adapted, dropped = adapt(recipe, reader)
        return rows_of(reader, dropped).fit(adapted)

    return with_file_formats(reader.settled(work), reader)


def count_files(classifier: Classifier, reader: Reader, rows_of: RowsOf = stream_of) -> Summary:
    """The summary of a `reader_for` the classifier, under the classifier's structure."""
    return reader.settled(lambda: rows_of(reader, ()).count(classifier.plan))


def labelled_batches(reader: Reader, dropped: tuple[str, ...] = ()) -> Iterator[TrainingBatch]:
    for batch in reader.batches():
        if len(batch):
            labels = as_examples(batch.table, reader.target).labels
            X = batch.cells[[n for n in batch.cells.columns if n not in (reader.target, *dropped)]]
            yield _FileBatch(X, labels, reader.target)


class _FileBatch(TrainingBatch):
    """Holds the cells of a `Batch`."""

    @cached_property
    def examples(self) -> Examples:
        return Examples(table_of(self.X), self.labels, self.target)

    def is_coded_like(self, other: TrainingBatch) -> bool:
        return isinstance(other, _FileBatch) and self.X.dtypes == other.X.dtypes

    @property
    def rows(self) -> pl.DataFrame:
        return with_strings(self.X)


def adapt(recipe: Recipe, reader: Reader) -> tuple[Recipe, tuple[str, ...]]:
    """The recipe with the reader's kinds or, if it takes none, the columns to keep from it."""
    kinds = chosen_kinds(reader)
    if "kinds" in recipe.field_values():
        given = {c.name: c.kind for c in reader.columns if c.kind and not c.is_target}
        return replace(recipe, kinds=given or None), ()  # type: ignore[call-arg]
    if typed := [name for name, kind in kinds.items() if kind != "ignore"]:
        raise PriorlyError(
            f"{recipe.estimator} treats all columns alike, so {listing(typed)} cannot have a "
            "kind. Use --model naive-bayes."
        )
    if len(kinds) == len(reader.columns) - 1:
        raise PriorlyError("Every column is dropped or empty, so there is none to learn from.")
    if empty := [c.name for c in reader.columns if c.name in kinds and not c.kind]:
        notify(f"Left out for having no values: {listing(empty, 20)}.")
    return recipe, tuple(kinds)


def chosen_kinds(reader: Reader) -> dict[str, str]:
    """The user's kinds under the table's own names. Columns with no value are ignored too."""
    columns = [column for column in reader.peek() if not column.is_target]
    if not columns:
        raise PriorlyError(f"{reader.target!r} is the only column, so there is none to learn from.")
    kinds = {column.name: column.kind for column in columns if column.kind}
    empty = [column.name for column in columns if column.type is None and not column.kind]
    return kinds | dict.fromkeys(empty, "ignore")


def with_file_formats(classifier: Classifier, reader: Reader) -> Classifier:
    """With a note of how the training files were written."""
    return replace(classifier, plan=with_formats(classifier.plan, reader.formats()))
