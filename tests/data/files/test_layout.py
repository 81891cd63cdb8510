"""However a table is saved, the same rows come back."""

import csv
import gzip
import io
import json
from datetime import date, time

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from priorly import Notice, PriorlyError, limits
from priorly.data.files import read_table, sources
from priorly.errors import LimitError

TABLE = pl.DataFrame(
    {
        "size": [1234.5, None, -0.25, 7.0],
        "count": [3, 1, 4, 1],
        "city": ["Zürich", "Paris", None, "Paris"],
        "note": ['a, "b"', "two\nlines", "plain", "x;y"],
    }
)
CSV = TABLE.write_csv()
HEADER, BODY = CSV.split("\n", 1)


def saved(rows=None, **dialect):
    text = io.StringIO()
    rows = rows or [TABLE.columns, *TABLE.rows()]
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


WAYS = {
    "plain": CSV,
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "backslashes": saved(doublequote=False, escapechar="\\"),
    "windows": saved(lineterminator="\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "doubled returns": saved(lineterminator="\r\r\n"),
    "no last line end": CSV.rstrip(),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "decomposed accents": CSV.replace("ü", "u\u0308"),
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "titles": f"Survey,,,\nExported,2024\n\n{CSV}",
    "separator line": f"sep=,\n{CSV}",
    "blank rows": f"\n{HEADER}\n\n,,,\n  \n{BODY}\n,,,\n",
    "units": f"{HEADER}\n(mm),-,-,\n{BODY}",
    "json array": json.dumps(TABLE.to_dicts(), indent=1),
    "totals": f"{CSV}Total,9,,\n",
    "trailing separators": saved([[*row, ""] for row in [TABLE.columns, *TABLE.rows()]]),
    "trailing separators in the body": saved([TABLE.columns, *([*r, ""] for r in TABLE.rows())]),
    "pandas index": TABLE.to_pandas().to_csv(),
    "R row numbers": saved([TABLE.columns, *TABLE.with_row_index(offset=1).rows()]),
    "spaces": saved(delimiter="|").replace("|", " , ").replace("x;y", ' "x;y" '),
    "json lines": TABLE.write_ndjson(),
    "json lines with NaN": "\n\n".join(
        map(json.dumps, TABLE.with_columns(pl.col("size").fill_null(float("nan"))).to_dicts())
    ),
    "json lines without null keys": "\n".join(
        json.dumps({k: v for k, v in row.items() if v is not None}) for row in TABLE.to_dicts()
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_ways_of_saving(read, way):
    assert_frame_equal(read(WAYS[way]), TABLE, check_exact=True)


def test_parquet_and_a_chosen_sheet(tmp_path):
    TABLE.write_parquet(tmp_path / "t.bin")
    assert_frame_equal(read_table(tmp_path / "t.bin"), TABLE)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "see the next sheet")
        TABLE.write_excel(book, "Data", position="B3")
    for sheet in "data", "2", None:
        assert_frame_equal(read_table(tmp_path / "t.xlsx", sheet=sheet), TABLE)
    with pytest.raises(PriorlyError, match=r"no sheet 'x'. It has 'Notes', 'Data'"):
        read_table(tmp_path / "t.xlsx", sheet="x")


def test_workbook_cells_keep_their_digits_and_types(tmp_path):
    table = pl.DataFrame(
        {
            "x": [729.526495207286, 1e-12],
            "code": ["007", "010"],
            "day": [date(2024, 3, 4), date(2024, 5, 6)],
            "at": [time(1, 2), time(13, 0)],
            "flag": [True, False],
        }
    )
    table.write_excel(tmp_path / "t.xlsx")
    assert_frame_equal(read_table(tmp_path / "t.xlsx"), table, check_exact=True)


def test_several_files_match_by_name(save, tmp_path):
    save("Body Mass,kind\n1,red\n2,red\n", "a1.csv")
    save("kind;body_mass\nRED;2,5\n", "a2.csv")
    assert read_table(tmp_path / "a*.csv").rows() == [(1.0, "red"), (2.0, "red"), (2.5, "red")]
    with pytest.raises(PriorlyError, match=r"b.csv: there is no column 'kind'"):
        read_table([tmp_path / "a1.csv", save("body mass,x\n1,2\n", "b.csv")])


def test_one_column_never_stands_for_two(save):
    first, second = save("Max,max\n1,2\n", "a.csv"), save("max,other\n1,2\n", "b.csv")
    with pytest.raises(PriorlyError, match="no column 'Max'"):
        read_table([first, second])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode(), mtime=0)))
    )
    assert_frame_equal(read_table("-"), TABLE)


def test_repeated_and_empty_names(read):
    with pytest.warns(Notice, match="named 'a'"):
        table = read("a,a,c,b\n1,2,x,4\n5,6,y,8\n")
    assert table.columns == ["a", "a (2)", "c", "b"]
    assert read(",a,b\nx,1,2\ny,3,4\n").columns == ["Unnamed: 0", "a", "b"]


def test_rows_of_missing_values_are_data(read):
    assert read("a,b\n1,2\nNA,NA\n\n3,4\n").rows() == [(1, 2), (None, None), (3, 4)]
    assert read('a\n1\n""\n\n3\n')["a"].to_list() == [1, None, 3]


def test_without_a_header_no_row_is_a_title(read):
    table = read("1,,\n2,3,4\n5,6,7\n", header=False)
    assert table.columns == ["1", "2", "3"]
    assert table.rows() == [(1, None, None), (2, 3, 4), (5, 6, 7)]


def test_joined_files_lose_the_second_header(read):
    assert read("a,b\nx,y\na,b\nz,y\n").rows() == [("x", "y"), ("z", "y")]


def test_a_last_row_that_says_total_may_be_data(read):
    assert read("text,label\nhello,0\nbye,1\nTotal,1\n").height == 3


def test_ragged_rows(read, small_batches):
    body = "a,b,c\n" + "1,2,3\n" * 200
    with pytest.warns(Notice, match="line 202: fewer than 3 cells"):
        assert read(body + "4,5\n").row(-1) == (4, 5, None)
    with pytest.raises(PriorlyError, match="line 202: '7' is in cell 4"):
        read(body + "4,5,6,7\n")
    with pytest.raises(PriorlyError, match="line 202: 'The end' stands alone"):
        read(body + "The end\n")


def test_late_quotes(read, small_batches):
    body = "a\tb\n" + "x\ty\n" * 200
    assert read(body + '5" nail\ty\n"p\tq"\tz\n').rows()[-2:] == [('5" nail', "y"), ("p\tq", "z")]
    swallowing = body + 'x\t"open\nx\tshut"\n'
    with pytest.raises(PriorlyError, match=r"line 202.*--quote none"):
        read(swallowing)
    assert read(swallowing, quote="none").height == 202


def test_a_late_byte_chooses_the_encoding(read, small_batches):
    start = "a,b\n" + "x,y\n" * 200
    phrase = "Le garçon préfère la crème brûlée à côté de la fenêtre"
    assert read(f"{start}{phrase},y\n".encode("cp1252"))[-1, "a"] == phrase
    with pytest.raises(PriorlyError, match=r"caf\\xe9.*--encoding"):
        read(f"a,b\nété,y\n{start}".encode() + b"caf\xe9,y\n")


def test_text_that_starts_like_a_compressed_stream(read):
    assert read("x^2,y\n1,2\n").columns == ["x^2", "y"]
    assert read("xک,y\n1,2\n").columns == ["xک", "y"]


def test_a_name_that_looks_like_a_pattern(read):
    assert read('^a$,*\n"1,5",x\n').to_dicts() == [{"^a$": 1.5, "*": "x"}]


def test_lists_in_cells_do_not_decide_the_separator(read):
    assert read("text,y\na;b;c,x\nd;e;f,z\n").rows() == [("a;b;c", "x"), ("d;e;f", "z")]
    assert read("sizes,colours\ns;m;l,red;tan\ns;m,red;tan;blue\n").shape == (2, 2)


def test_an_index_beside_words_leaves_the_header_in_place(read):
    assert read('"","city","paid"\n"1","Oslo","yes"\n"2","Rome","no"\n').columns == ["city", "paid"]


def test_a_header_over_named_rows(read):
    assert read(",city,paid\nAl,Oslo,yes\nBo,Rome,no\n").columns == ["Unnamed: 0", "city", "paid"]
    assert read(",,size\na,x,1\na,y,2\nb,x,3\n")["size"].to_list() == [1, 2, 3]
    assert read(",Sales,2024\nname,city,size\nAl,Oslo,1\nBo,Rome,2\n").height == 2


def test_a_late_missing_cell_in_a_lone_column(read, small_batches):
    assert read("a\n" + "x\n" * 300 + '""\ny\n')["a"][-2:].to_list() == [None, "y"]


def test_units_over_some_columns_only(read):
    assert read("name,size,mass\n,mm,\na,1,2\nb,3,4\nc,5,6\n").row(0) == ("a", 1, 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (gzip.compress(CSV.encode(), mtime=0)[:-12], "cut short"),
        (b"PAR1\x15" + b"\0" * 40, "Parquet"),
        (b"PK\x03\x04" + b"\0" * 40, "workbook"),
        (b"\x89PNG\r\n\x1a\n" + b"\0" * 40, "not text"),
        (b'{"a": 1}\n{"a": \n', "line 2.*JSON object"),
    ],
)
def test_broken_files(read, content, cause):
    with pytest.raises(PriorlyError, match=cause):
        read(content)


def test_overlong_cell(read, monkeypatch):
    monkeypatch.setattr(limits, "CELL_CHARACTERS", 50)
    with pytest.raises(LimitError, match="column 'a': 51 is more"):
        read(f"a,b\n{'x' * 51},y\n")


@settings(max_examples=40)
@given(
    rows=st.lists(st.tuples(*[st.text('xé,"\n ', max_size=12)] * 2), min_size=1, max_size=30),
    block=st.integers(20, 200),
    padded=st.booleans(),
)
def test_quoted_cells_survive_any_batch_edge(tmp_path_factory, rows, block, padded):
    rows = [(f"<{a}>", f'"{b}.') for a, b in rows]
    quoted = (('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    path = tmp_path_factory.mktemp("edges") / "t.csv"
    path.write_bytes("\n".join(["a,b", *map((", " if padded else ",").join, quoted)]).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "BLOCK_BYTES", block)
        kinds = {"a": "text", "b": "text"}
        table = read_table(path, separator=",", quote='"', encoding="utf-8", kinds=kinds)
    assert table.rows() == rows


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*'a1,,;\t"\n\n\r .-{', "é", "NA", "1/2/2020"]), max_size=30))
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("noise") / "t.csv"
    path.write_bytes("".join(pieces).encode())
    try:
        assert read_table(path).height <= pieces.count("\n") + pieces.count("\r")
    except PriorlyError as error:
        assert "t.csv" in str(error)


ROWS = {
    "SMSSpamCollection": 5574,
    "spam.csv": 5572,
    "amazon_cells_labelled.txt": 1000,
    "imdb_labelled.txt": 1000,
    "yelp_labelled.txt": 1000,
    "penguins.csv": 344,
    "Default.csv": 10000,
    "Smarket.csv": 1250,
    "titanic.csv": 891,
    "house-votes-84.csv": 435,
    "adult.csv": 16281,
    "bank.csv": 4521,
    "mushroom.csv": 8124,
    "winequality-red.csv": 1599,
    "winequality-white.csv": 4898,
    "wine.csv": 178,
    "iris.csv": 150,
    "pima.csv": 768,
    "Vehicle.csv": 846,
    "Satellite.csv": 6435,
}


@pytest.mark.parametrize("name", ROWS)
def test_public_files_keep_every_row(data, name):
    assert read_table(data / name, header=name.endswith(".csv")).height == ROWS[name]
