"""A number that remembers what it is about."""

import math
from typing import Any, Self

from priorly.errors import notify


class Measure(float):
    """A float in every respect, which also says how to read it.

    Attributes
    ----------
    positive
        The class that counted as positive, or None when no class was singled out.
    reason
        Why the value is NaN or infinite, or what it leaves out. Otherwise empty.
    standard_error
        For estimates that have one, else None.

    Examples
    --------
    >>> Measure(0.75, positive="spam")
    0.75 (positive class 'spam')
    >>> round(Measure(0.75, positive="spam") * 2, 1)
    1.5
    """

    positive: Any
    reason: str
    standard_error: float | None

    def __new__(
        cls,
        value: float,
        *,
        positive: object = None,
        reason: str = "",
        standard_error: float | None = None,
    ) -> Self:
        self = super().__new__(cls, value)
        self.positive, self.reason, self.standard_error = positive, reason, standard_error
        return self

    def __str__(self) -> str:
        return float.__repr__(self)

    def __repr__(self) -> str:
        remarks = [] if self.positive is None else [f"positive class {self.positive!r}"]
        remarks += [f"standard error {self.standard_error:.2g}"] if self.standard_error else []
        remarks += [self.reason] if self.reason else []
        return f"{self} ({'; '.join(remarks)})" if remarks else str(self)

    def with_notice(self) -> Self:
        """The same number, after a notice of its reason if it has one."""
        if self.reason:
            notify(self.reason)
        return self


def json_ready(value: Any) -> Any:
    """Plain values for strict JSON: NaN and infinity become None, unusual labels text."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
