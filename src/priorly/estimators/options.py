"""What users may pass as options, and the options that `compare` and `report` share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from priorly.data.schema import Name
from priorly.errors import PriorlyError

# A model's name or an estimator; or several, in a list or in a dict by display name.
Models: TypeAlias = Iterable[object] | Mapping[str, object] | object
# Each named column's kind, such as "categorical".
KindsLike: TypeAlias = Mapping[Any, str] | None
# A column's name, or a value for each row.
ColumnOrValues: TypeAlias = Name | ArrayLike


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions:
    """The docstring of `compare` says what each means."""

    models: Models = None
    folds: int = 5
    group: ColumnOrValues | None = None
    time: ColumnOrValues | None = None
    detect: bool = True
    positive: object = None
    kinds: KindsLike = None
    time_limit: float | None = 60
    random_state: int | None = 0

    def __post_init__(self) -> None:
        if self.time_limit is not None and not self.time_limit > 0:
            raise PriorlyError(
                f"time_limit is {self.time_limit}. Give a positive number of seconds."
            )


def one_group(group: ColumnOrValues | None, groups: ColumnOrValues | None) -> ColumnOrValues | None:
    """The option is `group`, as in `AutoBayes`, or `groups`, as in scikit-learn."""
    if group is not None and groups is not None:
        raise PriorlyError("groups is another name for group. Give only one of them.")
    return groups if group is None else group
