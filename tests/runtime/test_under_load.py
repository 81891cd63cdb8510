"""Threads, worker processes, forks and missing caches."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from examples import NB, QDA
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_info

from priorly import NaiveBayes
from priorly._runtime.threads import parallel_each, parallel_map, thread_count, thread_limit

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


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


SMALL_JOB = """
from priorly.model.classifier import fit
from priorly.training.recipes import GaussianRecipe
from priorly.data.tables import as_examples
model = fit(GaussianRecipe(), as_examples([[1.0], [3], [6], [9]], [0, 0, 1, 1])).model
print(model.predict_proba([[4.0]])[0, 0])
"""


def expected_chance():
    return pytest.approx(NB().fit([[1], [3], [6], [9]], [0, 0, 1, 1]).predict_proba([[4]])[0, 0])


def test_with_no_writable_cache():
    # Numba then has only a folder that cannot be made, as on a read-only install.
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": os.devnull,
    }
    assert float(run_python(SMALL_JOB, **nowhere)) == expected_chance()


def test_a_small_job_runs_the_kernels_uncompiled():
    code = f"""
import sys, priorly._runtime.compiling
with priorly._runtime.compiling.interpreting_small_jobs():
    exec({SMALL_JOB!r})
assert not {{"numba", "sklearn", "scipy"}} & set(sys.modules)
"""
    assert float(run_python(code)) == expected_chance()
