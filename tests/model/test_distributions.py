import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorly import PriorlyError
from priorly.model.distributions import Bernoulli, Categorical, Gaussian

seeds = st.integers(0, 10**6)


def random_gaussian(seed, dimensions):
    random = np.random.default_rng(seed)
    root = random.normal(size=(dimensions, dimensions + 3))
    return Gaussian(random.normal(size=dimensions), root @ root.T)


def test_the_labs_gaussians():
    assert Gaussian(0, 1).pdf(0) == pytest.approx(0.3989422804014327, rel=1e-14)
    assert Gaussian(0, 5).pdf(0) == pytest.approx(0.17841241161527713, rel=1e-14)
    assert Gaussian([0, 0], np.eye(2)).pdf([[0, 0], [2, 2]]) == pytest.approx(
        [0.15915494309189535, 0.002915024465028194], rel=1e-14
    )
    assert Gaussian.fit([10, 8, 10, 10, 11, 11]) == Gaussian(10, 1)
    outlier = Gaussian.fit([10, 8, 10, 10, 11, 11, 18])
    assert (outlier.mean, outlier.covariance) == pytest.approx((78 / 7, 426 / 49), rel=1e-14)


@given(seeds, st.sampled_from([1, 2, 3, 9]))
def test_density_over_a_grid_matches_scipy(seed, dimensions):
    gaussian = random_gaussian(seed, dimensions)
    grid = np.random.default_rng(seed).normal(size=(4, 5, dimensions)) * 30
    peer = stats.multivariate_normal(gaussian.mean, gaussian.covariance)
    np.testing.assert_allclose(gaussian.logpdf(grid), peer.logpdf(grid))
    squares = 2 * (peer.logpdf(gaussian.mean) - peer.logpdf(grid))
    np.testing.assert_allclose(gaussian.mahalanobis(grid) ** 2, squares)


def test_units_do_not_matter():
    gaussian, units = random_gaussian(0, 3), np.array([1e-100, 1, 1e100])
    scaled = Gaussian(gaussian.mean * units, gaussian.covariance * np.outer(units, units))
    assert scaled.logpdf(units) == pytest.approx(gaussian.logpdf([1, 1, 1]))
    assert scaled.condition({0: 1e-100, 2: 1e100}).mean == pytest.approx(
        gaussian.condition({0: 1, 2: 1}).mean
    )


def test_far_and_missing_points():
    points = [[np.inf, 0], [1e200, -1e200], [np.nan, 0]]
    np.testing.assert_equal(Gaussian([0, 0], 1).logpdf(points), [-np.inf, -np.inf, np.nan])
    np.testing.assert_equal(Gaussian(0, 1).pdf([np.inf, 1e200, np.nan]), [0, 0, np.nan])


@given(seeds)
def test_joint_is_marginal_times_conditional(seed):
    gaussian, x = random_gaussian(seed, 4), np.random.default_rng(seed).normal(size=4)
    parts = gaussian.marginal([3, 1]).logpdf(x[[3, 1]])
    parts += gaussian.condition({3: x[3], 1: x[1]}).logpdf(x[[0, 2]])
    assert parts == pytest.approx(gaussian.logpdf(x))


@pytest.mark.parametrize("unbiased", [False, True])
def test_fitting_survives_a_distant_origin_and_many_batches(unbiased):
    rows = np.random.default_rng(0).integers(100, size=(70_000, 3)).cumsum(axis=1)
    fitted = Gaussian.fit(rows + 1.7e12, unbiased)
    np.testing.assert_allclose(fitted.covariance, np.cov(rows.T, ddof=int(unbiased)), rtol=1e-10)
    np.testing.assert_allclose(fitted.mean - 1.7e12, rows.mean(axis=0), atol=1e-3)


def test_samples_follow_the_density():
    gaussian = random_gaussian(1, 3)
    draws = gaussian.sample(100_000, random_state=0)
    assert np.array_equal(draws, gaussian.sample(100_000, random_state=0))
    assert stats.kstest(gaussian.mahalanobis(draws) ** 2, "chi2", args=(3,)).pvalue > 0.001
    assert stats.kstest(Gaussian(3, 4).sample(5000, 0), stats.norm(3, 2).cdf).pvalue > 0.001
    assert Bernoulli([0, 0.3, 1]).sample(50_000, 0).mean(0) == pytest.approx([0, 0.3, 1], abs=0.01)
    levels = Categorical({"a": 0, "b": 0.2, "c": 0, "d": 0.8, "e": 0}).sample(50_000, 0)
    assert set(levels) == {"b", "d"}
    assert np.mean(levels == "b") == pytest.approx(0.2, abs=0.01)


def test_bits_multiply_and_certain_bits_are_exact():
    scottish = Bernoulli([1, 4 / 7, 3 / 7, 5 / 7, 3 / 7])
    assert scottish.pdf([1, 0, 1, 1, 0]) == pytest.approx(180 / 2401)
    assert scottish.pdf([0, 1, 1, 1, 1]) == 0
    assert scottish.condition({0: 1, 1: 0, 2: 0, 4: 1}) == Bernoulli(5 / 7)
    np.testing.assert_equal(Bernoulli(0.5).pdf([True, 2, np.nan]), [0.5, 0, np.nan])
    assert Bernoulli.fit([[1, 0], [1, 1], [1, 0]], alpha=1).p == pytest.approx([0.8, 0.4])


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series])
def test_levels_come_in_any_container(wrap):
    fitted = Categorical.fit(wrap(["r", "g", None, "g"]), alpha=1)
    np.testing.assert_allclose(fitted.pdf(wrap(["g", "b", None])), [0.6, 0, np.nan])


def test_unnamed_levels_are_positions():
    assert Categorical([0.25, 0.75]).pdf([[1, 0], [2, 0.5]]).tolist() == [[0.75, 0.25], [0, 0]]


@pytest.mark.parametrize(
    "distribution", [Gaussian(0, 2), Gaussian([0, 1], 2), Bernoulli([0.5]), Categorical([0.1, 0.9])]
)
def test_distributions_are_values(distribution):
    assert pickle.loads(pickle.dumps(distribution)) == distribution
    assert distribution.sample(0).shape == (0, *distribution.shape)


def test_parameters_do_not_alias_the_input():
    mean = np.zeros(2)
    gaussian = Gaussian(mean, 1)
    mean += 1
    assert gaussian.mean.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian(0, 0), "positive variance"),
        (lambda: Gaussian(np.nan, 1), "finite"),
        (lambda: Gaussian([0, 0], [[1, 1], [1, 1]]), "positive definite"),
        (lambda: Gaussian([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Gaussian([0, 0], np.eye(3)), "2 by 2"),
        (lambda: Gaussian([0, 0], 1).pdf([1, 2, 3]), "last axis"),
        (lambda: Gaussian(0, 1).pdf("a"), "real numbers"),
        (lambda: Gaussian([0, 0], 1).marginal([0, -2]), "distinct"),
        (lambda: Gaussian([0, 0], 1).condition({0: 1, 1: 1}), "leave one free"),
        (lambda: Gaussian(0, 1).sample(-1), "whole number"),
        (lambda: Gaussian.fit([0.1, 0.1, 0.1]), "positive variance"),
        (lambda: Gaussian.fit([1, np.nan, 2]), "missing"),
        (lambda: Gaussian.fit([[1, 2], [3, 5]]), "3 rows"),
        (lambda: Bernoulli(1.5), "from 0 to 1"),
        (lambda: Bernoulli.fit([0, 2]), "hold 2"),
        (lambda: Bernoulli([1, 0.5]).condition({0: 0}), "probability 0"),
        (lambda: Categorical([0.5, 0.6]), "sum to 1"),
        (lambda: Categorical([0.5, 0.5], ["a", "a"]), "distinct"),
        (lambda: Categorical([1, 0]).condition([1]), "probability 0"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(PriorlyError, match=message):
        call()
