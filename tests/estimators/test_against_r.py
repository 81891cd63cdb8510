"""Our answers against those of MASS, e1071, glm and pROC. reference/generate.R wrote the figures.

Only the cases on public tables, which neither we nor scikit-learn bundle, can be skipped.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sklearn.datasets
from examples import LDA, QDA, close
from numpy.testing import assert_allclose

import priorly
from priorly import NaiveBayes, choose_threshold, cross_val_predict, datasets, metrics
from priorly.baselines import LogisticRegression


def each_case(analysis):
    cases = json.loads((Path(__file__).parents[1] / "reference" / f"{analysis}.json").read_text())
    return pytest.mark.parametrize("known", cases.values(), ids=cases)


@pytest.fixture
def table(known, request):
    if known["source"] == "public":
        return priorly.read_table(request.getfixturevalue("data") / known["file"])
    if known["source"] == "priorly":
        return priorly.read_table(datasets.path(Path(known["file"]).stem))
    name = Path(known["file"]).stem.removesuffix("_data")
    X, y = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
    return pl.DataFrame({f"V{place}": column for place, column in enumerate([*X.T, y], 1)})


def assert_matches(probabilities, expected, rows, y):
    """`rows` are those whose posteriors are stored, counted from 1."""
    assert_allclose(probabilities[np.subtract(rows, 1)], expected["posterior"], rtol=0, atol=1e-8)
    chosen = np.unique(y)[probabilities.argmax(axis=1)]
    extra = np.subtract(metrics.confusion_matrix(y, chosen).tolist(), expected["confusion"])
    assert (extra.min(), extra.sum()) == (0, expected["undecided"])


@each_case("naive_bayes")
def test_naive_bayes_gives_the_posteriors_of_e1071(known, table):
    X, y = table[list(known["kinds"])], table[known["target"]].to_numpy()
    model = NaiveBayes(known["kinds"], known["laplace"], unbiased=True).fit(X, y)
    assert_matches(model.predict_proba(X), known, known["rows"], y)


def complete_numbers(known, table):
    table = table.drop_nulls(known["columns"])
    X = table[known["columns"]].with_columns(pl.col(pl.String) == "Yes")
    return X, table[known["target"]].to_numpy()


@each_case("discriminants")
def test_discriminant_analysis_gives_the_posteriors_of_mass(known, table):
    X, y = complete_numbers(known, table)
    for name in {"lda", "qda"} & set(known):
        model = LDA if name == "lda" else QDA
        found = {
            "unbiased": model(unbiased=True).fit(X, y).predict_proba(X),
            "maximum_likelihood": model().fit(X, y).predict_proba(X),
            # MASS keeps the priors of all the rows.
            "leave_one_out": cross_val_predict(
                model(unbiased=True, priors=known["priors"]), X, y, "loo"
            ),
        }
        for variant, expected in known[name].items():
            assert_matches(found[variant], expected, known["rows"], y)


@each_case("discriminants")
def test_lda_gives_the_projection_of_mass(known, table):
    X, y = complete_numbers(known, table)
    lda = LDA(unbiased=True).fit(X, y)
    signs = np.sign(lda.scalings_[0] * known["scaling"][0])
    assert lda.scalings_ * signs == close(np.array(known["scaling"]), 1e-6)
    assert lda.transform(X[:5]) * signs == close(np.array(known["first_scores"]), 1e-6)
    assert lda.explained_variance_ratio_ == close(known["proportion_of_trace"])


@each_case("logistic")
def test_logistic_regression_gives_the_summary_of_glm(known, table):
    model = LogisticRegression(C=None).fit(table[known["columns"]], table[known["target"]])
    found = model.coefficients()
    terms = [term.replace("=", "").lower() for term in found.terms]
    order = [terms.index(term.lower()) for term in known["terms"]]
    for name in "estimates", "standard_errors", "z":
        assert_allclose(getattr(found, name)[order], known[name], 1e-7)
    assert_allclose(found.p_values[order], known["p_values"], 1e-4)
    for name in "deviance", "null_deviance", "aic":
        assert getattr(found, name) == close(known[name], 1e-10)
    assert_allclose(model.predict_proba(table[:8])[:, 1], known["first_probabilities"], 1e-7)


def assert_matches_proc(known, y, scores, tolerance):
    for name, expected in known["scores"].items():
        found = metrics.auc_interval(y, scores[name])
        assert_allclose(
            [found.auc, found.standard_error**2, found.low, found.high],
            [expected["auc"], expected["variance"], *expected["interval"]],
            tolerance,
        )
        best = choose_threshold(y, scores[name])
        youden = {"threshold": best, "specificity": best.specificity, "sensitivity": best.recall}
        assert youden == pytest.approx(expected["youden"])
    for expected in known["tests"]:
        found = metrics.auc_test(y, *(scores[name] for name in expected["pair"]))
        assert_allclose(
            [found.z, found.p_value, found.low, found.high],
            [expected["z"], expected["p_value"], *expected["interval"]],
            100 * tolerance,
        )


@each_case("roc")
def test_roc_analysis_gives_the_figures_of_proc(known, table):
    assert_matches_proc(known, table[known["target"]], table, 1e-10)


@each_case("textbook")
def test_the_textbooks_models_evaluate_as_in_r(known, table):
    lda = LDA(unbiased=True).fit(table.drop("income"), "default")
    result = priorly.evaluate(lda, table, "default", threshold=0.2)
    assert result.confusion.tolist() == known["confusion"]
    assert result.roc_auc_interval == close(known["scores"]["lda"]["interval"], 1e-9)
    glm = LogisticRegression(C=None).fit(table, "default")
    scores = {"lda": lda.predict_proba(table), "glm": glm.predict_proba(table), **table.to_dict()}
    assert_matches_proc(known, table["default"], scores, 1e-8)
