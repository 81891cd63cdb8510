"""Refusing a file's target if it holds measurements or identifiers."""

from collections.abc import Sequence

import polars as pl

from priorly.data.cells.profile import Profile
from priorly.data.tables.targets import looks_continuous
from priorly.errors import PriorlyError


def is_measurement(profile: Profile) -> bool:
    """Whether a target's cells are numbers that cannot be classes."""
    if profile.codes or profile.readable["float"] < 0.9 * profile.filled:
        return False
    span = profile.highest - profile.lowest
    return looks_continuous(profile.distinct, profile.filled, span, profile.has_fractions)


def refuse_continuous(name: str, files: Sequence[Profile]) -> None:
    for profile in filter(is_measurement, files):
        raise PriorlyError(
            f"The target {name!r} looks continuous: it holds at least {profile.distinct:,} numbers "
            f"from {profile.lowest:g} to {profile.highest:g}. Choose a column of classes, "
            f"or bin it. If each number is a class, give --kind '{name}=categorical'."
        )


def refuse_identifiers(name: str, labels: pl.Series) -> None:
    distinct = labels.n_unique()
    if distinct > max(100, 0.9 * len(labels)):
        raise PriorlyError(
            f"The target {name!r} looks continuous, or like an identifier: it has {distinct:,} "
            f"values in {len(labels):,} rows. Choose a column of classes or, if each value is a "
            f"class, give --kind '{name}=categorical'."
        )
