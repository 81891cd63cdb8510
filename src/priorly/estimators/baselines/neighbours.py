"""k nearest neighbours."""

from numbers import Integral

import numpy as np
from sklearn.neighbors import NearestNeighbors

from priorly._runtime.arrays import Floats, Integers
from priorly.data.tables import Labels
from priorly.errors import PriorlyError
from priorly.estimators.baselines.base import Baseline
from priorly.estimators.baselines.encoding import Matrix
from priorly.estimators.options import KindsLike

_NEIGHBOUR_COUNTS = (1, 3, 5, 7, 11, 15, 21, 31, 45, 65, 101)
_SMOOTHINGS = np.array([1, 0.3, 0.1, 0.01])
_TUNING_ROWS = 2000
# Beyond this, a tree visits most rows anyway.
MOST_COLUMNS_FOR_A_TREE = 8


class KNeighborsClassifier(Baseline):
    """A vote of the k nearest training rows, by Euclidean distance in the encoded table.

    P(class) = (votes + s * prior) / (k + s). The small s keeps a unanimous vote from claiming
    certainty. Both k and s minimise the leave-one-out log loss of up to 2,000 training rows.
    A row's weight scales its vote.

    Parameters
    ----------
    n_neighbors : int or "auto", default "auto"
        The number k. A given k is the textbook's plain vote, with s = 0.
    standardise : bool, default True
        Whether numbers are divided by their standard deviation in the training rows.
    kinds : dict, optional
        As for `NaiveBayes`.

    Attributes
    ----------
    n_neighbors_, smoothing_
        k and s.

    Examples
    --------
    >>> KNeighborsClassifier(3).fit([[0], [1], [2], [9]], list("aabb")).predict_proba([[0]])
    array([[0.66666667, 0.33333333]])
    """

    n_neighbors_: int
    smoothing_: float

    def __init__(
        self, n_neighbors: int | str = "auto", *, standardise: bool = True, kinds: KindsLike = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.standardise = standardise
        self.kinds = kinds

    def _encoding_options(self) -> dict[str, bool]:
        return {"standardise": bool(self.standardise)}

    def _fit_encoded(self, X: Matrix, labels: Labels) -> None:
        given, rows = self.n_neighbors, X.shape[0]
        if given != "auto" and not (isinstance(given, Integral) and 1 <= given <= rows):
            raise PriorlyError(f"n_neighbors is {given!r}. Give 'auto', or from 1 to {rows:,}.")
        X = self._snapped(X)
        is_narrow = isinstance(X, np.ndarray) and X.shape[1] <= MOST_COLUMNS_FOR_A_TREE
        self.index_ = NearestNeighbors(algorithm="kd_tree" if is_narrow else "brute").fit(X)
        self.labels_ = Labels(labels.classes, labels.codes.copy(), labels.row_weights.copy())
        self.n_neighbors_, self.smoothing_ = self._tuned(X) if given == "auto" else (int(given), 0)

    def _log_probabilities(self, X: Matrix) -> Floats:
        nearest = self.index_.kneighbors(self._snapped(X), self.n_neighbors_, False)
        votes, labels = np.zeros((len(nearest), len(self.classes_))), self.labels_
        np.add.at(
            votes,
            (np.arange(len(votes))[:, None], labels.codes[nearest]),
            labels.row_weights[nearest],
        )
        vote_fractions = votes / votes.sum(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            return np.log(
                _smoothed(vote_fractions, self._priors, self.n_neighbors_, self.smoothing_)
            )

    @property
    def _priors(self) -> Floats:
        return self.labels_.class_weights / self.labels_.class_weights.sum()

    def _snapped(self, X: Matrix) -> Matrix:
        # Equal distances must not be told apart by rounding errors that depend on the units.
        return X.round(9) if self.standardise and isinstance(X, np.ndarray) else X

    def _tuned(self, X: Matrix) -> tuple[int, float]:
        """One search for the most neighbours scores every smaller k too."""
        counts = np.array([k for k in _NEIGHBOUR_COUNTS if k < X.shape[0]])
        if not len(counts):
            return 1, 1.0
        rows = np.random.default_rng(0).permutation(X.shape[0])[:_TUNING_ROWS]
        nearest = _others(self.index_.kneighbors(X[rows], counts[-1] + 1, False), rows)
        codes, weights = self.labels_.codes, self.labels_.row_weights
        agrees = codes[nearest] == codes[rows, None]
        agreeing = np.cumsum(weights[nearest] * agrees, axis=1)
        # The axes are rows, numbers of neighbours and smoothings.
        vote_fractions = (agreeing / np.cumsum(weights[nearest], axis=1))[:, counts - 1, None]
        priors = self._priors[codes[rows], None, None]
        probabilities = _smoothed(vote_fractions, priors, counts[:, None], _SMOOTHINGS)
        log_likelihoods = np.tensordot(weights[rows], np.log(probabilities), 1)
        best, smoothing = np.unravel_index(log_likelihoods.argmax(), log_likelihoods.shape)
        return int(counts[best]), float(_SMOOTHINGS[smoothing])


def _smoothed(
    vote_fractions: Floats, priors: Floats, k: int | Integers, smoothing: float | Floats
) -> Floats:
    return (k * vote_fractions + smoothing * priors) / (k + smoothing)


def _others(nearest: Integers, rows: Integers) -> Integers:
    """Each row's neighbours without itself, or without the farthest if copies crowd it out."""
    dropped = nearest == rows[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    return nearest[~dropped].reshape(len(rows), -1)
