"""From profile to a decision: a column's type over all files, and its style in each."""

from collections.abc import Iterable, Sequence

import polars as pl

from priorly.data.files.cells.notation import NUMBER_STYLES, STYLES
from priorly.data.files.cells.profile import Profile
from priorly.data.schema import CellType
from priorly.errors import PriorlyError

_NUMERIC_KINDS = ("gaussian", "poisson", "kernel", "binned")
# With no more distinct numbers than this, a column may well be a list of levels: 0, 1, 2, 3+.
_FEW = 20


def choose_type(files: Sequence[Profile], kind: str | None) -> CellType | None:
    """The type that fits the cells, stray ones aside. "float" stands for any number here.

    `kind` is the user's choice, or "label" for the target.
    """
    declared = {profile.declared for profile in files if profile.filled}
    if kind == "text":
        return "string"
    if len(declared) == 1 and None not in declared:
        return declared.pop()
    if not (filled := sum(profile.filled for profile in files)):
        return None
    are_names = kind in ("categorical", "label")
    meant = filled - (0 if are_names else sum(profile.placeholders for profile in files))
    candidates: list[CellType] = ["float", "boolean", "datetime", "date", "time", "duration"]
    counts = {name: sum(profile.readable[name] for profile in files) for name in candidates}
    counts["datetime"] += counts.pop("date")
    best = max(counts, key=counts.__getitem__)
    if kind in _NUMERIC_KINDS:
        return best
    if best == "float" and any(profile.codes and not _is_fine(profile) for profile in files):
        return "string"
    if are_names:
        is_plain = best in ("float", "boolean") and not any(e.dressed for e in files)
        return best if is_plain and counts[best] == meant else "string"
    measured = best != "float" or any(e.distinct > _FEW or _is_fine(e) for e in files)
    precise = best == "float" and any(e.distinct > _FEW and _is_fine(e) for e in files)
    share = 0.5 if precise else 0.2 if measured and best != "boolean" else 0.01
    strays = meant - counts[best]
    fits = strays <= share * meant or (strays == 1 and counts[best] >= (2 if measured else 4))
    return best if fits and counts[best] else "string"


def refine_type(
    cell_type: CellType | None, styled: Iterable[tuple[Profile, str]]
) -> CellType | None:
    """Whole numbers are integers and midnights are dates, however they are written."""
    if cell_type not in ("float", "datetime"):
        return cell_type
    for profile, style in styled:
        if profile.declared == cell_type or (style or STYLES[cell_type][0]) in profile.fine:
            return cell_type
    return "integer" if cell_type == "float" else "date"


def choose_style(
    profile: Profile, cell_type: CellType | None, hints: Iterable[str | None]
) -> str | None:
    """The style that reads most cells, or else the first hint that helps. None if ambiguous."""
    best = profile.best_styles(cell_type)
    if len(best) < 2:
        return best[0] if best else ""
    return next((hint for hint in hints if hint in best), None)


def ambiguity(name: str, profile: Profile, cell_type: CellType | None) -> str:
    styles = STYLES[cell_type]
    example = profile.telling.get(styles[0]) or profile.telling[styles[1]]
    if styles == NUMBER_STYLES:
        return (
            f"in column {name!r}, the mark in {example!r} may start decimals or group thousands. "
            "Give --decimal . or --decimal , to name the decimal mark."
        )
    return (
        f"in column {name!r}, {example!r} may have the day or the month first. "
        "Give --dates day-first or --dates month-first."
    )


def refuse_continuous(name: str, files: Sequence[Profile]) -> None:
    """A target must hold classes. Many numbers, each rare or far from the next, are not."""
    for profile in files:
        distinct = profile.distinct
        is_rare = profile.filled < 10 * distinct
        is_spread = profile.highest - profile.lowest > 3 * distinct and distinct > 5 * _FEW
        if _is_fine(profile):
            is_continuous = distinct > _FEW or profile.filled < 2 * distinct
        else:
            is_continuous = distinct > 2 * _FEW and (is_rare or is_spread)
        if is_continuous and profile.readable["float"] >= 0.9 * profile.filled:
            raise PriorlyError(
                f"The target {name!r} looks continuous: it holds at least {distinct:,} numbers "
                f"from {profile.lowest:g} to {profile.highest:g}. Choose a column of classes, "
                f"or bin it. If each number is a class, give --kind '{name}=categorical'."
            )


def refuse_identifiers(name: str, labels: pl.Series) -> None:
    if (distinct := labels.n_unique()) > max(5 * _FEW, 0.9 * len(labels)):
        raise PriorlyError(
            f"The target {name!r} looks continuous, or like an identifier: it has {distinct:,} "
            f"values in {len(labels):,} rows. Choose a column of classes or, if each value is a "
            f"class, give --kind '{name}=categorical'."
        )


def _is_fine(profile: Profile) -> bool:
    styles = profile.best_styles("float") or ["."]
    return profile.highest < 2**63 and all(style in profile.fine for style in styles)
