"""An export is the model or it is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from priorly.data.schema import Schema
from priorly.errors import PriorlyError, listing


def refuse_text(schema: Schema) -> None:
    if texts := schema.of_kind("text"):
        raise PriorlyError(
            f"Text cannot be exported, and the model reads {listing(texts)} as text. Fit it "
            "without (--drop COLUMN, or the kind 'ignore'), or serve it from Python."
        )


def refuse_unknown(part: object) -> NoReturn:
    raise PriorlyError(
        f"The model scores with {type(part).__name__}, which cannot be exported. "
        "Serve it from Python."
    )


def refuse_in_sql(part: object) -> NoReturn:
    raise PriorlyError(
        f"The model scores with {type(part).__name__}, which SQL cannot hold. Export it to ONNX, "
        'or fit AutoBayes(interactions="pairs") (--interactions pairs).'
    )


@contextmanager
def needing_extra(extra: str, package: str) -> Iterator[None]:
    """Around the import of an exporter: name the extra that brings its package."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        raise PriorlyError(
            f"This export needs the package {package}: pip install 'priorly[{extra}]'."
        ) from None
