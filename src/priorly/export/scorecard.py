"""An additive model as a table of log-odds and points that can be added up by hand."""

import csv
import io
import math
from itertools import chain

import numpy as np
import polars as pl

from priorly.data.files.writing import guarded
from priorly.errors import PriorlyError
from priorly.evaluation.decision import Decision
from priorly.evaluation.metrics.inputs import find_positive
from priorly.model.model import Model
from priorly.model.scorecard import Condition, Line, has_lines, tables_of_lines

# As is usual in credit scoring, twenty points double the odds.
_POINTS_FOR_LOG_ODDS = 20 / math.log(2)


def scorecard_file(model: Model, decision: Decision) -> bytes:
    """Log-odds are against the first class, or of two classes against the one not positive."""
    _refuse_other_models(model, decision)
    labels = model.classes.tolist()
    reference = int(len(labels) == 2 and find_positive(decision.positive, labels) == 0)
    others = [k for k in range(len(labels)) if k != reference]
    lines = [Line((Condition(bin="base"),), model.log_priors), *chain(*tables_of_lines(model))]
    if decision.threshold is not None:
        odds = np.where(np.arange(2) == reference, 1 - decision.threshold, decision.threshold)
        with np.errstate(divide="ignore"):
            lines.append(Line((Condition(bin="cut-off"),), np.log(odds)))
    n_conditions = max(len(line.conditions) for line in lines)
    endings = ["", *(f"_{number}" for number in range(2, n_conditions + 1))]
    header = [field + ending for ending in endings for field in Condition._fields]
    classes = [""] if len(labels) == 2 else [f"_{labels[k]}" for k in others]
    header += [f"{name}{label}" for label in classes for name in ("log_odds", "points")]
    padded = [(*line.conditions, *[Condition()] * n_conditions)[:n_conditions] for line in lines]
    texts = guarded(pl.Series([text for line in padded for each in line for text in each]))
    scores = np.array([line.scores for line in lines])
    log_odds = scores[:, others] - scores[:, [reference]]
    numbers = np.stack([log_odds, log_odds * _POINTS_FOR_LOG_ODDS], axis=2).reshape(len(lines), -1)
    cells = zip(texts.to_numpy().reshape(len(lines), -1).tolist(), numbers.tolist(), strict=True)
    stream = io.StringIO()
    csv.writer(stream).writerows([header, *(text + number for text, number in cells)])
    return stream.getvalue().encode()


def _refuse_other_models(model: Model, decision: Decision) -> None:
    if others := [form for form in model.forms if not has_lines(form)]:
        raise PriorlyError(
            f"The model scores with {type(others[0]).__name__}, which is no table of points. Fit "
            'AutoBayes(interactions="none") (--interactions none), or NaiveBayes with the kind '
            "'binned' for its numbers."
        )
    if model.zero_counters or not model.priors.all():
        raise PriorlyError(
            "The model gives some classes a probability of 0, which no points add up to. "
            "Set alpha and every prior above 0."
        )
    has_cut_off = decision.threshold is None or len(model.classes) == 2
    if decision.costs is not None or decision.abstain or not has_cut_off:
        raise PriorlyError(
            "The only rule that a scorecard holds is a threshold between two classes. "
            "Leave the rule out, or export to SQL or ONNX."
        )
