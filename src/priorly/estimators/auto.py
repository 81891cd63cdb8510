"""The classifier that tunes itself."""

import os

from priorly.autobayes import AutoRecipe
from priorly.autobayes.planning import Interactions
from priorly.data.schema import Name
from priorly.estimators.base import Estimator
from priorly.estimators.options import KindsLike
from priorly.model.priors import PriorsLike


class AutoBayes(Estimator):
    """A Bayes classifier that models dependence between columns and calibrates itself.

    log P(class | row) = log prior + offset + Σ weight · log P(some columns | class) + constant.

    The terms are single columns, pairs, Gaussian mixtures of the numbers, random and boosted trees,
    and words. Their weights are not negative and minimise the log-loss of held-out rows. The
    structure and weights are chosen on at most about 100,000 rows. Boosting learns from up to a
    million, and the other terms count every row.
    `partial_fit` revises them when the new rows call for it, and `merge` adds counts exactly.

    A missing cell is evidence in a column that had missing cells in training, and is otherwise
    left out. An unseen level counts as missing.

    Parameters
    ----------
    kinds : dict, optional
        Column to "categorical", "text", "ignore", or any numeric kind, such as "gaussian".
        The other columns' kinds are inferred.
    priors : list, dict by label or "uniform", optional
        The class frequencies by default.
    random_state : int or None
        The same seed and rows give the same model.
    group : str, optional
        The column that says which rows belong together, such as a customer number. The model
        remembers known groups and is calibrated for new ones. By default it looks for such a
        column, and for rows that are near copies.
    time : str, optional
        The column of dates or numbers that orders the rows. The model learns from it only what
        holds for later rows. By default it looks for a column of dates.
    interactions : {"all", "pairs", "none"}
        How many columns may act together. "pairs" and "none" give a glass box: the whole model
        is look-up tables, each of at most two columns or of one.
    encoder : str or path, optional
        A pretrained sentence encoder in the ONNX format, as a folder or a name on the Hugging Face
        Hub, such as "Xenova/all-MiniLM-L6-v2". The meaning of each text column becomes one more
        term. It needs the extra `priorly[encoder]`.

    Examples
    --------
    Neither column says anything alone, which defeats naive Bayes:

    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 25, ["same", "apart", "apart", "same"] * 25
    >>> AutoBayes().fit(X, y).predict([[1, 1], [1, 0]]).tolist()
    ['same', 'apart']
    """

    recipe_type = AutoRecipe

    def __init__(
        self,
        kinds: KindsLike = None,
        priors: PriorsLike = None,
        random_state: int | None = 0,
        *,
        group: Name | None = None,
        time: Name | None = None,
        interactions: Interactions = "all",
        encoder: str | os.PathLike[str] | None = None,
    ) -> None:
        self.kinds = kinds
        self.priors = priors
        self.random_state = random_state
        self.group = group
        self.time = time
        self.interactions = interactions
        self.encoder = encoder
