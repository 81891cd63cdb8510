import itertools
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax
from sklearn.base import clone

import priorly
from priorly import BayesClassifier, Bernoulli, Categorical, Gaussian, Notice, PriorlyError

TILTED = [[2, -1], [-1, 2]]
PAIRS = {
    "lines": {"b": Gaussian(0, 1), "a": Gaussian(1, 4)},
    "shared": {"b": Gaussian([0, 0], TILTED), "a": Gaussian([1, 1], TILTED)},
    "own": {"b": Gaussian([0, 0], TILTED), "a": Gaussian([1, 1], [1, 0.25])},
    "bits": {"b": Bernoulli([0.2, 0.5, 1]), "a": Bernoulli([0.6, 0.4, 0.5])},
    "levels": {"b": Categorical({"x": 0.3, "y": 0.7}), "a": Categorical({"y": 0.1, "z": 0.9})},
    "skewed": {"b": stats.gamma(2), "a": Gaussian(3, 1)},
    "counts": {"b": stats.poisson(2), "a": stats.binom(10, 0.4)},
    "heavy": {"b": stats.multivariate_t([0, 0], df=3), "a": stats.multivariate_normal([1, 1])},
}


def log_density(distribution, X):
    return np.ravel((getattr(distribution, "logpmf", None) or distribution.logpdf)(X))


@pytest.mark.parametrize("name", PAIRS)
def test_predictions_follow_bayes_rule_and_are_explained(name):
    model = BayesClassifier(PAIRS[name], [0.3, 0.7])
    X, _ = model.sample(200, 0)
    joint = np.transpose([log_density(PAIRS[name][k], X) for k in "ab"]) + np.log([0.7, 0.3])
    np.testing.assert_allclose(model.predict_joint_log_proba(X), joint)
    np.testing.assert_allclose(model.predict_proba(X), softmax(joint, axis=1), atol=1e-12)
    evidence = model.explain(X)
    total = evidence.base + evidence.contributions.sum(axis=2)
    np.testing.assert_allclose(softmax(total, axis=1), softmax(joint, axis=1), atol=1e-12)
    for copy in (clone(model), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize("name", PAIRS)
def test_the_bayes_error_is_the_share_of_mistakes_on_its_own_draws(name):
    model = BayesClassifier(PAIRS[name], {"a": 0.7, "b": 0.3})
    X, y = model.sample(50_000, 1)
    error = model.bayes_error(50_000)
    assert (error.standard_error > 0) == (name in ("own", "heavy"))
    assert np.mean(model.predict(X) != y) == pytest.approx(error, abs=0.008)


@pytest.mark.parametrize(
    ("means", "prior", "boundary"),
    [((-1.5, 1.5), 0.5, 0), ((-1.5, 1.5), 0.3, -0.28243262012907167), ((10, 12), 0.5, 11)],
)
def test_the_lectures_boundaries(means, prior, boundary):
    model = BayesClassifier(
        {k: Gaussian(mean, 1) for k, mean in enumerate(means)}, [prior, 1 - prior]
    )
    assert model.boundaries() == pytest.approx([boundary], abs=1e-12)
    error = prior * stats.norm.sf(boundary, means[0]) + (1 - prior) * stats.norm.cdf(
        boundary, means[1]
    )
    assert model.bayes_error() == pytest.approx(error, rel=1e-12)


def test_the_lectures_spam_table():
    words = {0: Bernoulli([0.25, 0.46, 0.01, 0.14]), 1: Bernoulli([0.32, 0.05, 0.53, 0.67])}
    model = BayesClassifier(words)
    assert model.predict_proba([1, 1, 0, 0])[0, 1] == pytest.approx(0.024718953388994803)
    messages = list(itertools.product([0, 1], repeat=4))
    overlap = np.minimum(words[0].pdf(messages), words[1].pdf(messages)).sum()
    assert model.bayes_error() == pytest.approx(overlap / 2)


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_boundaries_and_error_on_a_line_match_a_fine_grid(seed, classes):
    random = np.random.default_rng(seed)
    means, spreads = random.normal(size=classes), random.choice([0.5, 1, 2], classes)
    priors, grid = random.dirichlet(np.full(classes, 3)), np.linspace(-20, 20, 40_001)
    model = BayesClassifier(dict(enumerate(map(Gaussian, means, spreads**2))), priors)
    joint = stats.norm.logpdf(grid[:, None], means, spreads) + np.log(priors)
    found = model.boundaries()
    assert found[abs(found) < 20] == pytest.approx(
        grid[1:][np.diff(joint.argmax(1)) != 0], abs=1e-3
    )
    assert model.bayes_error() == pytest.approx(1 - np.exp(joint.max(1)).sum() * 1e-3, abs=1e-6)


def test_exact_errors():
    def error(first, second, priors=None):
        return BayesClassifier({0: first, 1: second}, priors).bayes_error()

    assert error(*PAIRS["shared"].values()) == pytest.approx(stats.norm.cdf(-np.sqrt(2) / 2))
    assert error(Gaussian(0, 1), Gaussian(40, 1)) == pytest.approx(stats.norm.cdf(-20), abs=0)
    assert error(Gaussian(0, 1), Gaussian(0, 1), [0.2, 0.8]) == pytest.approx(0.2)
    assert error(Gaussian(0, 1), Gaussian(1, 1), [0, 1]) == 0
    assert error(stats.expon(), stats.expon(scale=2)) == pytest.approx(3 / 8)
    assert error(stats.uniform(0, 2), stats.uniform(1, 4)) == pytest.approx(1 / 8)
    assert error(stats.uniform(0, 1), stats.uniform(5, 1)) == pytest.approx(0, abs=1e-12)


def test_a_simulated_error_is_within_its_standard_error():
    # Round Gaussians of variances 1 and 4 meet where r^2 = 8 ln(4) / 3.
    model = BayesClassifier({0: Gaussian([0, 0], 1), 1: Gaussian([0, 0], 4)})
    exact = (4 ** (-4 / 3) + 1 - 4 ** (-1 / 3)) / 2
    errors = [model.bayes_error(1000, seed) for seed in range(100)]
    assert np.mean(errors) == pytest.approx(exact, abs=0.4 * errors[0].standard_error)
    assert np.std(errors) == pytest.approx(errors[0].standard_error, rel=0.25)


@pytest.mark.parametrize(
    ("name", "estimator"),
    [("shared", "LinearDiscriminantAnalysis"), ("own", "QuadraticDiscriminantAnalysis")],
)
def test_fitted_models_approach_the_bayes_error(name, estimator):
    best = BayesClassifier(PAIRS[name])
    X, _ = best.sample(40_000, 0)
    posterior = best.predict_proba(X)

    def error(rows, seed):
        fitted = getattr(priorly, estimator)().fit(*best.sample({"a": rows, "b": rows}, seed))
        return 1 - posterior[np.arange(len(X)), fitted.predict_proba(X).argmax(axis=1)].mean()

    few, some, many = (np.mean([error(n, seed) for seed in range(1, 6)]) for n in (8, 200, 5000))
    assert few > some > many
    assert many == pytest.approx(best.bayes_error(), abs=0.003)
    assert few > best.bayes_error() + 0.01


def test_missing_cells_are_integrated_out():
    model = BayesClassifier(PAIRS["own"], columns=["u", "v"])
    first = BayesClassifier({label: each.marginal(0) for label, each in PAIRS["own"].items()})
    found = model.predict_proba(pl.DataFrame({"v": [np.nan], "u": [0.3]}))
    np.testing.assert_allclose(found, first.predict_proba([0.3]))
    assert model.sample(2, 0)[0].columns == ["u", "v"]


def test_a_value_that_no_class_allows_gets_the_priors():
    model = BayesClassifier({"a": stats.expon(), "b": stats.uniform()}, [0.25, 0.75])
    with pytest.warns(Notice, match="impossible"):
        found = model.predict_proba([-1, np.nan, 2])
    np.testing.assert_allclose(found, [[0.25, 0.75], [0.25, 0.75], [1, 0]])


def test_changed_priors_take_effect():
    model = BayesClassifier({"a": Gaussian(0, 1), "b": Gaussian(2, 1)})
    assert model.with_priors([0.9, 0.1]).boundaries() == pytest.approx([1 + np.log(9) / 2])
    assert model.set_params(priors=[0.1, 0.9]).predict_proba([1])[0] == pytest.approx([0.1, 0.9])


@pytest.mark.parametrize("name", ["lines", "shared", "own", "bits", "levels"])
def test_a_saved_classifier_predicts_identically(name, tmp_path):
    model = BayesClassifier(PAIRS[name], [0.3, 0.7])
    model.save(tmp_path / "model")
    X, _ = model.sample(20, 0)
    assert np.array_equal(priorly.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_scipys_other_distributions_are_not_saved(tmp_path):
    with pytest.raises(PriorlyError, match="cannot hold"):
        BayesClassifier(PAIRS["skewed"]).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BayesClassifier([Gaussian(0, 1)]), "dict"),
        (lambda: BayesClassifier({0: 1.5}), "no distribution"),
        (lambda: BayesClassifier({0: stats.gamma}), "must be frozen"),
        (lambda: BayesClassifier({0: Gaussian(0, 1), 1: Gaussian([0, 0], 1)}), "dimensions"),
        (lambda: BayesClassifier({0: Gaussian(0, 1), 1: stats.poisson(1)}), "cannot be compared"),
        (lambda: BayesClassifier(PAIRS["lines"], [0.5, 0.6]), "sum"),
        (lambda: BayesClassifier(PAIRS["own"], columns=["u"]), "2 distinct"),
        (lambda: BayesClassifier(PAIRS["own"]).boundaries(), "one dimension"),
        (lambda: BayesClassifier(PAIRS["heavy"]).predict([[np.nan, 1]]), "missing"),
        (lambda: BayesClassifier(PAIRS["skewed"]).predict([np.inf]), "infinite"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(PriorlyError, match=message):
        call()
