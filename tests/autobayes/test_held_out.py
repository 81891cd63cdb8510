"""Each term's held-out scores answer to counting the other rows again."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import multivariate_t

from priorly._runtime.kernels.missing import Scratch, impute
from priorly.autobayes.planning import draw_sample
from priorly.autobayes.terms import discriminant, histograms, levels, mixtures, pairs, trees, words
from priorly.autobayes.terms.base import Candidates
from priorly.autobayes.weights import fit_weights
from priorly.data.tables import Labels, as_examples, infer_schema
from priorly.model.families.base import Classes
from priorly.model.features.binning import equal_weight_bins
from priorly.model.statistics.base import centred


def sample_of(X, y):
    examples = as_examples(X, y)
    return draw_sample(examples, infer_schema(examples), np.random.default_rng(0))


def form_of(term, sample, counted):
    labels = sample.labels.rows(counted)
    statistics = term.summarise(sample.table.rows(counted), labels)
    return term.estimate(statistics, Classes(labels.classes, labels.class_weights)).form


def scores_of(term, sample, counted, scored):
    """The term's scores for some of the sample's rows, from the counts of others."""
    scores = np.zeros((len(scored), sample.n_classes))
    form_of(term, sample, counted).add_scores(sample.table.rows(scored), scores)
    return centred(scores)


@pytest.fixture(scope="module")
def sample(customers):
    return sample_of(*customers(600, 0))


@pytest.mark.parametrize("kind", [histograms, levels, pairs, discriminant, mixtures, words])
def test_held_out_scores_match_refitting_without_the_fold(sample, kind):
    *_, candidates = kind.propose(sample)
    weights = np.linspace(0.5, 1, len(candidates.scores))
    held_out = centred(np.tensordot(weights, candidates.scores, 1).T)
    assert len(sample.splits) == 10
    for fold in sample.splits:
        others = np.delete(np.arange(600), fold.rows)
        refitted = scores_of(candidates.weighted(weights), sample, others, fold.rows)
        assert_allclose(held_out[fold.places], refitted, atol=1e-8)


def test_held_out_trees_know_nothing_of_random_labels():
    random = np.random.default_rng(0)
    sample = sample_of(random.normal(size=(2000, 5)), random.integers(2, size=2000))
    [candidates], held_out = trees.propose(sample), sample.held_out
    inside = scores_of(candidates.weighted(np.ones(1)), sample, np.arange(2000), held_out.rows)
    assert (inside.argmax(axis=1) == held_out.labels.codes).mean() > 0.9
    assert abs((candidates.scores[0].argmax(axis=0) == held_out.labels.codes).mean() - 0.5) < 0.04


def test_a_mixture_is_a_sum_of_student_densities_over_the_present_numbers(sample):
    term = mixtures.plan_mixtures(sample)[-1]
    form, densities = form_of(term, sample, np.arange(600)), np.zeros((40, 3))
    points = term.standardiser.points(sample.table)
    rows, present = (array[: term.standardiser.n_axes, :40].T for array in points[1:])
    for c, owner in enumerate(form.owners):
        share = form.component_weights[c] / sample.classes.weights[owner]
        for i, has in enumerate(present):
            marginal = multivariate_t(form.means[c][has], form.covariances[c][has][:, has], df=6)
            densities[i, owner] += share * marginal.pdf(rows[i, has])
    floor = 1e-6 + (2 * sample.row_weight / 600) ** 2
    wanted = np.log(densities / (densities @ sample.classes.weights / 600)[:, None] + floor)
    assert not present.all()
    assert_allclose(scores_of(term, sample, np.arange(600), np.arange(40)), centred(wanted))


def test_missing_cells_are_imputed_by_the_conditional_mean():
    random = np.random.default_rng(0)
    covariance = np.cov(random.normal(size=(5, 9)))
    row, missing = random.normal(size=5), np.array([True, False, True, True, False])
    filled = np.where(missing, 0, row)[:, None]
    impute(filled, ~missing[:, None], np.linalg.inv(covariance), Scratch.of(len(filled)))
    wanted = covariance[:, ~missing] @ np.linalg.solve(
        covariance[~missing][:, ~missing], row[~missing]
    )
    assert_allclose(filled[:, 0], wanted)


@given(st.integers(0, 99), st.integers(0, 299))
def test_a_heavily_repeated_value_gets_its_own_bin(seed, place):
    weights = np.random.default_rng(seed).integers(1, 4, size=300).astype(float)
    weights[place] = 900
    runs = equal_weight_bins(weights, 62)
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

    [weights], offsets = fit_weights(
        [Candidates(scores, print, [False] * 5, rivals=9)], labels, 1.0
    )
    best = minimize(loss, np.zeros(8), bounds=[(0, None)] * 5 + [(None, None)] * 3)
    assert weights.min() >= 0
    assert loss(np.concatenate([weights, offsets])) < best.fun + 0.01
