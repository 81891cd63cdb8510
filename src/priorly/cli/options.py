"""Options that several commands share."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args

import polars as pl
from cyclopts import Parameter

from priorly.data.files import FileOptions, Reader, Wanted
from priorly.data.schema import Kind
from priorly.errors import PriorlyError, listing
from priorly.training.streaming.files import chosen_kinds

Files = Annotated[FileOptions, Parameter(name="*", group="Reading files")]
Json = Annotated[bool, Parameter(name="--json", negative=())]
Format = Annotated[Literal["csv", "tsv", "jsonl", "parquet"] | None, Parameter(name="--format")]
AS_FOUND = FileOptions()


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """What to make of each column.

    Parameters
    ----------
    drop
        A column to leave out. Repeatable.
    kind
        COLUMN=KIND, where KIND is gaussian, bernoulli, categorical, poisson, kernel, binned or
        text. Repeatable.
    """

    drop: list[str] = field(default_factory=list)
    kind: list[str] = field(default_factory=list)

    def reader(self, data: list[str], target: str, files: FileOptions) -> Reader:
        """A reader of training rows."""
        kinds = pairs("--kind", "COLUMN=KIND", self.kind)
        if wrong := [kind for kind in kinds.values() if kind not in get_args(Kind)]:
            raise PriorlyError(
                f"{wrong[0]!r} is no kind. Choose from {listing(get_args(Kind), 8)}."
            )
        kinds |= dict.fromkeys(self.drop, "ignore")
        return Reader(data, files, Wanted(target=target, kinds=kinds))

    def table(
        self, data: list[str], target: str, files: FileOptions
    ) -> tuple[pl.DataFrame, str, dict[str, Any]]:
        """All the training rows, with the target and the kinds under the table's own names."""
        reader = self.reader(data, target, files)
        return reader.table(), str(reader.target), chosen_kinds(reader)


Columns = Annotated[ColumnOptions, Parameter(name="*", group="Columns")]
ALL_COLUMNS = ColumnOptions()


def pairs(option: str, shape: str, given: list[str] | None) -> dict[str, str]:
    """NAME=VALUE options. The name may itself hold an equals sign, as <=50K does."""
    for text in given or ():
        if "=" not in text:
            raise PriorlyError(f"{option} is {text!r}, but must have the form {shape}.")
    return {name: value for name, _, value in (text.rpartition("=") for text in given or ())}


def numbers(option: str, shape: str, given: list[str] | None) -> dict[str, float]:
    found = {}
    for name, text in pairs(option, shape, given).items():
        try:
            found[name] = float(text)
        except ValueError:
            found[name] = math.nan
        if not math.isfinite(found[name]):
            raise PriorlyError(f"{option} {name}={text} must end in a number, as in {shape}.")
    return found
