import io
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from string import ascii_uppercase

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics as reference_metrics
from sklearn.compose import make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import priorly
from priorly import BayesClassifier, Gaussian, NaiveBayes, PriorlyError, datasets, plots
from priorly import LinearDiscriminantAnalysis as LDA
from priorly import QuadraticDiscriminantAnalysis as QDA
from priorly.reporting import style

ODD = ["$x^$", "<b>", "[/b]", "_x"]
PAIR = {"a": Gaussian(-1.5, 1), "b": Gaussian(1.5, 1)}


def new_axes(**options):
    return Figure().add_subplot(**options)


@pytest.fixture
def ax():
    return new_axes()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def rows_of(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def vertical_lines(ax, linestyle):
    lines = (line for line in ax.lines if len(line.get_xdata()) == 2)
    return [line.get_xdata()[0] for line in lines if line.get_linestyle() == linestyle]


def contour_points(ax, colour):
    sets = [each for each in ax.collections if not each.filled]
    paths = (s.get_paths()[0] for s in sets if to_hex(s.get_edgecolor()[0]) == to_hex(colour))
    return np.vstack([path.vertices for path in paths])


@pytest.fixture(scope="module")
def odd_figures():
    """Every function, on classes, columns and levels whose names are markup somewhere."""
    random = np.random.default_rng(0)
    codes = np.arange(80) % 4
    y, numbers = np.array(ODD)[codes], random.normal(size=(2, 80)) + codes
    X = pl.DataFrame({"$u^$": numbers[0], "_v": numbers[1], "level": y[::-1].copy()})
    model, texts = LDA().fit(X, y), [f"word{code} other" for code in codes]
    probabilities, is_first = model.predict_proba(X), y == ODD[0]
    truth = BayesClassifier(PAIR)
    found = priorly.compare(X, y, models=dict.fromkeys(ODD, "naive-bayes"), folds=2)
    two = np.where(is_first, *ODD[:2])
    return {
        "density": ((dict.fromkeys(ODD, Gaussian(0, 1)),), ODD),
        "class_densities": ((model, "$u^$"), [*ODD, "$u^$"]),
        "contours": ((Gaussian([0, 0], [1, 2]),), []),
        "surface": ((Gaussian([0, 0], [1, 2]),), []),
        "decision_regions": ((LDA().fit(X[:, :2], y), X[:, :2], y), [*ODD, "$u^$", "_v"]),
        "projection": ((model, X, y), ODD),
        "confusion_matrix": ((y, model.predict(X)), ODD),
        "roc_curve": ((y, probabilities), ODD),
        "precision_recall_curve": ((y, probabilities), ODD),
        "calibration_curve": ((y, dict.fromkeys(ODD, probabilities)), ODD),
        "cost_curve": ((two[::-1], probabilities[:, 0]), ["<b>"]),
        "cross_entropy_curve": ((), []),
        "comparison": ((found,), ODD),
        "learning_curve": ((dict.fromkeys(ODD, NaiveBayes()), truth), ODD),
        "evidence_curve": ((model, "level"), ODD),
        "pair_evidence": ((model, "level", "$u^$"), [*ODD, "$u^$"]),
        "waterfall": ((model.explain(X),), ["$u^$ = ", "_v = ", "$x^$"]),
        "top_columns": ((model,), ["$u^$", "_v"]),
        "top_words": ((NaiveBayes().fit(texts, y),), ODD),
    }


@pytest.mark.parametrize("name", plots.__all__)
def test_draws_on_the_given_axes_with_names_as_typed(name, odd_figures):
    arguments, names = odd_figures[name]
    options = {"sizes": [20], "repeats": 2} if name == "learning_curve" else {}
    ax, before = new_axes(projection="3d" if name == "surface" else None), dict(matplotlib.rcParams)
    assert getattr(plots, name)(*arguments, **options, ax=ax) is ax
    assert dict(matplotlib.rcParams) == before
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(output := io.StringIO(), format="svg")
    drawn = "\n".join(ElementTree.fromstring(output.getvalue()).itertext())
    assert [each for each in names if each not in drawn] == []


def test_importing_changes_no_setting_and_starts_no_pyplot():
    script = (
        "import sys, matplotlib; before = matplotlib.rcParams.copy()\n"
        "import priorly.plots, priorly.reporting.page\n"
        "assert dict.items(matplotlib.rcParams) == dict.items(before)\n"
        "assert 'matplotlib.pyplot' not in sys.modules\n"
        "assert priorly.report is priorly.reporting.page.report"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "distribution, source",
    [(Gaussian(4, 0.25), stats.norm(4, 0.5)), (stats.gamma(3), stats.gamma(3))],
)
def test_density_is_the_formula(ax, distribution, source):
    x, y = plots.density(distribution, ax=ax).lines[0].get_data()
    assert y == pytest.approx(source.pdf(x))
    assert np.trapezoid(y, x) > 0.99


def test_class_densities_are_weighted_and_mark_the_boundary(ax):
    plots.class_densities(BayesClassifier(PAIR, [0.3, 0.7]), observation=9, ax=ax)
    x, y = ax.lines[1].get_data()
    assert y == pytest.approx(0.7 * stats.norm(1.5).pdf(x))
    assert vertical_lines(ax, "--") == pytest.approx([np.log(3 / 7) / 3])
    assert vertical_lines(ax, "-") == [9] and ax.get_xlim()[1] > 9


def test_other_columns_are_integrated_out(ax):
    rows = datasets.diabetes()
    x, y = plots.class_densities(QDA().fit(rows, "Risk"), "bmi", ax=ax).lines[0].get_data()
    high = np.array([31, 33, 35, 30, 34])
    assert y == pytest.approx(0.5 * stats.norm(high.mean(), high.std()).pdf(x))


def test_contours_are_ellipses_of_the_covariance(ax):
    plots.contours(Gaussian([1, -1], [[2, -1], [-1, 2]]), levels=3, ax=ax)
    x, y = (ax.collections[0].get_paths()[1].vertices - [1, -1]).T
    assert (x * x + x * y + y * y) / 3 == pytest.approx(np.full(len(x), np.log(2)), abs=0.01)


def test_regions_ellipses_and_the_bayes_boundary(ax):
    corners = np.array([[1, 0], [-1, 0], [0, 2], [0, -2.0]])
    X, y = np.vstack([corners, corners + np.array([4, 0])]), list("aaaabbbb")
    truth = BayesClassifier({"a": Gaussian([0, 0], [1, 1]), "b": Gaussian([2, 2], [1, 1])})
    plots.decision_regions(LDA().fit(X, y), X, y, bayes=truth, ax=ax)
    assert contour_points(ax, style.GREY)[:, 0] == pytest.approx(2)
    assert contour_points(ax, style.INK).sum(axis=1) == pytest.approx(2)
    distances = (contour_points(ax, style.colour(0)) ** 2 / [0.5, 2]).sum(axis=1)
    assert distances == pytest.approx(stats.chi2(2).ppf(0.95), abs=0.01)


def test_regions_of_a_pipeline_that_picks_columns_by_name(ax):
    rows = pd.DataFrame({"u": [0, 0, 4, 4], "v": [0, 1, 0, 1], "y": list("aabb")})
    steps = make_column_transformer((StandardScaler(), ["u"])), KNeighborsClassifier(1)
    model = make_pipeline(*steps).fit(rows[["u", "v"]], rows["y"])
    plots.decision_regions(model, rows, "y", columns=["v", "u"], ax=ax)
    assert contour_points(ax, style.GREY)[:, 1] == pytest.approx(2, abs=0.02)


def test_a_class_keeps_its_colour_in_every_figure():
    rows = datasets.penguins()
    model = LDA().fit(rows, "species")
    figures = [
        plots.class_densities(model, "body_mass_g", ax=new_axes()),
        plots.projection(model, rows.filter(species="Gentoo"), "species", ax=new_axes()),
        plots.evidence_curve(model, "island", classes=["Gentoo", "Adelie"], ax=new_axes()),
        plots.roc_curve(
            rows["species"], model.predict_proba(rows), positive="Gentoo", ax=new_axes()
        ),
        plots.density({name: Gaussian(0, 1) for name in model.classes_[::-1]}, ax=new_axes()),
    ]
    colours = [
        handle.get_color()
        for ax in figures
        for handle, name in zip(ax.get_legend().legend_handles, legend_of(ax), strict=True)
        if name.startswith("Gentoo")
    ]
    assert colours == [style.COLOURS[2]] * len(figures)


def test_26_classes_are_told_apart_and_named(ax):
    model = BayesClassifier({name: Gaussian(k, 1) for k, name in enumerate(ascii_uppercase)})
    handles = plots.evidence_curve(model, ax=ax).get_legend().legend_handles
    assert legend_of(ax) == list(ascii_uppercase)
    assert len({(line.get_color(), str(line._unscaled_dash_pattern)) for line in handles}) == 26
    assert len({str(style.point(k)) for k in range(26)}) == 26


def test_curves_add_up_on_one_axes_and_match_scikit_learn(ax):
    random = np.random.default_rng(0)
    y = random.random(200_000) < 0.3
    score = random.normal(size=len(y)) + y
    plots.roc_curve(y, {"_first": score}, ax=ax)
    plots.roc_curve(y, {"second": -score}, ax=ax)
    area = reference_metrics.roc_auc_score(y, score)
    assert legend_of(ax) == [f"_first, AUC {area:.3f}", f"second, AUC {1 - area:.3f}"]
    false, true = ax.lines[1].get_data()
    assert len(false) < 5000 and np.trapezoid(true, false) == pytest.approx(area, abs=1e-4)


def test_precision_recall_steps_enclose_the_average_precision(ax):
    y, score = [1, 0, 1, 1, 0, 0], [6, 5, 4, 3, 3, 1]
    recall, precision = plots.precision_recall_curve(y, score, ax=ax).lines[0].get_data()
    expected = reference_metrics.average_precision_score(y, score)
    assert np.diff(recall) @ precision[1:] == pytest.approx(expected)


def test_calibration_bars_are_wilson_intervals(ax):
    plots.calibration_curve([1] * 7 + [0] * 3, [0.75] * 10, ax=ax)
    interval = stats.binomtest(7, 10).proportion_ci(method="wilson")
    assert ax.collections[0].get_segments()[0][:, 1] == pytest.approx(list(interval), abs=1e-4)
    assert ax.lines[1].get_xydata().tolist() == [[0.75, 0.7]]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(1, 3)), max_size=12))
def test_cost_curve_is_what_each_threshold_costs(rows):
    y, quarters, weights = np.array([(0, 1, 1), (1, 2, 1), *rows]).T
    ax = plots.cost_curve(y, quarters / 4, [[0, 1], [5, -1]], sample_weight=weights, ax=new_axes())
    thresholds, drawn = ax.lines[0].get_data()
    flagged = (quarters / 4 > thresholds[:, None]) | (thresholds[:, None] == 0)
    costs = np.where(flagged, np.where(y, -1, 1), np.where(y, 5, 0))
    assert drawn == pytest.approx(costs @ weights / weights.sum())
    assert ax.lines[1].get_ydata()[0] == pytest.approx(drawn.min())


def test_confusion_has_actual_classes_down(ax):
    plots.confusion_matrix(list("aaab"), list("abbb"), ax=ax)
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (1, 0): "2", (0, 1): "0", (1, 1): "1"}


def test_learning_curve_falls_to_the_bayes_error_and_skips_what_cannot_fit(ax):
    models = {"lda": LDA(), "knn": KNeighborsClassifier(25)}
    plots.learning_curve(models, BayesClassifier(PAIR), sizes=[10, 2000], repeats=4, ax=ax)
    (few, many), neighbours, (floor, _) = (line.get_ydata() for line in ax.lines)
    assert floor == pytest.approx(stats.norm.sf(1.5))
    assert floor < many < floor + 0.002 < few
    assert np.isnan(neighbours).tolist() == [True, False]


def test_evidence_is_the_log_likelihood_ratio_whatever_the_priors(ax):
    x, y = plots.evidence_curve(BayesClassifier(PAIR, [0.9, 0.1]), ax=ax).lines[0].get_data()
    assert y == pytest.approx(3 * x)


def test_evidence_of_levels(ax):
    model = NaiveBayes().fit({"c": list("rrrgggg"), "n": [1, 2, 3, 4, 5, 7, 9]}, list("aaaabbb"))
    plots.evidence_curve(model, "c", ax=ax)
    assert rows_of(ax) == ["g", "r"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(np.log([2.4, 0.3]))


@pytest.fixture(scope="module")
def tangled():
    """A near copy, an interaction, and a column whose missing cells are evidence."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(4000, 3)), columns=["age", "debt", "score"])
    X["months"] = 12 * X["age"] + random.normal(0, 0.1, 4000)
    X["plan"] = random.choice(["basic", "gold"], 4000)
    odds = X["age"] + 1.5 * X["debt"] * np.where(X["plan"] == "gold", 1, -1) + (X["plan"] == "gold")
    y = random.logistic(size=4000) < odds - 1.5
    X["score"] = X["score"].mask(y & (random.random(4000) < 0.5))
    return X, y, priorly.AutoBayes().fit(X, y)


@pytest.mark.parametrize("model", [None, LDA, QDA])
@pytest.mark.parametrize("given", [False, True])
def test_the_curve_is_what_explain_gives(tangled, model, given, ax):
    X, y, fitted = tangled
    fitted = model().fit(X, y) if model else fitted
    line = plots.evidence_curve(fitted, "age", X=X if given else None, ax=ax).lines[0]
    explained = np.diff(fitted.explain(X).contributions[:, :, 0])[:, 0]
    errors = pd.Series(explained - np.interp(X["age"], *line.get_data()))
    assert errors.groupby(pd.qcut(X["age"], 5)).mean().abs().max() < (0.02 if given else 0.1)


def test_probabilities_of_autobayes_are_the_observed_rates(tangled):
    X, y, model = tangled
    bars = plots.evidence_curve(model, "plan", probability=True, ax=new_axes()).patches
    assert [bar.get_width() for bar in bars] == pytest.approx(y.groupby(X["plan"]).mean().tolist())
    line = plots.evidence_curve(model, "age", probability=True, ax=new_axes()).lines[0]
    errors = y - np.interp(X["age"], *line.get_data())
    assert errors.groupby(pd.qcut(X["age"], 5)).mean().abs().max() < 0.01


def test_a_pair_shows_its_interaction_and_nothing_else(tangled):
    X, y, model = tangled
    [picture] = plots.pair_evidence(model, "plan", "debt", ax=new_axes()).images
    basic, gold = picture.get_array()
    assert gold[0] < -1 < 1 < gold[-1] and basic.tolist() == pytest.approx((-gold).tolist())
    [picture] = plots.pair_evidence(LDA().fit(X, y), "plan", "debt", ax=new_axes()).images
    assert np.abs(picture.get_array()).max() < 1e-9


def test_dates_are_drawn_as_dates(ax):
    days = np.datetime64("2024-01-01") + np.array([0, 5, 9, 20, 26, 30])
    plots.class_densities(
        NaiveBayes().fit({"day": days}, list("aaabbb")), observation=days[1].item(), ax=ax
    )
    assert days[2] < vertical_lines(ax, "--")[0] < days[3]
    assert vertical_lines(ax, "-") == [days[1]]


def test_regions_of_counts_begin_at_zero(ax):
    model = priorly.MultinomialNB().fit([[4, 0], [0, 4]], ["a", "b"])
    across, up = contour_points(
        plots.decision_regions(model, [[4, 0], [0, 4]], ax=ax), style.GREY
    ).T
    assert across == pytest.approx(up) and ax.get_xlim()[0] == 0


def test_waterfall_ends_at_the_log_odds(ax):
    model = priorly.BernoulliNB(alpha=0).fit(datasets.scottish(), "nationality")
    plots.waterfall(model.explain([[1, 0, 1, 1, 0]]), most=2, ax=ax)
    assert rows_of(ax) == ["prior", "shortbread = 1", "porridge = 1", "3 more", "total"]
    *_, last, total = ax.patches
    assert [last.get_x() + last.get_width(), total.get_width()] == pytest.approx(
        [np.log(1440 / 343)] * 2
    )


def test_waterfall_of_a_class_that_is_ruled_out(ax):
    model = priorly.BernoulliNB(alpha=0).fit(datasets.scottish(), "nationality")
    plots.waterfall(model.explain([[0, 1, 1, 1, 1]]), ax=ax)
    assert ax.texts[1].get_text() == ax.texts[-1].get_text() == " +∞"
    assert np.isfinite(ax.get_xlim()).all()


@pytest.mark.parametrize(
    "draw, message",
    [
        (lambda model, ax: plots.class_densities(model, ax=ax), "Choose one of 'island'"),
        (lambda model, ax: plots.class_densities(model, "sex", ax=ax), "with evidence_curve"),
        (lambda model, ax: plots.decision_regions(model, ax=ax), "Choose two of"),
        (lambda model, ax: plots.decision_regions(LDA(), ax=ax), "Call fit first"),
        (lambda model, ax: plots.top_words(model, ax=ax), "knows no words"),
        (lambda model, ax: plots.waterfall(model, ax=ax), "model.explain"),
        (lambda model, ax: plots.density(Gaussian([0, 0], [1, 1]), ax=ax), "this one has 2"),
        (lambda model, ax: plots.surface(Gaussian([0, 0], [1, 1]), ax=ax), "3D axes"),
    ],
)
def test_a_wrong_call_is_explained_and_draws_nothing(ax, draw, message):
    with pytest.raises(PriorlyError, match=message):
        draw(NaiveBayes().fit(datasets.penguins(), "species"), ax)
    assert not ax.has_data()


def test_drivers_are_drawn_from_an_explanation_and_a_key_is_never_drawn():
    x = np.random.default_rng(0).normal(size=200)
    rows = {"x": x, "cents": 100 * x, "shop": [f"s{k % 5}" for k in range(200)]}
    model = priorly.AutoBayes(group="shop").fit(rows, x > 0)
    ax = plots.top_columns(model.explain(rows))
    assert ax.get_yticklabels()[0].get_text() == "x (+1)"
    with pytest.raises(priorly.PriorlyError, match="names the groups"):
        plots.evidence_curve(model, "shop")


def test_a_waterfall_of_many_classes_has_two_colours():
    codes = np.arange(90) % 9
    X = np.c_[codes % 7, codes // 7] + np.resize([[0.1, 1], [-0.1, -1]], (90, 2))
    model = priorly.GaussianNB(priors=[0.05, *[0.1] * 6, 0.25, 0.1]).fit(X, codes)
    explanation = model.explain([[0, -2.0]])
    assert explanation.contest(0) == (0, 7)  # to which the palette gives one colour
    assert len({bar.get_facecolor() for bar in plots.waterfall(explanation).patches[:-1]}) == 2
