"""Type inference: from profiles to a column's type over all files, and its style in each."""

from collections.abc import Iterable, Sequence

from priorly.data.cells.notation import NUMBER_STYLES, STYLES
from priorly.data.cells.profile import Profile
from priorly.data.schema import CellType

_NUMERIC_KINDS = ("gaussian", "poisson", "kernel", "binned")
# With no more distinct numbers than this, a column may well be a list of levels: 0, 1, 2, 3+.
_FEW = 20


def choose_type(files: Sequence[Profile], kind: str | None) -> CellType | None:
    """The type that fits the cells, stray ones aside. "float" stands for any number here.

    `kind` is the user's choice, or "label" for the target. The first rule that applies decides.
    """
    declared = {profile.declared for profile in files if profile.filled}
    if kind == "text":
        return "string"
    if not declared:
        return None
    if len(declared) == 1 and None not in declared:
        return declared.pop()
    best, readable = _best_type(files)
    if kind in _NUMERIC_KINDS:
        return best
    if best == "float" and any(profile.codes for profile in files):
        return "string"
    filled = sum(profile.filled for profile in files)
    if kind in ("categorical", "label"):
        # Names keep their spelling: 41.1 and 41.10 are two codes.
        is_spelled = any(profile.formatted or _has_written_fractions(profile) for profile in files)
        is_plain = best in ("float", "boolean") and readable == filled and not is_spelled
        return best if is_plain else "string"
    meant = filled - sum(profile.placeholders for profile in files)
    return best if _are_strays(meant - readable, readable, best, files) else "string"


def _best_type(files: Sequence[Profile]) -> tuple[CellType, int]:
    """The type that reads the most cells, and their number."""
    candidates: list[CellType] = ["float", "boolean", "datetime", "date", "time", "duration"]
    counts = {name: sum(profile.readable[name] for profile in files) for name in candidates}
    counts["datetime"] += counts.pop("date")
    best = max(counts, key=counts.__getitem__)
    return best, counts[best]


def _has_written_fractions(profile: Profile) -> bool:
    return profile.has_fractions and "." in profile.examples


def _are_strays(others: int, readable: int, best: CellType, files: Sequence[Profile]) -> bool:
    """Whether the cells that the best type cannot read are mistakes, and not levels.

    The less the readable cells look like levels themselves, the more mistakes are believable.
    """
    if best == "boolean":
        tolerated, fewest = 0.01, 2
    elif best != "float":
        tolerated, fewest = 0.2, 2
    elif any(profile.distinct > _FEW and profile.has_fractions for profile in files):
        tolerated, fewest = 0.5, 2
    elif any(profile.distinct > _FEW or profile.has_fractions for profile in files):
        tolerated, fewest = 0.2, 2
    else:
        tolerated, fewest = 0.01, 4
    is_lone = others == 1 and readable >= fewest
    return readable > 0 and (is_lone or others <= tolerated * (others + readable))


def refine_type(
    cell_type: CellType | None, styled: Iterable[tuple[Profile, str]]
) -> CellType | None:
    """Whole numbers are integers and midnights are dates, however they are written."""
    if cell_type not in ("float", "datetime"):
        return cell_type
    usual = STYLES[cell_type][0]
    for profile, style in styled:
        if profile.declared == cell_type or (style or usual) in profile.with_fraction:
            return cell_type
    return "integer" if cell_type == "float" else "date"


def choose_style(profile: Profile, cell_type: CellType | None, hints: Iterable[str]) -> str | None:
    """The style that reads most cells, or else the first hint that helps. None if ambiguous."""
    best = profile.best_styles(cell_type)
    if len(best) < 2:
        return best[0] if best else ""
    return next((hint for hint in hints if hint in best), None)


def ambiguity(name: str, profile: Profile, cell_type: CellType | None) -> tuple[str, str]:
    """What is ambiguous, and the options that settle it."""
    styles = profile.best_styles(cell_type)
    example = next(
        profile.examples[style] for style in STYLES[cell_type] if style in profile.examples
    )
    if STYLES[cell_type] == NUMBER_STYLES:
        return (
            f"in column {name!r}, the mark in {example!r} may start decimals or group thousands.",
            "Give --decimal . or --decimal , to name the decimal mark.",
        )
    parts = " or ".join("the " + style.removesuffix("-first") for style in styles)
    options = " or ".join(f"--dates {style}" for style in styles)
    return f"in column {name!r}, {example!r} may have {parts} first.", f"Give {options}."
