"""A fitted classifier as a value: what estimators wrap, commands use and model files hold."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array
from priorly._runtime.display import Displayable, Section, cell_text
from priorly._runtime.stored import Stored, expect, same
from priorly.data.schema import Level, Name, Schema
from priorly.data.tables import Examples
from priorly.data.tables.labels import union_of_classes
from priorly.data.tables.targets import refuse_measurements
from priorly.errors import PriorlyError, listing, notify
from priorly.model.families.base import Classes
from priorly.model.fitting import Plan, Recipe, Summary, estimate, merge_summaries, summarise
from priorly.model.model import Model
from priorly.model.priors import plain_setting, resolve_priors
from priorly.model.roles import Roles

_WEIGHTS_SHOWN, _TWINS_SHOWN = 40, 20
_NUMERIC_READINGS = {
    "boolean": "yes or no",
    "date": "date",
    "datetime": "date and time",
    "time": "time of day",
    "duration": "duration",
}


@dataclass(frozen=True, repr=False, eq=False)
class Classifier(Stored, Displayable, tag="classifier"):
    """Settings and statistics; the model follows from them. Every change makes a new one."""

    recipe: Recipe
    plan: Plan
    summary: Summary
    # Whether the classes were declared in advance, so that any other label is a mistake.
    closed: bool = False

    @cached_property
    def model(self) -> Model:
        return estimate(self.plan, self.summary)

    @property
    def schema(self) -> Schema:
        return self.plan.schema

    @property
    def notices(self) -> tuple[str, ...]:
        found = [notice for block in self.model.likelihoods for notice in block.notices]
        if len(self.summary.classes) == 1:
            found.append("The rows hold one class only, which will always be predicted.")
        return tuple(dict.fromkeys([*self.plan.notices, *found]))

    def warn_of_notices(self) -> "Classifier":
        """Estimate the model now, and give its notices as one warning."""
        if notices := self.notices:
            notify("\n".join(notices))
        return self

    def declaring(self, classes: Array) -> "Classifier":
        """With just these classes, so that any other label is an error."""
        _refuse_undeclared(self.summary.classes, classes)
        return Classifier(self.recipe, self.plan, self.summary.with_classes(classes), closed=True)

    def like(self, summary: Summary) -> "Classifier":
        """This structure with other rows' statistics, so that the two can merge."""
        return Classifier(self.recipe, self.plan, summary)

    def merge(self, other: "Classifier") -> "Classifier":
        """Equal to one fitted on both sets of rows."""
        if problem := _difference(self, other):
            raise PriorlyError(
                f"The models cannot merge: {problem}. Fit one with the other's structure: "
                "`priorly fit --like MODEL`, or `model.fit_like(X, y)`."
            )
        return replace(self, closed=False).with_summary(other.summary)

    def with_summary(self, more: Summary) -> "Classifier":
        """With more rows, summarised under the same plan."""
        if self.closed:
            _refuse_undeclared(more.classes, self.summary.classes)
        summary = merge_summaries(self.plan, [self.summary, more])
        if len(summary.classes) > len(self.summary.classes):
            resolve_priors(self.plan.priors, Classes(summary.classes, summary.weights))
        return Classifier(self.recipe, self.plan, summary, self.closed)

    def with_priors(self, priors: Any) -> "Classifier":
        """With other priors; None goes back to the default ones."""
        priors = plain_setting(priors)
        resolve_priors(priors, Classes(self.summary.classes, self.summary.weights))
        settings = self.recipe.field_values()
        name = "class_prior" if "class_prior" in settings else "priors"
        recipe = replace(self.recipe, **{name: priors}) if name in settings else self.recipe
        priors = recipe.default_priors() if priors is None else priors
        return replace(self, recipe=recipe, plan=replace(self.plan, priors=priors))

    def levels(self) -> dict[Name, tuple[Level, ...]]:
        """The known levels of each categorical column."""
        found: dict[Name, tuple[Level, ...]] = {}
        for family, record in zip(self.plan.families, self.summary.records, strict=True):
            found.update(family.known_levels(record))
        return {name: found[name] for name in self.schema.of_kind("categorical") if name in found}

    def check(self) -> None:
        """Raise `ModelFileError` unless the loaded parts belong together."""
        schema = self.schema
        expect(len(schema.names) == len(schema.kinds) == len(schema.types), "columns")
        expect(len(set(schema.names)) == len(schema.names) and len(schema.used), "columns")
        used = set(schema.used)
        for family in self.plan.families:
            expect(len(family.columns) <= len(used) and used.issuperset(family.columns), "columns")
        self.summary.check(self.plan)

    def sections(self) -> Sequence[Section]:
        from priorly.model.scorecard import scorecard_sections

        model, schema, weights = self.model, self.schema, self.summary.weights
        target = "" if schema.target is None else f" for {schema.target}"
        title = f"{self.recipe.estimator}{target}, fitted on {cell_text(weights.sum())} rows"
        classes = zip(model.classes.tolist(), weights.tolist(), model.priors.tolist(), strict=True)
        return [
            Section(title, ["class", "rows", "prior"], list(classes), _readings(model)),
            *_weights_sections(self.plan),
            *(section for block in model.likelihoods for section in block.sections(model.classes)),
            *(scorecard_sections(model) if self.recipe.is_glass_box else ()),
            *([Section("Notices", remarks=self.notices)] if self.notices else []),
        ]


@dataclass(frozen=True)
class Revision(Recipe):
    """The recipe by which a classifier that tunes itself is fitted to more rows."""

    @abstractmethod
    def completed(self, fitted: Classifier) -> Classifier:
        """From the classifier of the new rows alone to that of all the rows."""


def update(
    classifier: Classifier,
    fit_rows: Callable[[Recipe], Classifier],
    count_rows: Callable[[], Summary],
) -> Classifier:
    """With more rows, which `fit_rows` plans on and counts, or `count_rows` only counts."""
    revision = classifier.recipe.revision(classifier)
    if revision is None:
        return classifier.with_summary(count_rows())
    return revision.completed(fit_rows(revision))


def fit(recipe: Recipe, examples: Examples, classes: Array | None = None) -> Classifier:
    """Plan and count. If `classes` are declared, no other label is ever accepted."""
    if not examples.table.n_rows:
        raise PriorlyError("There are 0 rows to learn from. Give at least one.")
    if classes is None:
        refuse_measurements(examples.labels)
    else:
        _refuse_undeclared(examples.labels.classes, classes)
        examples = examples.including(classes)
    examples = examples.counted()
    plan = recipe.plan(examples)
    return Classifier(recipe, plan, summarise(plan, examples), classes is not None)


def _readings(model: Model) -> list[str]:
    """The columns by kind. A kind names a distribution only in a model that fits that one."""
    schema, roles = model.schema, Roles(model)
    has_densities = all(block.is_density for block in model.likelihoods)
    names_by_reading: dict[str, list[Name]] = {}
    for name, kind, cell_type in zip(schema.names, schema.kinds, schema.types, strict=True):
        is_named = has_densities or kind in ("categorical", "text", "ignore")
        reading = kind if is_named else _NUMERIC_READINGS.get(cell_type, "number")
        reading = "names the groups" if name == roles.key else reading
        names_by_reading.setdefault(reading, []).append(name)
    return [
        *(f"{each}: {listing(names_by_reading[each], 20)}" for each in sorted(names_by_reading)),
        *(f"near copies: {listing(group, 20)}" for group in roles.twins[:_TWINS_SHOWN]),
    ]


def _weights_sections(plan: Plan) -> list[Section]:
    rows = [piece for family in plan.families for piece in family.weighted_evidence()]
    if not rows:
        return []
    rows.sort(key=lambda row: -row[1])
    remarks = [f"... and {len(rows) - _WEIGHTS_SHOWN:,} more"] if rows[_WEIGHTS_SHOWN:] else []
    remarks.append(
        "A weight multiplies a term's log-likelihood. It does not measure how much a column "
        "matters; explaining rows does."
    )
    title = "What it chose: evidence, weighed on held-out rows (naive Bayes gives each column 1)"
    return [Section(title, ["evidence", "weight"], rows[:_WEIGHTS_SHOWN], remarks)]


def _refuse_undeclared(found: Array, declared: Array) -> None:
    if len(union_of_classes(declared, found)) > len(declared):
        raise PriorlyError(
            f"The target label(s) {listing(np.setdiff1d(found, declared).tolist())} in y do not "
            f"exist in the initial classes {listing(declared.tolist())}. Declare every class."
        )


def _difference(first: Classifier, second: Classifier) -> str:
    if type(first.recipe) is not type(second.recipe):
        return f"one is {first.recipe.estimator} and the other {second.recipe.estimator}"
    if first.schema.target != second.schema.target and None not in (
        first.schema.target,
        second.schema.target,
    ):
        return f"they predict {first.schema.target!r} and {second.schema.target!r}"
    if not same(first.plan.priors, second.plan.priors):
        return "their priors differ"
    kinds, others = (
        dict(zip(s.names, s.kinds, strict=True)) for s in (first.schema, second.schema)
    )
    names = dict.fromkeys([*kinds, *others])
    if odd := [name for name in names if kinds.get(name, "ignore") != others.get(name, "ignore")]:
        return f"columns {listing(odd)} are absent from one or differ in kind"
    if not same(first.plan.families, second.plan.families):
        return "their settings, or the structures chosen from their rows, differ"
    return ""
