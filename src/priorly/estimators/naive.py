"""Naive Bayes for mixed tables, and for Gaussian columns."""

from priorly._runtime.arrays import Floats
from priorly.estimators.base import Estimator
from priorly.estimators.options import KindsLike
from priorly.model.families.gaussian import GaussianFamily
from priorly.model.forms.quadratic import DiagonalGaussian
from priorly.model.priors import PriorsLike
from priorly.model.statistics.moments import Moments
from priorly.training.recipes import GaussianRecipe, NaiveBayesRecipe


class NaiveBayes(Estimator):
    """Textbook naive Bayes on any table: P(class | row) ∝ P(class) ∏ P(cell | class).

    Missing cells and unseen levels are left out of the product. A list of strings is text.

    Parameters
    ----------
    kinds : dict, optional
        Column to "gaussian", "bernoulli", "categorical", "poisson", "multinomial", "kernel",
        "binned", "text" or "ignore". The other columns' kinds are inferred.
    alpha : float or "auto"
        The pseudo-count of discrete columns and words; "auto" chooses it by leave-one-out loss.
    priors : list, dict by label or "uniform", optional
        The class frequencies by default.
    unbiased : bool
        Divide variances by n - 1, as R does, rather than n.
    ngrams : int
        Count runs of up to this many words.
    presence : bool
        Count a word once for each text that has it.
    min_count : float
        Leave out words counted less often than this in training.

    Examples
    --------
    >>> table = {"weight": [3.1, 3.4, None, 5.2, 5.0], "fur": ["red", "red", "red", "grey", None]}
    >>> model = NaiveBayes().fit(table, ["fox", "fox", "fox", "badger", "badger"])
    >>> model.predict({"weight": [4.9], "fur": ["grey"]}).tolist()
    ['badger']
    """

    recipe_type = NaiveBayesRecipe

    def __init__(
        self,
        kinds: KindsLike = None,
        alpha: float | str = 1.0,
        priors: PriorsLike = None,
        unbiased: bool = False,
        *,
        ngrams: int = 1,
        presence: bool = False,
        min_count: float = 0,
    ) -> None:
        self.kinds = kinds
        self.alpha = alpha
        self.priors = priors
        self.unbiased = unbiased
        self.ngrams = ngrams
        self.presence = presence
        self.min_count = min_count

    @property
    def alpha_(self) -> float | None:
        """The pseudo-count in use, or None if no column needs one."""
        alphas = (getattr(family, "alpha", None) for family in self._fitted.plan.families)
        return next((alpha for alpha in alphas if alpha is not None), None)


class GaussianNB(Estimator):
    """Naive Bayes with a Gaussian for each class and column.

    A constant column is left out. A class that does not vary in a column borrows one degree of
    freedom from the pooled variance, so no floor on the variance is needed.

    Parameters
    ----------
    priors : list, dict by label or "uniform", optional
        The class frequencies by default.
    var_smoothing : float
        Add this fraction of each column's own total variance to its class variances.
    unbiased : bool
        Divide variances by n - 1 rather than n.

    Examples
    --------
    >>> model = GaussianNB().fit([[1], [3], [6], [8]], ["low", "low", "high", "high"])
    >>> model.predict_proba([[4.5]])
    array([[0.5, 0.5]])
    """

    recipe_type = GaussianRecipe

    def __init__(
        self, *, priors: PriorsLike = None, var_smoothing: float = 0.0, unbiased: bool = False
    ) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.unbiased = unbiased

    @property
    def theta_(self) -> Floats:
        form: DiagonalGaussian = self.model_.likelihoods[0].form
        return self._in_table_order(form.origin + form.offset, form.columns)

    @property
    def var_(self) -> Floats:
        form: DiagonalGaussian = self.model_.likelihoods[0].form
        return self._in_table_order(form.variance, form.columns)

    @property
    def epsilon_(self) -> Floats:
        """What `var_smoothing` added to each column's variances."""
        family, moments = self._fitted.plan.families[0], self._fitted.summary.records[0]
        assert isinstance(family, GaussianFamily) and isinstance(moments, Moments)
        return self._in_table_order(family.smoothing * moments.total_variance[0], family.columns)
