"""Our vectorised exp, log and matrix routines answer to NumPy's."""

import numpy as np
import pytest

from priorly._runtime.kernels.softmax import normalise
from priorly._runtime.products import in_bands
from priorly.model.families.counts import log_proportions
from priorly.model.statistics.correlation import whitening


def test_logs_over_the_whole_range():
    values = np.r_[np.geomspace(5e-324, 1e200, 50_000), np.linspace(0.5, 2, 50_001)][:, None]
    logs, _ = log_proportions(values, np.zeros((1, 1)), np.ones(1))
    np.testing.assert_allclose(logs, np.log(values), rtol=1e-15, atol=0)


def test_probabilities_down_to_the_smallest_number():
    gaps = np.r_[np.linspace(0, 800, 100_000), np.inf]
    scores = np.c_[0 * np.arange(len(gaps)), -gaps]
    assert normalise(scores, np.zeros(2), False)
    expected = np.exp(-gaps) / (1 + np.exp(-gaps))
    np.testing.assert_allclose(scores[:, 1], expected, rtol=2e-15, atol=1e-323)


@pytest.mark.parametrize("shape", [(100, 33), (256, 32), (1000, 50)])
def test_cross_products_in_bands_are_exact_for_integers(shape):
    X = np.random.default_rng(0).integers(-9, 10, shape)
    np.testing.assert_array_equal(in_bands(X.astype(float)), X.T @ X)


def test_wide_covariances_are_whitened_by_the_inverse_of_their_cholesky_factor():
    X = np.random.default_rng(0).normal(size=(2, 300, 151)) * np.geomspace(1e-3, 1e3, 151)
    covariances = X.mT @ X
    found = whitening(covariances) @ np.linalg.cholesky(covariances)
    np.testing.assert_allclose(found, [np.eye(151)] * 2, atol=1e-12)


@pytest.mark.parametrize("row", [[0, np.nan], [0, -np.nan], [-np.nan, 0], [0, np.inf]])
def test_a_score_that_is_no_number_gives_no_probabilities(row):
    assert not normalise(np.array([[0, 1], row]), np.zeros(2), False)
