"""Numbers as people write them. Each function gives null for a cell it cannot read."""

import math

import polars as pl

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR)"
PADDED = r"^0[0-9]+(\.[0-9]+)?$"
WITH_UNIT = r"^[-+]?[\d.,]*\d ?([\p{L}°][\p{L}°/²³]{0,7})$"


def parse_numbers(cells: pl.Series, decimal: str, percent: float = 1) -> pl.Series:
    """Read trimmed cells. `percent` is the worth of 1%."""
    other = "," if decimal == "." else "."
    text = pl.col(cells.name).str.normalize("NFKC").str.replace_all("[−–]", "-")
    text = text.str.replace(rf"^([-+(]?) ?{_CURRENCY} ?", "$1")
    text = text.str.replace(rf" ?(?:{_CURRENCY}|%)([-)]?)$", "$1")
    text = text.str.replace(r"^\(([^-+]+)\)$|^([^-+]+)-$", "-$1$2")
    bare = cells.to_frame().select(text).to_series()
    # The second kind of grouping is India's: 12,34,567.
    grouped = (
        rf"[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    )
    valid = rf"^[-+]?(?:{grouped}|[0-9]*)(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"
    plain = bare.str.replace_all(f"[{other} '’]", "").str.replace(",", ".", literal=True)
    numbers = plain.set(~bare.str.contains(valid), None).cast(pl.Float64, strict=False)
    if percent != 1:
        numbers = (numbers * percent).zip_with(cells.str.contains("%"), numbers)
    return finite(numbers)


def finite(numbers: pl.Series) -> pl.Series:
    return numbers if math.isfinite(numbers.sum()) else numbers.set(~numbers.is_finite(), None)


def are_codes(numbers: pl.Series) -> bool:
    """Whether some cell starts with a zero that a number would not need, as 007 and 041.1 do.

    Measurements in a column of fixed width are padded too, but have equally many decimals.
    """
    zero_led = numbers.filter(numbers.str.starts_with("0"))
    if not len(zero_led) or not zero_led.str.contains(PADDED).any():
        return False
    decimals = numbers.drop_nulls().str.extract(r"\.([0-9]+)$").str.len_bytes().fill_null(0)
    return decimals.n_unique() > 1 or decimals[0] == 0


def are_lettered_codes(distinct: pl.Series) -> bool:
    """Whether several cells are like V56 and E888, so that 250.83 beside them is a code too."""
    return distinct.str.contains(r"^[A-Z]{1,2}-?[0-9][0-9.]*$").sum() >= 5


def shared_unit(cells: pl.Series) -> str:
    """The unit that follows every one of many measurements, as in "39.1 mm"."""
    units = cells.str.extract(WITH_UNIT).unique()
    is_measured = cells.n_unique() > 12 or cells.str.contains(r"\d[.,]\d").any()
    return units[0] or "" if len(units) == 1 and is_measured else ""


def parse_booleans(cells: pl.Series, loosely: bool = False) -> pl.Series:
    """Read true and false; `loosely`, for a column known to hold them, also 1, yes and so on."""
    words = {"true": True, "false": False}
    if loosely:
        words |= dict.fromkeys(["1", "1.0", "yes", "y", "t"], True)
        words |= dict.fromkeys(["0", "0.0", "no", "n", "f"], False)
    return cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)
