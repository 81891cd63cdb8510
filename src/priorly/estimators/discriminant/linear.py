"""Discriminant analysis with one covariance for all classes."""

from dataclasses import replace

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from priorly._runtime.arrays import Floats, TableLike
from priorly.estimators.discriminant.base import DiscriminantAnalysis, discriminant_of
from priorly.estimators.options import KindsLike
from priorly.model.families.discriminant.likelihood import Discriminant
from priorly.model.families.discriminant.projection import Projection
from priorly.model.model import Model
from priorly.model.priors import PriorsLike
from priorly.training import recipes
from priorly.training.routes import map_rows


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, DiscriminantAnalysis
):
    """Gaussian classes that share one covariance, and Fisher's projection.

    The discriminant score is x' inv(S) m - m' inv(S) m / 2 + log prior. Categorical columns are
    dummy-coded, as in R. Missing cells are integrated out.

    Parameters
    ----------
    solver : "svd", "lsqr" or "eigen"
        Accepted for scikit-learn's sake. All three give the same answer.
    shrinkage : float from 0 to 1, or "auto", optional
        How far to shrink the covariance towards its diagonal. "auto" gives the oracle
        approximating shrinkage of Chen and others (2010).
    priors : list, dict by label or "uniform", optional
        The class frequencies by default.
    n_components : int, optional
        How many axes `transform` gives.
    store_covariance : bool
        With "svd", whether `covariance_` is given.
    tol : float
        Has no effect: singularity is judged on the correlation scale.
    unbiased : bool
        Divide by n minus the number of classes, as R does, rather than n.
    kinds : dict, optional
        As for `NaiveBayes`. Columns not "gaussian" or "categorical" are modelled apart.

    Examples
    --------
    >>> model = LinearDiscriminantAnalysis().fit([[9], [11], [11], [13]], ["s", "s", "t", "t"])
    >>> model.discriminant_scores([[11]]).round(2)
    array([[59.31, 59.31]])
    """

    recipe_type = recipes.LinearRecipe

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: PriorsLike = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        *,
        unbiased: bool = False,
        kinds: KindsLike = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.unbiased = unbiased
        self.kinds = kinds

    def transform(self, X: TableLike) -> Floats:
        """Project rows onto Fisher's axes, which best separate the classes.

        Parameters
        ----------
        X : table-like
            Rows with the training columns. A missing cell is taken to be at its column's mean.

        Returns
        -------
        ndarray of shape (rows, n_components)
            The coordinates, which have unit variance within the classes.
        """
        projection = self._projection
        axes = projection.axes[:, : self.n_components]
        model, block = self.model_, self._block

        def project(rows: TableLike) -> Floats:
            return block.project(model.table(rows), projection.centre, axes)

        return map_rows(project, X, like=np.empty((0, axes.shape[1])))

    def discriminant_scores(self, X: TableLike) -> Floats:
        """Give the textbook's scores, x' inv(S) m - m' inv(S) m / 2 + log prior.

        Parameters
        ----------
        X : table-like
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows, classes)
            They differ from `decision_function` only by a term that all classes share.
        """
        return self._by_class(self._measured_from(0 * self._block.gaussian.centre).log_scores, X)

    @property
    def covariance_(self) -> Floats:
        return self._covariances[0]

    @property
    def xbar_(self) -> Floats:
        return self.priors_ @ self.means_

    @property
    def coef_(self) -> Floats:
        return self._widened(self._line[:, 1:])

    @property
    def intercept_(self) -> Floats:
        return self._line[:, 0]

    @property
    def scalings_(self) -> Floats:
        return self._widened(self._projection.axes.T).T

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self._projection.variance_ratios[: self.n_components]

    @property
    def _gives_covariance(self) -> bool:
        return self.store_covariance or self.solver != "svd"

    @property
    def _n_features_out(self) -> int:
        return len(self.explained_variance_ratio_)

    @property
    def _projection(self) -> Projection:
        return self._block.projection(self.priors_)

    @property
    def _line(self) -> Floats:
        """Each row of `decision_function` as an intercept and slopes."""
        block = discriminant_of(self._decision_model())
        slopes, centre = block.gaussian.slopes, block.gaussian.centre
        intercepts = (
            block.gaussian.discriminants.intercepts + self.model_.log_priors - slopes @ centre
        )
        line = np.column_stack([intercepts, slopes])
        return line[1:] - line[:1] if len(line) == 2 else line

    def _decision_model(self) -> Model:
        """Scores are measured from the mean under the priors, as in scikit-learn."""
        has_covariance = isinstance(self.model_.likelihoods[0], Discriminant)
        if self._fitted.plan.priors is None or not has_covariance:
            return self.model_
        gaussian = self._block.gaussian
        return self._measured_from(gaussian.centre + self.priors_ @ gaussian.means)

    def _measured_from(self, centre: Floats) -> Model:
        form = replace(self._block.form, gaussian=self._block.gaussian.about(centre))
        block = replace(self._block, form=form)
        return replace(self.model_, likelihoods=(block, *self.model_.likelihoods[1:]))
