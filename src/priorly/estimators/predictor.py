"""What every classifier can do once it has a model."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from priorly._runtime.arrays import Array, Floats
from priorly.data.schema import UNNAMED
from priorly.evaluation.decision import Decision
from priorly.evaluation.metrics import accuracy
from priorly.evaluation.models import split_column
from priorly.export import export
from priorly.model import ranking, sampling
from priorly.model.explanation import Explanation, explain
from priorly.model.model import Model
from priorly.training.routes import in_memory, map_labelled, map_rows, route_of


class Predictor(ClassifierMixin, BaseEstimator):
    """`X` is a NumPy array, a sparse matrix, a pandas, Polars or Arrow table, or a list.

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
    def feature_names_in_(self, names: Any) -> None:
        # SHAP clears them on its own copy. Columns are still matched by the model's schema.
        vars(self)["feature_names_in_"] = names

    def predict(
        self,
        X: Any,
        *,
        threshold: float | None = None,
        positive: Any = None,
        costs: Any = None,
        abstain: float | None = None,
    ) -> Array:
        """Each row's most probable class, or the one that a decision rule chooses.

        Parameters
        ----------
        threshold : choose `positive` when its probability is above this
        costs : a matrix [actual][predicted] or a dict; choose the least expected cost
        abstain : give None when no class reaches this probability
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

    def predict_proba(self, X: Any) -> Floats:
        """P(class | row), as (rows, classes) in the order of `classes_`."""
        return self._by_class(self.model_.predict_proba, X)

    def predict_log_proba(self, X: Any) -> Floats:
        """log P(class | row), exact where the probability would round to 0 or 1."""
        return self._by_class(self.model_.predict_log_proba, X)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(class, row)."""
        return self._by_class(self.model_.predict_joint_log_proba, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. `y` holds the labels or names a column of `X`."""
        if route_of(X) != "memory":
            predicted, y, sample_weight = map_labelled(self.model_.predict, X, y, sample_weight)
        else:
            if isinstance(y, str):
                X, y = split_column(X, y)
            predicted = self.predict(X)
        return float(accuracy(in_memory(y), predicted, sample_weight=sample_weight))

    def explain(self, X: Any) -> Explanation:
        """Exact, additive evidence from each column and word."""
        return explain(self.model_, X)

    def sample(self, n: Any, random_state: Any = None, *, label: Any = None) -> tuple[Any, Array]:
        """Draw `(X, y)`, with the training table's names, levels and types.

        Classes follow the priors, unless `label` names one or `n` is a dict of rows by class.
        """
        return sampling.sample(self.model_, n, random_state, label)

    def top_columns(self, n: int | None = 20) -> ranking.Ranking:
        """The columns that, each alone, tell most about the class."""
        return ranking.top_columns(self.model_, n)

    def top_words(self, n: int | None = 20) -> ranking.Ranking:
        """The words that tell most about the class."""
        return ranking.top_words(self.model_, n)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        dialect: str | None = None,
        table: str | None = None,
        view: str | None = None,
        threshold: float | None = None,
        positive: Any = None,
        costs: Any = None,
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
        decision = Decision(threshold, positive, costs, abstain)
        export(self.model_, path, decision, dialect=dialect, table=table, view=view)

    def _by_class(self, scores_of: Callable[[Any], Floats], X: Any) -> Any:
        """A score for each row and class, from any kind of input."""
        return map_rows(scores_of, X, like=np.empty((0, len(self.model_.classes))))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
