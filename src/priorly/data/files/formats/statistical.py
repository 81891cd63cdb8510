"""SPSS, Stata and SAS files, as typed rows with their value labels."""

import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import Any

import polars as pl

from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows, with_integers
from priorly.data.files.sources import Source
from priorly.data.schema import match_columns

# How each format starts, its name, and pyreadstat's function for it.
_FORMATS = (
    (rb"\$FL[23]", "SPSS", "read_sav"),
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", "Stata", "read_dta"),
    (rb"\0{12}\xc2\xea\x81\x60", "SAS", "read_sas7bdat"),
    (rb"HEADER RECORD\*{7}LIB", "SAS transport", "read_xport"),
)


def is_statistical(source: Source) -> bool:
    return any(re.match(start, source.start) for start, _, _ in _FORMATS)


def statistical_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    source.has_names = source.has_types = True
    cells, value_labels = _read(source, options.encoding)
    columns = {column.name: column for column in with_integers(cells)}
    trained = _trained_as_strings(cells.columns, wanted)
    for name, labels in value_labels.items():
        # A few labelled values, such as 99 for "refused", leave a measurement as it is.
        is_complete = set(labels).issuperset(columns[name].drop_nulls().unique())
        if trained.get(name, is_complete):
            columns[name] = _labelled(columns[name], labels)
    yield Rows.starting_at(1, pl.DataFrame(columns))


def _read(source: Source, encoding: str | None) -> tuple[pl.DataFrame, dict[str, Any]]:
    _, form, function = next(entry for entry in _FORMATS if re.match(entry[0], source.start))
    try:
        import pyreadstat
    except ImportError:
        raise source.error(
            f"this is a file of {form}. To read it, run: pip install 'priorly[readstat]'. "
            "Or export it as CSV."
        ) from None
    try:
        read = getattr(pyreadstat, function)
        cells, about = read(BytesIO(source.content()), encoding=encoding, output_format="polars")
        label_sets = about.value_labels
        # SAS keeps its value labels in a catalogue beside the table.
        for name in (f"{source.path.stem}.sas7bcat", "formats.sas7bcat") if form == "SAS" else ():
            if not label_sets and source.path.with_name(name).is_file():
                label_sets = pyreadstat.read_sas7bcat(
                    source.path.with_name(name), output_format="dict"
                )[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise source.error(f"this {form} file cannot be read ({error}).") from None
    used = about.variable_to_label.items()
    return cells, {name: label_sets[key] for name, key in used if key in label_sets}


def _trained_as_strings(own: list[str], wanted: Wanted) -> dict[str, bool]:
    """For the columns that a model knows, whether it learned their labels or their numbers."""
    if wanted.schema is None:
        return {}
    names = list(map(str, wanted.schema.names))
    are_strings = [cell_type == "string" for cell_type in wanted.schema.types]
    if wanted.target is not None and len(wanted.classes):
        names.append(wanted.target)
        are_strings.append(isinstance(wanted.classes[0], str))
    found = zip(match_columns(names, own), are_strings, strict=True)
    return {own[place]: is_string for place, is_string in found if place >= 0}


def _labelled(values: pl.Series, labels: Mapping[object, str]) -> pl.Series:
    values = values.alias("value")
    distinct = values.drop_nulls().unique()
    texts = pl.Series([labels.get(value, str(value)) for value in distinct], dtype=pl.String)
    return values.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
