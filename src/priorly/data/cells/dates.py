"""Dates and times as people write them. Each function gives null for a cell it cannot read."""

import re
from datetime import date

import numpy as np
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
_SHORT = r"^[0-9]{2}[-/.][0-9]{1,2}[-/.][0-9]{1,2}(?:$|[ Tt,])"
_MONTH, _YEAR = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*", "(?:1[89]|20)[0-9]{2}"
# Other ways to write a date, and how `_MOMENT` would have each. A month stands for its first day.
_RESPELLINGS = {
    rf"^({_MONTH})\.?(?:[-/]|,? )?({_YEAR})$": "1 $1 $2",  # Jan-2018
    rf"^({_MONTH})(?:-| ?')([0-9]{{2}})$": "1 $1 $2",  # Jan-18
    rf"^({_YEAR})(?:[-/ ]({_MONTH})|[-/]([0-9]{{2}})|m([0-9]{{1,2}}))$": "$1-$2$3$4-1",  # 2018-01
    rf"^([0-9]{{1,2}})[-/]({_YEAR})$": "$2-$1-1",  # 01/2018
    rf"^([0-9]{{1,2}})({_MONTH})([0-9]{{2,4}})$": "$1 $2 $3",  # 14Jan2011
    rf"^([0-9]{{1,2}})({_MONTH})([0-9]{{2,4}})[: ]": "$1 $2 $3 ",  # 14JAN2011:10:30:00
}
_DURATION = (
    r"^(?:(?<days>-?[0-9]{1,6}) days?,? \+?|(?<minus>-))?(?<hour>[0-9]{1,6}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?$"
)
# A two-digit year lies at most this far ahead. Any later one is of the century before.
_YEARS_AHEAD = 10


def parse_moments(cells: pl.Series, order: str) -> pl.Series:
    """Read trimmed dates, with or without a time. Times with a zone come back in UTC."""
    parts = _parts(_respelled(_lower_case(cells)), _MOMENT)
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    in_digits = ~_is_word(a) & ~_is_word(b)
    is_dotted = pl.col("mark") == "."
    year_first = a.str.contains("^[0-9]{4}$")
    if order == "year-first":
        year_first |= in_digits
    day_first = (_is_word(b) | pl.lit(order == "day-first") | is_dotted) & ~_is_word(a)
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(year_first | day_first).then(b).otherwise(a)
    day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
    # Without these conditions, version numbers (1.2.10) and scores (1 2 10) would be dates.
    padded = is_dotted & (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2)
    may_be_short = ~in_digits | pl.col("mark").is_in(["/", "-"]) | padded
    latest = date.today().year + _YEARS_AHEAD
    in_full = latest - (latest - year.cast(pl.Int32, strict=False)) % 100
    year = (
        pl.when(year.str.contains("^[12][0-9]{3}$|^9999$"))
        .then(year)
        .when((year.str.len_bytes() == 2) & may_be_short)
        .then(in_full.cast(pl.String))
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
    form = shape and _strptime_format(shape, order)
    if not form:
        return pl.Series(cells.name, dtype=pl.Datetime("us")).clear(len(cells))
    moments = cells.str.to_datetime(form, time_unit="us", strict=False)
    # This parser would also take 03-04-05, for the year 3.
    return moments.set(~moments.dt.year().is_between(1000, 2999).fill_null(True), None)


def _strptime_format(shape: re.Match[str], order: str) -> str | None:
    mark = shape["mark"]
    if shape["iso"]:
        form = "%Y-%m-%d"
    elif order == "day-first" or mark == ".":
        form = f"%d{mark}%m{mark}%Y"
    elif order == "month-first":
        form = f"%m{mark}%d{mark}%Y"
    else:
        return None
    if shape["gap"]:
        form += shape["gap"] + "%H:%M"
    return form + ":%S%.f" if shape["seconds"] else form


def parse_times(cells: pl.Series) -> pl.Series:
    parts = _parts(_lower_case(cells), f"^{_CLOCK}$")
    nanoseconds = _microseconds().round().cast(pl.Int64) * 1000
    times = pl.when(pl.col("hour").is_not_null()).then(nanoseconds).cast(pl.Time)
    return parts.select(times.alias(cells.name)).to_series()


def parse_durations(cells: pl.Series) -> pl.Series:
    """Read 36:30 as a spreadsheet writes it, "1 days 12:30:00" as pandas does, and PT36H30M00S."""
    texts = _lower_case(cells).str.replace(r"^(-?)pt([0-9]+)h([0-9]+)m([0-9.]+)s$", "$1$2:$3:$4")
    seconds = ((_number("days") * 24 + _number("hour")) * 60 + _number("minute")) * 60
    seconds += _number("second")
    signed = pl.when(pl.col("minus").is_null()).then(seconds).otherwise(-seconds)
    microseconds = pl.when(pl.col("hour").is_not_null()).then(signed * 1e6).round().cast(pl.Int64)
    durations = microseconds.cast(pl.Duration("us")).alias(cells.name)
    return _parts(texts, _DURATION).select(durations).to_series()


def rule_out(cells: pl.Series, cell_type: str) -> bool:
    """Whether the cells show that those which look like this type are something else."""
    if cell_type == "datetime":
        # Beside the season 2012-13 or the case number 57/2019, 2011-12 and 3/2019 are no months.
        no_month = "(?:00|1[3-9]|[2-9][0-9])"
        return cells.str.contains(f"^{_YEAR}[-/]{no_month}$|^{no_month}[-/]{_YEAR}$").any()
    if cell_type == "duration":
        # 60:40 and 50:50 are ratios, unless some cell has days or seconds, or could be a clock's.
        return not cells.str.contains(r"day|^-?PT|:[0-9]{2}:|^[01]?[0-9]:[0-5][0-9]$").any()
    return False


def has_zone(cells: pl.Series) -> bool:
    """Whether the first times among the cells are stored, or written, with a zone."""
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dtype.time_zone is not None
    first = cells.drop_nulls().head(20).cast(pl.String).str.strip_chars().str.to_lowercase()
    return first.str.contains(rf"{_CLOCK}{_ZONE.removesuffix('?')}$").any()


def has_short_dates(cells: pl.Series) -> bool:
    return cells.str.contains(_SHORT).any()


def suggest_year_first(cells: pl.Series) -> bool:
    """Whether dates such as 24-03-01, in the order of their rows, may well start with the year.

    Taking days for years scatters dates over three decades, and puts sorted rows out of order.
    """
    cells = cells.filter(cells.str.contains(_SHORT)).unique(maintain_order=True)
    cells = cells.gather_every(len(cells) // 500 + 1)
    year_first = parse_moments(cells, "year-first")
    if year_first.null_count() > len(cells) / 10:
        return False
    others = [parse_moments(cells, order) for order in ("day-first", "month-first")]
    others = [moments.drop_nulls() for moments in others if 2 * moments.count() > len(cells)]
    if any(map(_is_in_order, others)) and not _is_in_order(year_first.drop_nulls()):
        return False
    return all(_span(year_first.drop_nulls()) < _span(moments) for moments in others)


def backdated(cells: pl.Series, moments: pl.Series) -> str:
    """A cell whose two-digit year was put before 1969, which other programs may not do."""
    found = cells.filter((moments.dt.year() < 1969) & ~cells.str.contains("[0-9]{4}"))
    return found[0] if len(found) else ""


def _is_in_order(moments: pl.Series) -> bool:
    return moments.is_sorted() or moments.is_sorted(descending=True)


def _span(moments: pl.Series) -> int:
    return int(np.ptp(moments.to_physical().to_numpy()))


def _lower_case(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.to_lowercase()


def _respelled(texts: pl.Series) -> pl.Series:
    if texts.str.contains("|".join(_RESPELLINGS)).any():
        for pattern, spelling in _RESPELLINGS.items():
            texts = texts.str.replace(pattern, spelling)
    return texts


def _parts(texts: pl.Series, pattern: str) -> pl.DataFrame:
    return texts.str.extract_groups(pattern).struct.unnest()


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
