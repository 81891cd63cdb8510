"""Every public call says, in the numpydoc format, what it takes and what it gives."""

import dataclasses
import inspect

import pytest
from docstring_parser import DocstringStyle, parse

import priorly
from priorly import baselines, datasets, metrics, plots
from priorly.estimators.baselines.coefficients import Coefficients
from priorly.estimators.comparison import Comparison, Result
from priorly.evaluation import Evaluation, Evaluator
from priorly.evaluation.thresholds import Threshold
from priorly.model.explanation import Explanation
from priorly.reporting.page.document import Report

# Users are handed these and do not make them, so their fields need no Parameters section.
RESULTS = {Coefficients, Comparison, Evaluation, Explanation, Report, Result, Threshold}
RESULTS |= {each for each in vars(metrics).values() if inspect.isclass(each)}
# Public only so that the package's other rooms can call them.
INTERNAL = {"check", "field_values", "recipe", "sections", "with_notice", "wrapping"}


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("priorly")


def public_calls():
    modules = priorly, baselines, datasets, metrics, plots
    found = {getattr(module, name) for module in modules for name in module.__all__}
    for call in filter(callable, found | RESULTS | {Evaluator}):
        yield call
        if inspect.isclass(call):
            for name, method in inspect.getmembers(call, inspect.isroutine):
                if is_ours(method) and not name.startswith("_") and name not in INTERNAL:
                    yield getattr(method, "__func__", method)


CALLS = {f"{call.__module__}.{call.__qualname__}": call for call in public_calls()}


def parameters_of(call):
    if call in RESULTS or (inspect.isclass(call) and issubclass(call, Exception)):
        return []
    if dataclasses.is_dataclass(call):
        return [field.name for field in dataclasses.fields(call)]
    return [name for name in inspect.signature(call).parameters if name not in ("self", "cls")]


@pytest.mark.parametrize("name", sorted(CALLS))
def test_a_public_call_documents_its_parameters_and_its_result(name):
    call = CALLS[name]
    docstring = parse(inspect.getdoc(call), DocstringStyle.NUMPYDOC)
    assert docstring.short_description
    entries = [entry for entry in docstring.params if entry.args[0] != "attribute"]
    documented = {word.strip("* ") for entry in entries for word in entry.arg_name.split(",")}
    expected = set(parameters_of(call))
    takes_any = call not in RESULTS and expected and "**" in str(inspect.signature(call))
    assert documented >= expected if takes_any else documented == expected
    assert all(entry.description for entry in entries)
    if not inspect.isclass(call) and call.__annotations__.get("return") is not None:
        assert docstring.returns
