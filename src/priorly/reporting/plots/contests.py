"""Models beside each other, and beside the best possible one."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import clone

from priorly._runtime.arrays import Floats, Seed
from priorly.errors import PriorlyError, quietly
from priorly.estimators.comparison import Comparison
from priorly.evaluation.metrics.inputs import as_truth
from priorly.reporting import style

_TEST_ROWS = 5000


def comparison(
    result: Comparison,
    measure: Literal["log_loss", "error"] = "log_loss",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the models of a comparison, best first, with 95% intervals of their held-out figures.

    Parameters
    ----------
    result : Comparison
        What `compare` returned.
    measure : {"log_loss", "error"}, default "log_loss"
        With "error", the training errors and the error of guessing are marked too.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import compare, datasets
    >>> ax = comparison(compare(datasets.penguins(), "species", models=["lda", "qda"]), "error")
    """
    if measure not in ("log_loss", "error"):
        raise PriorlyError(f"measure is {measure!r}. Use 'log_loss' or 'error'.")
    field = "log_loss" if measure == "log_loss" else "test_error"
    means, errors = np.array([[getattr(r, field), getattr(r, f"{field}_se")] for r in result]).T
    ax, rows = style.axes(ax, 1.3 * style.rows_height(len(result))), range(len(result))
    ax.hlines(rows, (means - 1.96 * errors).clip(0), means + 1.96 * errors, color=style.colour(0))
    [tested] = ax.plot(means, rows, **style.point(0), markersize=7, clip_on=False)
    if measure == "error":
        training = [r.training_error for r in result]
        [trained] = ax.plot(training, rows, "x", color=style.INK, clip_on=False)
        entries = [(tested, "unseen"), (trained, "training")]
        if result.guessing_error < 3 * means.max():  # further off, it would squeeze the rest
            entries.append((ax.axvline(result.guessing_error, **style.GUIDE), "guessing"))
        style.legend(ax, entries, "above")
    style.label_rows(ax, [style.shown(r.name) for r in result])
    style.label_axes(ax, "log loss (lower is better)" if measure == "log_loss" else "error rate")
    return ax


def learning_curve(
    models: Any,
    bayes: Any,
    *,
    sizes: Sequence[int] = (10, 20, 50, 100, 200, 500, 1000),
    repeats: int = 20,
    random_state: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Test error against the number of training rows drawn from `bayes`, above its Bayes error.

    Each point is the mean of `repeats` fits, in a band of two standard errors. All the models
    get the same rows. A model's point is left out where it cannot be fitted on so few.

    Parameters
    ----------
    models : estimator, list or dict
        An unfitted classifier of any library, a list of them, or a dict by name.
    bayes : BayesClassifier
        The true distributions, from which the rows are drawn.
    sizes : list of int
        The numbers of training rows.
    repeats : int, default 20
        The number of fits at each size.
    random_state : int, default 0
        The seed of the draws.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import BayesClassifier, Gaussian, GaussianNB
    >>> truth = BayesClassifier({"a": Gaussian(0, 1), "b": Gaussian(2, 1)})
    >>> ax = learning_curve(GaussianNB(), truth, sizes=[10, 100], repeats=3)
    """
    if not hasattr(bayes, "bayes_error"):
        raise PriorlyError(f"bayes must be a BayesClassifier, not a {type(bayes).__name__}.")
    if repeats < 2 or not len(sizes) or min(sizes) < 1:
        raise PriorlyError("Give at least one size, each of 1 row or more, and 2 repeats or more.")
    named, floor = _by_name(models), float(bayes.bayes_error())
    excess = _excess_errors([m for _, m in named], bayes, sizes, repeats, random_state)
    ax, entries = style.axes(ax), []
    for k, ((name, _), errors) in enumerate(zip(named, floor + excess, strict=True)):
        mean, reach = errors.mean(axis=1), 2 * errors.std(axis=1, ddof=1) / np.sqrt(repeats)
        ax.fill_between(sizes, mean - reach, mean + reach, color=style.colour(k), alpha=0.15, lw=0)
        entries.append((ax.plot(sizes, mean, **style.point(k) | style.line(k))[0], name))
    entries.append((ax.axhline(floor, **style.OPTIMUM), f"Bayes error, {floor:.3g}"))
    ax.set_xscale("log")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.minorticks_off()
    style.label_axes(ax, "training rows", "test error")
    style.legend(ax, entries)
    return ax


def _by_name(models: Any) -> list[tuple[str, Any]]:
    if isinstance(models, Mapping):
        return [(style.shown(name), model) for name, model in models.items()]
    listed = models if isinstance(models, list | tuple) else [models]
    return [(type(model).__name__, model) for model in listed]


def _excess_errors(
    models: list[Any], bayes: Any, sizes: Sequence[int], repeats: int, random_state: Seed
) -> Floats:
    """(models, sizes, repeats). True posteriors stand in for test labels, which would add noise."""
    random = np.random.default_rng(random_state)
    test = bayes.sample(_TEST_ROWS, random)[0]
    probabilities = bayes.predict_proba(test)
    regrets = probabilities.max(axis=1, keepdims=True) - probabilities
    excess, failures = np.full((len(models), len(sizes), repeats), np.nan), {}
    for size, repeat in np.ndindex(len(sizes), repeats):
        X, y = bayes.sample(int(sizes[size]), random)
        for k, model in enumerate(models):
            try:
                with quietly():
                    chosen = as_truth(clone(model).fit(X, y).predict(test), None, bayes.classes_)
                excess[k, size, repeat] = regrets[np.arange(_TEST_ROWS), chosen.codes].mean()
            except ValueError as error:
                failures[k] = error
    for k, failure in failures.items():
        if np.isnan(excess[k]).any(axis=1).all():
            raise PriorlyError(f"{type(models[k]).__name__} failed at every size: {failure}")
    return excess
