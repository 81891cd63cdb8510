"""The base of everything that a model file may hold."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np

from priorly.errors import ModelFileError


class Stored:
    """A frozen dataclass of plain values, arrays and other `Stored` values.

    A class that can be saved has a `tag`. Tags and field names are the model file's format, and
    class names are not. A `shared` record is saved once however many others refer to it.
    """

    registry: ClassVar[dict[str, type["Stored"]]] = {}
    tag: ClassVar[str | None]
    shared: ClassVar[bool]

    def __init_subclass__(cls, tag: str | None = None, shared: bool = False, **rest: Any) -> None:
        super().__init_subclass__(**rest)
        cls.tag, cls.shared = tag, shared
        if tag is not None:
            twin = Stored.registry.setdefault(tag, cls)
            assert twin.__module__ == cls.__module__, f"two stored types have the tag {tag!r}"

    def field_values(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return self.field_values()  # leaves cached properties behind


def same(first: Any, second: Any) -> bool:
    """Equality that looks inside stored values and arrays."""
    if first is second:
        return True
    if isinstance(first, Stored):
        return type(first) is type(second) and same(first.field_values(), second.field_values())
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if isinstance(first, tuple | range) and isinstance(second, tuple | range):
        return len(first) == len(second) and all(map(same, first, second))
    return bool(first == second)


def expect(condition: object, what: str) -> None:
    """Refuse a loaded value that breaks what kernels take for granted."""
    if not condition:
        raise ModelFileError(f"its {what} do not fit together")


def expect_array(array: Any, shape: tuple[int, ...], *, signed: bool = False) -> None:
    """Refuse anything but finite doubles of this shape."""
    expect(array.shape == shape and array.dtype == np.float64, "array shapes")
    expect(np.isfinite(array).all() and (signed or (array >= 0).all()), "numbers")


def expect_positions(array: Any, shape: tuple[int, ...], limit: int) -> None:
    """Refuse anything but integers of this shape, from 0 to below `limit`."""
    expect(array.shape == shape and array.dtype == np.int64, "array shapes")
    expect(((array >= 0) & (array < limit)).all(), "positions")
