"""A new form, index or derived number cannot go without an exporter or a stated refusal."""

import pkgutil
from importlib import import_module
from inspect import isabstract
from typing import get_args, get_type_hints

import priorly.autobayes
import priorly.model
from priorly.export.onnx import forms as onnx_forms
from priorly.model.features import codings
from priorly.model.features.derived import Derived
from priorly.model.features.indexes import Index
from priorly.model.forms import score_tables
from priorly.model.forms.base import Form

# Text is refused, and so are distributions that are known only through their own code.
NOT_EXPORTED = {
    "LinearInWords",
    "SumOfWords",
    "LinearInSentence",
    "Densities",
    "length",
}


def scoring_classes(base, *methods):
    """The kinds of `base` that do not simply inherit the way in which they score."""
    for package in priorly.model, priorly.autobayes:
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    found, waiting = set(), [base]
    while waiting:
        kind = waiting.pop()
        waiting += kind.__subclasses__()
        is_own = any(method in vars(kind) for method in methods) or isabstract(kind.__base__)
        if is_own and not isabstract(kind) and kind.__module__.startswith("priorly"):
            found.add(kind)
    return found


def test_every_form_is_exported_to_onnx_or_refused():
    left = scoring_classes(Form, "add_scores", "scores") - onnx_forms._scores.registry.keys()
    assert {kind.__name__ for kind in left} - NOT_EXPORTED == {"Lookup", "SparseLookup"}  # by index


def test_every_index_is_exported():
    kinds = scoring_classes(Index, "cells", "cells_of", "coded")
    assert kinds == score_tables._tables.registry.keys() - {object}


def test_every_derived_number_is_exported_or_refused():
    rules = set(get_args(get_type_hints(Derived)["rule"]))
    assert rules - NOT_EXPORTED == {*codings.CYCLES, "duration", "ratio", "value"}
