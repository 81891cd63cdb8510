"""What is validated is what is saved, and a threshold comes from the saved model."""

import json
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priorly


@pytest.fixture
def visits(run):
    """Sixty customers' monthly rows, in visits.csv. A customer keeps one label."""
    random = np.random.default_rng(0)
    month, who = np.divmod(np.arange(360), 60)
    trait = random.normal(size=60)
    table = pl.DataFrame(
        {
            "Customer No": 7000 + who,
            "month": month,
            "x": (trait[who] + random.normal(size=360) / 4).round(3),
            "y": np.where(trait + random.normal(size=60) > 0, "left", "stayed")[who],
        }
    )
    table.write_csv("visits.csv")
    return table


@pytest.mark.parametrize("model", ["auto", "naive-bayes", "lda"])
def test_fit_saves_the_model_that_compare_validated(run, visits, model):
    run(f"fit visits.csv --target y --model {model} --group customer_no --time month --out m")
    found = priorly.compare(visits, "y", models=model, group="Customer No", time="month", folds=2)
    assert_allclose(priorly.load("m").predict_proba(visits), found.best.model.predict_proba(visits))


@pytest.mark.parametrize("command", ["fit --out m", "fit --model lda --out m", "compare"])
@pytest.mark.parametrize("option", ["--group", "--time"])
def test_an_absent_column_is_named(run, visits, command, option):
    assert "'nobody'" in run(f"{command} visits.csv --target y {option} nobody", 1).err


def test_compare_and_report_say_what_they_kept_together(run, visits):
    said = "Rows with the same 'Customer No' were kept in one fold"
    found = json.loads(run("compare visits.csv --target y --model lda --json").out)
    assert said in str(found["notes"]).replace("\\", "")
    assert said in run("report visits.csv --target y --model lda --out page.html").err


def threshold_in(message):
    return float(re.search(r"threshold is ([\d.e-]+)\. ", message)[1])


def test_each_model_gets_a_threshold_from_its_own_scores(run):
    table = priorly.datasets.default()
    table[:300].write_csv("few.csv")
    table[:6000].write_csv("many.csv")
    table[6000:].write_csv("valid.csv")
    thresholds = []
    for rows in "few.csv", "many.csv":
        run(f"fit {rows} --target default --model lda --out m")
        done = run("evaluate m valid.csv --precision 0.6 --choose-on valid.csv --json")
        (_, false_alarms), (_, found) = json.loads(done.out)["confusion"]
        assert 0.6 <= found / (found + false_alarms) < 0.65
        thresholds.append(threshold_in(done.err))
    assert thresholds[0] != thresholds[1]


@pytest.mark.parametrize("option", ["--kind 'Customer No=categorical'", "--group 'Customer No'"])
def test_training_rows_are_scored_out_of_fold_by_group(run, visits, option):
    run(f"fit visits.csv --target y --model naive-bayes {option} --out m")
    said = run("predict m visits.csv --recall 0.9 --choose-on visits.csv").err
    assert "These are the training rows" in said and "'Customer No' were kept in one fold" in said
    # On its training rows the model knows every customer, and would claim a precision of 1.
    assert float(re.search(r"precision ([\d.]+\d)", said)[1]) < 0.85
