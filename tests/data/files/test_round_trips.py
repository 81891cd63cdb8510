"""Whatever Python's csv, pandas, R or a spreadsheet writes reads back equal."""

import csv
import io
from datetime import date, datetime

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from priorly.data.files import read_table, sources
from priorly.data.files.formats.dialects import SAMPLE_BYTES

PIECES = [*"ab é,;|\t\"'\\~\n", "\r\n", ", ", "12"]
# A letter at each end, since spaces around a cell are trimmed and digits alone are a number.
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map(lambda middle: f"w{''.join(middle)}z")
QUOTED_TEXTS = TEXTS | TEXTS.map('"{}"'.format) | TEXTS.map("'{}'".format)
CELLS = {
    "note": QUOTED_TEXTS,
    "title": TEXTS,
    "count": st.integers(-(10**9), 10**9),
    "size": st.integers(-(10**6), 10**6).map(lambda n: n / 16 + 0.03125),
    "day": st.dates(date(1901, 1, 1), date(2100, 1, 1)),
    "paid": st.booleans(),
}


@st.composite
def tables(draw):
    """Names and rows. The first column is always filled, since an empty row is a blank line."""
    names = draw(st.lists(st.sampled_from(list(CELLS)), min_size=2, max_size=5, unique=True))
    first, *others = (CELLS[name] for name in names)
    whole = st.tuples(first, *others)
    partial = st.tuples(first, *(st.none() | cells for cells in others))
    return names, [draw(whole), *draw(st.lists(whole | partial, min_size=1, max_size=8))]


def by_csv(**dialect):
    def write(names, rows):
        text = io.StringIO(newline="")
        csv.writer(text, **dialect).writerows([names, *rows])
        return text.getvalue().encode()

    return write


def by_pandas(encoding="utf-8", **options):
    def write(names, rows):
        frame = pd.DataFrame(rows, columns=names, dtype=object)
        frame = frame.astype({"size": float} if "size" in names else {})
        return frame.to_csv(**options).encode(encoding)

    return write


def by_r(separator, quote_mark, corner, decimal="."):
    """As write.csv, write.csv2 and write.table do, with row names."""

    def cell(value):
        if isinstance(value, str):
            return '"' + value.replace('"', quote_mark) + '"'
        return "NA" if value is None else str(value).upper().replace(".", decimal)

    def write(names, rows):
        lines = [[*corner, *names], *([str(n), *row] for n, row in enumerate(rows, 1))]
        return "".join(separator.join(map(cell, line)) + "\n" for line in lines).encode()

    return write


def by_spreadsheet(names, rows):
    content = io.BytesIO()
    with Workbook(content, {"default_date_format": "dd/mm/yy", "in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([names, *rows]):
            sheet.write_row(number, 0, row)
    return content.getvalue()


WRITERS = {
    "csv": by_csv(),
    "csv with tabs": by_csv(dialect="excel-tab"),
    "csv, all quoted": by_csv(dialect="unix"),
    "csv with semicolons": by_csv(delimiter=";"),
    "pandas": by_pandas(),
    "pandas for Excel": by_pandas("utf-8-sig", index=False, sep=";", decimal=","),
    "pandas in UTF-16": by_pandas("utf-16", index=False, sep="\t"),
    "write.csv": by_r(",", '""', [""]),
    "write.csv2": by_r(";", '""', [""], ","),
    "write.table": by_r(" ", '\\"', []),
    "write.table with tabs": by_r("\t", '\\"', []),
    "workbook": by_spreadsheet,
}


def check(folder, writer, names, rows, **options):
    if writer.startswith("write.table"):
        # It escapes quote marks but not backslashes, so R cannot read those back either.
        rows = [
            tuple(cell.replace("\\", "/") if isinstance(cell, str) else cell for cell in row)
            for row in rows
        ]
    path = folder / "table"
    path.write_bytes(WRITERS[writer](names, rows))
    # Levels would be joined if they differed only in their spaces.
    kinds = {name: "text" for name in names if name in ("note", "title")}
    table = read_table(path, kinds=kinds, **options)
    assert table.columns == names
    assert table.rows() == rows


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=15)
@given(table=tables())
def test_small_tables(tmp_path_factory, writer, table):
    check(tmp_path_factory.mktemp("small"), writer, *table)


@pytest.mark.parametrize("writer", sorted(set(WRITERS) - {"workbook"}))
@settings(max_examples=3, phases=[Phase.generate])
@given(table=tables(), starts_plainly=st.booleans())
def test_tables_beyond_the_sample(tmp_path_factory, writer, table, starts_plainly):
    names, rows = table
    plain = tuple("word" if isinstance(cell, str) else cell for cell in rows[0])
    start = [plain] if starts_plainly else rows
    copies = 2 * SAMPLE_BYTES // len(by_csv()([], start))
    # Tab-separated text that starts without quote marks may be meant to have no quoting.
    options = {"quote": '"'} if "tabs" in writer or "UTF-16" in writer else {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "BLOCK_BYTES", SAMPLE_BYTES + 9999)
        check(tmp_path_factory.mktemp("large"), writer, names, start * copies + rows, **options)


def test_letters_with_line_breaks(read):
    letter = 'Dear team,\n\nit\'s broken; "again".\n~ Order {}, line 2\nRegards'
    rows = [(letter.format(n), datetime(2024, 1, 1, n % 24), "open") for n in range(3000)]
    assert read(by_csv()(["text", "sent", "state"], rows)).rows() == rows
