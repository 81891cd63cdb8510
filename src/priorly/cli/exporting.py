"""The command that writes a model for other programs to run: export."""

from typing import Literal

from priorly import export as exporters
from priorly.cli.deciding import MOST_PROBABLE, Deciding
from priorly.cli.destinations import check_destination
from priorly.cli.models import with_priors
from priorly.cli.options import AS_FOUND, Files
from priorly.cli.terminal import say
from priorly.model import storage


def export(
    model: str,
    /,
    *,
    out: str,
    dialect: Literal["duckdb", "postgres", "sqlite", "spark", "bigquery", "snowflake"]
    | None = None,
    table: str | None = None,
    view: str | None = None,
    deciding: Deciding = MOST_PROBABLE,
    files: Files = AS_FOUND,
) -> None:
    """Write a model as ONNX, as SQL or as a scorecard, to be run without Python.

    Parameters
    ----------
    model
        The model file.
    out
        The file to write. Its ending chooses the format: .onnx, .sql, or .csv for a scorecard.
    dialect
        The database that SQL is written for; duckdb unless given.
    table
        The table that SQL scores; data unless given.
    view
        The view that SQL makes; predictions unless given.
    """
    check_destination(out, None, model, deciding.choose_on)
    classifier = with_priors(storage.load(model), deciding.prior)
    decision = deciding.decision(classifier, files)
    options = {"dialect": dialect, "table": table, "view": view}
    exporters.export(classifier.model, out, decision, made_from=[model], **options)
    say(f"Saved {out}.")
