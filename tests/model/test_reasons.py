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
