"""What cells mean: numbers, dates, gaps and levels."""

from datetime import date, datetime, time, timedelta

import polars as pl
import pytest

from priorly import Notice, PriorlyError
from priorly.data.files import Reader, Wanted, read_table
from priorly.data.schema import Schema


def column(cells, separator="\t"):
    return "".join(f"{cell}{separator}k\n" for cell in ["x", *cells])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "1.234,25"], [1.5, 1234.25]),
        (["1,234.5", "12,34,567"], [1234.5, 1234567.0]),
        (["1\u202f234,5", "1'000"], [1234.5, 1000.0]),
        (["$5.50", "-$2", "$-3", "4 €", "USD 6"], [5.5, -2.0, -3.0, 4.0, 6.0]),
        (["12.5%", "7 %"], [12.5, 7.0]),
        (["(2.5)", "3-", "−4", "１２"], [-2.5, -3.0, -4.0, 12.0]),
        (["39.1 mm", "40mm"], [39.1, 40.0]),
        (["12.0", "1e2", " 3 "], [12, 100, 3]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["007", "12"], ["007", "12"]),
        (["1" * 25, "2" * 25], ["1" * 25, "2" * 25]),
        (["0", "1", "2", "3+", "3+"], ["0", "1", "2", "3+", "3+"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["1", "NA", "N/A", "#N/A", "NaN", "NULL", "?", "", "-"], [1, *[None] * 8]),
        (["None", "unknown", "Na", "-", "null"], ["None", "unknown", "Na", "-", None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["31/01/2024", "02/03/2024"], [date(2024, 1, 31), date(2024, 3, 2)]),
        (["1/31/24", "2/3/99"], [date(2024, 1, 31), date(1999, 2, 3)]),
        (["02.03.2024", "2024/03/02", "2 Mar 2024", "March 2nd, 2024"], [date(2024, 3, 2)] * 4),
        (
            ["2024-03-02 10:00:00", "2024-03-02 10:00:00.5"],
            [datetime(2024, 3, 2, 10, 0, 0, n) for n in (0, 500_000)],
        ),
        (
            ["13-04-2024", "03-04-05", "2024-01-02"],
            [date(2024, 4, 13), date(2005, 4, 3), date(2024, 1, 2)],
        ),
        (["2024-03-02 00:00:00"], [date(2024, 3, 2)]),
        (
            ["2024-03-02T14:30:00Z", "2024-03-02T16:30:00+02:00", "2 Mar 2024 2:30 PM"],
            [datetime(2024, 3, 2, 14, 30)] * 3,
        ),
        (["Jan-2018", "January 2018", "2018-01", "01/2018", "Jan-18"], [date(2018, 1, 1)] * 5),
        (["14Jan2011", "14JAN11", "2011-Jan-14"], [date(2011, 1, 14)] * 3),
        (["14/11/60", "14/11/20"], [date(1960, 11, 14), date(2020, 11, 14)]),
        (["2011-12", "2012-13"], ["2011-12", "2012-13"]),
        (["041.1", "041.10", "250.1"], ["041.1", "041.10", "250.1"]),
        (["NA", "EU", "AS"], ["NA", "EU", "AS"]),
        (["9:05", "12:00:30 am"], [time(9, 5), time(0, 0, 30)]),
        (["MALE", "male", " male ", "Male", "no", "no", "NO"], [*["male"] * 4, *["no"] * 3]),
        (["Aa", "aa", "hid", "hId"], ["Aa", "aa", "hid", "hId"]),
    ],
)
def test_cells(read, cells, values):
    found = read(column(cells), separator="tab", quote="none")["x"]
    assert found.to_list() == values
    assert found.dtype == pl.Series(values).dtype


def test_spellings_are_announced(read):
    with pytest.warns(Notice, match="'RED' is read as 'red'"):
        read(column(["red", "red", "RED"]))
    with pytest.warns(Notice, match="'aa' and 'Aa' look alike but stay different"):
        read(column(["Aa", "aa"]))


def test_chosen_missing_values_replace_the_usual_ones(read):
    table = read("a,b\nNA,-999.0\nx,2.5\n", missing=["-999", "x"])
    assert table.rows() == [("NA", None), (None, 2.5)]


def test_ambiguity_names_the_option(read):
    dates, numbers = column(["03/04/2024", "05/06/2024"]), column(["1,234", "5,678"], ";")
    with pytest.raises(PriorlyError, match=r"'03/04/2024'.*--dates"):
        read(dates)
    with pytest.raises(PriorlyError, match=r"'1,234'.*--decimal"):
        read(numbers)
    assert read(dates, dates="month-first")[0, "x"] == date(2024, 3, 4)
    assert read(numbers, decimal=",")[0, "x"] == 1.234


def test_dates_that_are_in_order_only_if_the_year_is_first(read):
    days = [date(2024, 3, 1) + timedelta(5 * n) for n in range(8)]
    text = column([f"{day:%y-%m-%d}" for day in days])
    with pytest.raises(PriorlyError, match="--dates year-first"):
        read(text)
    assert read(text, dates="year-first")["x"].to_list() == days


def test_other_columns_settle_a_style(read):
    assert read("a;b\n3.750;39,1\n").row(0) == (3750, 39.1)
    assert read('a,b\n"3,750",1.234\n').row(0) == (3750, 1.234)
    assert read("a,b\n03/04/2024,13/04/2024\n")[0, "a"] == date(2024, 4, 3)


@pytest.mark.parametrize(
    ("early", "late", "values"),
    [
        ("1", "2.5", (1.0, 2.5)),
        ("1", "2,5", (1.0, 2.5)),
        ("1", "007", ("1", "007")),
        ("", "word", (None, "word")),
        ("", "3", (None, 3)),
        ("1,234", "2,5", (1.234, 2.5)),
        ("1.234", "1.234,5", (1234.0, 1234.5)),
        ("03/04/2024", "04/13/2024", (date(2024, 3, 4), date(2024, 4, 13))),
        ("2024-03-04", "2024-03-04 10:00:00", (datetime(2024, 3, 4), datetime(2024, 3, 4, 10))),
        ("red", "RED", ("red", "red")),
    ],
)
def test_late_rows_have_their_say(read, small_batches, early, late, values):
    found = read(column([early] * 300 + [late]))["x"]
    assert found.to_list() == [values[0]] * 300 + [values[1]]


@pytest.mark.parametrize(
    ("late", "values"),
    [
        ("007", ("1", "007")),
        ('"007"', ("1", "007")),
        ("0", (1, 0)),
        ("NA", (1, None)),
        ("?", (1, None)),
        (" 2 ", (1, 2)),
        ("2.5", (1.0, 2.5)),
    ],
)
@pytest.mark.parametrize("layout", ["{},0.5,3\n", "0.5,3,{}\n"])
def test_late_cells_among_integers_that_the_parser_reads(read, small_batches, layout, late, values):
    text = layout.format("x").replace("0.5,3", "f,n") + layout.format(1) * 300
    found = read(text + layout.format(late) + layout.format(1) * 100)
    assert found["x"].to_list() == [values[0]] * 300 + [values[1]] + [values[0]] * 100
    assert found["f", "n"].unique().rows() == [(0.5, 3)]


@pytest.mark.parametrize("before", range(60, 70))
def test_only_the_last_row_is_one_of_totals(read, small_batches, before):
    rows = "k,n,y\n" + "a,1,b\n" * before + "Total,9,\n" + "a,1,b\n" * 100 + "Total,9,9\n"
    assert read(rows).height == before + 102
    assert read("k,n,y\n" + "a,1,b\n" * before + "Total,9,\n").height == before


@pytest.mark.parametrize(
    ("ending", "rows"),
    [
        ("NA,NA,\n,,\n", [(None, None, None)]),
        ("NA,1.5,b\n$3,?,b\n", [(None, 1.5, "b"), (3.0, None, "b")]),
        ("x,z,k\n", []),
        ("450,750,\n", [(450.0, 750.0, None)]),
    ],
)
def test_odd_rows_after_many_plain_ones(read, small_batches, ending, rows):
    assert read("x,z,k\n" + "1.5,2.5,a\n" * 300 + ending).rows()[300:] == rows


def test_totals_after_many_plain_rows(read, small_batches):
    assert read("k,x,c\n" + "a,1.5,b\n" * 300 + "Total,450,\n").height == 300


def test_codes_sorted_after_numbers(read, small_batches):
    cells = [*map(str, range(200)), *(f"A{n}" for n in range(200))]
    assert read(column(cells))["x"].to_list() == cells


def test_a_few_lettered_codes_among_many_numbers(read, small_batches):
    cells = [*(f"{n}.8" for n in range(250, 500)), "V56", "V57", "E888", "E909", "V45.81"]
    assert read(column(cells))["x"].to_list() == cells


@pytest.mark.parametrize("bad", ["about 12", "inf", "1.2.3"])
def test_a_bad_cell_is_named_with_its_line(read, small_batches, bad):
    text = 'x,note\n0.5,"two\nlines"\n\n' + "1.5,a\n" * 300 + f"{bad},a\n2.5,a\n"
    with pytest.raises(PriorlyError, match=f"line 305: '{bad}' in column 'x' is not a number"):
        read(text)
    assert read(text, kinds={"x": "categorical"})[-2, "x"] == bad


def test_kinds_settle_digits(read):
    assert read(column(["01", "02"]), kinds={"X": "gaussian"})["x"].to_list() == [1, 2]
    assert read(column(["1", "2.0"]), kinds={"x": "categorical"})["x"].to_list() == [1, 2]
    assert read(column(["1", "2"]), kinds={"x": "ignore"}).columns == ["k"]


def test_parquet_types_are_believed(tmp_path):
    table = pl.DataFrame({"code": ["1", "2"], "x": [1.0, 2.0], "wait": [1, 2]})
    table = table.cast({"wait": pl.Duration("us")})
    table.write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").schema == table.schema


def schema_of(path):
    reader = Reader(path)
    table = reader.table()
    names = {pl.Int64: "integer", pl.Float64: "float", pl.Date: "date", pl.String: "string"}
    types = tuple(names[type(dtype)] for dtype in table.dtypes)
    kinds = tuple("categorical" if name == "string" else "gaussian" for name in types)
    return Schema(tuple(table.columns), kinds, types, "polars", formats=reader.formats())


def test_a_schema_governs_a_file_of_one_row(save, read):
    schema = schema_of(save("day;x;code;n\n31/01/2024;1,5;A1;2\n", "train.csv"))
    table = read("N;code;X;day;other\n2,500;12;1,234;03/04/2024;z\n", schema=schema, decimal=",")
    assert table.rows() == [(date(2024, 4, 3), 1.234, "12", 2.5)]
    assert read("day;x;code;n\n;1,234;;\n", schema=schema).rows() == [(None, 1.234, None, None)]
    with pytest.raises(PriorlyError, match="line 2: 'many' in column 'n'"):
        read("day;x;code;n\n;1;a;many\n", schema=schema)


def test_commas_in_a_lone_column_are_not_separators(save, read):
    number, words = schema_of(save("x\n0.5\n7\n", "a.csv")), schema_of(save("x\na\n", "b.csv"))
    assert read("x\n1,5\n2,5\n", schema=number)["x"].to_list() == [1.5, 2.5]
    assert read('x\n"a, b"\nc; d\n', schema=words)["x"].to_list() == ["a, b", "c; d"]


def test_a_model_without_names_does_not_lose_the_first_row(read):
    schema = Schema(range(2), ("gaussian",) * 2, ("float",) * 2, "numpy")
    assert read("a,b\n3,4\n", schema=schema).rows() == [(3, 4)]
    with pytest.raises(PriorlyError, match="--no-header"):
        read("1.5,2\n3,4\n", schema=schema)


def test_percent_signs_follow_the_training_scale(save, read):
    fractions = schema_of(save(column(["0.125", "0.5"]), "a.csv"))
    percents = schema_of(save(column(["12.5%", "50%"]), "b.csv"))
    assert read(column(["25%"]), schema=fractions)[0, "x"] == 0.25
    assert read(column(["25%"]), schema=percents)[0, "x"] == 25
    with pytest.raises(PriorlyError, match="fraction or a percentage"):
        read(column(["0.25"]), schema=percents)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([f"{n / 7:.4f}" for n in range(60)], "looks continuous"),
        ([str(3000 + 25 * n) for n in range(60)], "looks continuous"),
        ([f"user{n}" for n in range(120)], "like an identifier"),
        (["a", "b", "NA"], "line 4: the label in 'x' is missing"),
    ],
)
def test_unfit_targets(save, cells, cause):
    with pytest.raises(PriorlyError, match=cause):
        Reader(save(column(cells)), wanted=Wanted(target="x")).table()
