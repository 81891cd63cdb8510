"""The boosted terms: what they learn, and that their fast paths equal plain ones."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import priorly
from priorly import AutoBayes
from priorly._runtime.kernels.cells import UNKNOWN
from priorly.autobayes import planning
from priorly.autobayes.boosting import rows as boosting_rows
from priorly.autobayes.terms import boosted_tables, boosted_trees
from priorly.data.tables import as_examples, infer_schema
from priorly.errors import ModelFileError
from priorly.model import storage
from priorly.model.forms.oblivious import ObliviousTrees


def sample_of(X, y, key=None):
    examples = as_examples(X, y)
    return planning.draw_sample(examples, infer_schema(examples), np.random.default_rng(0), key)


def loss(model, X, y):
    return -model.predict_log_proba(X)[np.arange(len(y)), y * 1].mean()


def trees_of(model):
    [form] = [form for form in model.model_.forms if isinstance(form, ObliviousTrees)]
    return form


def draw_rules(rows, seed):
    """Three classes by rules of several columns, with one label in fifty at random."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 6))
    y = ((X[:, 0] > 0.3) ^ (X[:, 1] > 0.6)) * (1 + ((X[:, 2] > 0.4) & (X[:, 3] < 0.8)))
    return X, np.where(random.random(rows) < 0.02, random.integers(3, size=rows), y)


@pytest.fixture(scope="module")
def ruled():
    return AutoBayes().fit(*draw_rules(4000, 0))


def test_sharp_rules_are_learnt(ruled):
    assert loss(ruled, *draw_rules(4000, 1)) < 0.125  # the truth gives 0.08


def walked(form, codes):
    """One row's (classes but the first, features) contributions, a step at a time."""
    forest, parts = form.forest, np.zeros((form.values.shape[1], len(codes)))
    for questions, values in zip(forest.questions, form.values, strict=True):
        node = 0
        for ordering, threshold in questions:
            feature = forest.features[ordering]
            if codes[feature] == UNKNOWN:
                break
            child = 2 * node + 1 + int(forest.orderings[ordering, codes[feature]] > threshold)
            parts[:, feature] += values[:, child] - values[:, node]
            node = child
    return parts


def test_trees_score_and_explain_as_a_plain_walk_does(ruled):
    X, _ = draw_rules(40, 1)
    X[10:][np.random.default_rng(0).random((30, 6)) < 0.2] = np.nan
    whole, table = trees_of(ruled), ruled.model_.table(X)
    forest = replace(whole.forest, questions=whole.forest.questions[:23])  # blocks, and three over
    form, scores = ObliviousTrees(forest, whole.values[:23]), np.zeros((40, 3))
    parts = np.array([walked(form, codes) for codes in forest.grid.codes(table).T])
    wanted = forest.grid.by_column(np.pad(parts, ((0, 0), (1, 0), (0, 0))).swapaxes(1, 2))
    form.add_scores(table, scores)
    assert_allclose(form.contributions(table), wanted, atol=1e-12)
    assert_allclose(scores, wanted.sum(axis=2), atol=1e-12)


@pytest.mark.parametrize(("part", "value"), [(0, 10**6), (0, -1), (1, 300)])
def test_a_file_whose_questions_point_outside_is_refused(ruled, tmp_path, part, value):
    classifier = ruled.classifier_
    forest = trees_of(ruled).forest
    questions = forest.questions.copy()
    questions[0, 0, part] = value
    terms = tuple(
        replace(term, forest=replace(forest, questions=questions))
        if isinstance(term, boosted_trees.BoostedTreeTerm)
        else term
        for term in classifier.plan.families
    )
    storage.save(replace(classifier, plan=replace(classifier.plan, families=terms)), tmp_path / "m")
    with pytest.raises(ModelFileError, match="do not fit together"):
        priorly.load(tmp_path / "m")


def draw_accounts(rows, seed):
    """Firms of different sizes, which fail if debt is large beside income."""
    random = np.random.default_rng(seed)
    X = np.exp(0.7 * random.normal(size=(rows, 1)) + 0.3 * random.normal(size=(rows, 6)))
    return X, random.random(rows) < expit(np.where(X[:, 0] > 1.2 * X[:, 1], 3, -3))


def test_a_ratio_is_found_in_any_units_and_credited_to_its_columns(tmp_path):
    (X, y), (fresh, truth) = draw_accounts(3000, 0), draw_accounts(2000, 1)
    model, units = AutoBayes().fit(X, y), [1e-30, 1e9, 1, 2.54, 1, 1]
    assert [set(each.columns) for each in trees_of(model).forest.grid.derived] == [{0, 1}]
    assert loss(model, fresh, truth) < 0.23  # the truth gives 0.19
    in_other_units = AutoBayes().fit(X * units, y).predict_proba(fresh * units)
    assert_allclose(in_other_units, model.predict_proba(fresh), atol=1e-8)
    sizes = np.abs(np.diff(model.explain(fresh).contributions, axis=1)).mean(axis=(0, 1))
    assert sizes[:2].min() > 3 * sizes[2:].max()
    model.save(tmp_path / "model")
    assert_array_equal(priorly.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_many_rows_place_a_threshold_between_the_edges_of_62_bins():
    x = np.random.default_rng(0).random((50_000, 1))
    model, query = AutoBayes().fit(x, x[:, 0] > 20.5 / 62), np.linspace(20, 21, 100)[:, None] / 62
    assert np.mean(model.predict(query) == (query[:, 0] > 20.5 / 62)) > 0.8


def test_rows_beyond_the_planning_sample_are_learnt_from(monkeypatch):
    monkeypatch.setattr(planning, "_FEWEST_ROWS", 1000)
    monkeypatch.setattr(planning, "_MOST_ROWS", 1000)
    monkeypatch.setattr(boosting_rows, "_MANY_ROWS", 5000)
    (X, y), fresh = draw_rules(12_000, 0), draw_rules(4000, 1)
    few, many = (loss(AutoBayes().fit(X[:rows], y[:rows]), *fresh) for rows in (1000, 12_000))
    assert many < few - 0.015


@pytest.mark.parametrize("many_rows", [1000, 10**6])
def test_no_member_scores_a_group_that_it_learnt_from(monkeypatch, many_rows):
    monkeypatch.setattr(planning, "_FEWEST_ROWS", 300)
    monkeypatch.setattr(planning, "_MOST_ROWS", 300)
    monkeypatch.setattr(boosting_rows, "_MANY_ROWS", many_rows)
    random = np.random.default_rng(0)
    person = random.integers(3000, size=9000)
    sample = sample_of(
        {"person": person.astype(str), "x": random.random(9000)}, person % 2, "person"
    )
    rows = boosting_rows.boosting_rows(sample, sample.grid)
    [drawn] = sample.table.coded(("person",)).codes.T
    names = np.array(sample.table.coded(("person",)).levels[0], int)[drawn]
    every = np.concatenate([names, person[sample.undrawn]])
    assert len(rows.subsamples) == (2 if many_rows == 1000 else 6)
    for learnt, places in rows.subsamples:
        assert len(learnt) > 5000
        assert set(every[learnt]).isdisjoint(every[rows.held_out[places]])


def test_boosted_tables_give_the_scores_of_the_trees_that_they_sum(monkeypatch):
    """With every row judged by every member, held-out scores are those of the mean model."""
    X, y = draw_rules(1500, 0)
    sample = replace(sample_of(X, y), interactions="pairs")
    every = boosting_rows.Subsample(np.arange(1500), np.arange(1500))
    monkeypatch.setattr(boosting_rows, "_all_but_each_fold", lambda *_: [every, every])
    # Nothing would stop such a bag before its probabilities met their floor.
    monkeypatch.setattr(boosted_tables, "_FOR_PAIRS", boosted_tables.Schedule(0.1, 0.2, 2, 40))
    proposals = list(boosted_tables.propose(sample))
    assert len(proposals) == 2
    for candidates in proposals:
        term, scores = candidates.weighted(np.ones(1)), np.zeros((1500, 3))
        term.estimate(None, sample.classes).form.add_scores(sample.table, scores)
        [wanted] = candidates.scores
        assert_allclose(scores, (wanted - wanted[0]).T, atol=2e-3)
