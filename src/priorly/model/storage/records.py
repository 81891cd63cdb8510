"""Stored records by tag, with their fields checked against their annotations."""

import math
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from priorly._runtime.stored import Stored, expect

# The modules that define stored types. A file names tags, never modules.
_RECIPES = "mixed", "uniform", "discriminant", "known"
_HOMES = (*(f"priorly.training.recipes.{name}" for name in _RECIPES), "priorly.autobayes")
SCALARS = {type(None), bool, int, float, str}


def build(tag: str, **fields: Any) -> Any:
    """The record of that tag, or `ModelFileError` if a field has the wrong type."""
    for home in _HOMES:
        if tag not in Stored.registry:
            import_module(home)
    kind = Stored.registry[tag]
    expect(misfit(kind, fields) is None, f"{tag} fields")
    return kind(**fields)


def misfit(kind: type[Stored], fields: Mapping[str, Any]) -> str | None:
    """The name of a field whose value is not of its annotated type, if there is one."""
    hints = _hints(kind)
    return next((name for name, value in fields.items() if not _conforms(value, hints[name])), None)


_hints: Any = cache(get_type_hints)


def _conforms(value: Any, hint: Any) -> bool:
    """Whether a decoded value has the type that its field is annotated with."""
    hint = getattr(hint, "__value__", hint)
    value = value.item() if isinstance(value, np.generic) else value
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if origin in (Union, UnionType):
        return any(_conforms(value, part) for part in parts)
    if origin is Literal:
        return isinstance(value, str) and value in parts
    if origin is tuple and isinstance(value, tuple) and parts[-1] is Ellipsis:
        return all(_conforms(item, parts[0]) for item in _representatives(value, parts[0]))
    if origin is tuple and isinstance(value, tuple):
        return len(value) == len(parts) and all(map(_conforms, value, parts))
    if origin is Mapping and isinstance(value, dict):
        return all(_conforms(k, parts[0]) and _conforms(v, parts[1]) for k, v in value.items())
    if hint is bool:
        return isinstance(value, int)
    if hint is float:
        return isinstance(value, int | float) and math.isfinite(value)
    return isinstance(value, getattr(origin, "__value__", origin) or hint)


def _representatives(items: tuple[Any, ...], hint: Any) -> Any:
    """Few items that stand for all, since a vocabulary may have millions."""
    types = set(map(type, items))
    if not types <= SCALARS:
        return items
    return set(items) if get_origin(hint) is Literal or types != {str} else items[:1]
