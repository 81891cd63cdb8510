"""How the page writes names and numbers."""

import math
import re
from collections.abc import Callable

from markupsafe import Markup

from priorly._runtime.display import cell_text
from priorly.reporting import style

LONGEST_NAME, _NEVER_WRAPPED = 80, 12
# A name may wrap after a separator, before a capital, or at last within a very long run.
_PIECE = re.compile(r".{0,19}?(?:[_/\\]+|\.(?=\D)|[a-z](?=[A-Z])| |-|$)|.{20}", re.DOTALL)
_LARGEST_FACTOR = 1e6


def name(value: object, most: int = LONGEST_NAME) -> Markup:
    """Escaped, with the places marked at which it may wrap."""
    text = style.shown(value, most)
    pieces = filter(None, _PIECE.findall(text) if len(text) > _NEVER_WRAPPED else [text])
    marked = (Markup("{}" if piece[-1] in " -" else "{}<wbr>").format(piece) for piece in pieces)
    return Markup(Markup().join(marked).removesuffix("<wbr>"))


def column(value: object) -> Markup:
    return name(style.column_title(value, LONGEST_NAME))


def percent(share: float, places: int = 1) -> str:
    """Never 0% or 100% unless it is so."""
    if math.isnan(share):
        return "–"
    least = 10.0 ** -(places + 2)
    if 0 < share < least / 2:
        return f"<{least:.{places}%}"
    if 1 - least / 2 <= share < 1:
        return f">{1 - least:.{places}%}"
    return f"{share:.0%}" if share in (0, 1) else f"{share:.{places}%}"


def decimals(value: float, places: int = 3) -> str:
    return "–" if math.isnan(value) else f"{value:.{places}f}"


def factor(log_odds: float) -> str:
    """What the odds are multiplied or divided by.

    >>> [factor(value) for value in (0.7, -0.05, 8, 99)]
    ['×2.0', '÷1.05', '×2,981', '×1,000,000+']
    """
    sign = "÷" if log_odds < 0 else "×"
    if abs(log_odds) > math.log(_LARGEST_FACTOR):
        return f"{sign}{_LARGEST_FACTOR:,.0f}+"
    size = math.exp(abs(log_odds))
    return f"{sign}{size:,.{2 if size < 1.95 else 1 if size < 9.95 else 0}f}"


FILTERS: dict[str, Callable[..., object]] = {
    "count": lambda value: cell_text(round(value)),
    "percent": percent,
    "decimals": decimals,
    "factor": factor,
    "name": name,
    "column": column,
}
