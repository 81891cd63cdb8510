"""Priors and the rule that chooses a class carry over."""

import numpy as np
import polars as pl
import pytest
from export.tables import mixed_table

import priorly

ROWS, Y = mixed_table(150)
ROWS = ROWS.select("d", "left", "member")
RULES = [
    {"threshold": 0.2, "positive": "q"},
    {"threshold": 0, "positive": "r"},
    {"threshold": 1, "positive": "p"},
    {"costs": {"r": 9, ("p", "q"): 3}},
    {"abstain": 0.6},
    {"abstain": 0.5, "threshold": 0.1, "positive": "p"},
]


def test_each_rule_chooses_as_in_python(runtime):
    model = priorly.NaiveBayes().fit(ROWS, Y)
    for rule in RULES:
        assert (model.predict(ROWS, **rule) != model.predict(ROWS)).any()
        runtime.check(model, ROWS, **rule)


def test_priors_carry_over_even_if_one_is_zero(runtime):
    runtime.check(priorly.NaiveBayes().fit(ROWS, Y).with_priors([0.9, 0, 0.1]), ROWS)


@pytest.mark.parametrize("labels", [[3, -7], [True, False], [-1.0, 2.0], ["only"]], ids=str)
def test_labels_keep_their_values(labels, runtime):
    y = np.array(labels)[(Y == "p") % len(labels)]
    runtime.check(priorly.NaiveBayes().fit(ROWS, y), ROWS)


def test_a_rule_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(priorly.PriorlyError, match="needs a positive class"):
        priorly.NaiveBayes().fit(ROWS, Y).export(tmp_path / "model.onnx", threshold=0.2)


@pytest.mark.parametrize("positive", [True, False])
def test_a_scorecard_has_the_threshold_as_a_cut_off(positive, scorecard):
    rows = pl.DataFrame({"sky": ["blue", "blue", "blue", "grey", "grey"]})
    model = priorly.CategoricalNB().fit(rows, [False, False, True, True, True])
    lines = scorecard.lines(model, threshold=0.2, positive=positive)
    # The priors are 3 to 2, and of the two classes 2/5 and 3/4 are blue.
    odds = np.array([3 / 2, (2 / 5) / (3 / 4), (3 / 5) / (1 / 4), 1]) ** (1 if positive else -1)
    assert [(line["bin"], line["level"]) for line in lines] == [
        ("base", ""),
        ("level", "blue"),
        ("level", "grey"),
        ("missing or other", ""),
        ("cut-off", ""),
    ]
    expected = [*odds, 0.2 / 0.8]
    np.testing.assert_allclose([float(line["log_odds"]) for line in lines], np.log(expected))
    np.testing.assert_allclose([float(line["points"]) for line in lines], 20 * np.log2(expected))


@pytest.mark.parametrize("rule", [RULES[0], *RULES[3:5]], ids=str)
def test_a_scorecard_refuses_other_rules(rule, scorecard):
    with pytest.raises(priorly.PriorlyError, match="threshold between two classes"):
        scorecard.lines(priorly.NaiveBayes({"d": "binned"}).fit(ROWS, Y), **rule)
