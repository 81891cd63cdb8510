"""Densities in one and two dimensions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from priorly._runtime.arrays import Floats
from priorly.data.schema import Name
from priorly.data.tables import as_table
from priorly.data.tables.labels import encode_labels
from priorly.errors import PriorlyError
from priorly.model.distributions import Distribution
from priorly.model.distributions.frozen import as_distribution
from priorly.model.families.known import is_discrete
from priorly.model.model import Model
from priorly.reporting import style
from priorly.reporting.plots import marginals

Limits = tuple[float, float]
_STEPS, _SIDE_STEPS = 801, 121
# Room above the curves for the legend.
_HEADROOM = 1.22
_HEIGHTS = {"poisson": "probability", "binned": "probability of the bin"}


def density(distributions: Any, *, limits: Limits | None = None, ax: Axes | None = None) -> Axes:
    """Draw the curve of a continuous distribution, or the curves of several.

    Parameters
    ----------
    distributions : Distribution, list or dict
        One distribution, a list of them, or a dict by name.
    limits : (float, float), optional
        The range of values to draw.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import Gaussian
    >>> ax = density({"narrow": Gaussian(0, 1), "wide": Gaussian(0, 5)}, limits=(-6, 6))
    """
    curves = _named(distributions)
    every = np.concatenate([each.sample(2000, 0).ravel() for *_, each in curves])
    limits = limits or marginals.extent(every, 0.12, 0.002)
    # The draws add detail where a narrow peak would fall between even steps.
    x = np.union1d(np.linspace(*limits, _STEPS), every[::10].clip(*limits))
    ax, entries = style.axes(ax), []
    for position, name, each in curves:
        heights = np.ravel(each.pdf(x.reshape(-1, *each.shape)))
        entries.append((_filled_curve(ax, x, heights, position), name))
    style.label_axes(ax, "x", "density")
    style.legend(ax, entries)
    return ax


def class_densities(
    model: BaseEstimator,
    column: Name | None = None,
    *,
    observation: Any = None,
    limits: Limits | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each class's prior times its density along one column, and where the highest changes.

    The other columns are integrated out, so the boundaries are those of this column alone.

    Parameters
    ----------
    model : estimator
        A fitted priorly classifier.
    column : str or int, optional
        The column. A model of one column needs none.
    observation : float, optional
        A value to mark on every curve.
    limits : (float, float), optional
        The range of values to draw.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import NaiveBayes, datasets
    >>> model = NaiveBayes().fit(datasets.diabetes(), "Risk")
    >>> ax = class_densities(model, "Glucose", observation=115)
    """
    model = marginals.core(model)
    name = marginals.find_column(model, column)
    marginals.require_numbers(model, name)
    if not marginals.has_densities(model):
        raise PriorlyError("This model's scores are not densities. Draw it with evidence_curve.")
    seen = (
        np.empty(0) if observation is None else as_table({name: [observation]}).numbers((name,))[0]
    )
    if limits is None:
        usual = marginals.extent(marginals.draws(model).numbers((name,)), 0.05, 0.001)
        limits = marginals.extent(np.append(usual, seen))
    values = marginals.steps(model, name, limits, _STEPS)
    joint, x = _log_joint(model, name, values), marginals.on_axis(model, name, values)
    ax = style.axes(ax, width=style.width_for(len(model.classes)))
    entries = [
        (_filled_curve(ax, x, np.exp(joint[:, k]), k), style.shown(label))
        for k, label in enumerate(model.classes)
    ]
    cuts = marginals.on_axis(model, name, _boundaries(values, joint))
    look = style.OPTIMUM | ({"linewidth": 0.5} if len(cuts) > 6 else {})
    lines = [ax.axvline(cut, ymax=1 / _HEADROOM, **look) for cut in cuts]
    entries += [(each, "boundary") for each in lines[:1]]
    if len(seen):
        entries.append((_mark(ax, model, name, seen), f"new, {style.shown(observation, 12)}"))
    height = _HEIGHTS.get(marginals.kind_of(model, name), "density")
    style.label_axes(ax, marginals.axis_title(model, name), f"prior × {height}")
    style.tidy_ticks(ax, x)
    ax.set_ylim(top=1.05 * _HEADROOM * ax.dataLim.y1)
    style.legend(ax, entries, "upper center")
    return ax


def contours(
    distribution: Any,
    *,
    levels: int = 10,
    limits: tuple[Limits, Limits] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Lines of equal density of a two-dimensional distribution, on axes of one scale.

    Parameters
    ----------
    distribution : Distribution
        One of two dimensions, priorly's or SciPy's.
    levels : int, default 10
        The number of lines.
    limits : ((float, float), (float, float)), optional
        The ranges across and up.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import Gaussian
    >>> ax = contours(Gaussian([0, 0], [[2, -1], [-1, 2]]))
    """
    x, y, heights = _over_plane(distribution, limits)
    ax = style.axes(ax, width=4.4)
    ax.contour(x, y, heights, np.linspace(0, heights.max(), levels + 2)[1:-1], cmap="viridis")
    # Axes in very different units would be squeezed to a line.
    ax.set_aspect("equal" if 0.1 < np.ptp(x) / np.ptp(y) < 10 else "auto")
    style.label_axes(ax, "x₁", "x₂")
    return ax


def surface(
    distribution: Any, *, limits: tuple[Limits, Limits] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the density of a two-dimensional distribution as a hill.

    Parameters
    ----------
    distribution : Distribution
        One of two dimensions, priorly's or SciPy's.
    limits : ((float, float), (float, float)), optional
        The ranges across and up.
    ax : Axes3D, optional
        Three-dimensional axes to draw on. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import Gaussian
    >>> surface(Gaussian([0, 0], [[2, -1], [-1, 2]])).view_init(elev=20, azim=45)
    """
    if ax is not None and ax.name != "3d":
        raise PriorlyError("A surface needs 3D axes: make them with add_subplot(projection='3d').")
    plane = _over_plane(distribution, limits)
    space: Any = style.axes(ax, width=5, projection="3d")
    space.plot_surface(*plane, cmap="viridis", rcount=60, ccount=60, linewidth=0)
    space.set(xlabel="x₁", ylabel="x₂", zlabel="density")
    space.set_box_aspect(None, zoom=0.88)
    return space


def _named(given: Any) -> list[tuple[int, str, Distribution]]:
    """Each curve's place in the palette, name and distribution. Names rank as classes do."""
    if isinstance(given, Mapping):
        curves = [_continuous(each, 1) for each in given.values()]
        places, names = encode_labels(list(given))[1].tolist(), list(map(style.shown, given))
    else:
        several = isinstance(given, list | tuple)
        curves = [_continuous(each, 1) for each in (given if several else [given])]
        places, names = list(range(len(curves))), [_describe(each) for each in curves]
    if not curves:
        raise PriorlyError("There is nothing to draw. Give at least one distribution.")
    return list(zip(places, names, curves, strict=True))


def _describe(each: Any) -> str:
    if not hasattr(each, "covariance"):
        return style.shown(repr(each))
    return f"mean {np.ravel(each.mean)[0]:.4g}, variance {np.ravel(each.covariance)[0]:.4g}"


def _continuous(given: Any, dimensions: int) -> Distribution:
    found = as_distribution(given)
    if is_discrete(found) or found.dimensions != dimensions:
        what = "is discrete" if is_discrete(found) else f"has {found.dimensions}"
        raise PriorlyError(
            f"This needs a continuous distribution of {dimensions} dimension(s), but this one "
            f"{what}. A Gaussian's marginal() picks some of its dimensions."
        )
    return found


def _filled_curve(ax: Axes, x: Any, heights: Floats, position: int) -> Any:
    filled = ax.fill_between(x, heights, color=style.colour(position), alpha=0.12, linewidth=0)
    filled.sticky_edges.y.append(0)
    ax.set_xmargin(0)
    return ax.plot(x, heights, **style.line(position))[0]


def _log_joint(model: Model, name: Name, values: Floats) -> Floats:
    return model.predict_joint_log_proba(marginals.with_others_missing(model, {name: values}))


def _boundaries(values: Floats, joint: Floats) -> Floats:
    """Where the best class changes, interpolated between steps."""
    best, finite = joint.argmax(axis=1), joint.clip(-1e300)
    possible: Any = np.isfinite(joint).any(axis=1)
    at = np.flatnonzero((best[1:] != best[:-1]) & possible[1:] & possible[:-1])
    lead = finite[at, best[at]] - finite[at, best[at + 1]]
    lag = finite[at + 1, best[at + 1]] - finite[at + 1, best[at]]
    return values[at] + (values[at + 1] - values[at]) * (lead / (lead + lag))


def _mark(ax: Axes, model: Model, name: Name, seen: Floats) -> Any:
    [x] = marginals.on_axis(model, name, seen)
    for k, height in enumerate(np.exp(_log_joint(model, name, seen)[0])):
        ax.plot(x, height, **style.point(k), markersize=8, zorder=3, clip_on=False)
    return ax.axvline(x, ymax=1 / _HEADROOM, color=style.GREY, linewidth=1)


def _over_plane(given: Any, limits: tuple[Limits, Limits] | None) -> tuple[Floats, Floats, Floats]:
    distribution = _continuous(given, 2)
    sides = limits or [marginals.extent(v, 0.1, 0.005) for v in distribution.sample(4000, 0).T]
    x, y = np.meshgrid(*(np.linspace(*side, _SIDE_STEPS) for side in sides))
    return x, y, distribution.pdf(np.dstack([x, y]))
