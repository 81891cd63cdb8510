"""The attributes that every kind of discriminant analysis has."""

import numpy as np

from priorly._runtime.arrays import Floats, Integers, TableLike
from priorly.data.schema import Name
from priorly.estimators.base import Estimator
from priorly.model.families.discriminant.likelihood import Discriminant
from priorly.model.model import Model


class DiscriminantAnalysis(Estimator):
    """Attributes list the numeric columns and dummies named in `design_columns_`."""

    def decision_function(self, X: TableLike) -> Floats:
        """Give the log scores, from which the probabilities follow by softmax.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows, classes) or (rows,)
            With two classes, it holds the log-odds of the second.
        """
        scores = self._by_class(self._decision_model().log_scores, X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @property
    def design_columns_(self) -> list[Name]:
        names = self._block.design.names
        return [names[position] for position in self._order]

    @property
    def priors_(self) -> Floats:
        return self.class_prior_

    @property
    def means_(self) -> Floats:
        return self._widened(self._block.gaussian.means) + self._block.centre[self._order]

    @property
    def shrinkage_(self) -> float:
        """How far the covariance was shrunk towards its diagonal."""
        return self._block.shrinkage

    @property
    def _block(self) -> Discriminant:
        return discriminant_of(self.model_)

    @property
    def _order(self) -> Integers:
        places = np.array([self.model_.schema.positions[name] for name in self._block.columns])
        return np.argsort(places[self._block.design.sources], kind="stable")

    @property
    def _gives_covariance(self) -> bool:
        return getattr(self, "store_covariance", True)

    @property
    def _covariances(self) -> Floats:
        if not self._gives_covariance:
            raise AttributeError("covariance_ is given only with store_covariance=True.")
        return self._widened(self._widened(self._block.gaussian.covariances).swapaxes(1, 2))

    def _widened(self, array: Floats) -> Floats:
        return self._block.widened(array)[..., self._order]

    def _decision_model(self) -> Model:
        return self.model_


def discriminant_of(model: Model) -> Discriminant:
    block = model.likelihoods[0]
    if not isinstance(block, Discriminant):
        raise AttributeError("The model has no numeric columns, and so no covariance.")
    return block
