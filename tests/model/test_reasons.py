import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from priorly import (
    AutoBayes,
    BernoulliNB,
    LinearDiscriminantAnalysis,
    NaiveBayes,
    PriorlyError,
)

SHAPES = {"colour": list("rrrgggg"), "size": list("ssslsll")}
LABELS = list("aaaabbb")


def test_reasons_are_the_likelihood_ratios_that_favour_the_class():
    rows = {"colour": ["r", "g"], "size": ["s", "s"]}
    explanation = NaiveBayes().fit(SHAPES, LABELS).explain(rows)
    assert explanation.reasons(3).rows() == [
        (0, "a", "b", 1, "colour", "colour is r", pytest.approx(np.log(10 / 3))),
        (0, "a", "b", 2, "size", "size is s", pytest.approx(np.log(5 / 3))),
        (1, "b", "a", 1, "colour", "colour is g", pytest.approx(np.log(12 / 5))),
    ]
    assert explanation.reasons(1, label="a")["reason"].to_list() == ["colour is r", "size is s"]


def test_near_copies_are_one_reason_and_pandas_gets_pandas():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"pounds": random.normal(0, 1000, 400), "age": random.normal(size=400)})
    X["euros"] = (1.17 * X["pounds"]).round()
    model = LinearDiscriminantAnalysis().fit(X, X["pounds"] + random.normal(0, 500, 400) > 0)
    explanation = model.explain(pd.DataFrame({"pounds": [1000.0], "age": 0.0, "euros": 1170.0}))
    first = explanation.reasons().iloc[0]
    assert first["reason"] == "pounds is 1000 and euros is 1170"
    assert first["log_odds"] == pytest.approx(sum(odds for *_, odds in explanation.evidence()[:2]))
    assert "Near copies, which share their evidence: 'pounds', 'euros'." in str(explanation)


def test_words_are_reasons():
    model = NaiveBayes().fit(["win cash cash", "see you"], ["spam", "ham"])
    assert model.explain(["see, win cash", ""]).reasons(5)["reason"].to_list() == [
        'the text contains "cash"',
        'the text contains "win"',
    ]


def test_an_empty_text_is_a_reason_by_its_length():
    sizes = np.arange(200) % 2 * np.arange(200)
    model = AutoBayes(kinds={"note": "text"}).fit({"note": ["a" * n for n in sizes]}, sizes > 0)
    [reason] = model.explain({"note": [""]}).reasons(1)["reason"]
    assert reason == "note (length of the text: 0 characters)"


def test_a_length_is_spelled_out_and_a_date_is_a_date():
    sizes = np.arange(200) % 40 + 1
    model = AutoBayes(kinds={"note": "text"}).fit({"note": ["a" * n for n in sizes]}, sizes > 20)
    [reason] = model.explain({"note": ["b" * 35]}).reasons(1)["reason"]
    assert reason == "note (length of the text: 35 characters)"
    days = pl.DataFrame({"day": [dt.date(2024, 1, day) for day in (1, 3, 4, 20, 23, 27)]})
    explanation = NaiveBayes().fit(days, list("aaabbb")).explain(days[:1])
    assert explanation.reasons()["reason"].to_list() == ["day is 2024-01-01"]


def test_the_column_that_rules_the_other_class_out_is_the_reason():
    model = BernoulliNB(alpha=0).fit([[1, 0], [1, 1], [0, 1], [1, 0]], list("aabb"))
    assert model.explain([[0, 1]]).reasons().rows() == [
        (0, "b", "a", 1, "0", "column 0 is 0", np.inf)
    ]


@pytest.mark.parametrize("options", [{"n": 0}, {"n": 1.5}, {"label": "c"}])
def test_a_bad_request_is_refused(options):
    with pytest.raises(PriorlyError, match=r"1 or more|No class is named 'c'"):
        NaiveBayes().fit(SHAPES, LABELS).explain(SHAPES).reasons(**options)


def test_show_names_a_distribution_only_where_it_is_fitted():
    rows = pl.DataFrame({"day": [dt.date(2024, 1, d) for d in (1, 9, 4, 20)], "x": [1.5, 2, 7, 9]})
    shown = str(AutoBayes().fit(rows, list("abab")).show())
    assert "number: 'x'" in shown and "gaussian" not in shown
    assert "gaussian: 'day', 'x'" in str(NaiveBayes().fit(rows, list("abab")).show())


def test_a_date_is_described_by_what_the_model_makes_of_it():
    random = np.random.default_rng(0)
    days = pd.Series(
        pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(900, size=900), "D")
    )
    model = AutoBayes().fit({"day": days, "x": random.normal(size=900)}, days.dt.day_of_week >= 5)
    later = pd.DataFrame({"day": pd.to_datetime(["2024-03-02"]), "x": 0.0})
    assert model.explain(later).reasons(1)["reason"][0] == "day is 2024-03-02 (a Saturday)"
    assert model.top_columns()[0] == ("day", pytest.approx(0.86, abs=0.05))  # the entropy of 2/7

    waits = random.integers(1, 60, size=900)
    rows = pl.DataFrame({"sent": days, "paid": days + pd.to_timedelta(waits, "D")}).cast(pl.Date)
    later = pl.DataFrame({"sent": [dt.date(2024, 1, 1)], "paid": [dt.date(2024, 2, 20)]})
    assert {*AutoBayes().fit(rows, waits > 30).explain(later).reasons()["reason"]} == {
        "sent is 2024-01-01 (50 days before paid)",
        "paid is 2024-02-20 (50 days after sent)",
    }


@pytest.fixture(scope="module")
def sales():
    """The product fixes the class, and its price and weight say nothing of a new product."""
    random = np.random.default_rng(0)
    products = pd.DataFrame(random.uniform(1, 99, (150, 2)).round(2), columns=["price", "kg"])
    products = products.assign(sku=[f"secret{k}" for k in range(150)], y=np.arange(150) % 2)
    return products.iloc[random.integers(150, size=3000)]


def test_a_group_is_a_reason_but_its_name_is_never_printed(sales):
    model = AutoBayes(group="sku").fit(sales, "y")
    explanation = model.explain(sales[:3])
    assert {*explanation.reasons(1)["reason"]} == {"earlier rows with the same sku"}
    assert "names the groups: 'sku'" in str(model.show())
    assert "sku" not in model.top_columns().names
    assert "secret" not in f"{explanation} {model.show()} {model.top_columns()}"


def test_a_group_without_a_key_is_not_passed_off_as_its_columns(sales):
    model = AutoBayes().fit(sales.drop(columns="sku"), "y")
    explanation = model.explain(sales[:50])
    [reason] = {*explanation.reasons(1)["reason"]}
    assert reason == "earlier rows that are copies or near copies of this one"
    assert explanation.drivers(1).names == ["(group)"]
    logs, (best, rival) = model.predict_log_proba(sales[:1])[0], explanation.contest(0)
    total = sum(odds for *_, odds in explanation.evidence(0))
    prior = explanation.base[best] - explanation.base[rival]
    assert total + prior == pytest.approx(logs[best] - logs[rival])


def test_a_group_s_history_with_a_level_is_credited_to_the_group():
    random = np.random.default_rng(0)
    customers, products = random.integers(60, size=4000), random.integers(4, size=4000)
    rows = {"customer": customers, "product": np.array(list("abcd"))[products]}
    model = AutoBayes(group="customer").fit(
        rows, (random.random((60, 4)) < 0.5)[customers, products]
    )
    (first, most), (_, other) = model.explain(rows).drivers()
    assert first == "customer" and other < most / 10
