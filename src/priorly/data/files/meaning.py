"""From evidence to a decision: a column's type over all files, and its style in each."""

from collections.abc import Iterable, Sequence

import polars as pl

from priorly.data.files.evidence import Evidence
from priorly.data.files.notation import NUMBER_STYLES, STYLES
from priorly.data.schema import CellType
from priorly.errors import PriorlyError

_NUMERIC_KINDS = ("gaussian", "poisson", "kernel", "binned")
# With no more distinct numbers than this, a column may well be a list of levels: 0, 1, 2, 3+.
_FEW = 20


def choose_type(files: Sequence[Evidence], kind: str | None) -> CellType | None:
    """The type that fits the cells, stray ones aside. "float" stands for any number here.

    `kind` is the user's choice, or "label" for the target.
    """
    declared = {evidence.declared for evidence in files if evidence.filled}
    if kind == "text":
        return "string"
    if len(declared) == 1 and None not in declared:
        return declared.pop()
    if not (filled := sum(evidence.filled for evidence in files)):
        return None
    are_names = kind in ("categorical", "label")
    meant = filled - (0 if are_names else sum(evidence.placeholders for evidence in files))
    candidates: list[CellType] = ["float", "boolean", "datetime", "date", "time", "duration"]
    counts = {name: sum(evidence.readable[name] for evidence in files) for name in candidates}
    counts["datetime"] += counts.pop("date")
    best = max(counts, key=counts.__getitem__)
    if kind in _NUMERIC_KINDS:
        return best
    if best == "float" and any(evidence.codes and not _is_fine(evidence) for evidence in files):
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
    cell_type: CellType | None, styled: Iterable[tuple[Evidence, str]]
) -> CellType | None:
    """Whole numbers are integers and midnights are dates, however they are written."""
    if cell_type not in ("float", "datetime"):
        return cell_type
    for evidence, style in styled:
        if evidence.declared == cell_type or (style or STYLES[cell_type][0]) in evidence.fine:
            return cell_type
    return "integer" if cell_type == "float" else "date"


def choose_style(
    evidence: Evidence, cell_type: CellType | None, hints: Iterable[str | None]
) -> str | None:
    """The style that reads most cells, or else the first hint that helps. None if ambiguous."""
    best = evidence.best_styles(cell_type)
    if len(best) < 2:
        return best[0] if best else ""
    return next((hint for hint in hints if hint in best), None)


def ambiguity(name: str, evidence: Evidence, cell_type: CellType | None) -> str:
    styles = STYLES[cell_type]
    example = evidence.telling.get(styles[0]) or evidence.telling[styles[1]]
    if styles == NUMBER_STYLES:
        return (
            f"in column {name!r}, the mark in {example!r} may start decimals or group thousands. "
            "Give --decimal . or --decimal , to name the decimal mark."
        )
    return (
        f"in column {name!r}, {example!r} may have the day or the month first. "
        "Give --dates day-first or --dates month-first."
    )


def refuse_continuous(name: str, files: Sequence[Evidence]) -> None:
    """A target must hold classes. Many numbers, each rare or far from the next, are not."""
    for evidence in files:
        distinct = evidence.distinct
        is_rare = evidence.filled < 10 * distinct
        is_spread = evidence.highest - evidence.lowest > 3 * distinct and distinct > 5 * _FEW
        if _is_fine(evidence):
            is_continuous = distinct > _FEW or evidence.filled < 2 * distinct
        else:
            is_continuous = distinct > 2 * _FEW and (is_rare or is_spread)
        if is_continuous and evidence.readable["float"] >= 0.9 * evidence.filled:
            raise PriorlyError(
                f"The target {name!r} looks continuous: it holds at least {distinct:,} numbers "
                f"from {evidence.lowest:g} to {evidence.highest:g}. Choose a column of classes, "
                f"or bin it. If each number is a class, give --kind '{name}=categorical'."
            )


def refuse_identifiers(name: str, labels: pl.Series) -> None:
    if (distinct := labels.n_unique()) > max(5 * _FEW, 0.9 * len(labels)):
        raise PriorlyError(
            f"The target {name!r} looks continuous, or like an identifier: it has {distinct:,} "
            f"values in {len(labels):,} rows. Choose a column of classes or, if each value is a "
            f"class, give --kind '{name}=categorical'."
        )


def _is_fine(evidence: Evidence) -> bool:
    styles = evidence.best_styles("float") or ["."]
    return evidence.highest < 2**63 and all(style in evidence.fine for style in styles)
