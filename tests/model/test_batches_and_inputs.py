import datetime as dt
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from examples import (
    BASE,
    BIT_LABELS,
    BITS,
    LDA,
    NB,
    QDA,
    QUERY,
    WORD_LABELS,
    WORDS,
    X,
    Y,
    close,
    each_gaussian,
    first_probability,
)
from scipy import sparse

from priorly import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    MultinomialNB,
    NaiveBayes,
    Notice,
    PriorlyError,
    limits,
)

PLAIN_MODELS = [NB, LDA, QDA, BernoulliNB, CategoricalNB, MultinomialNB, ComplementNB, NaiveBayes]


@pytest.mark.parametrize("model", [NB, LDA, QDA, NaiveBayes])
@pytest.mark.parametrize("size", [1, 2, 4, 9])
@pytest.mark.parametrize("seed", [0, 1])
def test_batches_in_any_order(model, size, seed):
    order, learner = np.random.default_rng(seed).permutation(9), model()
    for start in range(0, 9, size):
        rows = order[start : start + size]
        learner.partial_fit(X[rows] * [1, 1e6], Y[rows], classes=["a", "b"])
    assert learner.predict_proba(QUERY * [1, 1e6])[0, 0] == close(BASE.get(model, BASE[NB]))


@pytest.mark.parametrize("model", PLAIN_MODELS)
def test_declared_classes(model):
    learner = model().partial_fit(X[:1], ["b"], classes=["a", "b", "c"])
    assert learner.predict_proba(QUERY).tolist() == [[0, 1, 0]]
    with pytest.raises(PriorlyError, match="'z'"):
        learner.partial_fit(X[:2], ["a", "z"])
    assert learner.class_count_.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("model", "expected"), [(NB, 0.450998757054), (LDA, 0.611173390716), (QDA, 0.338493908485)]
)
def test_weights_are_frequencies(model, expected):
    assert first_probability(model(), X, Y, QUERY, sample_weight=[2] + [1] * 8) == close(expected)
    assert first_probability(model(), X, Y, QUERY, sample_weight=[1e-10] * 9) == close(BASE[model])
    rows, labels = np.r_[[[1e7, 0]], X], ["a", *Y]
    chance = first_probability(model(), rows, labels, QUERY, sample_weight=[0] + [1] * 9)
    assert chance == close(BASE[model])


@pytest.mark.parametrize("weights", [[-1] + [1] * 8, [np.nan] * 9, [np.inf] * 9, [0] * 9, [1] * 8])
def test_bad_weights(weights):
    with pytest.raises(PriorlyError, match="eight"):
        NB().fit(X, Y, weights)


@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
def test_priors_move_the_odds_and_not_the_covariance(solver):
    assert first_probability(LDA(solver, priors=[0.9, 0.1]), X, Y, QUERY) == close(0.942340708257)


@pytest.mark.parametrize("container", [dict, pd.Series])
def test_priors_are_matched_by_label(container):
    priors = container({"b": 0.1, "a": 0.9})
    assert first_probability(NB(priors=priors), X, Y, QUERY) == close(0.906370571814)
    fitted = NB().fit(X, Y)
    changed = fitted.with_priors(priors)
    assert changed.predict_proba(QUERY)[0, 0] == close(0.906370571814)
    assert fitted.predict_proba(QUERY)[0, 0] == close(BASE[NB])
    assert changed.with_priors(None).predict_proba(QUERY)[0, 0] == close(BASE[NB])


@pytest.mark.parametrize("model", PLAIN_MODELS)
@pytest.mark.parametrize("priors", [[-1, 2], [1], [0.5, 0.6], {"a": 0.5, "c": 0.5}, [np.nan, 1]])
def test_bad_priors(model, priors):
    name = "priors" if "priors" in model().get_params() else "class_prior"
    with pytest.raises(PriorlyError, match="riors"):
        model(**{name: priors}).fit(X, Y)


def test_complement_has_a_prior_only_when_given_one():
    assert first_probability(ComplementNB(), WORDS, WORD_LABELS, [[1, 1, 0]]) == close(49 / 61)
    model = ComplementNB(class_prior=[0.99, 0.01])
    assert first_probability(model, WORDS, WORD_LABELS, [[1, 1, 0]]) == close(1617 / 1621)


@each_gaussian
@pytest.mark.parametrize("names", [["u", "v"], [0, 1], ["v", "u"]])
def test_columns_are_matched_by_name(model, names):
    fitted, query = (
        model().fit(pd.DataFrame(X, columns=names), Y),
        pd.DataFrame(QUERY, columns=names),
    )
    assert fitted.predict_proba(query[names[::-1]])[0, 0] == close(BASE[model])
    assert fitted.predict_proba(query.assign(other="x"))[0, 0] == close(BASE[model])
    assert fitted.predict_proba(QUERY)[0, 0] == close(BASE[model])
    assert (fitted.theta_ if model is NB else fitted.means_)[0] == close([2.5, 3])
    with pytest.raises(PriorlyError, match=f"needs the column {names[1]!r}"):
        fitted.predict(query[names[:1]])


def test_a_column_is_not_replaced_by_its_twin_in_another_case():
    fitted = NB().fit({"size": X[:, 0], "Size": X[:, 1]}, Y)
    with pytest.raises(PriorlyError, match="needs the column 'Size'"):
        fitted.predict({"size": [4]})


@pytest.mark.parametrize("names", [(False, True), ("a", "b"), (3, 7), (-(2**62), 2**62)])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
def test_labels_come_back_as_given(names, container):
    labels = [names[label == "b"] for label in Y.tolist()]
    predicted = NB().fit(X, container(labels)).predict(X[[0, 8]]).tolist()
    assert [(type(label), label) for label in predicted] == [(type(n), n) for n in names]


@pytest.mark.parametrize(
    ("last", "cause"), [(None, "missing"), (np.nan, "missing"), ("1", "mix"), (0.5, "continuous")]
)
def test_bad_labels(last, cause):
    with pytest.raises(PriorlyError, match=cause):
        NB().fit(X, [0] * 4 + [1] * 4 + [last])


def test_a_measurement_as_the_target_is_caught():
    with pytest.raises(PriorlyError, match="looks continuous"):
        NB().fit(np.ones((300, 1)), np.random.default_rng(0).integers(10**6, size=300))


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_cells_that_a_kind_cannot_take(container):
    with pytest.raises(PriorlyError, match=r"Negative.*column 1 holds -2"):
        MultinomialNB().fit(WORDS, WORD_LABELS).predict(container(np.array([[0, -2, 0]])))
    with pytest.raises(PriorlyError, match="Column 1 should hold 0 or 1 but holds 2"):
        BernoulliNB(binarize=None).fit(container(np.array([[0, 2]])), ["a"])
    for model in BernoulliNB, MultinomialNB, CategoricalNB:
        with pytest.raises(PriorlyError, match="inf"):
            model().fit(container(np.array([[0, np.inf]])), ["a"])


@pytest.mark.parametrize("model", PLAIN_MODELS)
@pytest.mark.parametrize(
    "container",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        lambda rows: pl.DataFrame(rows.astype(int)).to_arrow(),
        lambda rows: pd.DataFrame(rows).astype({0: "Int64", 1: "float32[pyarrow]"}),
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
        *(lambda rows, kind=kind: rows.astype(kind) for kind in ["f2", "f4", ">f8", "u1", "O"]),
    ],
)
def test_every_container_gives_the_dense_answer(model, container):
    rows, labels = np.tile(X - 1, (5, 1)), np.tile(Y, 5)
    expected = model().fit(rows, labels).predict_proba(rows)
    assert model().fit(container(rows), labels).predict_proba(container(rows)) == close(expected)


def test_repeated_sparse_entries_are_one_cell():
    twice = sparse.csr_array(([1.0, 1.0], [0, 0], [0, 2]), shape=(1, 2))
    fitted = BernoulliNB().fit(BITS, BIT_LABELS)
    assert fitted.predict_proba(twice) == close(fitted.predict_proba([[1, 0]]))
    assert twice.nnz == 2


def test_many_classes_need_no_table_of_rows_by_classes():
    rows, labels = np.ones((10000, 2)), np.arange(10000) % 500
    MultinomialNB().fit(rows, labels)
    tracemalloc.start()
    MultinomialNB().fit(rows, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_kinds_are_inferred(library):
    rows = range(40)
    table = {
        "id": list(rows),
        "serial": [row * 7 for row in rows],
        "code": [f"X{row}" for row in rows],
        "digits": [str(row % 3) for row in rows],
        "flag": [None if row == 3 else row % 2 == 0 for row in rows],
        "bit": [row % 2 for row in rows],
        "day": [dt.date(2020, 1, 1) + dt.timedelta(row) for row in rows],
        "soil": [["very damp grey soil", "red soil"][row % 2] for row in rows],
        "note": [f"a note about thing {row}" for row in rows],
        "汉字": [f"这是第{row}条很短的消息" for row in rows],
        "label": ["a", "b"] * 20,
    }
    with pytest.warns(Notice, match="identifiers: 'code', 'id'"):
        kinds = NaiveBayes().fit(library(table), "label").kinds_
    assert " ".join(kinds.values()) == (
        "ignore gaussian ignore categorical bernoulli bernoulli gaussian categorical text text"
    )
    assert NaiveBayes({"ID": "poisson"}).fit(library(table), "label").kinds_["id"] == "poisson"


def test_a_name_ending_in_id_needs_numbers_that_count_rows():
    table = {"PASSENGERID": np.arange(9), "paid": np.arange(9) ** 3}
    assert NaiveBayes().fit(table, Y).kinds_ == {"PASSENGERID": "ignore", "paid": "gaussian"}


@pytest.mark.parametrize(
    ("limit", "model", "rows"),
    [
        ("CLASSES", NB, X),
        ("LEVELS", NaiveBayes, {"level": list("abcabcabc")}),
        ("LEVELS", CategoricalNB, X),
        ("VOCABULARY", NaiveBayes, ["one two three"] * 9),
        ("CELL_CHARACTERS", NaiveBayes, ["one two three"] * 9),
        ("COVARIANCE_COLUMNS", LDA, X),
        ("RECORD_CELLS", QDA, X),
        ("RECORD_CELLS", MultinomialNB, X),
    ],
)
def test_limits_are_enforced(monkeypatch, limit, model, rows):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(PriorlyError, match="more than the limit of 1"):
        model().fit(rows, Y)
