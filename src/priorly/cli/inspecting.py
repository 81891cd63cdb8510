"""The commands that look into a model: show, explain and sample."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import polars as pl
from cyclopts import Parameter

from priorly._runtime.display import Section, as_text
from priorly._runtime.progress import progress
from priorly._runtime.threads import spans
from priorly.cli.destinations import check_destination
from priorly.cli.options import AS_FOUND, Files, Format
from priorly.data.cells.column_formats import ColumnFormat
from priorly.data.files import Reader, write_table
from priorly.errors import PriorlyError
from priorly.model import explanation, ranking, sampling, storage
from priorly.model.model import Model
from priorly.training.streaming.files import reader_for

_ROWS_PRINTED = 10
_BATCH_CELLS = 1_000_000
_EVIDENCE_COLUMNS = {
    "row": pl.Int64,
    "prediction": pl.String,
    "over": pl.String,
    "column": pl.String,
    "value": pl.String,
    "log_odds": pl.Float64,
}


def show(model: str, /) -> None:
    """Print what a model has learned: its priors, its columns, and their tables by class.

    Parameters
    ----------
    model
        The model file.
    """
    print(as_text(storage.load(model).sections()))


def explain(
    model: str,
    data: list[str] | None = None,
    /,
    *,
    row: list[int] | None = None,
    top: int = 12,
    out: str | None = None,
    form: Format = None,
    files: Files = AS_FOUND,
) -> None:
    """Show the evidence behind predictions or, without data, the most telling columns and words.

    Parameters
    ----------
    model
        The model file.
    data
        Files or patterns. "-" is standard input.
    row
        A data row to explain, counting from 1. Repeatable. Without it, the first ten are printed.
    top
        How many columns or words to print; 12 unless given.
    out
        Write every term of every row to this file as a table; "-" is standard output.
    form
        What to write, if not what the ending of --out says, or else CSV.
    """
    if min([top, *(row or ())]) < 1:
        raise PriorlyError("--row and --top count from 1.")
    classifier = storage.load(model)
    if not data:
        if row or out or form:
            raise PriorlyError("--row, --out and --format need data to explain.")
        rankings = (
            ranking.top_columns(classifier.model, top),
            ranking.top_words(classifier.model, top),
        )
        print(as_text([section for found in rankings if found for section in found.sections()]))
        return
    reader = reader_for(classifier, data, files)
    check_destination(out, reader, model)
    if out or form:
        with progress("Explaining", reader.progress, beside_output=out in (None, "-")):
            write_table(_evidence(_explanations(classifier.model, reader, row)), out, form)
    else:
        print(as_text(list(_sections(classifier.model, reader, row, top))))


def sample(
    model: str,
    /,
    *,
    rows: int,
    label: Annotated[list[str] | None, Parameter(name="--class")] = None,
    per_class: Annotated[bool, Parameter(negative=())] = False,
    seed: int | None = None,
    out: str | None = None,
    form: Format = None,
) -> None:
    """Draw new rows from a model, with the training table's names and types.

    Parameters
    ----------
    model
        The model file.
    rows
        How many rows. Classes are drawn by their priors.
    label
        Draw that many rows of this class. Repeatable.
    per_class
        Draw that many rows of every class.
    seed
        The same seed gives the same rows.
    out
        The file to write, in place of standard output.
    form
        What to write, if not what the ending of --out says, or else CSV.
    """
    if rows < 0 or (seed or 0) < 0:
        raise PriorlyError("--rows and --seed cannot be negative.")
    check_destination(out, None, model)
    fitted, random = storage.load(model).model, np.random.default_rng(seed)
    fitted = replace(fitted, schema=replace(fitted.schema, container="polars"))
    labels: list[Any] = label or (fitted.classes.tolist() if per_class else [None])
    for name in labels:
        sampling.draw_labels(fitted, 0, random, name)  # a wrong name fails before any output
    step = max(1, _BATCH_CELLS // len(fitted.schema.used))
    sizes = [span.stop - span.start for span in spans(rows, step)]
    draws = (sampling.sample(fitted, size, random, name) for name in labels for size in sizes)
    write_table((_with_target(fitted, *draw) for draw in draws), out, form)


def _with_target(model: Model, X: pl.DataFrame, y: Any) -> pl.DataFrame:
    schema = model.schema
    name = "label" if schema.target is None else str(schema.target)
    before = schema.names[: ColumnFormat.of(name, schema.formats).position]
    place = len(set(before).intersection(schema.used))
    while name in X.columns:
        name += "_"
    return X.insert_column(place, pl.Series(name, model.classes[:1].tolist() + y.tolist())[1:])


def _explanations(
    model: Model, reader: Reader, wanted: list[int] | None
) -> Iterator[tuple[list[int], explanation.Explanation]]:
    """The wanted rows, or all, in batches with their numbers."""
    step, seen = _BATCH_CELLS // (len(model.classes) * len(model.schema.used)), 0
    for batch in reader.batches():
        numbers = np.arange(seen + 1, seen + 1 + len(batch))
        places = np.flatnonzero(np.isin(numbers, wanted) if wanted else numbers)
        for span in spans(len(places), min(step, 10_000)) if len(places) else ():
            rows = places[span]
            yield numbers[rows].tolist(), explanation.explain(model, batch[rows].frame)
        seen += len(batch)
        if wanted and seen >= max(wanted):
            return
    if wanted or not seen:
        raise PriorlyError(f"There is no row {max(wanted or [1])}: the data has {seen:,} rows.")


def _sections(
    model: Model, reader: Reader, wanted: list[int] | None, top: int
) -> Iterator[Section]:
    for numbers, found in _explanations(model, reader, wanted):
        for place, number in enumerate(numbers):
            if not wanted and number > _ROWS_PRINTED:
                yield Section(remarks=["There are more rows: choose with --row, or give --out."])
                return
            yield found.section(place, top, f"Row {number}")


def _evidence(
    batches: Iterator[tuple[list[int], explanation.Explanation]],
) -> Iterator[pl.DataFrame]:
    for numbers, found in batches:
        lines = []
        firsts, seconds = explanation.contests(found)
        names, priors = list(map(str, found.classes)), found.base[firsts] - found.base[seconds]
        for place, pieces in enumerate(explanation.evidence_by_row(found, firsts, seconds)):
            start = numbers[place], names[firsts[place]], names[seconds[place]]
            for column, value, odds in [*pieces, ("(prior)", None, float(priors[place]))]:
                lines.append((*start, str(column), None if value is None else str(value), odds))
        yield pl.DataFrame(lines, schema=_EVIDENCE_COLUMNS, orient="row")
