"""What AutoBayes learns, set beside the probabilities that made the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from priorly import AutoBayes


def excess_loss(X, probabilities, rows, random):
    """Expected log-loss above the best possible, on the rows after the first `rows`."""
    y = (random.random(len(X))[:, None] > probabilities.cumsum(axis=1)).sum(axis=1)
    logs = AutoBayes().fit(X[:rows], y[:rows]).predict_log_proba(X[rows:])
    return (probabilities[rows:] * (np.log(probabilities[rows:]) - logs)).sum(axis=1).mean()


def binary(odds):
    return np.c_[expit(-odds), expit(odds)]


SHAPES = {
    "line": (lambda X: X[:, :3].sum(axis=1), 0.015),
    "wave": (lambda X: 2 * np.sin(2 * X[:, 0]), 0.025),
    "saddle": (lambda X: 2 * X[:, 0] * X[:, 1], 0.03),
    "corner": (lambda X: np.where((X[:, :3] > -0.3).all(axis=1), 2.0, -2.0), 0.04),
    "rare": (lambda X: 1.5 * X[:, 0] - 5, 0.01),
    "nothing": (lambda X: 0 * X[:, 0], 0.005),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("skewed", [False, True])
def test_it_comes_close_to_the_true_probabilities(shape, skewed):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 8))
    odds, allowed = SHAPES[shape]
    assert excess_loss(np.exp(2 * X) if skewed else X, binary(odds(X)), 3000, random) < allowed


def test_copied_columns_are_not_counted_twice():
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    assert excess_loss(np.tile(x[:, None], 12), binary(x), 1500, random) < 0.01


def test_copied_rows_do_not_vouch_for_themselves():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 4)), random.integers(2, size=300)
    model = AutoBayes().fit(X.repeat(5, axis=0), y.repeat(5))
    assert np.abs(model.predict_proba(random.normal(size=(500, 4))) - 0.5).mean() < 0.08


@pytest.mark.parametrize("weight", [1, 0.001])
def test_few_possible_rows_still_teach(weight):
    X = np.array([[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)] * 40)
    y = X.sum(axis=1) % 2
    probabilities = AutoBayes().fit(X, y, np.full(320, weight)).predict_proba(X)
    assert probabilities[np.arange(320), y].min() > 0.9


@pytest.mark.parametrize("shops", [20, 200])
def test_repeated_rows_with_mixed_labels_are_separate_draws(shops):
    random = np.random.default_rng(0)
    attributes, effects = random.normal(size=(shops, 6)), 2 * random.normal(size=shops)
    shop = random.integers(shops, size=6000)
    assert excess_loss(attributes[shop], binary(effects[shop]), 5000, random) < 0.03


@pytest.mark.parametrize("weights", [(1, 99), (0.505, 50)])
def test_a_rare_class_weighted_up_is_not_memorised(weights):
    random = np.random.default_rng(0)
    y, truth = (np.arange(2000) < 20) * 1, np.arange(2000) % 2
    X, fresh = (random.normal(size=(2000, 10)) + 0.2 * labels[:, None] for labels in (y, truth))
    logs = AutoBayes().fit(X, y, np.array(weights)[y]).predict_log_proba(fresh)
    assert -logs[np.arange(2000), truth].mean() < 0.78


@pytest.mark.parametrize("spread", [0, 2500])
def test_weighted_levels_of_noise_are_not_memorised(spread):
    random = np.random.default_rng(0)
    X, y = random.choice(["a", "b", "c"], (800, 5)), random.integers(2, size=300)
    model = AutoBayes().fit(X[:300], y, 5 + spread * random.random(300))
    assert -model.predict_log_proba(X[300:]).mean() < np.log(2) + 0.04


@pytest.mark.parametrize("shape", [(2, 1), (4, 5), (10, 50)])
def test_a_handful_of_rows_gives_little_confidence(shape):
    random, y = np.random.default_rng(0), np.arange(shape[0]) % 2
    models = [AutoBayes().fit(random.normal(size=shape), y) for _ in range(8)]
    fresh = random.normal(size=(200, shape[1]))
    assert -np.mean([model.predict_log_proba(fresh) for model in models]) < 0.85


def test_many_idle_columns_do_not_make_it_confident():
    random = np.random.default_rng(0)
    assert excess_loss(random.normal(size=(700, 2000)), np.full((700, 2), 0.5), 200, random) < 0.04


def test_many_classes():
    random = np.random.default_rng(0)
    means = random.normal(size=(200, 6))
    X = means[random.integers(200, size=7000)] + random.normal(size=(7000, 6))
    probabilities = softmax(X @ means.T - (means**2).sum(axis=1) / 2, axis=1)
    assert excess_loss(X, probabilities, 6000, random) < 0.25


def test_many_levels():
    random = np.random.default_rng(0)
    levels, effects = random.integers(400, size=(2, 14_000)), random.normal(size=400)
    X = pd.DataFrame({"shop": levels[0], "idle": levels[1]}).astype("category")
    assert excess_loss(X, binary(effects[levels[0]]), 12_000, random) < 0.025


def test_a_gap_is_evidence_where_training_had_gaps():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    gaps = random.random(3000) < 0.3
    X[gaps, 0] = np.nan
    assert excess_loss(X, binary(np.where(gaps, 2.0, -1.0)), 2000, random) < 0.01


def test_a_gap_that_training_never_saw_is_left_out():
    random = np.random.default_rng(0)
    y = random.integers(2, size=4000)
    X = random.normal(size=(4000, 3)) + y[:, None]
    query = np.where([True, False, False], np.nan, X)
    probabilities = AutoBayes().fit(X, y).predict_proba(query)[:, 1]
    assert np.abs(probabilities - expit(X[:, 1] + X[:, 2] - 1)).mean() < 0.05


def test_losing_the_decisive_columns_leaves_honest_doubt():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    model = AutoBayes().fit(random.normal(size=(1000, 3)) + y[:, None] * [0.5, 4, 4], y)
    x = np.linspace(-1.5, 2, 8)
    probabilities = model.predict_proba(np.c_[x, np.full((8, 2), np.nan)])[:, 1]
    assert_allclose(probabilities, expit(0.5 * x - 0.125), atol=0.12)


def test_ten_rows_are_enough():
    X, y = np.c_[[1, 2, 3, 2, 1, 7, 8, 9, 8, 7], [5, 1, 4, 2, 3, 2, 4, 1, 5, 3]], [0] * 5 + [1] * 5
    assert AutoBayes().fit(X, y).predict_proba([[2, 3], [8, 3]]).diagonal().min() > 0.9


def test_rows_sorted_by_class_are_sampled_fairly_and_all_counted():
    sizes = [150_000, 99_900, 100]
    y = np.repeat([0, 1, 2], sizes)
    x = np.random.default_rng(0).normal(size=len(y)) + np.array([0, 1, 4])[y]
    model, query = AutoBayes().fit(x[:, None], y), np.linspace(-1, 3, 9)[:, None]
    wanted = softmax(np.log(sizes) - (query - [0, 1, 4]) ** 2 / 2, axis=1)
    assert model.class_count_.tolist() == sizes
    assert_allclose(model.predict_proba(query), wanted, atol=0.03)


def test_text_and_columns_each_add_to_the_other(customers):
    (X, y), (fresh, truth) = customers(1500, 0), customers(1500, 1)

    def loss(columns):
        logs = AutoBayes().fit(X[columns], y).predict_log_proba(fresh[columns])
        return -logs[np.arange(1500), np.searchsorted(["a", "b", "c"], truth)].mean()

    assert loss(["note", "height"]) < min(loss(["note"]), loss(["height"])) - 0.03
