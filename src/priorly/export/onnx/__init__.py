"""A model as an ONNX graph of standard operators, in double precision."""

import json
from importlib.metadata import version

import numpy as np
from onnx import helper

from priorly import limits
from priorly._runtime.arrays import Array
from priorly.evaluation.decision import Decision, cost_matrix
from priorly.evaluation.metrics.inputs import find_positive
from priorly.export.onnx.features import Features
from priorly.export.onnx.forms import total_scores
from priorly.export.onnx.graph import DOUBLE, Value, strings
from priorly.export.onnx.inputs import OUTPUTS
from priorly.model.model import Model

# The oldest operator sets with regular expressions and with dictionaries of doubles.
_OPERATOR_SETS = {"": 20, "ai.onnx.ml": 4}
_FILE_VERSION = 9
# A protocol buffer ends at 2 GiB.
_MOST_BYTES = 2_000_000_000


def onnx_file(model: Model, decision: Decision) -> bytes:
    features = Features(model.schema)
    graph, labels = features.graph, _labels(model.classes)
    logs = _log_probabilities(model, features)
    choices = _choices(logs, decision, model.classes.tolist())
    graph.name_output(graph.look_up(labels, choices.reshape(-1)), OUTPUTS[0])
    graph.name_output(logs.then("Exp"), OUTPUTS[1])
    limits.enforce(graph.n_bytes(), _MOST_BYTES, "Bytes of ONNX", "Use fewer levels or classes.")
    label_type = helper.np_dtype_to_tensor_dtype(labels.dtype)
    outputs = [
        helper.make_tensor_value_info(OUTPUTS[0], label_type, ["rows"]),
        helper.make_tensor_value_info(OUTPUTS[1], DOUBLE, ["rows", len(model.classes)]),
    ]
    proto = helper.make_model(
        helper.make_graph(
            graph.nodes, "priorly", features.declarations(), outputs, graph.constants
        ),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPERATOR_SETS.items()],
        ir_version=_FILE_VERSION,
        producer_name="priorly",
        producer_version=version("priorly"),
    )
    helper.set_model_props(proto, {"classes": json.dumps(model.classes.tolist())})
    return proto.SerializeToString()


def _log_probabilities(model: Model, features: Features) -> Value:
    """NaN in a row that Python would refuse."""
    graph, n_classes = features.graph, len(model.classes)
    scores = total_scores(model.forms, features, n_classes) + model.log_priors
    if model.zero_counters:
        zeros = total_scores(model.zero_counters, features, n_classes)
        fewest = zeros.take(np.flatnonzero(model.priors > 0), axis=1).then("ReduceMin", [1])
        scores = (zeros > fewest + 1e-9).where(-np.inf, scores)
    # Written out, because a runtime's LogSoftmax may work in single precision.
    scores -= scores.max(1)
    logs = scores - scores.then("Exp").sum(1, keep=True).then("Log")
    if not features.refusals:
        return logs
    return (graph.node("Sum", *features.refusals) > 0.0).where(np.nan, logs)


def _choices(logs: Value, decision: Decision, classes: list[object]) -> Value:
    """(rows, 1): what `Decision.choose` gives, with the place after the classes for no answer."""
    positive = find_positive(decision.positive, classes)
    if decision.threshold is not None and positive is not None and len(classes) > 1:
        others = np.delete(np.arange(len(classes)), positive)
        runner_up = logs.graph.look_up(others, logs.take(others, axis=1).then("ArgMax", axis=1))
        if decision.threshold:
            is_negative = ~(logs.take([positive], axis=1) > np.log(float(decision.threshold)))
            choices = is_negative.where(runner_up, positive)
        else:
            choices = logs.graph.constant(positive)
    elif decision.costs is not None:
        choices = (logs.then("Exp") @ cost_matrix(decision.costs, classes)).then("ArgMin", axis=1)
    else:
        choices = logs.then("ArgMax", axis=1)
    least = np.log(float(decision.abstain)) if decision.abstain else -np.inf
    n_eligible = logs.then("GreaterOrEqual", least).cast(DOUBLE).sum(1, keep=True)
    return (n_eligible > 0.0).where(choices, len(classes))


def _labels(classes: Array) -> Array:
    """The classes, and then what stands for no answer."""
    if classes.dtype.kind == "f":
        return np.append(classes.astype(float), np.nan)
    if classes.dtype.kind in "biu" and classes.max() <= np.iinfo(np.int64).max:
        return np.append(classes.astype(np.int64), np.iinfo(np.int64).min)
    return strings([*map(str, classes.tolist()), ""])
