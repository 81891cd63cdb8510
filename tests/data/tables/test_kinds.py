"""Which columns are identifiers, prose or empty, and which names and targets are accepted."""

import numpy as np
import polars as pl
import pytest

from priorly import NaiveBayes, Notice, PriorlyError
from priorly.data.tables import as_examples, as_table, infer_schema
from priorly.data.tables.kinds import with_filled_columns

RANDOM = np.random.default_rng(0)
SERIAL = np.arange(1, 5001)
DAYS = np.arange("2015-01-01", "2020-01-01", dtype="M8[D]")


def kind_of(values, name="S.No"):
    table = {name: values, "x": np.random.default_rng(1).normal(size=len(values))}
    return infer_schema(as_examples(table, np.arange(len(values)) % 2)).kinds[0]


NUMBERING = {
    "a short table": SERIAL[:20],
    "from a large start": SERIAL + 15_000_000,
    "some rows twice": np.append(SERIAL, SERIAL[:200]),
    "shuffled and split": RANDOM.permutation(SERIAL)[:1000],
    "a sample of a long stream": RANDOM.choice(20_000_000, 100_000, replace=False),
    "floats with missing values": np.where(SERIAL % 9, SERIAL, np.nan),
}
MEASURED = {
    "amounts, all distinct": RANDOM.choice(10**9, 2000, replace=False),
    "amounts, nearly distinct": RANDOM.integers(50_000, size=5000),
    "skewed amounts": RANDOM.lognormal(12, 1, 20_000).round(),
    "one row a year": np.arange(1900, 2020),
    "one row a month": np.add.outer(np.arange(2000, 2020) * 100, np.arange(1, 13)).ravel(),
    "one row a day": np.char.replace(DAYS.astype(str), "-", "").astype(int),
    "one row a second": SERIAL + 1_700_000_000,
    "halves": SERIAL + 0.5,
    "customers with three rows": SERIAL.repeat(3),
    "a sample of such customers": RANDOM.permutation(np.arange(500_000).repeat(3))[:50_000],
}


@pytest.mark.parametrize("case", NUMBERING)
def test_row_numbers_are_known_by_their_values(case):
    assert kind_of(NUMBERING[case]) == "ignore"


@pytest.mark.parametrize("case", MEASURED)
def test_measurements_and_repeating_keys_stay(case):
    assert kind_of(MEASURED[case]) == "gaussian"


def test_the_name_settles_what_the_values_cannot():
    scattered = MEASURED["amounts, all distinct"]
    assert kind_of(np.append(scattered, scattered[:5]), "order_id") == "ignore"
    assert kind_of(MEASURED["a sample of such customers"], "customer_id") == "gaussian"


def test_a_lone_run_of_numbers_is_a_scale():
    model = NaiveBayes().fit({"dose": np.arange(100)}, np.arange(100) >= 50)
    assert model.predict({"dose": [3, 97]}).tolist() == [False, True]


def test_sentences_are_text_even_if_each_occurs_a_few_times():
    sentences = [f"please refund my order {n} today" for n in range(30)]
    assert kind_of(sentences * 3, "request") == "text"
    assert kind_of(sentences * 30, "request") == "categorical"


def test_words_in_a_column_that_was_empty_do_not_matter():
    table = pl.DataFrame({"x": [1.0, 2, 8, 9], "note": [None] * 4}, {"x": float, "note": float})
    model = NaiveBayes().fit(table, list("aabb"))
    with pytest.warns(Notice, match="'note' had no values"):
        found = model.predict_proba({"x": [4.9], "note": ["urgent"]})
    expected = NaiveBayes().fit(table[["x"]], list("aabb")).predict_proba({"x": [4.9]})
    np.testing.assert_allclose(found, expected)


def test_a_column_that_was_empty_need_not_be_there():
    table = pl.DataFrame({"x": [1.0, 2, 8, 9], "note": [np.nan] * 4})
    model, rows = NaiveBayes().fit(table, list("aabb")), pl.DataFrame({"x": [1.5, 8.5]})
    for same_rows in rows, rows.to_pandas(), rows.to_dict():
        assert model.predict(same_rows).tolist() == ["a", "b"]


def test_empty_columns_get_their_kinds_from_later_rows():
    first = {"x": [1.0, 2]} | {name: [None, None] for name in ("city", "dose", "never", "absent")}
    first["city"] = pl.Series([None, None], dtype=pl.String)
    schema = infer_schema(as_examples(first, [0, 1]), ignore_empty=True)
    assert schema.used == ("x",)
    later = {"City": ["a", "b"], "dose": [0.5, 2.0], "never": [None, None]}
    filled = with_filled_columns(schema, as_table(later))
    assert filled.kinds == ("gaussian", "categorical", "gaussian", "ignore", "ignore")
    assert filled.types[1] == "string"
    assert filled.empty == ("never", "absent")


def test_a_count_that_was_only_ever_0_or_1_may_reach_2():
    table, labels = {"claims": [0, 0, 0, 1, 1, 1], "flag": [0, 1, 0, 1, 1, 0]}, list("aaabbb")
    model = NaiveBayes({"flag": "bernoulli"}).fit(table, labels)
    # (1/5)(2/5) against (4/5)(3/5), as for one claim.
    assert model.predict_proba({"claims": [2], "flag": [1]})[0, 0] == pytest.approx(1 / 7)
    with pytest.raises(PriorlyError, match="'flag' should hold 0 or 1"):
        model.predict({"claims": [1], "flag": [2]})


def test_column_names_match_whatever_their_spacing():
    model = NaiveBayes().fit({"body_mass": [1.0, 2, 8, 9], "Is Big": list("nnyy")}, "is_big")
    assert model.predict({"Body Mass": [1.5, 8.5]}).tolist() == ["n", "y"]
    with pytest.raises(PriorlyError, match="needs the column 'body_mass'"):
        model.predict({"Body Mass": [1.5], "BodyMass": [8.5]})
