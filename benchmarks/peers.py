"""What a scikit-learn user writes for each job, with the fastest solver for it."""

import numpy as np
from scipy.special import softmax
from sklearn import discriminant_analysis, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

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


def agree(theirs, ours, tolerance: float = 1e-6) -> None:
    np.testing.assert_allclose(ours, theirs, atol=tolerance)


class MixedNB:
    """Gaussian NB on the numbers and categorical NB on the encoded strings, with one prior."""

    def fit(self, table, y):
        numbers, strings = self._split(table)
        self.gaussian = naive_bayes.GaussianNB(var_smoothing=0).fit(numbers, y)
        self.categorical = make_pipeline(OrdinalEncoder(), naive_bayes.CategoricalNB()).fit(
            strings, y
        )
        return self

    def predict_proba(self, table):
        numbers, strings = self._split(table)
        encoder, categorical = self.categorical
        joint = self.gaussian.predict_joint_log_proba(numbers) - categorical.class_log_prior_
        return softmax(
            joint + categorical.predict_joint_log_proba(encoder.transform(strings)), axis=1
        )

    @staticmethod
    def _split(table):
        names = list(table.columns)
        return tuple(
            table[[name for name in names if name.startswith(kind)]] for kind in ("number", "name")
        )
