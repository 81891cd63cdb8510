"""Files read by the workers of a cluster: a task for each file, or each stretch of Parquet."""

import copy
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import dask
from distributed import Client, KilledWorker

from priorly.data.files import Reader
from priorly.data.files.formats.parquet import is_parquet, parquet_height
from priorly.data.files.reader import Retyped
from priorly.data.files.sources import Source
from priorly.errors import PriorlyError, notify
from priorly.training.dask.tasks import finished, shared, task
from priorly.training.streaming.files import labelled_batches
from priorly.training.streaming.fitting import Rows
from priorly.training.streaming.passes import Pass, Result

PIECE_ROWS = 1_000_000
_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Compute on the scheduler at this address, and report its failures as ours."""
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


@dataclass(frozen=True)
class ClusterFiles(Rows):
    """A reader's files. Workers decide nothing alone: what one finds out is settled here."""

    reader: Reader
    dropped: tuple[str, ...] = ()

    def run(self, work: Pass[Any, Result]) -> Result:
        # Reading the first batch here also settles the names and notations for every worker.
        first = next(labelled_batches(self.reader, self.dropped), None)
        prepared = shared(work.prepared(first) if work.needs_first_batch else work)
        pieces = [piece for source in self.reader.sources for piece in _pieces(source)]
        while True:
            files = shared(self)
            reads = [
                task(ClusterFiles._read, files, prepared, shared(piece), number, len(pieces))
                for number, piece in enumerate(pieces)
            ]
            total = finished(prepared, [read[0] for read in reads])
            try:
                result, findings = dask.compute(total, [read[1] for read in reads])
            except Retyped:
                self.reader.survey()
                raise
            # If one worker met "Spam" first and another "spam", they made two classes: run again.
            if self._adopt(findings):
                return result

    def _read(
        self, work: Pass[Any, Any], piece: Source, number: int, n_pieces: int
    ) -> tuple[Any, "_Findings"]:
        reader, piece = copy.deepcopy((self.reader, piece))
        reader.sources, reader.may_survey = [piece], False
        partial = work.read(labelled_batches(reader, self.dropped), number, n_pieces)
        spellings = [column.spellings for column in reader.columns]
        notices = [*piece.told.values(), *(n for each in spellings for n in each.told.values())]
        return partial, _Findings(notices, [each.by_key for each in spellings])

    def _adopt(self, findings: list["_Findings"]) -> bool:
        """Learn the workers' spellings of levels. False if they differ, so a pass must repeat."""
        for notice in dict.fromkeys(notice for found in findings for notice in found.notices):
            notify(notice)
        agreements = [
            column.spellings.adopt(chosen)
            for found in findings
            for column, chosen in zip(self.reader.columns, found.spellings, strict=True)
        ]
        return all(agreements)


@dataclass(frozen=True)
class _Findings:
    """What a worker has to report, and for each column how it spelled the levels."""

    notices: list[str]
    spellings: list[dict[str, str]]


def _pieces(source: Source) -> list[Source]:
    if source.is_temporary:
        raise PriorlyError(f"Workers cannot read {source.name}. Save it to a file that they see.")
    if source.named or not is_parquet(source):
        return [source]
    starts = range(0, max(1, parquet_height(source)), PIECE_ROWS)
    return [replace(source, part=(start, PIECE_ROWS)) for start in starts]
