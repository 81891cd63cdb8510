"""Linear, quadratic and regularised discriminant analysis."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from priorly._runtime.arrays import Floats, Integers
from priorly.data.schema import Name
from priorly.estimators.base import Estimator
from priorly.model.families.discriminant.likelihood import Discriminant
from priorly.model.families.discriminant.projection import Projection
from priorly.model.model import Model
from priorly.training import recipes
from priorly.training.routes import map_rows


class _DiscriminantAnalysis(Estimator):
    """Attributes list the numeric columns and dummies named in `design_columns_`."""

    def decision_function(self, X: Any) -> Floats:
        """Log scores as (rows, classes); for two classes, the log-odds of the second."""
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
        block = self.model_.likelihoods[0]
        if not isinstance(block, Discriminant):
            raise AttributeError("The model has no numeric columns, and so no covariance.")
        return block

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


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, _DiscriminantAnalysis
):
    """Gaussian classes that share one covariance, and Fisher's projection.

    The discriminant score is x' inv(S) m - m' inv(S) m / 2 + log prior. Categorical columns are
    dummy-coded, as in R. Missing cells are integrated out.

    Parameters
    ----------
    solver : "svd", "lsqr" or "eigen"
        All give one answer, with any shrinkage.
    shrinkage : float from 0 to 1, or "auto", optional
        Towards the diagonal of the covariance; "auto" is the oracle approximating amount.
    priors : list, dict by label or "uniform", optional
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
        priors: Any = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        *,
        unbiased: bool = False,
        kinds: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.unbiased = unbiased
        self.kinds = kinds

    def transform(self, X: Any) -> Floats:
        """Coordinates on Fisher's axes. A missing cell is taken to be at its column's mean."""
        projection = self._projection
        axes = projection.axes[:, : self.n_components]
        model, block = self.model_, self._block

        def project(rows: Any) -> Floats:
            return block.project(model.table(rows), projection.centre, axes)

        return map_rows(project, X, like=np.empty((0, axes.shape[1])))

    def discriminant_scores(self, X: Any) -> Floats:
        """The textbook's scores as (rows, classes), measured from the origin."""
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
        return self._projection.shares[: self.n_components]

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
        block: Any = self._decision_model().likelihoods[0]
        slopes, centre = block.gaussian.slopes, block.gaussian.centre
        intercepts = (
            block.gaussian.discriminants.intercepts + self.model_.log_priors - slopes @ centre
        )
        line = np.column_stack([intercepts, slopes])
        return line[1:] - line[:1] if len(line) == 2 else line

    def _decision_model(self) -> Model:
        if self._fitted.plan.priors is None or not isinstance(
            self.model_.likelihoods[0], Discriminant
        ):
            return self.model_
        gaussian = self._block.gaussian
        return self._measured_from(gaussian.centre + self.priors_ @ gaussian.means)

    def _measured_from(self, centre: Floats) -> Model:
        form = replace(self._block.form, gaussian=self._block.gaussian.about(centre))
        block = replace(self._block, form=form)
        return replace(self.model_, likelihoods=(block, *self.model_.likelihoods[1:]))


class _PerClassAnalysis(_DiscriminantAnalysis):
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
        priors: Any = None,
        reg_param: float = 0.0,
        store_covariance: bool = False,
        tol: float = 1e-4,
        unbiased: bool = False,
        kinds: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.reg_param = reg_param
        self.store_covariance = store_covariance
        self.tol = tol
        self.unbiased = unbiased
        self.kinds = kinds

    def decision_function(self, X: Any) -> Floats:
        """Log scores without the 2 pi term; for two classes, the log-odds of the second."""
        scores, block = super().decision_function(X), self.model_.likelihoods[0]
        width = len(block.kept) if isinstance(block, Discriminant) and scores.ndim == 2 else 0
        return scores + 0.5 * width * np.log(2 * np.pi)


class RegularizedDiscriminantAnalysis(_PerClassAnalysis):
    """Friedman's blend from QDA to LDA to diagonal LDA.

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
    >>> from priorly.data.datasets import penguins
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
        priors: Any = None,
        unbiased: bool = False,
        kinds: Any = None,
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.priors = priors
        self.unbiased = unbiased
        self.kinds = kinds

    @property
    def pooling_(self) -> float:
        return getattr(self._fitted.plan.families[0], "pooling", 0.0)
