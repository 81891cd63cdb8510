"""The Bayes-optimal classifier."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from priorly._runtime.arrays import Floats, Seed, TableLike
from priorly.data.tables import Table
from priorly.data.tables.columns import as_array
from priorly.estimators.predictor import Predictor
from priorly.evaluation.metrics.measure import Measure
from priorly.evaluation.optimal import Population
from priorly.model import storage
from priorly.model.classifier import Classifier
from priorly.model.model import Model
from priorly.model.priors import PriorsLike, plain_setting
from priorly.training.recipes.known import known_classifier


class BayesClassifier(Predictor):
    """P(class | x) is proportional to prior times density, both known. No rule is better.

    It needs no fitting. In one dimension `X` may be a plain list of values.

    Parameters
    ----------
    distributions : dict
        For each label a `Gaussian`, `Bernoulli` or `Categorical`, or a frozen distribution from
        `scipy.stats`. All describe the same columns, and all are continuous or all discrete.
    priors : dict by label or list, optional
        A list follows the order of `distributions`. They are equal by default.
    columns : list of str, optional
        Names for the dimensions. With them, tables are matched by name and samples are frames.

    Examples
    --------
    >>> from priorly import Gaussian
    >>> best = BayesClassifier({"a": Gaussian(10, 1), "b": Gaussian(12, 1)})
    >>> best.predict([10.9, 11.1]).tolist(), best.boundaries().tolist()
    (['a', 'b'], [11.0])
    >>> round(best.bayes_error(), 4)
    0.1587
    """

    def __init__(
        self,
        distributions: Mapping[Any, Any],
        priors: PriorsLike = None,
        *,
        columns: Sequence[str] | None = None,
    ) -> None:
        self.classifier_ = known_classifier(distributions, priors, columns)
        self.distributions = distributions
        self.priors = priors
        self.columns = columns

    def boundaries(self) -> Floats:
        """Find the values at which the prediction changes, for one continuous dimension.

        They are in closed form for Gaussians, and otherwise found by bisection between quantiles.

        Returns
        -------
        ndarray
            The values, in increasing order.
        """
        return self._population.boundaries()

    def bayes_error(self, n: int = 200_000, random_state: Seed = 0) -> Measure:
        """Give the least error rate that any classifier can have: 1 - E[max P(class | x)].

        It is exact in one dimension, for two Gaussians of one covariance, and for levels or up to
        about 20 bits. Otherwise it is simulated.

        Parameters
        ----------
        n : int, default 200000
            About how many points a simulation draws.
        random_state : int or numpy.random.Generator, default 0
            The seed of a simulation.

        Returns
        -------
        Measure
            A float with a `standard_error`, which is 0 if nothing was simulated.
        """
        return self._population.error(n, random_state)

    def fit(self, X: TableLike = None, y: object = None, sample_weight: object = None) -> Self:
        """Learn nothing, so that this can stand beside fitted models in `compare`.

        Parameters
        ----------
        X, y, sample_weight
            Ignored.

        Returns
        -------
        self
            The classifier, unchanged.
        """
        return self

    def with_priors(self, priors: PriorsLike) -> Self:
        """Change the priors.

        Parameters
        ----------
        priors : dict by label, list or None
            A list follows `classes_`. None makes them equal.

        Returns
        -------
        BayesClassifier
            A new classifier. This one is unchanged.
        """
        priors = plain_setting(priors)
        if isinstance(priors, tuple) and len(priors) == len(self.classes_):
            priors = dict(zip(self.classes_.tolist(), priors, strict=True))
        return type(self)(self.distributions, priors, columns=self.columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. Of SciPy's distributions it holds only normal and Bernoulli ones.

        Parameters
        ----------
        path : str or path
            Where to write it.
        """
        storage.save(self.classifier_, path)

    def set_params(self, **params: Any) -> Self:
        self.__dict__ = type(self)(**self.get_params(deep=False) | params).__dict__
        return self

    @classmethod
    def wrapping(cls, classifier: Classifier) -> Self:
        return cls(**classifier.recipe.field_values())

    @cached_property
    def model_(self) -> Model:
        model = self.classifier_.model
        return _ModelOfPoints(model.schema, model.classes, model.priors, model.likelihoods)

    @property
    def class_prior_(self) -> Floats:
        return self.model_.priors

    @property
    def _population(self) -> Population:
        by_label = self.classifier_.recipe.field_values()["distributions"]
        return Population.of(list(by_label.values()), self.model_.priors)


class _ModelOfPoints(Model):
    """Reads a flat list as many values of one dimension, or as one point of several."""

    def table(self, X: TableLike) -> Table:
        is_table = isinstance(X, Table | Mapping) or len(getattr(X, "shape", ())) > 1
        is_records = isinstance(X, list) and any(isinstance(row, Mapping) for row in X[:1])
        if not (is_table or is_records) and (X := as_array(X)).ndim < 2:
            X = X.reshape((-1, 1) if len(self.schema.names) == 1 else (1, -1))
        return super().table(X)
