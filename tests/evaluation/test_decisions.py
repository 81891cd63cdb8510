import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorly import PriorlyError
from priorly.evaluation.decision import Decision, cost_matrix
from priorly.evaluation.thresholds import choose_threshold

PAIR = ["ham", "spam"]


def logs_of(probabilities):
    with np.errstate(divide="ignore"):
        return np.log(np.c_[1 - np.array(probabilities), probabilities])


def test_a_threshold_is_exceeded_not_met():
    logs = logs_of([0, 0.2, 0.21, 1])
    assert Decision(0.2).choose(logs, PAIR).tolist() == [0, 0, 1, 1]
    assert Decision(0).choose(logs, PAIR).tolist() == [1, 1, 1, 1]
    assert Decision(1).choose(logs, PAIR).tolist() == [0, 0, 0, 0]
    assert Decision(0.9, positive="ham").choose(logs, PAIR).tolist() == [0, 1, 1, 1]


def test_below_the_threshold_the_best_other_class_wins():
    logs = np.log([[0.1, 0.6, 0.3], [0.3, 0.6, 0.1], [0.1, 0.8, 0.1]])
    assert Decision(0.7, positive="2").predict(logs, np.array([1, 2, 3])).tolist() == [3, 1, 2]


@given(st.floats(0.1, 50), st.floats(0.1, 50))
def test_two_costs_imply_a_threshold(miss, alarm):
    probabilities = np.random.default_rng(0).random(200)
    chosen = Decision(costs=[[0, alarm], [miss, 0]]).choose(logs_of(probabilities), PAIR)
    assert np.array_equal(chosen, probabilities > alarm / (alarm + miss))


@pytest.mark.parametrize(
    "costs",
    [
        [[0, 1], [9, 0]],
        {"spam": 9},
        {("Spam", "ham"): 9},
        {("spam", "ham"): 9, "spam": 4},
        {"spam": {"ham": 9}},
        pd.Series({"spam": 9}),
        pd.DataFrame([[0, 1], [9, 0]]),
        pd.DataFrame([[0, 9], [1, 0]], index=["spam", "ham"], columns=["spam", "ham"]),
    ],
)
def test_costs_come_in_several_forms(costs):
    assert cost_matrix(costs, PAIR).tolist() == [[0, 1], [9, 0]]


def test_abstaining_keeps_the_labels_own_type():
    predicted = Decision(abstain=0.75).predict(logs_of([0.25, 0.5, 0.9]), np.array([False, True]))
    assert [repr(label) for label in predicted] == ["False", "None", "True"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 20}, "from 0 to 1"),
        ({"abstain": float("nan")}, "from 0 to 1"),
        ({"abstain": True}, "from 0 to 1"),
        ({"threshold": 0.5}, "needs a positive class"),
        ({"threshold": 0.5, "costs": {"a": 2}}, "either"),
        ({"positive": "z"}, "not one of"),
        ({"costs": {"z": 2}}, "not one of"),
        ({"costs": [[0, 1], [1, 0]]}, "3 by 3"),
        ({"costs": {"a": np.inf}}, "finite"),
        ({"costs": {"a": "dear"}}, "numbers"),
    ],
)
def test_a_bad_rule_names_its_cause(settings, message):
    with pytest.raises(PriorlyError, match=message):
        Decision(**settings).choose(np.log([[0.5, 0.25, 0.25]]), list("abc"))


@given(st.integers(0, 10**6), st.sampled_from([0.3, 0.7, 1.0]))
def test_chosen_thresholds_equal_a_search_of_every_cut(seed, goal):
    random = np.random.default_rng(seed)
    probabilities = np.r_[0.5, 0.99, random.integers(0, 10, 40) / 10]
    y = np.r_[False, True, random.random(40) < probabilities[2:] + 0.1]
    weights = random.integers(1, 4, len(y))

    def outcome(flagged):
        found, alarms = weights @ (flagged & y), weights @ (flagged & ~y)
        cost = (alarms + 3 * (weights @ y - found)) / weights.sum()
        return found / (weights @ y), found / max(found + alarms, 1), cost

    def achieved(**goals):
        threshold = choose_threshold(y, probabilities, sample_weight=weights, **goals)
        result = outcome(Decision(threshold).choose(logs_of(probabilities), [False, True]) == 1)
        assert threshold.recall == pytest.approx(result[0])
        return result

    cuts = [outcome(probabilities >= cut) for cut in [2, *np.unique(probabilities)[::-1]]]
    assert achieved(costs={True: 3})[2] == pytest.approx(min(cut[2] for cut in cuts))
    assert achieved(recall=goal) == next(cut for cut in cuts if cut[0] >= goal)
    recall, precision, _ = achieved(precision=goal)
    assert precision >= goal
    assert recall == max(cut[0] for cut in cuts if cut[1] >= goal)


def test_costs_follow_the_classes_when_the_first_is_positive():
    threshold = choose_threshold(list("aba"), [0.9, 0.5, 0.3], positive="a", costs={"b": 5})
    assert threshold.to_dict() == pytest.approx(
        {
            "threshold": 0.7,
            "positive": "a",
            "recall": 0.5,
            "precision": 1,
            "specificity": 1,
            "cost": 1 / 3,
        }
    )


def test_a_chosen_threshold_brings_its_positive_class():
    logs = logs_of([0.1, 0.2, 0.3, 0.9])
    threshold = choose_threshold(["ham", "ham", "spam", "spam"], np.exp(logs), positive="ham")
    assert Decision(threshold).choose(logs, PAIR).tolist() == [0, 0, 1, 1]


def test_infinite_scores_are_cut_between():
    assert choose_threshold([0, 1], [3, np.inf]) == 3


def test_goals_that_cannot_be_met_are_refused():
    with pytest.raises(PriorlyError, match=r"the best is 0\.5"):
        choose_threshold([1, 0], [0.1, 0.9], precision=0.8)
    with pytest.raises(PriorlyError, match="one goal"):
        choose_threshold([0, 1], [0.1, 0.9], precision=0.8, recall=0.8)
