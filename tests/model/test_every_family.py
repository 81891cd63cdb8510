"""The properties that every family shares, on random tables with missing values and rare levels."""

import pickle
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

import priorly
from priorly._runtime.compiling import Kernel
from priorly._runtime.threads import thread_limit
from priorly.data.tables.frames import FrameTable

NUMBERS, COUNTS, LEVELS = ["height", "width", "depth"], ["few", "many", "bit"], ["colour", "rare"]


@dataclass(frozen=True)
class Case:
    model: object
    columns: list


def naive(columns, kind=None, **settings):
    return Case(priorly.NaiveBayes(kind and dict.fromkeys(columns, kind), **settings), columns)


FIXED = {
    "gaussian": Case(priorly.GaussianNB(), NUMBERS),
    "smoothed gaussian": Case(priorly.GaussianNB(var_smoothing=0.1, unbiased=True), NUMBERS),
    "bernoulli": Case(priorly.BernoulliNB(binarize=0.5), COUNTS),
    "categorical": Case(priorly.CategoricalNB(alpha=0.5), LEVELS),
    "multinomial": Case(priorly.MultinomialNB(), COUNTS),
    "complement": Case(priorly.ComplementNB(), COUNTS),
    "normalised complement": Case(priorly.ComplementNB(norm=True), COUNTS),
    "poisson": naive(COUNTS, "poisson"),
    "text": naive(["note"], "text"),
    "word pairs": naive(["note"], "text", ngrams=2, presence=True, min_count=2),
    "mixed": Case(priorly.NaiveBayes({"note": "text"}), [*NUMBERS, *LEVELS, "note"]),
    "unsmoothed": naive(["colour", "bit"], "categorical", alpha=0),
    "lda": Case(priorly.LinearDiscriminantAnalysis(unbiased=True), NUMBERS),
    "dummy lda": Case(priorly.LinearDiscriminantAnalysis(), NUMBERS + LEVELS),
    "shrunk lda": Case(priorly.LinearDiscriminantAnalysis(shrinkage="auto"), NUMBERS),
    "qda": Case(priorly.QuadraticDiscriminantAnalysis(), NUMBERS + LEVELS),
    "rda": Case(priorly.RegularizedDiscriminantAnalysis(0.3, 0.2), NUMBERS),
}
TUNED = {
    "binned": naive(NUMBERS, "binned"),
    "kernel": naive(NUMBERS, "kernel"),
    "tuned alpha": Case(priorly.NaiveBayes(alpha="auto"), NUMBERS + LEVELS),
    "tuned rda": Case(priorly.RegularizedDiscriminantAnalysis(), NUMBERS + LEVELS),
}


def each(cases):
    return pytest.mark.parametrize("case", cases.values(), ids=cases)


@pytest.fixture(params=["compiled", "interpreted"])
def kernels(request, monkeypatch):
    if request.param == "interpreted":
        monkeypatch.setattr(Kernel, "__call__", Kernel.interpret)
    return request.param


both_ways = pytest.mark.usefixtures("kernels")
# As (rows, classes).
SHAPES = st.tuples(st.integers(40, 70), st.integers(3, 5))


def seeded(test):
    """On random tables with none, a tenth or three tenths of their cells missing.

    `make search` tries many more of them, and new ones each time.
    """
    tables = given(seed=st.integers(0, 10**6), gaps=st.sampled_from([0, 1, 3]), shape=SHAPES)
    return both_ways(settings(max_examples=settings().max_examples * 2 // 5)(tables(test)))


def make_table(case, seed, gaps, n=45, n_classes=3):
    """`gaps` is how many tenths of the cells are missing."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % n_classes)
    numbers = random.normal(size=(n, 3)) @ np.triu(np.ones((3, 3))) * (1 + y[:, None]) + y[:, None]
    words = np.array([f"w{number}" for number in range(60)])
    columns = {
        **dict(zip(NUMBERS, numbers.T, strict=True)),
        "few": random.poisson(0.5 + y),
        "many": random.poisson(6 - y),
        "bit": random.binomial(1, 0.2 + y % 3 / 4),
        "colour": np.array(list("rgb"))[(y + random.integers(2, size=n)) % 3],
        "rare": np.array(list("uvwxyz"))[np.minimum(random.geometric(0.6, n) - 1, 5)],
        "note": [" ".join(words[(random.geometric(0.15, 6) + 3 * k) % 60]) for k in y],
    }
    table = pl.DataFrame(columns).select(case.columns)
    present = random.random((table.width, n)) > 0.1 * gaps
    table = table.select(
        pl.when(pl.Series(keep)).then(name)
        for name, keep in zip(table.columns, present, strict=True)
    )
    return table, np.array(list("abcde"))[y]


def fitted(case, *rows):
    return clone(case.model).fit(*rows)


def assert_same(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-7, atol=1e-9)


COUNTED = ["bernoulli", "categorical", "multinomial", "complement", "normalised complement"]
COUNTED += ["poisson", "text", "word pairs", "unsmoothed"]


@each({name: FIXED[name] for name in COUNTED})
@seeded
def test_forgetting_rows_equals_never_having_seen_them(case, seed, gaps, shape):
    table, y = make_table(case, seed, gaps, *shape)
    weights = np.random.default_rng(seed).uniform(0.1, 3, len(y)) if seed % 2 else np.ones(len(y))
    gone = (y == "b") | (np.arange(len(y)) < 12)
    expected = fitted(case, table.filter(~gone), y[~gone], weights[~gone])
    model = fitted(case, table, y, weights).forget(table.filter(gone), y[gone], weights[gone])
    assert model.classes_.tolist() == sorted(set(y) - {"b"})
    assert_same(model.predict_joint_log_proba(table), expected.predict_joint_log_proba(table))


@each({name: case for name, case in FIXED.items() if name not in COUNTED})
def test_moments_are_never_subtracted(case):
    table, y = make_table(case, 0, gaps=False)
    with pytest.raises(priorly.PriorlyError, match="means and variances"):
        fitted(case, table, y).forget(table[:1], y[:1])


@each(FIXED)
@seeded
def test_merging_and_batches_equal_a_joint_fit(case, seed, gaps, shape):
    table, y = make_table(case, seed, gaps, *shape)
    order = np.argsort(y)  # so that the parts lack classes
    expected = fitted(case, table, y).predict_joint_log_proba(table)
    first = fitted(case, table[order[:20]], y[order[:20]])
    second = fitted(case, table[order[20:]].select(reversed(table.columns)), y[order[20:]])
    assert_same(second.merge(first).predict_joint_log_proba(table), expected)
    for rows in np.split(order[20:], [1, 2, 10]):
        first.partial_fit(table[rows], y[rows])
    assert_same(first.predict_joint_log_proba(table), expected)


@each(TUNED)
@both_ways
def test_tuned_models_merge_when_they_share_a_structure(case):
    table, y = make_table(case, 0, True, 90)
    first = fitted(case, table[:45], y[:45])
    merged = first.merge(first.fit_like(table[45:], y[45:]))
    assert merged.class_count_.tolist() == [30, 30, 30]
    assert_same(
        merged.predict_proba(table), first.partial_fit(table[45:], y[45:]).predict_proba(table)
    )


def test_models_of_different_structure_refuse_to_merge():
    table, y = make_table(TUNED["binned"], 0, False)
    first = fitted(TUNED["binned"], table[:20], y[:20])
    for other in TUNED["binned"].model, priorly.NaiveBayes(), priorly.GaussianNB():
        with pytest.raises(priorly.PriorlyError, match="--like"):
            first.merge(clone(other).fit(table[20:], y[20:]))


@each(FIXED | TUNED)
@seeded
def test_column_order_row_order_and_units_do_not_matter(case, seed, gaps, shape):
    table, y = make_table(case, seed, gaps, *shape)
    units = {"height": 1e9, "width": 1e-7}
    other = table.select(pl.col(n) * units[n] if n in units else n for n in reversed(table.columns))
    assert_same(
        fitted(case, other[::-1], y[::-1]).predict_proba(other),
        fitted(case, table, y).predict_proba(table),
    )


@each(FIXED | TUNED)
@seeded
def test_whole_weights_equal_repeated_rows(case, seed, gaps, shape):
    table, y = make_table(case, seed, gaps, *shape)
    weights = np.random.default_rng(seed).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted, repeated = fitted(case, table, y, weights), fitted(case, table[rows], y[rows])
    assert_same(weighted.predict_proba(table), repeated.predict_proba(table))


@each(FIXED | TUNED)
@both_ways
def test_threads_change_no_bit_and_batch_size_only_rounding(case, monkeypatch):
    table, y = make_table(case, 1, True, 600)
    whole = fitted(case, table, y).predict_proba(table)
    monkeypatch.setattr(FrameTable, "batch_rows", lambda table: 35)
    results = []
    for threads in 1, 3:
        with thread_limit(threads):
            results.append(fitted(case, table, y).predict_proba(table))
    assert np.array_equal(*results)
    assert_same(results[0], whole)


@each(FIXED | TUNED)
@pytest.mark.parametrize("cv", [4, "loo"])
@pytest.mark.parametrize(("gaps", "weighted"), [(False, False), (False, True), (True, True)])
def test_validation_equals_refitting(case, cv, gaps, weighted, kernels):
    is_slow = cv == "loo" and (kernels == "interpreted" or case is TUNED["tuned rda"])
    n = 12 if is_slow else 30
    table, y = make_table(case, 2, gaps, n)
    weights = np.random.default_rng(0).integers(4, size=n) / 2 if weighted else np.ones(n)
    tests = np.arange(n)[:, None] if cv == "loo" else [t for _, t in StratifiedKFold(4).split(y, y)]
    found = priorly.cross_val_predict(case.model, table, y, cv, sample_weight=weights)
    for test in tests:
        train = np.delete(np.arange(n), test)
        model = fitted(case, table[train], y[train], weights[train])
        assert_same(found[test], model.predict_proba(table[test]))


@each(FIXED | TUNED)
@seeded
def test_contributions_add_up_to_the_prediction(case, seed, gaps, shape):
    model = fitted(case, *make_table(case, seed, gaps, *shape))
    table, _ = make_table(case, seed + 1, gaps)
    explanation = model.explain(table)
    assert explanation.columns == case.columns
    scores = explanation.base + explanation.contributions.sum(axis=2)
    assert_same(softmax(scores, axis=1), model.predict_proba(table))
    assert np.array_equal(
        model.predict(table), model.classes_[model.predict_proba(table).argmax(1)]
    )


@each(FIXED | TUNED)
@both_ways
def test_saving_and_pickling_keep_predictions_and_learning(case, tmp_path):
    table, y = make_table(case, 3, True)
    model = fitted(case, table, y)
    expected = model.predict_proba(table)
    model.save(tmp_path / "saved.model")
    copies = priorly.load(tmp_path / "saved.model"), pickle.loads(pickle.dumps(model))
    model.partial_fit(table[:9], y[:9])
    for copy in copies:
        assert (type(copy), copy.get_params()) == (type(model), model.get_params())
        assert np.array_equal(copy.predict_proba(table), expected)
        copy.partial_fit(table[:9], y[:9])
        assert np.array_equal(copy.predict_proba(table), model.predict_proba(table))
        assert str(copy.show()) == str(model.show())


NO_DENSITY = {"complement", "normalised complement", "word pairs", "dummy lda"}


@each({name: case for name, case in (FIXED | TUNED).items() if name not in NO_DENSITY})
def test_samples_match_the_density(case):
    """Rows drawn from a model make its own posteriors calibrated."""
    table, y = make_table(case, 4, False, 90)
    model = fitted(case, table, y)
    drawn, labels = model.sample(20_000, 0)
    assert drawn.schema == table.schema
    probabilities = model.predict_proba(drawn)
    surprises = ((labels[:, None] == model.classes_) - probabilities) * probabilities
    # Row totals, which the multinomial's posterior leaves out, also differ by class.
    slack = 0.01 if isinstance(model, priorly.MultinomialNB) else 0
    assert (abs(surprises.mean(0)) < slack + 5 * surprises.std(0) / np.sqrt(20_000)).all()


@each(FIXED | TUNED)
@both_ways
def test_every_model_ranks_its_columns(case):
    ranking = fitted(case, *make_table(case, 5, True)).top_columns()
    bits = [bits for _, bits in ranking]
    assert sorted(ranking.names) == sorted(case.columns)
    assert bits == sorted(bits, reverse=True)
    assert bits[0] > 0
