import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

from priorly import MultinomialNB, NaiveBayes, RegularizedDiscriminantAnalysis, cross_val_predict
from priorly.training.validation.tune_alpha import ALPHAS


def test_auto_alpha_has_the_least_leave_one_out_loss():
    random, y = np.random.default_rng(0), np.arange(60) % 2
    table = {name: [f"v{v}" for v in random.integers(4, size=60) + 2 * y] for name in "abc"}
    losses = [log_loss(y, cross_val_predict(NaiveBayes(alpha=a), table, y, "loo")) for a in ALPHAS]
    assert NaiveBayes(alpha="auto").fit(table, y).alpha_ == ALPHAS[np.argmin(losses)] != 1


def test_auto_alpha_smooths_overconfident_counts():
    assert MultinomialNB(alpha="auto").fit(*load_digits(return_X_y=True)).alpha_ > 1


@pytest.mark.parametrize(
    ("spread", "correlated", "rows", "poolings", "shrinkages"),
    [
        (3, True, 4000, (0, 0.03), (0, 0.01)),
        (1, True, 200, (0.6, 1), (0, 0.03)),
        (1, False, 40, (0, 1), (0.7, 1)),
    ],
)
def test_the_blend_follows_the_truth(spread, correlated, rows, poolings, shrinkages):
    random, y = np.random.default_rng(0), np.arange(rows) % 2
    X = random.normal(size=(rows, 12)) * np.where(y, spread, 1)[:, None] + 0.5 * y[:, None]
    X = X @ random.normal(size=(12, 12)) if correlated else X
    model = RegularizedDiscriminantAnalysis().fit(X, y)
    assert poolings[0] <= model.pooling_ <= poolings[1]
    assert shrinkages[0] <= model.shrinkage_ <= shrinkages[1]


def test_the_blend_is_friedmans():
    random, y = np.random.default_rng(1), np.arange(30) < 10
    X = random.normal(size=(30, 3))
    scatters = [np.cov(X[y == k].T, bias=True) * (y == k).sum() for k in (False, True)]
    blend = (0.7 * scatters[1] + 0.3 * sum(scatters)) / (0.7 * 10 + 0.3 * 30)
    expected = 0.8 * blend + 0.2 * np.diag(sum(scatters).diagonal() / 30)
    found = RegularizedDiscriminantAnalysis(0.3, 0.2).fit(X, y).covariance_[1]
    np.testing.assert_allclose(found, expected)
