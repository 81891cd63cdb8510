"""Classes in a plane: where each is predicted, and Fisher's view of the rows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from sklearn.base import BaseEstimator

from priorly._runtime.arrays import Array, Floats, Integers, TableLike
from priorly.data.schema import Name, match_columns
from priorly.data.tables import Table, as_examples, as_table
from priorly.errors import PriorlyError, listing
from priorly.evaluation.metrics.inputs import as_truth
from priorly.model.distributions import Gaussian
from priorly.reporting import style
from priorly.reporting.plots import marginals

_SIDE_STEPS = 300
_MOST_POINTS = 5000
# In two dimensions a Gaussian holds 95% of its mass where it is above a twentieth of its peak.
_DROP_TO_ELLIPSE = np.log(20)


def decision_regions(
    model: BaseEstimator,
    X: TableLike = None,
    y: Any = None,
    *,
    columns: Sequence[Name] | None = None,
    bayes: Any = None,
    ellipses: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Shade where a fitted classifier predicts each class, under the rows and class ellipses.

    Parameters
    ----------
    model : estimator
        Any fitted classifier of two columns. A priorly one may have more, which count as
        missing.
    X, y : table-like and array-like, optional
        Rows to draw, of which at most 5,000 are shown. A priorly model can do without them.
    columns : (str, str), optional
        The columns across and up.
    bayes : BayesClassifier, optional
        Its boundary is dashed over the regions.
    ellipses : bool, default True
        Whether to outline 95% of each class, by the model's Gaussians if it has them and
        otherwise by the rows.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import QuadraticDiscriminantAnalysis, datasets
    >>> rows = datasets.penguins().select("species", "bill_length_mm", "bill_depth_mm")
    >>> model = QuadraticDiscriminantAnalysis().fit(rows, "species")
    >>> ax = decision_regions(model, rows, "species")
    """
    if not hasattr(model, "classes_"):
        raise PriorlyError(f"{type(model).__name__} is not a fitted classifier. Call fit first.")
    table, codes, classes = _rows(model, X, y)
    names = _two_columns(model, table, columns)
    points = np.column_stack([table.numbers((name,)) for name in names])
    x1, x2 = np.meshgrid(*(_side(model, name, points[:, j]) for j, name in enumerate(names)))
    grid = dict(zip(names, (x1.ravel(), x2.ravel()), strict=True))
    scores = _our_scores(model, grid) if _is_ours(model) else _choices(model, grid, X, table)
    best = None if bayes is None else _our_scores(bayes, _matched(bayes, grid))
    ax = style.axes(ax, 4.6, style.width_for(len(classes)))
    _shade(ax, x1, x2, scores)
    if ellipses:
        own = _has_gaussians(model, names)
        _outline(ax, x1, x2, dict(enumerate(scores)) if own else _fitted(points, codes, x1, x2))
    if y is not None:
        entries = _scatter(ax, points, codes, classes)
    else:
        entries = [
            (Patch(color=style.colour(k), alpha=0.5), style.shown(label))
            for k, label in enumerate(classes)
        ]
        ax.plot(*(points[:_MOST_POINTS] if X is not None else points[:0]).T, ".", color=style.GREY)
    if best is not None:
        entries.append((_dash(ax, x1, x2, best), "Bayes boundary"))
    style.label_axes(ax, *map(style.column_title, names))
    style.legend(ax, entries)
    return ax


def projection(model: BaseEstimator, X: TableLike, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw rows on the first two of Fisher's axes or, if there is only one, as histograms.

    Parameters
    ----------
    model : LinearDiscriminantAnalysis
        A fitted model.
    X : table-like
        The rows.
    y : array-like or str
        Their labels, or the name of a column of `X`.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import LinearDiscriminantAnalysis, datasets
    >>> rows = datasets.penguins()
    >>> ax = projection(LinearDiscriminantAnalysis().fit(rows, "species"), rows, "species")
    """
    if not hasattr(model, "explained_variance_ratio_"):
        raise PriorlyError(f"This needs a fitted LDA model, not {type(model).__name__}.")
    table, codes, classes = _rows(model, X, y)
    points = np.asarray(model.transform(table if _is_ours(model) else X))[:, :2]
    titles = [
        f"discriminant {axis} ({share:.0%} of the separation)"
        for axis, share in enumerate(model.explained_variance_ratio_[:2], 1)
    ]
    ax = style.axes(ax, 4.6, style.width_for(len(classes)))
    draw = _scatter if points.shape[1] == 2 else _histograms
    style.legend(ax, draw(ax, points, codes, classes))
    style.label_axes(ax, *[*titles, "density within the class"][:2])
    return ax


def _is_ours(model: BaseEstimator) -> bool:
    return hasattr(model, "model_") and hasattr(model, "explain")


def _has_gaussians(model: BaseEstimator, names: Sequence[Name]) -> bool:
    if not (_is_ours(model) and marginals.has_densities(model.model_)):
        return False
    return all(marginals.kind_of(model.model_, name) == "gaussian" for name in names)


def _rows(model: BaseEstimator, X: TableLike, y: Any) -> tuple[Table, Integers, list[Any]]:
    """The rows, and their labels as places among the model's classes (-1 without labels)."""
    if X is None and (y is not None or not _is_ours(model)):
        raise PriorlyError("Give the rows, X: they say which part of the plane to draw.")
    if y is None:
        table = marginals.draws(model.model_) if X is None else as_table(X)
        codes, classes = np.full(table.n_rows, -1), list(model.classes_)
    else:
        examples = as_examples(X, y)
        truth = as_truth(examples.labels.classes[examples.labels.codes], classes=model.classes_)
        table, codes, classes = examples.table, truth.codes, truth.classes.tolist()
    return model.model_.table(table) if _is_ours(model) else table, codes, classes


def _two_columns(model: BaseEstimator, table: Table, columns: Sequence[Name] | None) -> list[Name]:
    known = model.model_.schema.used if _is_ours(model) else table.names
    if not _is_ours(model):
        known = tuple(getattr(model, "feature_names_in_", known))
        if len(known) != 2 or not set(known) <= set(table.names):
            raise PriorlyError(f"Fit the model on two columns of X, not on {listing(known)}.")
    places = match_columns(known if columns is None else columns, known)
    if len(places) != 2 or places[0] == places[1] or min(places) < 0:
        raise PriorlyError(f"Choose two of {listing(known, 12)}, with columns=.")
    names = [known[place] for place in places]
    for name in names if _is_ours(model) else ():
        marginals.require_numbers(model.model_, name)
    return names


def _side(model: BaseEstimator, name: Name, values: Floats) -> Floats:
    low, high = marginals.extent(values, 0.08)
    is_count = _is_ours(model) and marginals.is_count(model.model_, name)
    return np.linspace(max(0, low) if is_count else low, high, _SIDE_STEPS)


def _our_scores(model: BaseEstimator, grid: dict[Name, Array]) -> Floats:
    """Log joint densities as (classes, up, across)."""
    found = marginals.core(model)
    joint = found.predict_joint_log_proba(marginals.with_others_missing(found, grid))
    return joint.clip(-1e100).T.reshape(-1, _SIDE_STEPS, _SIDE_STEPS)


def _choices(model: BaseEstimator, grid: dict[Name, Array], X: TableLike, table: Table) -> Floats:
    """1 where another library's model predicts a class. It is asked in the rows' own container."""
    order = getattr(model, "feature_names_in_", table.names)
    columns: Any = {name: grid[name] for name in order}
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        rows = nw.from_dict(columns, backend=frame.implementation).to_native()
    else:
        rows = np.column_stack(list(columns.values()))
    chosen = np.asarray(model.predict(rows)).reshape(_SIDE_STEPS, _SIDE_STEPS)
    return np.array([chosen == label for label in model.classes_], float)


def _matched(bayes: Any, grid: dict[Name, Array]) -> dict[Name, Array]:
    """The grid under the Bayes classifier's names: the same ones, or else its two in order."""
    names = marginals.core(bayes).schema.names
    if set(grid) <= set(names):
        return grid
    if len(names) != 2:
        raise PriorlyError(f"bayes has the columns {listing(names)}, not {listing(grid)}.")
    return dict(zip(names, grid.values(), strict=True))


def _leads(scores: Floats) -> list[tuple[int, Floats]]:
    """For each class that wins somewhere, its score less the best of the others'."""
    if len(scores) == 1:
        return [(0, np.ones_like(scores[0]))]
    second, first = np.partition(scores, -2, axis=0)[-2:]
    winners = scores.argmax(axis=0)
    return [(k, scores[k] - np.where(winners == k, second, first)) for k in np.unique(winners)]


def _shade(ax: Axes, x1: Floats, x2: Floats, scores: Floats) -> None:
    for k, lead in _leads(scores):
        ax.contourf(x1, x2, lead, [0, np.inf], colors=[style.colour(k)], alpha=0.14)
        if lead.min() < 0:
            ax.contour(x1, x2, lead, [0], colors=[style.GREY], linewidths=0.8)


def _dash(ax: Axes, x1: Floats, x2: Floats, scores: Floats) -> Line2D:
    winners = scores.argmax(axis=0)
    for k, lead in _leads(scores)[:-1]:
        # A border drawn from both sides would fill in its own dashes.
        once = np.ma.masked_where(winners < k, lead)
        ax.contour(x1, x2, once, [0], colors=[style.INK], linewidths=1.4, linestyles="--", zorder=3)
    return Line2D([], [], **style.OPTIMUM)


def _fitted(points: Floats, codes: Integers, x1: Floats, x2: Floats) -> dict[int, Floats]:
    """The log density of a Gaussian fitted to each class that has one."""
    whole, found = np.isfinite(points).all(axis=1), {}
    for k in np.unique(codes[codes >= 0]):
        with suppress(PriorlyError):  # too few rows, or all on a line
            found[k] = Gaussian.fit(points[whole & (codes == k)]).logpdf(np.dstack([x1, x2]))
    return found


def _outline(ax: Axes, x1: Floats, x2: Floats, log_densities: dict[int, Floats]) -> None:
    for k, logs in log_densities.items():
        up, across = np.unravel_index(logs.argmax(), logs.shape)
        if min(up, across) > 0 and max(up, across) < _SIDE_STEPS - 1:  # else the peak is not seen
            level = [logs.max() - _DROP_TO_ELLIPSE]
            ax.contour(x1, x2, logs, level, colors=[style.colour(k)], linestyles="-", linewidths=1)


def _scatter(ax: Axes, points: Floats, codes: Integers, classes: list[Any]) -> list[Any]:
    random, entries = np.random.default_rng(0), []
    share = min(1, _MOST_POINTS / len(codes))
    for k, label in enumerate(classes):
        rows = np.flatnonzero(codes == k)
        rows = random.permutation(rows)[: max(20, int(share * len(rows)))]
        size = 4.5 if len(codes) < 1000 else 3
        ax.plot(*points[rows].T, **style.point(k), markersize=size, alpha=0.7)
        entries.append((Line2D([], [], **style.point(k)), style.shown(label)))
        if len(classes) > len(style.COLOURS) and np.isfinite(points[rows]).all(axis=1).any():
            _name_cloud(ax, np.nanmedian(points[rows], axis=0), label)
    return entries


def _name_cloud(ax: Axes, centre: Floats, label: object) -> None:
    box = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.75, "linewidth": 0}
    text = style.shown(label, 12)
    ax.text(centre[0], centre[1], text, ha="center", size="x-small", bbox=box, **style.AS_TYPED)


def _histograms(ax: Axes, points: Floats, codes: Integers, classes: list[Any]) -> list[Any]:
    bins = int(np.clip(np.sqrt(len(points)) * 1.5, 10, 60))
    edges, entries = np.histogram_bin_edges(points, bins), []
    for k in np.unique(codes):
        heights = np.histogram(points[codes == k], edges, density=True)[0]
        ax.stairs(heights, edges, fill=True, color=style.colour(k), alpha=0.2)
        entries.append((ax.stairs(heights, edges, **style.line(k)), style.shown(classes[k])))
    return entries
