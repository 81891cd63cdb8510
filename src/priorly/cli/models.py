"""Models and their settings, as they are typed on the command line."""

import json
from dataclasses import replace

from priorly.cli.options import ColumnOptions, numbers, pairs
from priorly.data.files import FileOptions, Reader
from priorly.errors import PriorlyError, listing
from priorly.estimators.names import MODELS, ModelName
from priorly.model.classifier import Classifier
from priorly.model.fitting import Recipe
from priorly.training.streaming.files import reader_for

# Settings that have options of their own.
_SET_OTHERWISE = ("kinds", "priors", "class_prior", "group", "time")


def recipe_named(name: ModelName, settings: list[str] | None = None) -> Recipe:
    recipe_class = MODELS[name].recipe_type
    known = [key for key in recipe_class().field_values() if key not in _SET_OTHERWISE]
    given = {k.replace("-", "_"): v for k, v in pairs("--set", "NAME=VALUE", settings).items()}
    if wrong := [key for key in given if key not in known]:
        raise PriorlyError(
            f"The model {name} has no setting {wrong[0]!r}. "
            + (f"It has {listing(known, 20)}." if known else "Choose another with --model.")
        )
    return recipe_class(**{key: _setting(key, text, recipe_class) for key, text in given.items()})


def with_group_and_time(
    recipe: Recipe, columns: ColumnOptions, group: str | None, time: str | None
) -> tuple[Recipe, ColumnOptions]:
    """As in a comparison, a model that has no use for these columns leaves them out."""
    if "group" in recipe.field_values():
        return replace(recipe, group=group, time=time), columns  # type: ignore[call-arg]
    return recipe, replace(columns, drop=[*columns.drop, *filter(None, (group, time))])


def with_priors(classifier: Classifier, prior: list[str] | None) -> Classifier:
    if not prior:
        return classifier
    if prior == ["uniform"]:
        return classifier.with_priors("uniform")
    return classifier.with_priors(numbers("--prior", "CLASS=PROBABILITY", prior))


def target_of(classifier: Classifier, target: str | None) -> str:
    if target is None and classifier.schema.target is None:
        raise PriorlyError("This model does not know the name of its target. Give --target.")
    return str(classifier.schema.target) if target is None else target


def labelled_reader(
    classifier: Classifier,
    data: list[str],
    files: FileOptions,
    target: str | None,
    label: str | None,
) -> Reader:
    """A reader of rows whose classes are in a column, or are all `label`."""
    if label is None:
        name = target_of(classifier, target)
        return reader_for(classifier, data, files, target=name, is_learning=True)
    if target is not None:
        raise PriorlyError(
            "Give --label for one class, or --target for a column of them, not both."
        )
    name = "--label" if classifier.schema.target is None else str(classifier.schema.target)
    return reader_for(classifier, data, files, target=name, label=label, is_learning=True)


def _setting(name: str, text: str, recipe_class: type[Recipe]) -> object:
    if name in ("interactions", "encoder"):  # whose values are words, even "none" or "1"
        return text
    try:
        value = json.loads(text.lower().replace("none", "null"))
    except ValueError:
        value = float(text) if text[:1] == "." and text[1:].isdecimal() else text
    if isinstance(getattr(recipe_class, name), bool) and not isinstance(value, bool):
        raise PriorlyError(f"{name} is {text!r}, but must be true or false.")
    return text if isinstance(value, list | dict) else value
