"""When kernels are compiled, and that their cache neither stops a run nor serves old code."""

import errno
import logging
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest

from priorly import AutoBayes, GaussianNB, LinearDiscriminantAnalysis, datasets
from priorly._runtime import compiling
from priorly.cli import main

SOURCE = """
from priorly._runtime.compiling import Constant, kernel

@kernel()
def scale(values, unrolled: Constant = ()):
    total = 0.0
    for i in range(len(values)):
        total += FACTOR * values[i]
    return total
"""
ONES = np.ones(3)


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    """Makes the kernel as a new process would find it. FACTOR stands for an imported constant."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PRIORLY_COMPILE", "always")

    def make(factor=2, source=SOURCE):
        path = tmp_path / "loops.py"
        path.write_text(source)
        return runpy.run_path(path, {"FACTOR": factor}, run_name="__main__")["scale"]

    return make


@pytest.fixture
def compilations(caplog):
    caplog.set_level(logging.INFO, "priorly.compiling")
    return lambda: sum(record.name == "priorly.compiling" for record in caplog.records)


def test_the_cache_serves_only_current_code(new_kernel, compilations):
    assert [new_kernel()(ONES, ()), new_kernel()(ONES, ()), compilations()] == [6, 6, 1]
    assert new_kernel(factor=3)(ONES, ()) == 9
    assert new_kernel(source=SOURCE.replace("+=", "-="))(ONES, ()) == -6


def test_a_damaged_entry_is_compiled_again(new_kernel, tmp_path, compilations):
    new_kernel()(ONES, ())
    [entry] = tmp_path.glob("cache/*/*.kernel")
    for damaged in b"", entry.read_bytes()[:-100]:
        entry.write_bytes(damaged)
        assert [new_kernel()(ONES, ()), new_kernel()(ONES, ())] == [6, 6]
    assert compilations() == 3


def test_a_full_disk_or_no_folder_does_not_stop_a_run(new_kernel, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", fail)
        assert new_kernel()(ONES, ()) == 6
    assert not list(tmp_path.glob("cache/*/*"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", os.devnull)
    assert new_kernel()(ONES, ()) == 6


def test_compiling_waits_for_work_that_repays_it(new_kernel, monkeypatch, compilations):
    monkeypatch.setenv("PRIORLY_COMPILE", "auto")
    scale, many = new_kernel(), np.ones(1_000_000)
    assert (scale(ONES, ()), compilations()) == (6, 0)
    assert (scale(many, ()), compilations()) == (2e6, 1)
    many.flags.writeable = False
    assert (scale(many, ()), compilations()) == (2e6, 1)


@pytest.mark.parametrize("make", [GaussianNB, LinearDiscriminantAnalysis])
def test_unrolled_kernels_give_the_same_answers(make, monkeypatch):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    X[::7, 1], y = np.nan, X[:, 0] > 0
    answers = []
    monkeypatch.setenv("PRIORLY_COMPILE", "auto")
    for rows_to_unroll, length in (np.inf, 0), (0, 3):
        monkeypatch.setattr(compiling, "_ROWS_TO_UNROLL", rows_to_unroll)
        assert len(compiling.narrow(X)) == length
        answers.append(make().fit(X, y).predict_proba(X))
    np.testing.assert_allclose(*answers, atol=1e-12)


def test_a_small_job_in_the_library_does_not_start_numba(monkeypatch):
    script = """
import sys, numpy as np, priorly
from sklearn import datasets, naive_bayes
X, y = datasets.load_iris(return_X_y=True)
ours = priorly.GaussianNB().fit(X, y).predict_proba(X)
theirs = naive_bayes.GaussianNB(var_smoothing=0).fit(X, y).predict_proba(X)
print(np.allclose(ours, theirs, 0, 1e-12), "numba" in sys.modules)
"""
    monkeypatch.delenv("PRIORLY_COMPILE")
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True False\n"


def test_the_compile_command_leaves_nothing_to_compile(compilations, capsys):
    assert main(["compile"]) == 0
    assert "The compiled kernels are in" in capsys.readouterr().err
    before, table = compilations(), datasets.default()[:2000]
    AutoBayes().fit(table, "default").predict_proba(table)
    assert compilations() == before
