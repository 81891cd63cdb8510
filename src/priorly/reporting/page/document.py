"""Putting the page together."""

import html
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from numbers import Integral
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from priorly._runtime.arrays import TableLike
from priorly._runtime.atomic import replacing
from priorly.errors import PriorlyError, quietly
from priorly.estimators.comparison import Comparison
from priorly.estimators.options import ComparisonOptions, one_group
from priorly.reporting import style
from priorly.reporting.page import privacy
from priorly.reporting.page.columns import summarise_columns
from priorly.reporting.page.drivers import Drivers
from priorly.reporting.page.filters import FILTERS, LONGEST_NAME
from priorly.reporting.page.mistakes import confident_mistakes
from priorly.reporting.page.performance import Performance
from priorly.reporting.page.study import Study

MOST_EXAMPLES = 100


@dataclass(frozen=True)
class Origin:
    """Where the rows came from, in words that are safe to send on."""

    command: str
    files: Sequence[str] = ()
    remarks: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Report:
    """A report's page. A notebook displays it.

    Attributes
    ----------
    html : str
        The whole page.
    comparison : Comparison
        The results behind it.
    """

    html: str = field(repr=False)
    comparison: Comparison

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page. If that fails, an earlier file stays whole.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        """
        with replacing(path) as stream:
            stream.write(self.html.encode())

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width:100%;height:80vh;border:0"'
        return f'<iframe title="Report" {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    X: TableLike,
    y: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    examples: int = 0,
    title: str | None = None,
    progress: Callable[[str], object] | None = None,
    **options: Any,
) -> Report:
    """Compare the classifiers on a table, and describe the outcome in one offline HTML page.

    The page holds no row of the table unless `examples` asks for some.

    Parameters
    ----------
    X : table-like
        Any table, or a list of texts.
    y : array-like or str
        The labels, or the name of a column of `X`.
    out : str or path-like, optional
        The file to write.
    examples : int, default 0
        How many of the most confident mistakes to show and explain, up to 100.
    title : str, optional
        The page's heading.
    progress : callable, optional
        Called with each model's name as it starts.
    **options : dict
        As for `compare`: models, folds, group, time, detect, positive, kinds, time_limit and
        random_state.

    Returns
    -------
    Report

    Examples
    --------
    >>> from priorly import datasets
    >>> page = report(datasets.penguins(), "species", models=["naive-bayes", "lda"])
    >>> page.comparison.best.name, "Predicting species" in page.html
    ('LDA', True)
    """
    asked = options | ({"examples": examples} if examples else {})
    origin = Origin(_python_call(y, asked))
    group = one_group(options.pop("group", None), options.pop("groups", None))
    made = make_report(
        X, y, ComparisonOptions(group=group, **options), origin, examples, title, progress
    )
    if out is not None:
        made.save(out)
    return made


def make_report(
    X: TableLike,
    y: Any,
    settings: ComparisonOptions,
    origin: Origin,
    examples: int,
    title: str | None,
    progress: Callable[[str], object] | None,
) -> Report:
    require_examples(examples)
    if not isinstance(settings.random_state, Integral):
        raise PriorlyError("A report must be reproducible. Give a whole number as random_state.")
    study = Study.of(X, y, settings, progress)
    explainer = study.explainer
    with quietly():
        page = _templates().get_template("page.html")
        text = page.render(
            title=title or f"Predicting {_target(study)}",
            study=study,
            found=study.comparison,
            best=study.comparison.best,
            origin=origin,
            skipped=_skipped(study.comparison),
            columns=summarise_columns(study),
            performance=Performance(study),
            drivers=explainer and Drivers(study, explainer.model.model_),
            examples=examples,
            mistakes=confident_mistakes(study, explainer, examples) if explainer else [],
        )
    return Report(text.encode(errors="replace").decode(), study.comparison)


def require_examples(examples: int) -> None:
    is_whole = isinstance(examples, Integral) and not isinstance(examples, bool)
    if not (is_whole and 0 <= examples <= MOST_EXAMPLES):
        raise PriorlyError(f"examples is {examples!r}. Give a number from 0 to {MOST_EXAMPLES}.")


def _skipped(found: Comparison) -> dict[str, list[str]]:
    """The contestants that did not run, by reason."""
    names: dict[str, list[str]] = {}
    for name, reason in found.skipped.items():
        # An error's message may quote a cell.
        safe = "It could not be fitted on this table." if name in found.failed else reason
        names.setdefault(safe, []).append(name)
    return names


def _target(study: Study) -> str:
    name = study.problem.examples.target
    if name is None:
        return "the class"
    return f"column {name}" if str(name).isdigit() else style.shown(name, LONGEST_NAME)


def _python_call(y: Any, options: dict[str, Any]) -> str:
    """Labels, groups and times given row by row are data, and appear only as names."""

    def written(name: str, value: Any) -> str:
        plain = str | int | float | None
        if name == "models" and isinstance(value, list | tuple):
            return repr(value) if all(isinstance(each, str) for each in value) else name
        is_short = name == "kinds" and len(value or ()) <= 50
        return repr(value) if isinstance(value, plain) or is_short else name

    keywords = [f"{name}={written(name, value)}" for name, value in options.items()]
    return f"priorly.report({', '.join(['X', written('y', y), repr('report.html'), *keywords])})"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("priorly.reporting.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS
    environment.globals |= {"CROWD": privacy.CROWD, "version": version("priorly")}
    return environment
