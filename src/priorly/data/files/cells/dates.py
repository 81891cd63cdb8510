"""Dates and times as people write them. Each function gives null for a cell it cannot read."""

import re

import polars as pl

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 9)
}
_CLOCK = (
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?::(?<second>[0-9]{2}(?:\.[0-9]+)?))? ?(?<half>[ap]m)?"
)
_ZONE = r" ?(?:z|utc|gmt|(?<sign>[-+])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/. ]) ?"
    r"(?<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(?<c>[0-9]{1,4})"
)
_UNIFORM = re.compile(
    r"(?:(?P<iso>\d{4}-\d\d-\d\d)|\d\d?(?P<mark>[-/.])\d\d?[-/.]\d{4})"
    r"(?:(?P<gap>[T ])\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?)?"
)
_MOMENT = rf"^{_DATE}(?:(?:t|,? ){_CLOCK}{_ZONE})?$"


def parse_moments(cells: pl.Series, order: str) -> pl.Series:
    """Read trimmed dates, with or without a time. Times with a zone come back in UTC."""
    parts = _parts(cells, _MOMENT)
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = a.str.contains("^[0-9]{4}$")
    is_dotted = pl.col("mark") == "."
    day_first = (_is_word(b) | pl.lit(order == "day-first") | is_dotted) & ~_is_word(a)
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(year_first | day_first).then(b).otherwise(a)
    day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
    # Without these conditions, version numbers (1.2.10) and scores (1 2 10) would be dates.
    in_digits = ~_is_word(a) & ~_is_word(b)
    padded = is_dotted & (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2)
    may_be_short = ~in_digits | pl.col("mark").is_in(["/", "-"]) | padded
    century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    year = (
        pl.when(year.str.contains("^[12][0-9]{3}$|^9999$"))
        .then(year)
        .when((year.str.len_bytes() == 2) & may_be_short)
        .then(century + year)
    )
    month = month.replace({name: str(number) for name, number in _MONTH_NUMBERS.items()})
    iso = pl.concat_str(year, month, day, separator="-")
    midnight = iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
    zone = (_number("zone_hour") * 60 + _number("zone_minute")) * 60e6
    shift = _microseconds() + pl.when(pl.col("sign") == "-").then(zone).otherwise(-zone)
    moments = midnight + shift.round().cast(pl.Int64).cast(pl.Duration("us"))
    return parts.select(moments.alias(cells.name)).to_series()


def parse_uniform_moments(cells: pl.Series, order: str) -> pl.Series:
    """Quickly read the cells shaped like the first, if that is all digits with a full year."""
    first = next(iter(cells.drop_nulls()[:1]), "")
    shape = _UNIFORM.fullmatch(first)
    if shape is None or not (shape["iso"] or order or shape["mark"] == "."):
        return pl.Series(cells.name, dtype=pl.Datetime("us")).clear(len(cells))
    mark, gap = shape["mark"], shape["gap"] or ""
    parts = "Ymd" if shape["iso"] else "dmY" if order == "day-first" or mark == "." else "mdY"
    form = (mark or "-").join(f"%{part}" for part in parts)
    form += f"{gap}%H:%M" * bool(gap) + ":%S%.f" * bool(shape["seconds"])
    moments = cells.str.to_datetime(form, time_unit="us", strict=False)
    # This parser would also take 03-04-05, for the year 3.
    return moments.set(~moments.dt.year().is_between(1000, 2999).fill_null(True), None)


def parse_times(cells: pl.Series) -> pl.Series:
    parts = _parts(cells, f"^{_CLOCK}$")
    nanoseconds = _microseconds().round().cast(pl.Int64) * 1000
    times = pl.when(pl.col("hour").is_not_null()).then(nanoseconds).cast(pl.Time)
    return parts.select(times.alias(cells.name)).to_series()


def _parts(cells: pl.Series, pattern: str) -> pl.DataFrame:
    return (
        cells.str.normalize("NFKC").str.to_lowercase().str.extract_groups(pattern).struct.unnest()
    )


def _is_word(part: pl.Expr) -> pl.Expr:
    return part >= "a"


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64).fill_null(0)


def _microseconds() -> pl.Expr:
    """Since midnight; null where the clock has no such reading."""
    hour, minute, second, half = *map(_number, ("hour", "minute", "second")), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "pm") * 12)
    is_valid = (hour < 24) & (minute < 60) & (second < 60)
    return pl.when(is_valid).then(((hour * 60 + minute) * 60 + second) * 1e6)
