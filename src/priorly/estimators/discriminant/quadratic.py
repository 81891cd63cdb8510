"""Discriminant analysis with a covariance for each class."""

import numpy as np

from priorly._runtime.arrays import Floats, TableLike
from priorly.estimators.discriminant.base import DiscriminantAnalysis
from priorly.estimators.options import KindsLike
from priorly.model.families.discriminant.likelihood import Discriminant
from priorly.model.priors import PriorsLike
from priorly.training import recipes


class _PerClassAnalysis(DiscriminantAnalysis):
    @property
    def covariance_(self) -> list[Floats]:
        covariances = self._covariances
        return list(np.broadcast_to(covariances, (len(self.classes_), *covariances.shape[1:])))

    @property
    def scalings_(self) -> list[Floats]:
        """Each class's variances along its principal axes, largest first."""
        return list(np.linalg.eigvalsh(self._block.gaussian.covariances)[:, ::-1])

    @property
    def rotations_(self) -> list[Floats]:
        """Each class's principal axes, as columns."""
        axes = np.linalg.eigh(self._block.gaussian.covariances)[1][:, :, ::-1]
        return list(self._widened(axes.swapaxes(1, 2)).swapaxes(1, 2))


class QuadraticDiscriminantAnalysis(_PerClassAnalysis):
    """Gaussian classes, each with its own covariance. Categorical columns are modelled apart.

    A class whose covariance is singular borrows one degree of freedom from the pooled one.

    Parameters
    ----------
    shrinkage, reg_param : float from 0 to 1
        Two names for shrinking towards the diagonal of the pooled covariance. With
        `shrinkage="auto"`, each class is shrunk towards its own diagonal.
    solver, priors, store_covariance, tol, unbiased, kinds
        As for `LinearDiscriminantAnalysis`.

    Examples
    --------
    >>> model = QuadraticDiscriminantAnalysis().fit([[-1], [1], [-9], [9]], [0, 0, 1, 1])
    >>> model.predict([[0], [5]])
    array([0, 1])
    """

    recipe_type = recipes.QuadraticRecipe

    def __init__(
        self,
        *,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: PriorsLike = None,
        reg_param: float = 0.0,
        store_covariance: bool = False,
        tol: float = 1e-4,
        unbiased: bool = False,
        kinds: KindsLike = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.reg_param = reg_param
        self.store_covariance = store_covariance
        self.tol = tol
        self.unbiased = unbiased
        self.kinds = kinds

    def decision_function(self, X: TableLike) -> Floats:
        """Give the log scores, without the 2 pi of the Gaussian density.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows, classes) or (rows,)
            With two classes, it holds the log-odds of the second.
        """
        scores, block = super().decision_function(X), self.model_.likelihoods[0]
        width = len(block.kept) if isinstance(block, Discriminant) and scores.ndim == 2 else 0
        return scores + 0.5 * width * np.log(2 * np.pi)


class RegularizedDiscriminantAnalysis(_PerClassAnalysis):
    """Friedman's (1989) range of models from QDA through LDA to diagonal LDA.

    With class scatter S_k and pooled scatter S, a class's covariance is
    ((1 - pooling) S_k + pooling S) / ((1 - pooling) n_k + pooling n), then moved by `shrinkage`
    towards the diagonal of the pooled covariance.

    Parameters
    ----------
    pooling, shrinkage : float from 0 to 1, or "auto"
        "auto" chooses by five-fold log-loss; see `pooling_` and `shrinkage_`.
    priors, unbiased, kinds
        As for `LinearDiscriminantAnalysis`.

    Examples
    --------
    >>> from priorly.datasets import penguins
    >>> model = RegularizedDiscriminantAnalysis().fit(penguins(), "species")
    >>> bool(model.score(penguins(), penguins()["species"]) > 0.98)
    True
    """

    recipe_type = recipes.RegularizedRecipe

    def __init__(
        self,
        pooling: float | str = "auto",
        shrinkage: float | str = "auto",
        *,
        priors: PriorsLike = None,
        unbiased: bool = False,
        kinds: KindsLike = None,
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.priors = priors
        self.unbiased = unbiased
        self.kinds = kinds

    @property
    def pooling_(self) -> float:
        return getattr(self._fitted.plan.families[0], "pooling", 0.0)
