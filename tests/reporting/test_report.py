import html
import json
import re
import shlex
from string import ascii_uppercase

import browser
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import priorly
from priorly import PriorlyError, datasets
from priorly.cli import main
from priorly.estimators.options import ComparisonOptions
from priorly.reporting.page import privacy
from priorly.reporting.page.drivers import Drivers
from priorly.reporting.page.highlights import highlighted
from priorly.reporting.page.mistakes import confident_mistakes
from priorly.reporting.page.study import Study

QUICK = {"models": ["naive-bayes"]}
ODD = ["$x^$", "</script><b>", "[/b]", "_x"]


def words_of(page):
    """What a reader sees."""
    bare = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", bare)).split())


def slider_counts(page):
    return json.loads(re.search(r'id="counts">(.*?)</script>', page)[1])


@pytest.fixture(scope="module")
def customers():
    return priorly.report(datasets.default(), "default", models=["naive-bayes", "lda"])


@pytest.fixture(scope="module")
def secrets():
    """Every cell that could single somebody out predicts the class, to tempt the page."""
    random = np.random.default_rng(0)
    sick = np.arange(400) % 2 == 1
    seems = sick ^ (random.random(400) < 0.1)
    notes = [
        f"the patient is {'coughing' if s else 'smiling'} on visit {i}" for i, s in enumerate(seems)
    ]
    notes[1:18:2] = [f"zebrapox zebrapox zebrapox case {i}" for i in range(9)]
    notes[19:60:2] = ["a duplicated message about quokkafever"] * 21
    notes[61:120:2] = [f"ask Wilhelmina on 5550199 or kowalczyk@example.org {i}" for i in range(30)]
    return pl.DataFrame(
        {
            "note": notes,
            "customer": [f"client{i % 40}x" for i in range(400)],
            "doctor": np.where(seems, "Hanna Okafor", "Boris Lindqvist"),
            "ward": [
                "atticroom" if i in (1, 3) else "east" if s else "west" for i, s in enumerate(seems)
            ],
            "salary": np.r_[987654321, random.normal(50, 5, 399) + 20 * seems[1:]],
            "state": np.where(sick, "sick", "well"),
        }
    )


@pytest.fixture(scope="module")
def letters():
    """26 classes and 500 columns, some of both named in markup, with examples."""
    random = np.random.default_rng(0)
    codes, names = np.arange(1040) % 26, [*ODD, *ascii_uppercase[4:]]
    X = random.normal(size=(1040, 500))
    X[:, :4] += 3 * random.normal(size=(26, 4))[codes]
    rows = pl.DataFrame(X, [*ODD, *(f"column_{j}" for j in range(4, 500))])
    return priorly.report(rows, np.array(names)[codes], examples=100, title="<i>", **QUICK)


def test_the_summary_states_the_result(customers):
    found, text = customers.comparison, words_of(customers.html)
    right = np.mean(found.classes[found.best.log_probabilities.argmax(axis=1)] == found.y)
    assert "The best model is LDA, by more than chance explains" in text
    assert f"It gets {right:.1%} of the rows right" in text
    assert "Always answering the largest class gets 96.7%." in text
    assert "The column balance moves the predictions most" in text
    assert "priorly.report(X, 'default', 'report.html', models=['naive-bayes', 'lda'])" in text


def test_the_page_refers_to_nothing_outside_itself(customers):
    assert set(re.findall(r'(?:href|src)="([^#"][^"]*)"', customers.html)) == {"data:,"}
    assert "http" not in customers.html.replace("http-equiv", "")
    ids = re.findall(r' id="([^"]*)"', customers.html)
    assert len(ids) == len(set(ids))


def test_slider_counts_are_those_of_each_threshold(customers):
    found, counts = customers.comparison, slider_counts(customers.html)[1]
    probabilities, is_yes = np.exp(found.best.log_probabilities[:, 1]), found.y == "Yes"
    flagged = probabilities > np.arange(1001)[:, None] / 1000
    assert counts["own"] == (flagged & is_yes).sum(axis=1).tolist()
    assert counts["others"] == (flagged & ~is_yes).sum(axis=1).tolist()


def test_a_giveaway_and_a_useless_model_are_called_so():
    days = datasets.smarket()
    assert "from one column alone: Today." in words_of(
        priorly.report(days, "Direction", **QUICK).html
    )
    honest = words_of(priorly.report(days.drop("Today"), "Direction", time=True, **QUICK).html)
    assert "not clearly better than guessing" in honest and "too good" not in honest


@pytest.mark.parametrize("model", ["naive-bayes", "auto"])
def test_no_row_is_shown_unless_asked(secrets, model):
    page = priorly.report(secrets, "state", models=[model], folds=2).html
    hidden = (
        "zebrapox quokkafever wilhelmina 5550199 kowalczyk client okafor atticroom 98765 visit 1"
    )
    assert [word for word in hidden.split(maxsplit=9) if word in page.lower()] == []
    assert all(word in words_of(page) for word in ["coughing", "east", "holds no row"])


def test_a_failure_that_quotes_a_cell_stays_out_of_the_page(secrets):
    page = priorly.report(secrets, "state", models=[priorly.GaussianNB(), "naive-bayes"], folds=2)
    quoted = re.search("holds '([^']*)'", page.comparison.skipped["GaussianNB"])[1]
    assert quoted not in page.html and "Not run: GaussianNB." in page.html


def test_labels_and_groups_given_row_by_row_stay_out_of_the_command(secrets):
    X, groups = secrets.select("salary"), secrets["customer"].to_list()
    page = priorly.report(X, secrets["state"].to_list(), groups=groups, **QUICK).html
    assert "priorly.report(X, y, 'report.html', groups=groups," in words_of(page)


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 60)), max_size=30))
def test_every_point_of_a_curve_stands_for_a_crowd(runs):
    values = np.array([np.nan, 1e9, *(value for value, times in runs for _ in range(times))])
    typical, places = privacy.crowded_bins(values)
    assert places[0] == -1 and (places[1:] >= 0).all() == (len(values) > 20)
    for place, value in enumerate(typical):
        inside = values[places == place]
        assert len(inside) >= 20 and inside.min() <= value <= min(50, inside.max())


def test_curves_show_observed_shares():
    rows = datasets.default()
    study = Study.of(rows, "default", ComparisonOptions(**QUICK), None)
    levels, shares = Drivers(study, study.explainer.model.model_).shares("student")
    assert levels.tolist() == ["No", "Yes"]
    assert shares[:, 1] == pytest.approx([206 / 7056, 127 / 2944])


@pytest.mark.parametrize("options", [{}, {"time": True}, {"group": np.arange(344) // 8}])
def test_mistakes_are_the_worst_and_their_evidence_adds_up(options):
    rows = (
        datasets.penguins()
        .sample(fraction=1, shuffle=True, seed=0)
        .select("species", "body_mass_g", "bill_depth_mm")
    )
    study = Study.of(rows, "species", ComparisonOptions(**QUICK, **options), None)
    found = study.comparison
    logs = found.best.log_probabilities
    margins = logs.max(axis=1) - logs[found.classes == found.y[:, None]]
    mistakes = confident_mistakes(study, found.best, 5)
    totals = [sum(odds for _, odds in mistake.terms) for mistake in mistakes]
    assert totals == pytest.approx(np.sort(margins)[::-1][:5])
    assert [m.actual for m in mistakes] == [rows["species"][m.row] for m in mistakes]


def test_examples_are_shown_as_text_with_words_marked():
    texts = [f"win cash {i}" for i in range(20)] + [f"see you {i}" for i in range(20)]
    labels = ["spam"] * 20 + ["ham"] * 21
    page = priorly.report([*texts, "<b>WIN</b> cash $x^$"], labels, examples=1, **QUICK).html
    assert "Row 41 is ham, but spam was given" in words_of(page)
    assert "<b>WIN</b> cash $x^$" in words_of(page) and "holds no row" not in page
    assert re.findall(r'<mark class="for"[^>]*>(\w+)</mark>', page) == ["WIN", "cash"]


@pytest.mark.parametrize(
    "text, evidence, marked",
    [
        ("Call 0871 now", {"0000": 2, "call 0000": 2}, {"Call": 1 / 3, "0871": 1}),
        ("免费中奖", {"中奖": -2}, {"中奖": -1}),
        ("मुफ़्त इनाम", {"इनाम": 1}, {"इनाम": 1}),
        ("nothing known", {}, {}),
    ],
)
def test_highlights(text, evidence, marked):
    assert {p: s for p, s in highlighted(text, evidence) if s} == pytest.approx(marked)


@given(st.text(max_size=60))
def test_highlighting_keeps_the_text(text):
    assert "".join(piece.text for piece in highlighted(text, {"a": 1, text: -1})) == text


def test_many_classes_and_columns_stay_small_and_names_stay_text(letters):
    assert len(letters.html.encode()) < 3_000_000
    assert "<b>" not in letters.html.replace("<b>ROC", "").replace("<b>Calibration", "")
    text = words_of(letters.html)
    assert all(text.count(name) >= 5 for name in ODD) and "column_499" in text


def test_a_baseline_that_wins_is_explained_by_the_best_bayes_model():
    rows = datasets.penguins()
    page = priorly.report(rows, "species", models=["naive-bayes", "logistic"], folds=2).html
    assert "Where logistic regression goes wrong" in page and "the view of naive Bayes" in page
    alone = priorly.report(rows, "species", models=["knn"], folds=2, examples=2).html
    assert "Only a Bayes model can explain" in alone


def test_a_tiny_table_with_a_class_of_one_row():
    page = priorly.report({"x": [1, 2, 3, 7, 8, 20.5]}, list("aaabbc"), examples=3, **QUICK).html
    assert "3 of the classes have fewer than 10 rows" in page
    assert not re.search(r"\b(nan|inf|None)\b", words_of(page))


@pytest.mark.parametrize("examples", [-1, 101, 1.5, True])
def test_a_bad_request_leaves_the_old_page(tmp_path, examples):
    (out := tmp_path / "page.html").write_text("old")
    with pytest.raises(PriorlyError, match="from 0 to 100"):
        priorly.report(datasets.penguins(), "species", out, examples=examples)
    assert out.read_text() == "old"


def test_the_command_on_the_page_makes_the_same_page(tmp_path, monkeypatch, secrets):
    (folder := tmp_path / "private-folder").mkdir()
    secrets.write_csv(source := folder / "my rows.csv", include_header=False)
    options = "--no-header --target 6 --drop 1 --missing=-9 --model lda --folds 3 --seed 4"
    assert main(["report", str(source), *options.split(), "--out", str(folder / "a.html")]) == 0
    page = (folder / "a.html").read_text()
    assert "private-folder" not in page and "left out, as asked" in page
    monkeypatch.chdir(folder)
    (folder / "a.html").unlink()
    assert main(shlex.split(html.unescape(re.search("<code>(.*)</code>", page)[1]))[1:]) == 0
    assert slider_counts((folder / "a.html").read_text()) == slider_counts(page)


def test_the_command_will_not_overwrite_its_input(tmp_path, capsys):
    datasets.penguins().write_csv(source := tmp_path / "rows.csv")
    assert main(["report", str(source), "--target", "species", "--out", str(source)]) == 1
    assert "is also an input" in capsys.readouterr().err


@pytest.mark.skipif(not browser.PROGRAMS["chromium"], reason="chromium is not on the PATH")
def test_in_a_browser(tmp_path, customers, letters):
    def cells():
        return [int(read(name).replace(",", "")) for name in ("found", "missed", "alarms", "cost")]

    def read(name):
        return tab.run(f"document.getElementById('{name}').innerText")

    def enter(name, value):
        field = f"document.getElementById('{name}')"
        tab.run(
            f"{field}.value = {value}; {field}.dispatchEvent(new Event('input', {{bubbles: 1}}))"
        )

    def expected(threshold, miss=1):
        found = customers.comparison
        flagged, is_yes = np.exp(found.best.log_probabilities[:, 1]) > threshold, found.y == "Yes"
        hits, alarms = (flagged & is_yes).sum(), (flagged & ~is_yes).sum()
        return [hits, 333 - hits, alarms, miss * (333 - hits) + alarms]

    with browser.chromium(tmp_path / "profile") as tab:
        for name, page in ("letters", letters), ("customers", customers):
            page.save(path := tmp_path / f"{name}.html")
            tab.open(path, width=360)
            assert (
                tab.run("(page => page.scrollWidth - page.clientWidth)(document.documentElement)")
                == 0
            )
            assert (tab.complaints, tab.requests) == ([], [path.as_uri()])
        assert cells() == expected(0.5)
        tab.run("document.getElementById('threshold').focus()")
        for _ in range(3):
            tab.call(
                "Input.dispatchKeyEvent",
                type="rawKeyDown",
                key="PageDown",
                windowsVirtualKeyCode=34,
            )
        assert (read("threshold-value"), cells()) == ("0.200", expected(0.2))
        enter("miss-cost", 10)
        assert cells() == expected(0.2, miss=10)
        tab.run("document.getElementById('use-cheapest').click()")
        assert cells()[3] == min(expected(step / 1000, miss=10)[3] for step in range(1001))
        enter("positive", "'No'")
        assert (read("own-name"), sum(cells()[:2])) == ("No", 9667)
        assert tab.complaints == []
