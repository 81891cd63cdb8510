"""Dates that a frame holds as strings give the model that real dates give."""

from datetime import date, timedelta

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from priorly import NaiveBayes, PriorlyError

DAYS = [date(2023, 1, 1) + timedelta(5 * n) for n in range(60)]
LABELS = ["early"] * 30 + ["late"] * 30
NEW = date(2023, 6, 2)


def written(form, days=DAYS):
    return {"day": [day.strftime(form) for day in days]}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d%b%Y", "%B %d, %Y"])
def test_strings_give_the_model_of_the_dates(frame, form):
    expected = NaiveBayes().fit(pl.DataFrame({"day": DAYS}), LABELS).predict_proba({"day": [NEW]})
    model = NaiveBayes().fit(frame(written(form)), LABELS)
    assert_allclose(model.predict_proba(frame(written(form, [NEW]))), expected)
    assert_allclose(model.predict_proba({"day": [NEW]}), expected)
    assert_allclose(model.predict_proba({"day": [None, "NA"]}), 0.5)


def test_a_later_table_shows_its_own_order_of_day_and_month():
    model = NaiveBayes().fit(written("%d/%m/%Y"), LABELS)
    assert model.predict({"day": ["01/10/2023"]}).tolist() == ["late"]
    assert model.predict({"day": ["01/10/2023", "09/30/2023"]}).tolist() == ["early", "late"]


def test_ambiguous_dates_follow_another_column_or_are_refused():
    firsts = {"month": [f"01/{n // 6 + 1:02}/2023" for n in range(60)]}
    with pytest.raises(PriorlyError, match=r"'month', '01/02/2023' may have the day or the month"):
        NaiveBayes().fit(firsts, LABELS)
    assert NaiveBayes().fit(firsts | written("%d/%m/%Y"), LABELS).kinds_["month"] == "gaussian"
    assert NaiveBayes({"month": "categorical"}).fit(firsts, LABELS).kinds_["month"] == "categorical"


def test_a_stray_cell_is_named():
    with pytest.raises(PriorlyError, match="'day' holds 'soon', which is no date"):
        NaiveBayes().fit(written("%Y-%m-%d"), LABELS).predict({"day": ["soon"]})


@pytest.mark.parametrize(
    "levels", [["18-25", "26-35"], ["2011-12", "2012-13"], ["1.2.10", "1.3.11"], ["12", "30"]]
)
def test_other_strings_with_digits_stay_levels(levels):
    assert NaiveBayes().fit({"x": levels * 30}, LABELS).kinds_["x"] == "categorical"
