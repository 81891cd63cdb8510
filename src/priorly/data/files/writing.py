"""Tables out: CSV, TSV, JSON Lines or Parquet, batch by batch, and never half a file."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from queue import Full, Queue
from typing import Any

import polars as pl

from priorly._runtime.atomic import replacing, start_saving
from priorly.errors import PriorlyError

_FORMATS = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_NOT_WRITTEN = (".xlsx", ".xls", ".xlsm", ".ods", ".json", ".zip", ".feather", ".arrow")
_FORMULA = r"^(?:[\t\r]|\s*[-+=@＝＋－＠])"
_HARMLESS = r"^\s*[-+]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)?\s*$"


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame],
    path: str | os.PathLike[str] | None = None,
    form: str | None = None,
) -> None:
    """Write batches of one table to a file, or to standard output for None or "-".

    `form` is csv, tsv, jsonl or parquet; by default the file's ending decides, and .gz compresses.
    In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    frames = [frames] if isinstance(frames, pl.DataFrame) else frames
    name = "-" if path is None else os.fspath(path)
    form = form or _format_of(name)
    with ExitStack() as stack:
        stream: Any = sys.stdout.buffer if name == "-" else stack.enter_context(replacing(name))
        if name.lower().endswith(".gz") and form != "parquet":
            stream = stack.enter_context(gzip.GzipFile("", "wb", 3, stream, mtime=0))
        if form == "parquet":
            _write_parquet(iter(frames), stream)
        else:
            on_terminal = name == "-" and stream.isatty()
            for number, pieces in enumerate(_encoded_batches(frames, form, on_terminal)):
                if number and name != "-":
                    start_saving(stream)
                for piece in pieces:
                    _write_all(stream, piece)
        stream.flush()


def guarded(texts: pl.Series) -> pl.Series:
    """Text that a spreadsheet shows instead of running. Numbers and lone signs stay as they are.

    >>> guarded(pl.Series(["=1+1", "-5", "+", "@home", "a"])).to_list()
    ["'=1+1", '-5', '+', "'@home", 'a']
    """
    if isinstance(texts.dtype, pl.Enum):
        return guarded(texts.dtype.categories).gather(texts.to_physical()).alias(texts.name)
    texts = texts.cast(pl.String)
    if not (risky := texts.str.contains(_FORMULA)).any():
        return texts
    risky &= ~texts.str.contains(_HARMLESS) | texts.str.contains(r"^[\t\r]")
    return ("'" + texts).zip_with(risky.fill_null(False), texts).alias(texts.name)


def _format_of(name: str) -> str:
    ending = Path(name.lower().removesuffix(".gz")).suffix
    if ending in _NOT_WRITTEN:
        raise PriorlyError(f"{name}: {ending} is not written. Use .csv, .tsv, .jsonl or .parquet.")
    return _FORMATS.get(ending, "csv")


def _encoded_batches(
    frames: Iterable[pl.DataFrame], form: str, on_terminal: bool
) -> Iterator[list[bytes]]:
    """Each batch is turned into text while the caller makes the next."""
    with ThreadPoolExecutor(1) as helper:
        pending: list[Future[list[bytes]]] = []
        for number, frame in enumerate(frames):
            pending.append(helper.submit(_encoded, frame, form, number == 0, on_terminal))
            if len(pending) > 1:
                yield pending.pop(0).result()
        yield from (pieces.result() for pieces in pending)


class _Pieces(list[bytes]):
    """Takes Polars' output. It would report a full disk or a closed pipe without its number."""

    def write(self, data: bytes) -> int:
        self.append(data)
        return len(data)

    def flush(self) -> None:
        pass


def _encoded(frame: pl.DataFrame, form: str, header: bool, on_terminal: bool) -> list[bytes]:
    buffer: Any = _Pieces()
    if form == "jsonl":
        frame.write_ndjson(buffer)
        return buffer
    if odd := [c.name for c in frame if c.dtype.is_nested() or c.dtype in (pl.Duration, pl.Binary)]:
        raise PriorlyError(f"CSV cannot hold column {odd[0]!r}. Give --format parquet.")
    separator = "\t" if form == "tsv" else ","
    if header:
        names = pl.DataFrame([guarded(pl.Series(frame.columns)).to_list()], orient="row")
        names.write_csv(buffer, include_header=False, separator=separator)
    texts = (pl.String, pl.Categorical, pl.Enum)
    frame = pl.DataFrame([guarded(c) if isinstance(c.dtype, texts) else c for c in frame])
    # Spelled as in the column names p_True and p_False.
    frame = frame.with_columns(pl.col(pl.Boolean).cast(pl.String).str.to_titlecase())
    frame.write_csv(buffer, include_header=False, separator=separator)
    return [_printable(b"".join(buffer))] if on_terminal else buffer


def _printable(text: bytes) -> bytes:
    from priorly._runtime.display import printable

    lines = (line.split("\t") for line in text.decode().split("\n"))
    return "\n".join("\t".join(map(printable, cells)) for cells in lines).encode()


def _write_all(stream: Any, data: bytes) -> None:
    """Unbuffered standard output may take only some of the bytes, and say nothing."""
    rest = memoryview(data)
    while rest:
        rest = rest[stream.write(rest) :]


def _write_parquet(frames: Iterator[pl.DataFrame], stream: Any) -> None:
    """Polars pulls batches on a thread of its own, so that errors and Ctrl-C arise on this one."""
    from polars.io.plugins import register_io_source

    first, sink = next(frames), _Sink(stream)
    waiting: Queue[pl.DataFrame | None] = Queue(1)
    query = register_io_source(lambda *_: _taken(waiting), schema=first.schema)
    with ThreadPoolExecutor(1) as helper:
        writing = helper.submit(query.sink_parquet, sink)  # type: ignore[arg-type]

        def hand_over(frame: pl.DataFrame | None) -> None:
            while not writing.done():
                with suppress(Full):
                    return waiting.put(frame, timeout=0.1)
            return None

        try:
            for frame in chain([first], frames):
                hand_over(frame.cast(first.schema))
                if sink.failure or writing.done():
                    break
        finally:
            hand_over(None)
    if sink.failure:
        raise sink.failure
    writing.result()


def _taken(waiting: Queue[pl.DataFrame | None]) -> Iterator[pl.DataFrame]:
    while (frame := waiting.get()) is not None:
        yield frame


class _Sink:
    """Keeps a failure to write from Polars, which would report it without its error number."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.failure: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            if not self.failure:
                _write_all(self.stream, data)
        except OSError as error:
            self.failure = error
        return len(data)

    def flush(self) -> None:
        pass
