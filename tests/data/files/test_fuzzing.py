"""Wide tables, damaged files and oversized workbooks: a right result or a clear error."""

import gzip
import zipfile
from datetime import date
from io import BytesIO

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from priorly import limits
from priorly.data.files import read_table, sources
from priorly.errors import LimitError, PriorlyError, quietly

# Ways to make a column from whole numbers, and what each cell must come back as.
WAYS = [
    lambda n: (str(n), n),
    lambda n: (f" {n} ", n),
    lambda n: (f"{n}.0", n),
    lambda n: (f"{n}.25", n + 0.25),
    lambda n: (f"{n}.125", n + 0.125),
    lambda n: (f"${n}", n),
    lambda n: (f"{n:04}", f"{n:04}"),
    lambda n: (f"w{n}", f"w{n}"),
    lambda n: (("true", True), ("False", False))[n % 2],
    lambda n: (f"{n % 28 + 1} March 2020", date(2020, 3, n % 28 + 1)),
    lambda n: (str(10**20 + n), str(10**20 + n)),
]


@settings(max_examples=30)
@given(data=st.data(), height=st.integers(3, 12), block=st.integers(60, 900))
def test_each_column_keeps_its_own_meaning(tmp_path_factory, data, height, block):
    columns = {"key": [(f"k{row}", f"k{row}") for row in range(height)]}
    numbers = st.lists(st.none() | st.integers(1, 999), min_size=height, max_size=height)
    for place, way in enumerate(data.draw(st.lists(st.sampled_from(WAYS), min_size=2, max_size=9))):
        columns[f"c{place}"] = [("NA", None) if n is None else way(n) for n in data.draw(numbers)]
    path = tmp_path_factory.mktemp("wide") / "t.csv"
    pl.DataFrame({name: [text for text, _ in cells] for name, cells in columns.items()}).write_csv(
        path
    )
    with pytest.MonkeyPatch.context() as patch, quietly():
        patch.setattr(sources, "BLOCK_BYTES", block)
        table = read_table(path, separator=",", quote='"')
    assert table.to_dict(as_series=False) == {
        name: [value for _, value in cells] for name, cells in columns.items()
    }


def test_a_late_stray_cell_is_named_among_like_columns(read, small_batches):
    rows = [f"{n},{n + 1},{n + 2}" for n in range(200)]
    rows[150] = "1,oops,3"
    with pytest.raises(PriorlyError, match="line 152: 'oops' in column 'b'"):
        read("\n".join(["a,b,c", *rows]))


def test_a_late_fraction_widens_its_own_column_only(read, small_batches):
    rows = [f"{n},{n + 1},{n + 2}" for n in range(200)]
    table = read("\n".join(["a,b,c", *rows, "1,2.5,3"]))
    assert table.dtypes == [pl.Int64, pl.Float64, pl.Int64]
    assert table.row(-1) == (1, 2.5, 3)


def test_a_wide_file_in_many_blocks(read, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 20_000)
    rows = [tuple(row * 500 + n + n % 2 / 4 for n in range(500)) for row in range(60)]
    text = pl.DataFrame(rows, orient="row").write_csv()
    assert read(text).rows() == rows


def workbook(**cells):
    content = BytesIO()
    with Workbook(content) as book:
        sheet = book.add_worksheet()
        for place, value in {"A1": "a", "B1": "b", "A2": 1, "B2": 2, **cells}.items():
            sheet.write(place, value)
    return content.getvalue()


def test_a_workbook_past_the_limit_is_refused(read, monkeypatch):
    content = workbook(A3="x" * 30_000)
    size = sum(member.file_size for member in zipfile.ZipFile(BytesIO(content)).infolist())
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", size)
    assert read(content).height == 2
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", size - 1)
    with pytest.raises(LimitError, match=f"unpacked workbook: {size:,} is more.*CSV"):
        read(content)


def test_a_stray_cell_in_the_far_corner_is_refused(read):
    with pytest.raises(LimitError, match="1,048,576 rows and 16,384 columns"):
        read(workbook(XFD1048576="x"))


def test_a_key_may_be_empty(read):
    table = read('{"": 1, "b": "x"}\n{"": 2, "b": "y"}\n')
    assert table.to_dict(as_series=False) == {"": [1, 2], "b": ["x", "y"]}


LINES = b'{"a": 1, "b": "x"}\n{"a": 2.5, "b": null}\n'
WHOLE = [workbook(), LINES, b'[{"a": 1}, {"a": [2]}]', gzip.compress(b"a,b\n1,x\n2,y\n")]


@settings(max_examples=100)
@given(st.sampled_from(WHOLE), st.integers(0, 9999), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_gives_a_table_or_a_clear_error(tmp_path_factory, whole, start, lost, new):
    start %= len(whole)
    path = tmp_path_factory.mktemp("damaged") / "table"
    path.write_bytes(whole[:start] + new + whole[start + lost :])
    try:
        with quietly():
            assert read_table(path).height <= 3 + len(new)
    except PriorlyError as error:
        assert "table" in str(error)
