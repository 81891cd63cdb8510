"""The processes that compile ahead of a command, and the list that they work from."""

import subprocess
import sys
import time

import pytest
from usual_signatures import listing

from priorly._runtime import workers
from priorly._runtime.dispatcher import KernelDispatcher
from priorly._runtime.processes import command_calling
from priorly._runtime.signatures import USUAL_SIGNATURES, Signature, usual_signatures
from priorly._runtime.threads import thread_limit
from priorly.cli import main

SMALL = [each for each in usual_signatures() if each.name in ("mark_codes", "add_offsets")]


@pytest.fixture(autouse=True)
def two_small_kernels(monkeypatch):
    monkeypatch.setattr(workers, "usual_signatures", lambda job: SMALL)
    with thread_limit(2):
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


def as_worker(monkeypatch, *command):
    monkeypatch.setattr(workers, "command_calling", lambda *_: command)


def is_cached(signature):
    kernel, types = signature.resolved()
    return KernelDispatcher(kernel).stored.read(types) is not None


def test_the_usual_signatures_are_those_that_the_jobs_use():
    found, listed = listing().splitlines(), USUAL_SIGNATURES.read_text().splitlines()
    assert set(found) == set(listed), "run `make signatures`"


def test_a_signature_gives_back_its_kernel_and_types():
    for signature in usual_signatures():
        assert Signature.of(*signature.resolved()) == signature


def test_a_worker_compiles_what_the_command_has_not_taken(empty_cache, monkeypatch):
    # At its usual priority it would starve beside the other tests.
    program = "import os; del os.nice; from priorly._runtime.worker import serve; serve()"
    as_worker(monkeypatch, sys.executable, "-c", program)
    with workers.compiling_ahead("job") as running:
        assert list(running.own_share(SMALL[0])) == []
        while running.processes[0].poll() is None:
            time.sleep(0.05)
    assert list(map(is_cached, SMALL)) == [False, True]


def test_the_command_works_on_while_a_worker_is_stuck(empty_cache, monkeypatch):
    as_worker(monkeypatch, sys.executable, "-c", "import time; print(flush=True); time.sleep(60)")
    monkeypatch.setattr(workers, "_SECONDS_TO_WAIT", 0.01)
    with workers.compiling_ahead("job", is_long=True) as running:
        while not running.taken:
            time.sleep(0.01)
        assert list(running.own_share(SMALL[0])) == [SMALL[1]]
    assert running.processes[0].returncode is not None


@pytest.mark.parametrize("command", [["no-such-python"], [sys.executable, "-c", "print()"]])
def test_the_cache_fills_though_workers_fail(command, empty_cache, monkeypatch):
    as_worker(monkeypatch, *command)
    monkeypatch.setattr("priorly.cli.compiling.usual_signatures", lambda: SMALL)
    assert main(["compile"]) == 0
    assert list(map(is_cached, SMALL)) == [True, True]


def test_no_worker_starts_if_nothing_is_to_be_compiled(empty_cache, monkeypatch):
    monkeypatch.setenv("PRIORLY_COMPILE", "never")
    with workers.compiling_ahead("job", is_long=True) as running:
        assert running.processes == []


def test_another_process_runs_only_what_it_imports(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('unasked')")
    (tmp_path / "wanted.py").write_text("def greet(): print('asked')")
    monkeypatch.syspath_prepend(tmp_path)
    command = command_calling("wanted", "greet")
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "asked\n"
