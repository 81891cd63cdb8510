"""Numbers printed in the teaching texts."""

import numpy as np
import polars as pl
import pytest
from examples import LDA, QDA, close

from priorly import BernoulliNB, GaussianNB, NaiveBayes, datasets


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
