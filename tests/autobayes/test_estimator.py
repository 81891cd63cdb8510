"""AutoBayes keeps the promises of every estimator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.utils.estimator_checks import check_estimator

import priorly
from priorly import AutoBayes
from priorly._runtime.threads import thread_limit
from priorly.autobayes.terms.trees import RandomTreeTerm
from priorly.errors import LimitError, ModelFileError, Notice, PriorlyError
from priorly.model import storage


def assert_alike(first, second, X, other=None):
    wanted = second.predict_proba(X if other is None else other)
    assert_allclose(first.predict_proba(X), wanted, atol=1e-8)


def test_check_estimator():
    results = check_estimator(AutoBayes(), on_fail=None, on_skip=None)
    assert len(results) > 50
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def test_weights_equal_repeated_rows_in_any_order(customers, fresh):
    X, y = customers(400, 2)
    random = np.random.default_rng(0)
    weights = random.integers(4, size=400)
    rows = random.permutation(np.arange(400).repeat(weights))
    assert_alike(AutoBayes().fit(X, y, weights), AutoBayes().fit(X.iloc[rows], y[rows]), fresh)


@pytest.mark.parametrize("weight", [1e-10, 50.0])
def test_scaling_the_weights_of_distinct_rows_changes_nothing(weight):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 8))
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0
    assert_alike(AutoBayes().fit(X, y, np.full(300, weight)), AutoBayes().fit(X, y), X + 0.1)


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (2.54, -7), (1, 1.7e12)])
def test_units_do_not_matter(scale, shift):
    random = np.random.default_rng(0)
    X = random.integers(40, size=(700, 3)).astype(float)  # whole numbers are full of ties
    y = (X[:, 0] - 20) * (X[:, 1] - 20) + random.normal(scale=60, size=700) > 0
    moved, query = X * [scale, 1, scale] + shift, X[:99] + 0.5
    first, second = AutoBayes().fit(X, y), AutoBayes().fit(moved, y)
    assert_alike(first, second, query, query * [scale, 1, scale] + shift)


def test_column_order_names_and_library_do_not_matter(customers, fitted, fresh):
    X, y = customers(1500, 0)

    def changed(table):
        return pl.from_pandas(table.iloc[:, ::-1].rename(columns=lambda name: name[::-1].upper()))

    assert_alike(fitted, AutoBayes().fit(changed(X), y), fresh, changed(fresh))
    numbers = X.iloc[:, :4].to_numpy()
    backwards = numbers[:, ::-1]
    assert_alike(AutoBayes().fit(numbers, y), AutoBayes().fit(backwards, y), numbers, backwards)


def test_constant_and_empty_columns_change_nothing(customers, fitted, fresh):
    X, y = customers(1500, 0)
    padded = AutoBayes().fit(X.assign(fixed=0.1, empty=np.nan, same="x"), y)
    assert_alike(fitted, padded, fresh, fresh.assign(fixed=np.nan, empty=3.0, same="x"))


def test_the_seed_decides_the_model_and_threads_do_not(customers, fitted, fresh):
    X, y = customers(1500, 0)
    with thread_limit(3):
        assert_array_equal(AutoBayes().fit(X, y).predict_proba(fresh), fitted.predict_proba(fresh))
    other = AutoBayes(random_state=1).fit(X, y).predict_proba(fresh)
    assert 0 < np.abs(other - fitted.predict_proba(fresh)).mean() < 0.05
    with pytest.raises(PriorlyError, match="random_state is -1"):
        AutoBayes(random_state=-1).fit(X, y)


def test_merging_equals_counting_all_rows_under_one_structure(customers, fresh):
    (X, y), (more, labels) = customers(600, 2), customers(300, 3)
    labels = np.where(more["height"] > 1.5, "aa", labels)  # a new class, sorted among the others
    more = more.assign(first=more["first"].replace("yes", "maybe"), note=more["note"] + " new")
    model = AutoBayes().fit(X, y)
    joint = model.fit_like(pd.concat([X, more]), np.concatenate([y, labels]))
    model = model.merge(model.fit_like(more, labels))
    assert_alike(model, joint, pd.concat([fresh, more]))
    assert "maybe" in model.classifier_.levels()["first"]
    probabilities = model.predict_proba(more)[:, 1]
    assert probabilities[labels == "aa"].mean() > 10 * probabilities[labels != "aa"].mean()


def test_different_structures_refuse_to_merge(customers, fitted):
    with pytest.raises(PriorlyError, match="--like MODEL"):
        fitted.merge(AutoBayes().fit(*customers(300, 3)))


def test_a_saved_model_predicts_alike_and_goes_on_learning(customers, fitted, fresh, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = priorly.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(fresh), fitted.predict_proba(fresh))
    assert loaded.merge(fitted).class_count_.sum() == 3000


@pytest.mark.parametrize(("part", "value"), [(0, 99), (0, -1), (1, -1), (2, 10**6), (2, -1)])
def test_a_file_whose_trees_point_outside_is_refused(fitted, tmp_path, part, value):
    classifier = fitted.classifier_
    [trees] = [term for term in classifier.plan.families if isinstance(term, RandomTreeTerm)]
    nodes = trees.forest.nodes.copy()
    nodes[0, part] = value
    damaged = replace(trees, forest=replace(trees.forest, nodes=nodes))
    terms = tuple(damaged if term is trees else term for term in classifier.plan.families)
    plan = replace(classifier.plan, families=terms)
    storage.save(replace(classifier, plan=plan), tmp_path / "model")
    with pytest.raises(ModelFileError, match="do not fit together"):
        priorly.load(tmp_path / "model")


def test_priors_move_the_odds_and_costs_the_decision(customers, fitted, fresh):
    priors = np.array([0.7, 0.2, 0.1])
    wanted = softmax(fitted.predict_log_proba(fresh) + np.log(priors / fitted.class_prior_), axis=1)
    given = AutoBayes(priors=priors).fit(*customers(1500, 0))
    assert_allclose(given.predict_proba(fresh), wanted, atol=1e-10)
    cheapest = (fitted.predict_proba(fresh) * [1, 9, 1]).argmax(axis=1)
    assert_array_equal(fitted.predict(fresh, costs={"b": 9}), fitted.classes_[cheapest])


def test_an_unseen_level_counts_as_missing(fitted, fresh):
    with pytest.warns(Notice, match="200 in 'first'"):
        assert_alike(fitted, fitted, fresh.assign(first="new"), fresh.assign(first=None))


def test_a_wholly_missing_row_gets_the_prior_if_training_had_no_gaps(customers):
    X, y = customers(600, 2)
    model = AutoBayes().fit(X.drop(columns=["age", "town"]), y)
    empty = {name: [None] for name in X}
    assert_allclose(model.predict_proba(empty)[0], model.class_prior_)


def test_a_column_of_the_smallest_doubles_is_read_by_its_bins():
    X, y = [[0.0], [5e-324]] * 10, [0, 1] * 10
    assert AutoBayes().fit(X, y).predict(X).tolist() == y


def test_sparse_input_gives_the_dense_answers():
    X = sparse.random_array((200, 6), density=0.4, rng=0)
    y = X.toarray()[:, 0] > 0.3
    assert_alike(AutoBayes().fit(X, y), AutoBayes().fit(X.toarray(), y), X, X.toarray())


def test_bad_cells_and_too_many_columns_are_refused(customers, fitted, fresh):
    with pytest.raises(PriorlyError, match="'spend' holds inf"):
        fitted.predict(fresh.assign(spend=np.inf))
    with pytest.raises(LimitError, match="MultinomialNB"):
        AutoBayes().fit(sparse.eye_array(4, 500_000), [0, 1, 0, 1])


CELLS = {
    "number": st.sampled_from([0.0, 1.0, 1.5, -3e7, None]),
    "other": st.floats(-5, 5) | st.none(),
    "level": st.sampled_from(["x", "y", "z", None]),
    "text": st.sampled_from(["", "one word", "two more words", "!", None]),
}


@st.composite
def tiny_tables(draw):
    rows = draw(st.integers(1, 12))
    names = draw(st.lists(st.sampled_from(sorted(CELLS)), min_size=1, unique=True))
    table = {name: draw(st.lists(CELLS[name], min_size=rows, max_size=rows)) for name in names}
    return table, draw(st.lists(st.integers(0, 2), min_size=rows, max_size=rows))


@given(tiny_tables())
def test_any_tiny_table_fits_explains_samples_and_saves(tmp_path_factory, drawn):
    X, y = drawn
    kinds = {name: {"level": "categorical", "text": "text"}.get(name, "gaussian") for name in X}
    model = AutoBayes(kinds).partial_fit(X, y, classes=[0, 1, 2, 3])
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert not probabilities[:, 3].any()
    assert_allclose(model.explain(X).probabilities, probabilities, atol=1e-9)
    assert len(model.sample(5, random_state=0)[0]) == 5
    assert len(model.top_columns()) == len(X)
    path = tmp_path_factory.mktemp("tiny") / "model"
    model.save(path)
    assert_array_equal(priorly.load(path).predict_proba(X), probabilities)


def test_show_says_what_was_chosen(fitted):
    shown = repr(fitted.show())
    assert "first together with second" in shown or "second together with first" in shown
    assert "note: its words" in shown
    assert "A missing cell counts as evidence in 'age'" in shown
