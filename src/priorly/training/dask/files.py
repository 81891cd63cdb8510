"""Files read by the workers of a cluster: a task for each file, or each stretch of Parquet."""

import copy
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import dask
from distributed import Client, KilledWorker

from priorly.data.files import Reader
from priorly.data.files.formats.parquet import is_parquet, parquet_height
from priorly.data.files.reader import Retyped
from priorly.data.files.sources import Source
from priorly.errors import PriorlyError, notify
from priorly.model.classifier import Classifier
from priorly.model.fitting import Recipe, Summary
from priorly.training.dask.tree import Runner, Work, count_pieces, fit_pieces, task
from priorly.training.streaming.files import adapt, labelled_batches, with_file_formats
from priorly.training.streaming.passes import guess_plan

PIECE_ROWS = 1_000_000
_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise PriorlyError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            yield
        except (KilledWorker, CancelledError, ImportError, RuntimeError) as error:
            raise PriorlyError(
                f"The cluster failed: {error} Its scheduler and workers need this version of "
                "priorly, and enough memory."
            ) from None


def fit_files(recipe: Recipe, reader: Reader) -> Classifier:
    def work() -> Classifier:
        adapted, dropped = adapt(recipe, reader)
        guess = guess_plan(adapted, next(labelled_batches(reader, dropped), None))
        return fit_pieces(adapted, dask.delayed(guess, traverse=False), _runner(reader, dropped))

    return with_file_formats(_settled(reader, work), reader)


def count_files(classifier: Classifier, reader: Reader) -> Summary:
    next(reader.batches())  # the first batch settles the names and notations
    return _settled(reader, lambda: count_pieces(classifier.plan, _runner(reader, ())))


def _settled(reader: Reader, work: Callable[[], Any]) -> Any:
    """Workers see only their own rows, so it falls to the caller to choose the types anew."""
    try:
        return work()
    except Retyped:
        reader.survey()
        return work()


def _runner(reader: Reader, dropped: tuple[str, ...]) -> Runner:
    pieces = [piece for source in reader.sources for piece in _pieces(source)]

    def run(work: Work, plan: Any, finish: Callable[[list[Any]], Any]) -> Any:
        shared = dask.delayed(reader, traverse=False)
        reads = [
            task(
                _read,
                work,
                plan,
                shared,
                dask.delayed(piece, traverse=False),
                dropped,
                n,
                len(pieces),
            )
            for n, piece in enumerate(pieces)
        ]
        result, findings = dask.compute(finish([read[0] for read in reads]), [r[1] for r in reads])
        for notice in dict.fromkeys(notice for notices, _ in findings for notice in notices):
            notify(notice)
        agreements = [
            column.spellings.adopt(chosen)
            for _, spellings in findings
            for column, chosen in zip(reader.columns, spellings, strict=True)
        ]
        # If one worker met "Spam" first and another "spam", they would make two classes.
        return result if all(agreements) else run(work, plan, finish)

    return run


def _pieces(source: Source) -> list[Source]:
    if source.is_temporary:
        raise PriorlyError(f"Workers cannot read {source.name}. Save it to a file that they see.")
    if source.named or not is_parquet(source):
        return [source]
    starts = range(0, max(1, parquet_height(source)), PIECE_ROWS)
    return [replace(source, part=(start, PIECE_ROWS)) for start in starts]


def _read(
    work: Work, plan: Any, reader: Reader, piece: Source, dropped: Any, number: int, count: int
) -> tuple[Any, Any]:
    reader, piece = copy.deepcopy((reader, piece))
    reader.sources, reader.may_survey = [piece], False
    result = work(plan, labelled_batches(reader, tuple(dropped)), number, count)
    spellings = [column.spellings for column in reader.columns]
    notices = [*piece.told.values(), *(n for column in spellings for n in column.told.values())]
    return result, (notices, [column.by_key for column in spellings])
