"""What every classifier can do once it has a model."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from priorly._runtime.arrays import Array, Floats, Seed, TableLike
from priorly.data.schema import UNNAMED
from priorly.estimators.options import ColumnOrValues
from priorly.evaluation.decision import Costs, Decision
from priorly.evaluation.metrics import accuracy
from priorly.evaluation.models import split_column
from priorly.model import ranking, sampling
from priorly.model.explanation import Explanation, explain
from priorly.model.model import Model
from priorly.training.routes import in_memory, map_labelled, map_rows, route_of


class Predictor(ClassifierMixin, BaseEstimator):
    """A table-like is an array, a sparse matrix, a pandas, Polars, Arrow or Dask table, or a list.

    Named columns are matched by name, and other columns are passed over.
    """

    @property
    def model_(self) -> Model:
        raise NotImplementedError

    @property
    def classes_(self) -> Array:
        return self.model_.classes.copy()

    @property
    def n_features_in_(self) -> int:
        return len(self.model_.schema.names)

    @property
    def feature_names_in_(self) -> Array:
        schema = self.model_.schema
        if "feature_names_in_" in vars(self):
            return vars(self)["feature_names_in_"]
        if schema.container in UNNAMED or not all(isinstance(name, str) for name in schema.names):
            raise AttributeError("feature_names_in_: the training columns had no string names")
        return np.array(schema.names, object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Array | None) -> None:
        # SHAP clears them on its own copy. Columns are still matched by the model's schema.
        self.__dict__["feature_names_in_"] = names

    def predict(
        self,
        X: TableLike,
        *,
        threshold: float | None = None,
        positive: object = None,
        costs: Costs | None = None,
        abstain: float | None = None,
    ) -> Array:
        """Give each row's most probable class, or the one that a decision rule chooses.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.
        threshold : float, optional
            Choose the positive class when its probability is above this.
        positive : label, optional
            The class that `threshold` is about. Of two classes it is the second.
        costs : dict or array-like, optional
            Choose the class of least expected cost. See `Decision` for the forms.
        abstain : float, optional
            Give None when no class reaches this probability.

        Returns
        -------
        ndarray of shape (rows,)
            The labels. For Dask input, this and the other predictions are lazy Dask arrays.

        Examples
        --------
        >>> import priorly
        >>> model = priorly.BernoulliNB().fit([[1, 0], [0, 1]], ["ham", "spam"])
        >>> model.predict([[1, 0]]).tolist(), model.predict([[1, 0]], threshold=0.1).tolist()
        (['ham'], ['spam'])
        """
        if threshold is None and costs is None and abstain is None:
            return map_rows(self.model_.predict, X, like=self.classes_[:0])
        decide = partial(
            Decision(threshold, positive, costs, abstain).predict, classes=self.classes_
        )
        logs: Any = self.predict_log_proba(X)
        if route_of(X) != "dask":
            return decide(logs)
        return logs.map_blocks(decide, drop_axis=1, meta=decide(np.empty((0, logs.shape[1]))))

    def predict_proba(self, X: TableLike) -> Floats:
        """Give P(class | row) for each row and class.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns follow `classes_`, and each row sums to 1.
        """
        return self._by_class(self.model_.predict_proba, X)

    def predict_log_proba(self, X: TableLike) -> Floats:
        """Give log P(class | row), which is exact where a probability would round to 0 or 1.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows, classes)
            Natural logarithms, in the order of `classes_`.
        """
        return self._by_class(self.model_.predict_log_proba, X)

    def predict_joint_log_proba(self, X: TableLike) -> Floats:
        """Give log P(class, row): the log prior plus the log likelihood.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows, classes)
            Natural logarithms, in the order of `classes_`.
        """
        return self._by_class(self.model_.predict_joint_log_proba, X)

    def score(
        self, X: TableLike, y: ColumnOrValues, sample_weight: ArrayLike | None = None
    ) -> float:
        """Measure the accuracy on labelled rows. `priorly.evaluate` gives more measures.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.
        y : array-like or str
            The labels, or the name of a column of `X`.
        sample_weight : array-like of shape (rows,), optional
            How many times each row counts.

        Returns
        -------
        float
            The proportion of rows whose most probable class is their label.
        """
        if route_of(X) != "memory":
            predicted, y, sample_weight = map_labelled(self.model_.predict, X, y, sample_weight)
        else:
            if isinstance(y, str):
                X, y = split_column(X, y)
            predicted = self.predict(X)
        return float(accuracy(in_memory(y), predicted, sample_weight=sample_weight))

    def explain(self, X: TableLike) -> Explanation:
        """Split each row's scores into the evidence of its columns and words.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        Explanation
            The evidence, which adds up exactly to the scores. Print it, or display it in a
            notebook.
        """
        return explain(self.model_, X)

    def sample(
        self, n: int | Mapping[Any, int], random_state: Seed = None, *, label: object = None
    ) -> tuple[TableLike, Array]:
        """Draw synthetic rows from the model.

        Parameters
        ----------
        n : int or dict
            The number of rows, whose classes follow the priors, or a number for each label.
        random_state : int or numpy.random.Generator, optional
            The same seed gives the same rows.
        label : label, optional
            Draw every row from this class.

        Returns
        -------
        X : table-like
            The rows, with the training table's names, levels and types.
        y : ndarray of shape (rows,)
            Their labels.
        """
        return sampling.sample(self.model_, n, random_state, label)

    def top_columns(self, n: int | None = 20) -> ranking.Ranking:
        """Rank the columns by how much each alone tells about the class.

        Parameters
        ----------
        n : int or None, default 20
            How many to give. None gives all.

        Returns
        -------
        Ranking
            Pairs of a column and its information in bits, highest first.
        """
        return ranking.top_columns(self.model_, n)

    def top_words(self, n: int | None = 20) -> ranking.Ranking:
        """Rank the words of the text columns by how much they tell about the class.

        Parameters
        ----------
        n : int or None, default 20
            How many to give. None gives all.

        Returns
        -------
        Ranking
            Pairs of a word and its information in bits, highest first.
        """
        return ranking.top_words(self.model_, n)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        dialect: str | None = None,
        table: str | None = None,
        view: str | None = None,
        threshold: float | None = None,
        positive: object = None,
        costs: Costs | None = None,
        abstain: float | None = None,
    ) -> None:
        """Write a file that scores without Python, or refuse if it would not be exact.

        Parameters
        ----------
        path : str or path
            Its ending chooses the format: `.onnx`, `.sql`, or `.csv` for a scorecard.
        dialect : {"duckdb", "postgres", "sqlite", "spark", "bigquery", "snowflake"}, optional
            The database that SQL is written for; DuckDB by default.
        table, view : str, optional
            The table that SQL scores and the view that it makes; `data` and `predictions`.
        threshold, positive, costs, abstain : optional
            The rule that chooses each row's class, as in `predict`.

        Examples
        --------
        >>> import priorly, tempfile
        >>> model = priorly.CategoricalNB().fit({"sky": ["blue", "grey"]}, ["dry", "wet"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.export(f"{folder}/rain.sql", dialect="sqlite", table="days")
        """
        from priorly.export import export

        decision = Decision(threshold, positive, costs, abstain)
        export(self.model_, path, decision, dialect=dialect, table=table, view=view)

    def _by_class(self, scores_of: Callable[[TableLike], Floats], X: TableLike) -> Any:
        """A score for each row and class, from any kind of input."""
        return map_rows(scores_of, X, like=np.empty((0, len(self.model_.classes))))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
