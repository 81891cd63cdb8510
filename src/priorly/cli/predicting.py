"""The commands that apply a model to rows: predict and evaluate."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.progress import progress
from priorly._runtime.threads import spans
from priorly._runtime.workers import reading_for
from priorly.cli.deciding import MOST_PROBABLE, Deciding
from priorly.cli.destinations import check_destination
from priorly.cli.models import target_of, with_priors
from priorly.cli.options import AS_FOUND, Files, Format, Json
from priorly.cli.terminal import print_result
from priorly.data.files import Batch, Reader, write_table
from priorly.data.files.batch import table_of, with_strings
from priorly.errors import PriorlyError
from priorly.evaluation.decision import ABSTAIN, Decision
from priorly.model import storage
from priorly.model.model import Model
from priorly.model.reasons import reason_columns
from priorly.training.streaming.files import reader_for

_BATCH_SCORES = 2_000_000
_MOST_REASONS = 100


def predict(
    model: str,
    data: list[str],
    /,
    *,
    keep: list[str] | None = None,
    reasons: int = 0,
    out: str | None = None,
    form: Format = None,
    deciding: Deciding = MOST_PROBABLE,
    files: Files = AS_FOUND,
) -> None:
    """Give each row's class and probabilities, one row for each data row, in order.

    Parameters
    ----------
    model
        The model file.
    data
        Files or patterns. "-" is standard input.
    keep
        A column to copy in front of the predictions. Repeatable.
    reasons
        Also give up to this many main reasons for each prediction, in words and in log-odds.
    out
        The file to write, in place of standard output.
    form
        What to write, if not what the ending of --out says, or else CSV.
    """
    if not 0 <= reasons <= _MOST_REASONS:
        raise PriorlyError(f"--reasons is {reasons}. Give a number from 0 to {_MOST_REASONS}.")
    classifier = with_priors(storage.load(model), deciding.prior)
    reader = reader_for(classifier, data, files, keep=tuple(keep or ()))
    check_destination(out, reader, model, deciding.choose_on)
    decision = deciding.decision(classifier, files)

    def work() -> None:
        write_table(_predictions(classifier.model, reader, decision, reasons), out, form)

    shown = progress("Predicting", reader.progress, beside_output=out in (None, "-"))
    with reading_for("predict", reader.size), shown:
        work() if out in (None, "-") else reader.settled(work)


def evaluate(
    model: str,
    data: list[str],
    /,
    *,
    target: str | None = None,
    as_json: Json = False,
    deciding: Deciding = MOST_PROBABLE,
    files: Files = AS_FOUND,
) -> None:
    """Score a model on labelled rows: accuracy, cross entropy, AUC, confusion matrix and more.

    Parameters
    ----------
    model
        The model file.
    data
        Files of labelled rows. "-" is standard input.
    target
        The column of classes, if it is not named as in training.
    as_json
        Print JSON in place of tables.
    """
    from priorly.evaluation import Evaluator

    classifier = with_priors(storage.load(model), deciding.prior)
    reader = reader_for(classifier, data, files, target=target_of(classifier, target))
    fitted, decision = classifier.model, deciding.decision(classifier, files, reader)

    def work() -> Evaluator:
        evaluator = Evaluator(fitted.classes, decision)
        for batch in filter(len, _batches(fitted, reader)):
            labels = batch.cells[str(reader.target)]
            rows = table_of(batch.cells.drop(labels.name))
            evaluator.add(fitted.predict_log_proba(rows), with_strings(labels.to_frame())[:, 0])
        return evaluator

    with reading_for("predict", reader.size), progress("Evaluating", reader.progress):
        evaluator = reader.settled(work)
    print_result(evaluator.result(), as_json=as_json)


def _batches(model: Model, reader: Reader) -> Iterator[Batch]:
    """The reader's batches, cut so that their scores stay small however many classes there are."""
    for batch in reader.batches():
        for rows in spans(len(batch), _BATCH_SCORES // len(model.classes)):
            yield batch[rows]


def _predictions(
    model: Model, reader: Reader, decision: Decision, reasons: int
) -> Iterator[pl.DataFrame]:
    labels = model.classes.tolist()
    names = ["prediction", *(f"p_{label}" for label in labels)]
    choices = pl.Series(
        [*labels, None], dtype=pl.Enum(labels) if isinstance(labels[0], str) else None
    )
    for batch in _batches(model, reader):
        chosen, probabilities = _decided(model, batch, decision)
        columns = [
            choices.gather(np.where(chosen == ABSTAIN, len(labels), chosen)),
            *probabilities.T,
        ]
        added = dict(zip(names, columns, strict=True))
        if reasons:
            added |= reason_columns(model, batch.table, chosen, reasons)
        kept = {f"input_{c.name}" if c.name in added else c.name: c for c in batch.kept}
        yield pl.DataFrame(kept | added)


def _decided(model: Model, batch: Batch, decision: Decision) -> tuple[Integers, Floats]:
    logs = model.predict_log_proba(batch.table) if batch else np.empty((0, len(model.classes)))
    return decision.choose(logs, model.classes), np.exp(logs)
