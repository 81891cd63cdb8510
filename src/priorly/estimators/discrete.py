"""Naive Bayes for bits, levels and counts."""

from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from priorly._runtime.arrays import Array, Floats
from priorly.data.tables.levels import sorted_places
from priorly.estimators.base import Estimator
from priorly.model.fitting import Recipe
from priorly.model.priors import PriorsLike
from priorly.model.statistics.class_tables import as_array
from priorly.training import recipes

# One pseudo-count, one for each column, or "auto".
Alpha: TypeAlias = ArrayLike


class _DiscreteNB(Estimator):
    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: PriorsLike = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    @property
    def alpha_(self) -> float | Floats:
        """The pseudo-count in use."""
        family = self._family
        one = np.ndim(family.alpha) == 0
        return family.alpha if one else self._in_table_order(np.array(family.alpha), family.columns)

    @property
    def class_log_prior_(self) -> Floats:
        return self.model_.log_priors.copy()

    @property
    def _family(self) -> Any:
        return self._fitted.plan.families[0]

    @property
    def _record(self) -> Any:
        return self._fitted.summary.records[0]

    @property
    def _block(self) -> Any:
        return self.model_.likelihoods[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the Gaussian blobs of scikit-learn's checks
        return tags


class _TotalsNB(_DiscreteNB):
    @property
    def feature_count_(self) -> Floats:
        return self._in_table_order(self._record.sums.T, self._family.columns)

    @property
    def feature_log_prob_(self) -> Floats:
        return self._in_table_order(self._block.log_probabilities.T, self._family.columns)


class BernoulliNB(_TotalsNB):
    """Naive Bayes for bits: P(1 | class) = (ones + alpha) / (rows + 2 alpha).

    Parameters
    ----------
    alpha : float, one float for each column, or "auto"
        The pseudo-count. With 0, an impossible class has probability 0, and if every class is
        impossible the result is the limit as alpha goes to 0. "auto" chooses by leave-one-out loss.
    force_alpha : bool
        If False, alpha is raised to at least 1e-10.
    binarize : float or None
        Cells above this are ones. None insists on 0 and 1.
    fit_prior : bool
        If False, the priors are equal.
    class_prior : list or dict by label, optional
        The class frequencies by default.

    Examples
    --------
    >>> BernoulliNB().fit([[1, 0], [0, 1]], ["a", "b"]).predict_proba([[1, 0]])
    array([[0.8, 0.2]])
    """

    recipe_type = recipes.BernoulliRecipe

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: PriorsLike = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.binarize = binarize


class MultinomialNB(_TotalsNB):
    """Naive Bayes for counts: P(column | class) = (count + alpha) / (total + sum of alphas).

    A missing count is 0.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior
        As for `BernoulliNB`.

    Examples
    --------
    >>> MultinomialNB().fit([[3, 0], [0, 3]], ["a", "b"]).predict_proba([[1, 0]])
    array([[0.8, 0.2]])
    """

    recipe_type: ClassVar[type[Recipe]] = recipes.MultinomialRecipe

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class ComplementNB(MultinomialNB):
    """Score a class by how badly the row fits all the other classes' counts.

    The prior enters only if `class_prior` is given. A score is not a distribution, so the model
    cannot `sample`.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior
        As for `BernoulliNB`.
    norm : bool, default False
        Whether each class's weights are scaled to sum to 1.

    Examples
    --------
    >>> ComplementNB().fit([[3, 0], [0, 3]], ["a", "b"]).predict([[2, 1]]).tolist()
    ['a']
    """

    recipe_type = recipes.ComplementRecipe

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: PriorsLike = None,
        norm: bool = False,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.norm = norm

    @property
    def class_log_prior_(self) -> Floats:
        counted = self.fit_prior and not self.model_.uses_priors
        with np.errstate(divide="ignore"):
            return np.log(
                self.class_count_ / self.class_count_.sum() if counted else self.class_prior_
            )

    @property
    def feature_all_(self) -> Floats:
        return self.feature_count_.sum(axis=0)

    @property
    def feature_log_prob_(self) -> Floats:
        return self._in_table_order(self._block.form.slopes.T, self._family.columns)


class CategoricalNB(_DiscreteNB):
    """Naive Bayes for levels: P(level | class) = (count + alpha) / (rows + alpha * levels).

    Any values serve as levels, and an unseen one counts as missing.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior
        As for `BernoulliNB`.
    min_categories : int or one int for each column, optional
        Declare this many codes, from 0, as levels in advance.

    Examples
    --------
    >>> CategoricalNB().fit([["red"], ["red"], ["grey"]], [0, 0, 1]).categories_
    [array(['grey', 'red'], dtype=object)]
    """

    recipe_type = recipes.CategoricalRecipe

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: PriorsLike = None,
        min_categories: ArrayLike | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.min_categories = min_categories

    @property
    def categories_(self) -> list[Array]:
        """Each column's sorted levels, in the order of the other attributes."""
        levels = [np.array(levels, object) for levels, _ in self._block.sorted_columns()]
        return self._in_table_order(levels, self._family.columns)

    @property
    def n_categories_(self) -> Array:
        return np.array([len(levels) for levels in self.categories_])

    @property
    def category_count_(self) -> list[Floats]:
        record = self._family.completed(self._record)
        pairs = zip(
            record.levels, np.split(as_array(record.counts), record.starts[1:-1]), strict=True
        )
        counts = [counts[sorted_places(levels)].T for levels, counts in pairs]
        return self._in_table_order(counts, self._family.columns)

    @property
    def feature_log_prob_(self) -> list[Floats]:
        logs = [logs.T for _, logs in self._block.sorted_columns()]
        return self._in_table_order(logs, self._family.columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
