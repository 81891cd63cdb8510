"""Each file format: `read_table` beside the fastest library for it, and `priorly fit`."""

import gzip
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import arff
import polars as pl
import pyreadstat
from python_calamine import CalamineWorkbook

from benchmarks.files import fit_command, mixed_table
from benchmarks.timing import Race, header, milliseconds, row, run, seconds, times_as
from priorly import read_table

# Rows, and how many times the 15 columns are repeated.
SIZES = {"5,000 x 15": (5000, 1), "10x rows": (50_000, 1), "10x columns": (5000, 10)}


def write_gzip(table: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(table.write_csv().encode(), 1))


def write_zip(table: pl.DataFrame, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("table.csv", table.write_csv())


def read_zip(path: Path) -> pl.DataFrame:
    with zipfile.ZipFile(path) as archive:
        return pl.read_csv(archive.read("table.csv"))


def write_arff(table: pl.DataFrame, path: Path) -> None:
    lines = ["@relation table"]
    for column in table:
        kind = "numeric" if column.dtype.is_numeric() else "{" + ",".join(column.unique()) + "}"
        lines.append(f"@attribute {column.name} {kind}")
    path.write_text("\n".join([*lines, "@data", table.write_csv(include_header=False)]))


def read_arff(path: Path) -> pl.DataFrame:
    content = arff.loads(path.read_text())
    return pl.DataFrame(content["data"], [name for name, _ in content["attributes"]], orient="row")


def read_workbook(path: Path) -> pl.DataFrame:
    names, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    return pl.DataFrame(rows, names, orient="row")


def with_readstat(read: Callable) -> Callable[[Path], pl.DataFrame]:
    return lambda path: read(path, output_format="polars")[0]


# A file's ending: how to write it, and how the peer reads it.
FORMATS = {
    "csv": (pl.DataFrame.write_csv, pl.read_csv),
    "csv.gz": (write_gzip, pl.read_csv),
    "zip": (write_zip, read_zip),
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
    "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson),
    "xlsx": (pl.DataFrame.write_excel, read_workbook),
    "arff": (write_arff, read_arff),
    "sav": (pyreadstat.write_sav, with_readstat(pyreadstat.read_sav)),
    "dta": (pyreadstat.write_dta, with_readstat(pyreadstat.read_dta)),
}


def table_of(rows: int, repeats: int) -> pl.DataFrame:
    parts = [mixed_table(rows, seed) for seed in range(repeats)]
    renamed = (p.drop("label").select(pl.all().name.suffix(f"_{n}")) for n, p in enumerate(parts))
    return pl.concat([*renamed, parts[0].select("label")], how="horizontal")


def same_shape(theirs: pl.DataFrame, ours: pl.DataFrame) -> None:
    assert (theirs.shape, theirs.columns) == (ours.shape, ours.columns)


def main() -> None:
    tables = [table_of(*size) for size in SIZES.values()]
    header("`read_table`, ms (ratio)", *SIZES, "`priorly fit` on 10x rows, ms")
    with tempfile.TemporaryDirectory() as name:
        for ending, (write, read) in FORMATS.items():
            cells, paths = [], [Path(name, f"{number}.{ending}") for number in range(len(tables))]
            for table, path in zip(tables, paths, strict=True):
                write(table, path)
                race = Race(ending, partial(read, path), partial(read_table, path), same_shape)
                theirs, ours = race.times(0.1)
                cells.append(f"{milliseconds(ours)} ({times_as(theirs / ours)})")
            fitting = partial(run, *fit_command(paths[1], "label", Path(name, "model")))
            row(ending, *cells, milliseconds(seconds(fitting)))
