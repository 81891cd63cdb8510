"""Each term's closed-form held-out scores answer to counting the other rows again."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import multivariate_t

from priorly._runtime.kernels.mixtures import fill_gaps
from priorly.autobayes import histograms, levels, mixtures, pairs, shared, trees, words
from priorly.autobayes.block import choose_block
from priorly.autobayes.grid import cut
from priorly.autobayes.planning import take_survey
from priorly.autobayes.terms import Offer, Setting, centred
from priorly.autobayes.weights import fit_weights
from priorly.data.tables import Labels, as_examples, infer_schema
from priorly.model.families.base import Classes


def survey_of(X, y):
    examples, random = as_examples(X, y), np.random.default_rng(0)
    return take_survey(examples, infer_schema(examples), random), random


def scores_of(term, survey, counted, scored):
    """The term's scores for some of the survey's rows, from the counts of others."""
    labels, table, read = survey.labels.rows(counted), survey.reading.batch, survey.grid.read
    setting = Setting(survey.grid, Classes(labels.classes, labels.class_weights), survey.unit)
    scorer = term.estimate(term.summarise(read(table.rows(counted)), labels), setting)
    scores = np.zeros((len(scored), survey.n_classes))
    scorer.add_scores(read(table.rows(scored)), scores)
    return centred(scores)


@pytest.fixture(scope="module")
def offers(customers):
    survey, random = survey_of(*customers(600, 0))
    trial, counts = survey.trial(600, random), histograms.column_counts(survey)
    smoothing, gains = histograms.choose_smoothing(survey, counts)
    block = choose_block(survey, counts, random)
    whole, clustered = mixtures.plan_mixtures(survey, block)
    return survey, trial, {
        "histograms": histograms.offer_histograms(survey, trial, counts, smoothing, gains, 9),
        "levels": levels.offer_levels(survey, trial, 9),
        "pairs": pairs.offer_pairs(survey, trial, counts, gains, block.sources[:0], 9),
        "shared": shared.offer_shared(survey, trial, block),
        "covariance": mixtures.offer_mixture(survey, trial, whole, keep=True),
        "clusters": mixtures.offer_mixture(survey, trial, clustered, keep=True),
        "words": words.offer_phrases(survey, trial, 0),
    }  # fmt: skip


@pytest.mark.parametrize(
    "name", ["histograms", "levels", "pairs", "shared", "covariance", "clusters", "words"]
)
def test_held_out_scores_match_refitting_without_the_row(offers, name):
    """Smoothing constants keep the row, so the match is close rather than exact."""
    survey, trial, found = offers
    weights = np.linspace(0.5, 1, len(found[name].scores))
    term, every, rows = found[name].accept(weights), np.arange(600), trial.rows[:25]
    held_out = centred(np.tensordot(weights, found[name].scores, 1).T[:25])
    refitted = np.vstack([scores_of(term, survey, np.delete(every, i), every[[i]]) for i in rows])
    leak = np.abs(scores_of(term, survey, every, rows) - refitted).mean()
    assert np.abs(held_out - refitted).mean() < 0.15 * leak


def test_held_out_trees_know_nothing_of_random_labels():
    random = np.random.default_rng(0)
    survey, _ = survey_of(random.normal(size=(2000, 5)), random.integers(2, size=2000))
    trial = survey.trial(2000, random)
    offer = trees.offer_trees(survey, trial, random)
    inside = scores_of(offer.accept(np.ones(1)), survey, np.arange(2000), trial.rows)
    assert (inside.argmax(axis=1) == trial.labels.codes).mean() > 0.9
    assert abs((offer.scores[0].argmax(axis=0) == trial.labels.codes).mean() - 0.5) < 0.04


def test_a_mixture_is_a_sum_of_student_densities_over_the_present_numbers(offers):
    survey, _, found = offers
    term = found["clusters"].accept(np.ones(1))
    record = term.summarise(survey.reading, survey.labels)
    model = term.estimate(record, Setting(survey.grid, survey.classes, survey.unit))
    points, densities = term.block.points(survey.reading), np.zeros((40, 3))
    rows, present = (array[: term.block.n_axes, :40].T for array in points[1:])
    for c, owner in enumerate(model.owners):
        share = model.rows[c] / survey.classes.weights[owner]
        for i, has in enumerate(present):
            marginal = multivariate_t(model.means[c][has], model.covariances[c][has][:, has], df=6)
            densities[i, owner] += share * marginal.pdf(rows[i, has])
    floor = 1e-6 + (2 * survey.unit / 600) ** 2
    wanted = np.log(densities / (densities @ survey.classes.weights / 600)[:, None] + floor)
    assert not present.all()
    assert_allclose(scores_of(term, survey, np.arange(600), np.arange(40)), centred(wanted))


def test_gaps_are_filled_with_the_conditional_mean():
    random = np.random.default_rng(0)
    covariance = np.cov(random.normal(size=(5, 9)))
    row, gaps = random.normal(size=5), np.array([True, False, True, True, False])
    filled = np.where(gaps, 0, row)[:, None]
    fill_gaps(filled, ~gaps[:, None], np.linalg.inv(covariance))
    wanted = covariance[:, ~gaps] @ np.linalg.solve(covariance[~gaps][:, ~gaps], row[~gaps])
    assert_allclose(filled[:, 0], wanted)


@given(st.integers(0, 99), st.integers(0, 299))
def test_a_heavily_repeated_value_gets_its_own_bin(seed, place):
    weights = np.random.default_rng(seed).integers(1, 4, size=300).astype(float)
    weights[place] = 900
    runs = cut(weights, 62)
    assert (runs == runs[place]).sum() == 1
    assert 55 <= runs[-1] < 62


@given(st.integers(0, 99))
def test_the_weights_reach_the_minimum_that_scipy_finds(seed):
    random = np.random.default_rng(seed)
    y, row_weights = random.integers(3, size=300), random.uniform(0.5, 2, size=300)
    scores = random.normal(size=(5, 3, 300)) + random.normal(size=(5, 1, 1)) * np.eye(3)[:, y]
    labels = Labels(np.arange(3), y.astype(np.int32), row_weights)

    def loss(x):
        logs = np.tensordot(x[:5], scores, 1) + (x[5:] + np.log(labels.class_weights))[:, None]
        penalty = 4 * x[:5] @ x[:5] + np.log(10) * x[:5].sum() + x[5:] @ x[5:] / 4
        return penalty - row_weights @ log_softmax(logs, axis=0)[y, np.arange(300)]

    [weights], offsets = fit_weights([Offer(scores, print, [False] * 5, rivals=9)], labels, 1.0)
    best = minimize(loss, np.zeros(8), bounds=[(0, None)] * 5 + [(None, None)] * 3)
    assert weights.min() >= 0
    assert loss(np.concatenate([weights, offsets])) < best.fun + 0.01
