"""What a scikit-learn user writes for each job, with the fastest solver for it."""

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import softmax
from sklearn import discriminant_analysis, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import priorly

# Name: how to make the peer, and ours.
PAIRS = {
    "Gaussian NB": (lambda: naive_bayes.GaussianNB(var_smoothing=0), priorly.GaussianNB),
    "Bernoulli NB": (naive_bayes.BernoulliNB, priorly.BernoulliNB),
    "Categorical NB": (naive_bayes.CategoricalNB, priorly.CategoricalNB),
    "Multinomial NB": (naive_bayes.MultinomialNB, priorly.MultinomialNB),
    "Complement NB": (naive_bayes.ComplementNB, priorly.ComplementNB),
    "LDA": (
        lambda: discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr"),
        priorly.LinearDiscriminantAnalysis,
    ),
    "QDA": (
        lambda: discriminant_analysis.QuadraticDiscriminantAnalysis(solver="eigen"),
        priorly.QuadraticDiscriminantAnalysis,
    ),
    "Text": (
        lambda: make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB()),
        priorly.NaiveBayes,
    ),
    "Mixed": (lambda: MixedNB(), priorly.NaiveBayes),
}


def predicting_peer(name: str):
    """QDA's default solver is the slower to fit but the faster to predict."""
    return (
        discriminant_analysis.QuadraticDiscriminantAnalysis() if name == "QDA" else PAIRS[name][0]()
    )


def label_codes(y):
    """scikit-learn sorts string labels slowly, so its user numbers them first."""
    if isinstance(y, pl.Series):
        return y.cast(pl.Enum(y.unique().sort())).to_physical().to_numpy()
    return y if y.dtype.kind in "iub" else pd.factorize(y, sort=True)[0]


def agree(theirs, ours, tolerance: float = 1e-6) -> None:
    np.testing.assert_allclose(ours, theirs, atol=tolerance)


class MixedNB:
    """Gaussian NB on a pandas frame's numbers and categorical NB on its strings, with one prior."""

    def fit(self, table, y):
        self.numbers = list(table.select_dtypes("number"))
        coded = {name: pd.factorize(table[name]) for name in table if name not in self.numbers}
        self.levels = {name: levels for name, (_, levels) in coded.items()}
        codes, y = np.array([codes for codes, _ in coded.values()]).T, label_codes(y)
        self.gaussian = naive_bayes.GaussianNB(var_smoothing=0).fit(table[self.numbers].values, y)
        self.categorical = naive_bayes.CategoricalNB().fit(codes, y)
        return self

    def predict_proba(self, table):
        codes = np.array([self._codes(table[name], levels) for name, levels in self.levels.items()])
        joint = self.gaussian.predict_joint_log_proba(table[self.numbers].values)
        joint += self.categorical.predict_joint_log_proba(codes.T)
        return softmax(joint - self.categorical.class_log_prior_, axis=1)

    @staticmethod
    def _codes(column, levels):
        codes, found = pd.factorize(column)
        return levels.get_indexer(found)[codes]
