"""What both baselines share: reading a table, and turning log probabilities into the rest."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from priorly._runtime.arrays import Array, Floats, TableLike
from priorly.data.tables import Labels, as_examples, as_table, infer_schema
from priorly.data.tables.kinds import report_identifiers
from priorly.data.tables.targets import refuse_measurements
from priorly.errors import PriorlyError, notify
from priorly.estimators.baselines.encoding import Encoding, Matrix
from priorly.estimators.options import ColumnOrValues, KindsLike


class Baseline(ClassifierMixin, BaseEstimator, ABC):
    """A classifier of the encoded table."""

    kinds: KindsLike

    def fit(self, X: TableLike, y: ColumnOrValues, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the encoding and every tuned setting from these rows alone.

        Parameters
        ----------
        X : table-like
            Any table, or a list of texts.
        y : array-like or str
            The labels, or the name of a column of `X`.
        sample_weight : array-like of shape (rows,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        examples = as_examples(X, y, sample_weight).counted()
        if not examples.table.n_rows:
            raise PriorlyError("There are 0 rows to learn from. Give at least one.")
        refuse_measurements(examples.labels)
        schema = infer_schema(examples, self.kinds, bits=False)
        for notice in report_identifiers(schema, self.kinds):
            notify(notice)
        encoding = Encoding.learn(schema, examples, **self._encoding_options())
        self._fit_encoded(encoding.encode(examples.table), examples.labels)
        self.encoding_, self.classes_ = encoding, examples.labels.classes
        self.n_features_in_ = len(schema.names)
        return self

    def predict_log_proba(self, X: TableLike) -> Floats:
        """Give log P(class | row) for each row and class.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows, classes)
            Natural logarithms, in the order of `classes_`.
        """
        check_is_fitted(self, "classes_")
        encoded = self.encoding_.encode(as_table(X))
        if not encoded.shape[0]:
            return np.empty((0, len(self.classes_)))
        return self._log_probabilities(encoded)

    def predict_proba(self, X: TableLike) -> Floats:
        """Give P(class | row) for each row and class.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns follow `classes_`.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: TableLike) -> Array:
        """Give each row's most probable class.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows,)
            The labels.
        """
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_.take(best)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    @abstractmethod
    def _encoding_options(self) -> dict[str, bool]: ...

    @abstractmethod
    def _fit_encoded(self, X: Matrix, labels: Labels) -> None: ...

    @abstractmethod
    def _log_probabilities(self, X: Matrix) -> Floats: ...
