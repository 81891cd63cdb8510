"""Threads, worker processes, forks and limits on them."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from examples import QDA
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_info, threadpool_limits

from priorly import NaiveBayes
from priorly._runtime.threads import (
    cpu_quota,
    parallel_each,
    parallel_map,
    thread_count,
    thread_limit,
)

Y = np.arange(60_000) % 3
X = np.random.default_rng(0).normal(size=(60_000, 40)) + Y[:, None] / 10
TEXTS = [f"word{row % 7} and word{row % 3}" for row in range(60_000)]


def fit_and_predict(_=None):
    return np.r_[QDA().fit(X, Y).predict_proba(X), NaiveBayes().fit(TEXTS, Y).predict_proba(TEXTS)]


def blas_threads():
    return [library["num_threads"] for library in threadpool_info()]


def test_many_threads_share_one_model_and_restore_blas():
    model, before = QDA().fit(X, Y), blas_threads()
    parts = [X[start::8] for start in range(8)] + [X] * 4
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(model.predict_proba, parts))
    for part, probabilities in zip(parts, results, strict=True):
        np.testing.assert_allclose(probabilities, model.predict_proba(part), atol=1e-14)
    assert blas_threads() == before


def test_joblib_workers_fit_with_one_thread_each():
    jobs = delayed(QDA().fit)(X, Y), delayed(thread_count)()
    model, threads = Parallel(n_jobs=max(2, os.cpu_count()))(jobs)
    np.testing.assert_allclose(model.means_, QDA().fit(X, Y).means_, rtol=0)
    assert threads == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_after_its_parent_used_threads():
    expected = fit_and_predict()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(fit_and_predict).get(timeout=120), expected)


def test_the_earliest_error_is_the_one_raised():
    def fail_from_three(number):
        if number >= 3:
            raise ValueError(number)

    with thread_limit(4):
        with pytest.raises(ValueError, match=r"^3$"):
            parallel_each(fail_from_three, range(50))
        with pytest.raises(ValueError, match=r"^3$"):
            list(parallel_map(fail_from_three, range(50)))


def test_a_thread_predicts_after_the_main_thread_ends(tmp_path):
    script = """
import sys, threading, numpy as np, priorly
X = np.random.default_rng(0).normal(size=(200_000, 10))
model = priorly.GaussianNB().fit(X, X[:, 0] > 0)
expected = model.predict(X)
def late():
    threading.main_thread().join()
    rows = priorly.read_table(sys.argv[1])
    print((model.fit(X, X[:, 0] > 0).predict(X) == expected).all(), len(rows))
threading.Thread(target=late).start()
"""
    for name in "abcd":
        (tmp_path / f"{name}.csv").write_text("x,y\n1,2\n3,4\n")
    command = [sys.executable, "-c", script, tmp_path / "*.csv"]
    assert subprocess.check_output(command, text=True) == "True 8\n"


def test_threadpool_limits_is_respected():
    with threadpool_limits(1):
        used = set(parallel_map(lambda _: threading.get_ident(), range(20)))
    assert used == {threading.get_ident()}


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 1.5),
        ({"cpu.max": "max 100000"}, np.inf),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, np.inf),
        ({}, np.inf),
    ],
)
def test_a_containers_quota(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path) == cores
