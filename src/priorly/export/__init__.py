"""A model as a file that runs without Python: ONNX, SQL or a scorecard (docs/deploying.md).

Each format has one function for each form of `priorly.model.forms`, and refuses any other.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from priorly import limits
from priorly._runtime.atomic import FilePath, replacing
from priorly.errors import PriorlyError
from priorly.evaluation.decision import Decision
from priorly.export.refusals import needing_extra, refuse_text
from priorly.model.families.base import Likelihood
from priorly.model.forms.sparse_lookup import SparseLookup
from priorly.model.model import Model


def export(
    model: Model,
    path: FilePath,
    decision: Decision,
    *,
    made_from: Sequence[FilePath] = (),
    **options: str | None,
) -> None:
    """Write the whole file in the format that its ending names, or leave what was there."""
    ending = Path(path).suffix.lower()
    if ending not in (".onnx", ".sql", ".csv"):
        raise PriorlyError(
            f"Cannot tell the format of {os.fspath(path)!r}. End the name in .onnx, .sql, or "
            ".csv for a scorecard."
        )
    given = {name: value for name, value in options.items() if value is not None}
    if given and ending != ".sql":
        raise PriorlyError(f"Only SQL takes a {min(given)}. Leave it out, or export to .sql.")
    refuse_text(model.schema)
    decision.choose(model.log_priors[None], model.classes)  # refuses a rule that does not fit
    content = _content(_with_dense_tables(model), decision, ending, given)
    with replacing(path, made_from=made_from) as stream:
        stream.write(content)


def _with_dense_tables(model: Model) -> Model:
    """No format has sparse tables that its runtimes keep sparse."""

    def dense(form: Any) -> Any:
        if not isinstance(form, SparseLookup):
            return form
        what, remedy = "Levels times classes in an export", "Serve the model from Python."
        limits.enforce(math.prod(form.rises.shape), limits.EXPORTED_CELLS, what, remedy)
        return form.dense()

    blocks = [Likelihood(dense(each.form), zeros=dense(each.zeros)) for each in model.likelihoods]
    return replace(model, likelihoods=tuple(blocks))


def _content(model: Model, decision: Decision, ending: str, options: dict[str, str]) -> bytes:
    if ending == ".onnx":
        with needing_extra("onnx", "onnx"):
            from priorly.export.onnx import onnx_file
        return onnx_file(model, decision)
    if ending == ".sql":
        with needing_extra("sql", "sqlglot"):
            from priorly.export.sql import sql_script
        return sql_script(model, decision, **options).encode()
    from priorly.export.scorecard import scorecard_file

    return scorecard_file(model, decision)
