"""Archives, other programs' formats, and cells that a file stores with a type."""

import bz2
import io
import lzma
import sys
import zipfile
from datetime import date, datetime, time, timedelta

import pandas as pd
import pytest
from xlsxwriter import Workbook

from priorly import PriorlyError, limits
from priorly.data.files import read_table
from priorly.errors import LimitError

CSV = b"size,sort\n1.5,bean\n2.5,pea\n"
ROWS = [(1.5, "bean"), (2.5, "pea")]


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook(rows, **options):
    """A cell is a value, or a value and its number format."""
    content = io.BytesIO()
    with Workbook(content, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            for place, cell in enumerate(row):
                value, form = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(number, place, value, book.add_format({"num_format": form}))
    return content.getvalue()


WAYS = {
    "zip": zipped({"seeds.csv": CSV}),
    "zip with notes": zipped({"README.txt": "Seeds", "a/s.csv": CSV, "__MACOSX/._s.csv": "\0"}),
    "zipped workbook": zipped({"seeds.xlsx": workbook([["size", "sort"], *map(list, ROWS)])}),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "spaces": "size sort\n1.5 bean\n2.5 pea\n",
    "aligned": "  size   sort\n   1.5   bean\n  2.50\t pea  \n",
    "aligned with a tab": "size\tsort\n1.5\t\tbean\n2.5\tpea\n",
    "arff with a range": "@relation s\n@attribute size integer [1,3]\n@attribute sort string\n"
    "@data\n1.5,bean\n2.5,pea\n",
    "named rows": "size\tsort\nplotA\t1.5\tbean\nplotB\t2.5\tpea\n",
    "arff": "% Seeds\n@relation s\n@attribute size real\n@attribute sort {bean,pea}\n@data\n"
    "1.5,bean\n% a remark\n2.5,'pea'\n",
    "sparse arff": "@RELATION s\n@ATTRIBUTE size NUMERIC\n@ATTRIBUTE sort {bean,pea}\n@DATA\n"
    "{0 1.5}\n{0 2.5, 1 pea}\n",
    "orange": "size\tsort\tplot\nc\td\ts\n\tclass\tmeta\n1.5\tbean\tA\n2.5\tpea\tB\n",
}


@pytest.mark.parametrize("way", WAYS)
def test_formats(read, way):
    table = read(WAYS[way])
    assert table.columns == ["size", "sort"]
    assert table.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.csv": CSV, "b.csv": CSV}), "holds 'a.csv', 'b.csv', not one table"),
        ("__label__tea boil, then pour\n__label__soup stir\n", "fastText"),
        ("+1 1:0.5 3:2\n-1 2:1 3:0.25\n", "libsvm"),
        ("@relation s\n@attribute a real\n@data\nword\n", "ARFF"),
    ],
)
def test_refusals_name_the_format(read, content, cause):
    with pytest.raises(PriorlyError, match=cause):
        read(content)


def test_numbers_aligned_by_spaces_before_a_tab(read):
    table = read('18.0   8\t"big car"\n 9.5   4\t"van"\n', header=False)
    assert table.rows() == [(18, 8, "big car"), (9.5, 4, "van")]


def test_an_archive_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", len(CSV) - 1)
    with pytest.raises(LimitError, match="unpacked archive"):
        read(WAYS["zip"])


@pytest.mark.parametrize("writer", ["write_sav", "write_dta"])
def test_value_labels_name_levels_but_leave_measurements(tmp_path, writer):
    write = getattr(pytest.importorskip("pyreadstat"), writer)
    frame = pd.DataFrame({"sex": [1, 2, 2], "age": [31, 99, 47], "size": [1.234, None, 2.5]})
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
    write(frame, tmp_path / "survey", variable_value_labels=labels)
    expected = [("male", 31, 1.234), ("female", 99, None), ("female", 47, 2.5)]
    assert read_table(tmp_path / "survey").rows() == expected


def test_a_sas_transport_file(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["size", "sort"])
    pytest.importorskip("pyreadstat").write_xport(frame, tmp_path / "seeds")
    assert read_table(tmp_path / "seeds").rows() == ROWS


def test_a_stata_file_names_the_extra(tmp_path, monkeypatch):
    pd.DataFrame({"x": [1, 2]}).to_stata(tmp_path / "t.dta")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(PriorlyError, match=r"Stata.*priorly\[readstat\]"):
        read_table(tmp_path / "t.dta")


def test_stored_numbers_have_no_locale(read):
    expected = [(1.234, 12.5), (2.345, 1.234)]
    assert read(workbook([["a", "b"], [1.234, "12,5"], [2.345, 1.234]])).rows() == expected
    lines = '{"a": 1.234, "b": "12,5"}\n{"a": 2.345, "b": 1.234}\n'
    assert read(lines).rows() == read(lines, decimal=",").rows() == expected


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_in_workbooks(read, date_1904):
    values = date(2024, 3, 4), datetime(2024, 3, 4, 5, 6), time(8, 30), timedelta(hours=36.5)
    cells = list(zip(values, ["dd/mm/yy", "dd/mm/yy hh:mm", "hh:mm", "[h]:mm"], strict=True))
    content = workbook([list("abcd"), cells, cells], date_1904=date_1904)
    assert read(content).rows() == [values] * 2


def test_times_in_an_opendocument_sheet(read):
    def row(*cells):
        opened = (f"<table:table-cell office:value-type={cell}/>" for cell in cells)
        return f"<table:table-row>{''.join(opened)}</table:table-row>"

    names = row(*(f'"string" office:string-value="{name}"' for name in "ab"))
    times = row('"time" office:time-value="PT08H30M00S"', '"time" office:time-value="PT36H30M00S"')
    table = f'<table:table table:name="s">{names}{times}</table:table>'
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content>{table}</office:document-content>",
    }
    assert read(zipped(members)).rows() == [(time(8, 30), timedelta(hours=36.5))]


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!", "#CALC!"])
def test_error_cells_are_missing(read, error):
    source = zipfile.ZipFile(io.BytesIO(workbook([["a", "b"], [1, 777], [2, 3]])))
    members = {name: source.read(name) for name in source.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    members[sheet] = members[sheet].replace(b"><v>777", f' t="e"><v>{error}'.encode())
    for content in zipped(members), f"a,b\n1,{error}\n2,3\n":
        assert read(content).rows() == [(1, None), (2, 3)]
