"""Parsing documents on several cores.

The `email` package holds the interpreter's lock, so the other cores get processes. They are
started afresh: `multiprocessing` would either fork beside Polars' threads or run the caller's
script again.
"""

import pickle
import subprocess
import sys
from contextlib import ExitStack, suppress

from priorly._runtime.processes import command_calling
from priorly.data.mail.documents import Document
from priorly.data.mail.message import Cells, message_cells, text_cells

# Fewer messages than this are parsed before a process has started.
_MESSAGES_A_PROCESS = 200
_MOST_PROCESSES = 8


class Parsers(ExitStack):
    """This process, and helpers that start when a batch needs them and end with the block."""

    def __init__(self, cores: int, encoding: str | None) -> None:
        super().__init__()
        self.cores, self.encoding = min(cores, _MOST_PROCESSES), encoding
        self.helpers: list[subprocess.Popen[bytes]] = []

    def parse(self, batch: list[Document]) -> list[Cells]:
        messages = sum(document.is_message for document in batch)
        while len(self.helpers) + 1 < min(self.cores, messages // _MESSAGES_A_PROCESS):
            self.helpers.append(self._start_helper())
        step = len(self.helpers) + 1
        for place, helper in enumerate(self.helpers, 1):
            assert helper.stdin
            pickle.dump((batch[place::step], self.encoding), helper.stdin)
            helper.stdin.flush()
        cells = [Cells()] * len(batch)
        cells[::step] = _parse(batch[::step], self.encoding)
        for place, helper in enumerate(self.helpers, 1):
            assert helper.stdout
            cells[place::step] = pickle.load(helper.stdout)
        return cells

    def _start_helper(self) -> "subprocess.Popen[bytes]":
        helper = subprocess.Popen(
            command_calling(__name__, "serve"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # an interrupt is for the caller to handle
        )
        self.enter_context(helper)
        self.callback(helper.kill)
        return helper


def serve() -> None:
    """Parse the batches that arrive on standard input, until it closes."""
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_parse(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _parse(batch: list[Document], encoding: str | None) -> list[Cells]:
    return [
        message_cells(document.data) if document.is_message else text_cells(document.data, encoding)
        for document in batch
    ]
