"""What every classifier that learns from rows can do."""

import copyreg
import io
import os
from copy import copy
from dataclasses import fields
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from priorly._runtime.arrays import Floats, TableLike
from priorly._runtime.stored import same
from priorly.data.schema import Kind, Name, Names
from priorly.data.tables.labels import encode_labels
from priorly.errors import PriorlyError, listing
from priorly.estimators.options import ColumnOrValues
from priorly.estimators.predictor import Predictor
from priorly.estimators.routing import fit_any, summarise_any
from priorly.model import storage
from priorly.model.classifier import Classifier, update
from priorly.model.fitting import Recipe
from priorly.model.forgetting import forget
from priorly.model.model import Model
from priorly.model.priors import PriorsLike, plain_setting


class Estimator(Predictor):
    """The constructor's parameters are the fields of `recipe_type`."""

    recipe_type: ClassVar[type[Recipe]]
    classifier_: Classifier

    def fit(self, X: TableLike, y: ColumnOrValues, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from labelled rows. If anything is refused, the estimator stays as it was.

        Parameters
        ----------
        X : table-like
            An array, a sparse matrix, a pandas, Polars, Arrow or Dask table, a Polars lazy
            query, a dict of columns, or a list of rows or of texts.
        y : array-like or str
            The labels, or the name of a column of `X`.
        sample_weight : array-like of shape (rows,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import priorly
        >>> priorly.NaiveBayes().fit(priorly.datasets.penguins(), "species").classes_.tolist()
        ['Adelie', 'Chinstrap', 'Gentoo']
        """
        self.classifier_ = fit_any(self.recipe(), X, y, sample_weight, None).warn_of_notices()
        return self

    def partial_fit(
        self,
        X: TableLike,
        y: ColumnOrValues,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from more rows, without the earlier ones.

        The plain classifiers give the same model as one fit on all the rows, but keep the kinds
        and tuned settings of the first call. AutoBayes also revises its terms.

        Parameters
        ----------
        X, y, sample_weight
            The rows, their labels and their weights, as for `fit`.
        classes : array-like, optional
            All the labels. If they are declared, another label is an error; otherwise it adds a
            class.

        Returns
        -------
        self
            The updated estimator.
        """
        declared = None if classes is None else encode_labels(classes)[0]
        if not self.__sklearn_is_fitted__():
            self.classifier_ = fit_any(
                self.recipe(), X, y, sample_weight, declared
            ).warn_of_notices()
            return self
        if not same(self.recipe(), self.classifier_.recipe):
            raise PriorlyError(
                "The parameters changed after the first fit. Call fit to start anew."
            )
        known = self.classifier_.summary.classes
        if declared is not None and not np.array_equal(declared, known):
            raise PriorlyError(
                f"classes={listing(declared.tolist())} is not the same as on last call to "
                f"partial_fit, which was {listing(known.tolist())}."
            )
        current = self.classifier_ if declared is None else self.classifier_.declaring(declared)
        self.classifier_ = update(
            current,
            lambda revision: fit_any(revision, X, y, sample_weight, None),
            lambda: summarise_any(current.plan, X, y, sample_weight, known),
        )
        return self

    def forget(
        self, X: TableLike, y: ColumnOrValues, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take rows back out of the counts, as if they had never been counted.

        What was chosen from the rows stays, such as kinds, bins and AutoBayes's weights. A model
        that holds means and variances refuses, as does one whose counts cannot hold these rows.
        If anything is refused, the estimator stays as it was.

        Parameters
        ----------
        X, y, sample_weight
            The rows, labels and weights, as they were given to `fit` or `partial_fit`.

        Returns
        -------
        self
            The estimator. Words, levels and classes that have no rows left are gone from it.

        Examples
        --------
        >>> import priorly
        >>> model = priorly.NaiveBayes().fit(["win cash now", "see you at lunch"], ["spam", "ham"])
        >>> model.partial_fit(["cash for lunch"], ["spam"]).class_count_.tolist()
        [1.0, 2.0]
        >>> model.forget(["cash for lunch"], ["spam"]).class_count_.tolist()
        [1.0, 1.0]
        """
        current = self._fitted
        self.classifier_ = forget(current, lambda: summarise_any(current.plan, X, y, sample_weight))
        return self

    def fit_like(
        self, X: TableLike, y: ColumnOrValues, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit a new estimator with this one's structure, so that the two can merge.

        Parameters
        ----------
        X, y, sample_weight
            The rows, their labels and their weights, as for `fit`.

        Returns
        -------
        estimator
            A model of these rows alone. This one is unchanged.
        """
        summary = summarise_any(self._fitted.plan, X, y, sample_weight)
        return self._twin(self._fitted.like(summary).warn_of_notices())

    def merge(self, other: Self) -> Self:
        """Add up the statistics of two models that were fitted on different rows.

        Parameters
        ----------
        other : estimator
            A model with the same settings. If they were tuned, make it with `fit_like`.

        Returns
        -------
        estimator
            A new model of both sets of rows.

        Examples
        --------
        >>> import priorly
        >>> north = priorly.GaussianNB().fit([[1], [3]], ["a", "a"])
        >>> north.merge(priorly.GaussianNB().fit([[5], [9]], ["a", "b"])).theta_.tolist()
        [[3.0], [9.0]]
        """
        if not isinstance(other, Estimator):
            raise PriorlyError(f"Only a priorly model can merge, not a {type(other).__name__}.")
        return self._twin(self._fitted.merge(other._fitted))

    def with_priors(self, priors: PriorsLike) -> Self:
        """Change the priors without fitting again.

        Parameters
        ----------
        priors : list, dict by label, "uniform" or None
            A list follows `classes_`. None gives the class frequencies.

        Returns
        -------
        estimator
            A new model. This one is unchanged.
        """
        return self._twin(self._fitted.with_priors(priors))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `priorly.load` opens. It reveals the training levels and words.

        Parameters
        ----------
        path : str or path
            Where to write it.
        """
        storage.save(self._fitted, path)

    def show(self) -> Classifier:
        """Give the priors and each class's parameters as tables.

        Returns
        -------
        Classifier
            An object to print, or to display in a notebook.
        """
        return self._fitted

    def recipe(self) -> Recipe:
        names = [field.name for field in fields(self.recipe_type)]
        return self.recipe_type(**{name: plain_setting(getattr(self, name)) for name in names})

    @classmethod
    def wrapping(cls, classifier: Classifier) -> Self:
        estimator = cls(**classifier.recipe.field_values())
        estimator.classifier_ = classifier
        return estimator

    @property
    def model_(self) -> Model:
        return self._fitted.model

    @property
    def class_count_(self) -> Floats:
        return self._fitted.summary.weights.copy()

    @property
    def class_prior_(self) -> Floats:
        return self.model_.priors.copy()

    @property
    def kinds_(self) -> dict[Name, Kind]:
        schema = self._fitted.schema
        return dict(zip(schema.names, schema.kinds, strict=True))

    @property
    def notices_(self) -> tuple[str, ...]:
        """What was decided on the user's behalf."""
        return self._fitted.notices

    @property
    def _fitted(self) -> Classifier:
        try:
            return self.classifier_
        except AttributeError:
            message = f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            raise NotFittedError(message) from None

    def _twin(self, classifier: Classifier) -> Self:
        """A copy around another classifier, keeping scikit-learn's own settings."""
        twin = copy(self)
        twin.__dict__.update(classifier.recipe.field_values(), classifier_=classifier)
        return twin

    def _in_table_order(self, by_column: Any, columns: Names) -> Any:
        """Blocks sort their columns by name; attributes list them as the training table did."""
        schema = self._fitted.schema
        if isinstance(by_column, list):
            order = np.argsort([schema.positions[name] for name in columns])
            return [by_column[j].copy() for j in order]
        if columns != schema.names:
            by_column = by_column[..., np.argsort([schema.positions[name] for name in columns])]
        return np.broadcast_to(by_column, by_column.shape)  # a view that cannot change the model

    def __getstate__(self) -> dict[str, Any]:
        """For skops, and so for MLflow: the bytes of a model file, with no type to be trusted."""
        state = vars(self).copy()
        if "classifier_" in state:
            storage.write(state.pop("classifier_"), stream := io.BytesIO())
            state["model_file"] = stream.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if content := self.__dict__.pop("model_file", None):
            self.classifier_ = storage.read(io.BytesIO(content), "the saved estimator")

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Pickles and copies take the attributes as they are, which is faster."""
        return copyreg.__newobj__, (type(self),), vars(self)  # type: ignore[attr-defined]

    def __sklearn_is_fitted__(self) -> bool:
        return "classifier_" in self.__dict__

    def _repr_html_inner(self) -> str:
        fitted = self.__sklearn_is_fitted__()
        return self.classifier_._repr_html_() if fitted else super()._repr_html_inner()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}


def load(path: str | os.PathLike[str]) -> Estimator | Any:
    """Open a model file. It is data, so opening it runs no code.

    Parameters
    ----------
    path : str or path
        A file that `save` or `priorly fit` wrote.

    Returns
    -------
    estimator
        The estimator that was saved, which can predict and go on learning.

    Examples
    --------
    >>> import priorly, tempfile
    >>> model = priorly.NaiveBayes().fit(["win cash now", "see you at lunch"], ["spam", "ham"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/spam.model")
    ...     priorly.load(f"{folder}/spam.model").predict(["cash"]).tolist()
    ['spam']
    """
    classifier = storage.load(path)
    return getattr(import_module("priorly"), classifier.recipe.estimator).wrapping(classifier)
