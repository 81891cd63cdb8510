"""Small tables whose answers are known from exact or 60-digit arithmetic."""

import numpy as np
import pytest

from priorly import GaussianNB, LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

NB, LDA, QDA = GaussianNB, LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

X = np.array([[1, 2], [2, 1], [3, 5], [4, 4], [3, 1], [5, 4], [6, 2], [8, 5], [8, 3]], float)
Y = np.array(list("aaaabbbbb"))
QUERY = np.array([[4.0, 3.0]])
BASE = {NB: 0.462504369960, LDA: 0.592291718228, QDA: 0.366313673773}

BITS, BIT_LABELS = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [1, 1]]), list("aaabb")
WORDS, WORD_LABELS = np.array([[2, 1, 0], [0, 1, 3]]), ["a", "b"]

each_gaussian = pytest.mark.parametrize("model", [NB, LDA, QDA])


def first_probability(model, rows, labels, query, **options):
    """P(first class) at the one row of `query`."""
    return model.fit(rows, labels, **options).predict_proba(query)[0, 0]


def close(value, tolerance=1e-8):
    return pytest.approx(value, rel=tolerance, abs=1e-12)


def column(*values):
    return np.array(values, float)[:, None]
