"""Numbers printed in the teaching texts, and numbers computed with R."""

import numpy as np
import polars as pl
import pytest
from examples import LDA, QDA, close

import priorly
from priorly import BernoulliNB, GaussianNB, NaiveBayes, cross_val_predict, datasets

ANALYSED = "default iris penguins pima satellite vehicle wine wine_red wine_white"
NAIVE = "adult bank housevotes iris mushroom penguins penguins_laplace0 pima titanic vehicle"


def test_the_scottish_example():
    people = datasets.scottish()
    X, y = people[:, :5].to_numpy(), people[:, 5]
    plain, smoothed = BernoulliNB(alpha=0).fit(X, y), BernoulliNB().fit(X, y)
    assert np.exp(plain.predict_joint_log_proba([[1, 0, 1, 1, 0]])).round(4).tolist() == [
        [0.0096, 0.0404]
    ]
    probabilities = plain.predict_proba([[1, 0, 1, 1, 0], [0, 1, 1, 1, 1]])[:, 1]
    assert (probabilities[0], probabilities[1]) == (close(1440 / 1783), 0)
    assert smoothed.predict_proba([[0, 1, 1, 1, 1]])[0, 1] == close(71680 / 248827)


@pytest.mark.parametrize(("unbiased", "expected"), [(True, 0.573175121), (False, 0.627108785)])
def test_the_diabetes_example(unbiased, expected):
    model = GaussianNB(unbiased=unbiased).fit(datasets.diabetes(), "risk")
    patient = {"age": [45], "bmi": [25], "glucose": [115]}
    assert model.predict_proba(patient)[0, 0] == close(expected)


def confusion(actual, predicted):
    classes = np.unique(actual)
    return [[int(((actual == a) & (predicted == p)).sum()) for p in classes] for a in classes]


@pytest.mark.parametrize(
    ("model", "threshold", "expected"),
    [
        (LDA, 0.5, [[9644, 23], [252, 81]]),
        (LDA, 0.2, [[9432, 235], [138, 195]]),
        (QDA, 0.5, [[9637, 30], [244, 89]]),
        (QDA, 0.2, [[9342, 325], [119, 214]]),
        (NaiveBayes, 0.5, [[9621, 46], [244, 89]]),
        (NaiveBayes, 0.2, [[9339, 328], [130, 203]]),
    ],
)
def test_the_textbooks_default_tables(model, threshold, expected):
    table = datasets.default().select("default", "balance", "student")
    if model is QDA:
        table = table.with_columns(pl.col("student") == "Yes")
    fitted = model(unbiased=True, **({"alpha": 0} if model is NaiveBayes else {}))
    predicted = fitted.fit(table, "default").predict(table, threshold=threshold)
    assert confusion(table["default"].to_numpy(), predicted) == expected


@pytest.mark.parametrize(
    ("model", "expected", "first"),
    [
        (LDA, [[35, 76], [35, 106]], 0.490179249818),
        (QDA, [[30, 81], [20, 121]], 0.487324343621),
        (NaiveBayes, [[28, 83], [20, 121]], 0.487316406587),
    ],
)
def test_the_textbooks_smarket_tables(model, expected, first):
    table = datasets.smarket().select("Lag1", "Lag2", "Direction")
    fitted, test = model(unbiased=True).fit(table[:998], "Direction"), table[998:]
    assert confusion(test["Direction"].to_numpy(), fitted.predict(test)) == expected
    assert fitted.predict_proba(test)[0, 0] == close(first)


def assert_matches(probabilities, block, rows, labels, classes):
    assert probabilities[rows] == pytest.approx(np.array(block["posterior"]), abs=1e-8)
    differences = np.subtract(
        confusion(labels, classes[probabilities.argmax(axis=1)]), block["confusion"]
    )
    # R gives NaN for a few rows far from every class, and leaves them out of its table.
    assert (differences.min(), differences.sum()) == (0, block["nan_rows"])


@pytest.mark.parametrize("name", NAIVE.split())
def test_naive_bayes_gives_rs_posteriors(name, data, reference):
    known = reference(f"nb_{name}")
    kinds = dict.fromkeys(np.atleast_1d(known["numeric_columns"]).tolist(), "gaussian")
    kinds |= dict.fromkeys(np.atleast_1d(known["categorical_columns"]).tolist(), "categorical")
    table = priorly.read_table(data / known["file"])
    labels = table[known["target"]].to_numpy()
    model = NaiveBayes(kinds, known["laplace"], unbiased=True).fit(table[list(kinds)], labels)
    rows = np.array(known["posterior_rows"]) - 1
    block = known.get("no_floor", known)
    assert_matches(model.predict_proba(table), block, rows, labels, model.classes_)


@pytest.mark.parametrize("name", ANALYSED.split())
def test_discriminant_analysis_gives_rs_posteriors_and_projection(name, data, reference):
    known = reference(f"da_{name}")
    table = priorly.read_table(data / known["file"]).with_row_index(offset=1)
    table = table.drop_nulls(known["columns"])
    if name == "default":
        table = table.with_columns(pl.col("student") == "Yes")
    X, labels = table[known["columns"]], table[known["target"]].to_numpy()
    rows, classes = np.searchsorted(table["index"], known["posterior_rows"]), np.unique(labels)
    for key, model in ("lda", LDA), ("qda", QDA):
        if "posterior" not in known[key]:
            continue  # R refuses a class with fewer rows than columns
        for block, unbiased in (known[key], True), (known[f"{key}_mle"], False):
            probabilities = model(unbiased=unbiased).fit(X, labels).predict_proba(X)
            assert_matches(probabilities, block, rows, labels, classes)
        # R's leave-one-out keeps the priors of all the rows.
        probabilities = cross_val_predict(
            model(unbiased=True, priors=known["priors"]), X, labels, "loo"
        )
        assert_matches(probabilities, known[f"{key}_loo"], rows, labels, classes)
    lda, expected = LDA(unbiased=True).fit(X, labels), known["lda"]
    signs = np.sign(lda.scalings_[0] * expected["scaling"][0])
    assert lda.scalings_ * signs == close(np.array(expected["scaling"]), 1e-6)
    assert lda.transform(X[:5]) * signs == close(np.array(expected["scores_first5"]), 1e-6)
    assert lda.explained_variance_ratio_ == close(expected["proportion_of_trace"])
