"""Progress for a person who is waiting."""

import os
import pty
import sys
import time

import pytest

from priorly._runtime import progress as module
from priorly._runtime.progress import progress


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(module, "_QUIET_SECONDS", 0.001)


def test_a_terminal_shows_a_bar_for_each_job(monkeypatch):
    screen, keyboard = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(keyboard, "w") as stream, os.fdopen(screen, "rb", 0) as shown:
        monkeypatch.setattr(sys, "stderr", stream)
        with progress("Fitting", lambda: (25, 100)), progress("Encoding", lambda: (3, 4)):
            text = b""
            while b"75%" not in text:
                text += shown.read(1000)
    assert b"Fitting" in text and b"25%" in text and b"Encoding" in text


@pytest.mark.parametrize("in_notebook", [True, False])
def test_a_notebook_shows_a_line_and_a_log_nothing(in_notebook, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    if not in_notebook:
        monkeypatch.delitem(sys.modules, "ipykernel")
    with progress("Encoding", lambda: (3, 4)):
        time.sleep(0.3)
    assert ("\rEncoding:  75%" in capsys.readouterr().err) == in_notebook
