import html
import json
import re
import shlex
import shutil
import subprocess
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
from priorly.data.tables import as_table
from priorly.estimators.options import ComparisonOptions
from priorly.reporting.page.highlights import highlighted
from priorly.reporting.page.identities import may_identify
from priorly.reporting.page.mistakes import confident_mistakes
from priorly.reporting.page.observed import ranges
from priorly.reporting.page.study import Study

QUICK = {"models": ["naive-bayes"]}
ODD = ["$x^$", "</script><b>", "[/b]", "_x"]


def words_of(page):
    """What a reader sees."""
    bare = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", bare)).split())


def chart(page, title):
    """The lines of the chart of observed classes that has this title."""
    figures = re.findall(r"<figure>(.*?)</figure>", page, flags=re.DOTALL)
    [figure] = [each for each in figures if words_of(each.split("</figcaption>")[0]) == title]
    lines = re.findall(r"<tr>(.*?)</tr>", figure, flags=re.DOTALL)[1:]
    return [words_of(line.replace("<td", " <td")) for line in lines]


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
    assert f"The model gives the right answer for {right:.1%} of rows" in text
    assert "Always answering No, the most common class, would be right for 96.7%." in text
    assert "The model relies most on balance" in text
    assert "The model is LDA, clearly the best of the 2 methods" in text
    opening = text.partition("What drives the predictions")[0]
    assert "log loss" not in opening.lower() and "sensitivity" not in text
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
        "zebrapox quokkafever wilhelmina 5550199 kowalczyk client1 okafor atticroom 98765 visit 1"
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


@given(
    st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 60)), max_size=30),
    st.sampled_from([1, 0.37, 1234.5]),
)
def test_every_range_holds_a_crowd_and_is_named_for_what_it_holds(runs, unit):
    values = unit * np.array([np.nan, 987654321, *(v for v, times in runs for _ in range(times))])
    names, places = ranges(values)
    assert places[0] == -1 and (places[1:] >= 0).all()
    for place, name in enumerate(names if len(values) > 10 else ()):
        inside = values[places == place]
        ends = [float(end.replace(",", "")) for end in re.findall(r"-?\d[\d,.]*", name)]
        is_open_below, is_open_above = name.startswith(("up", "any")), " to " not in f" {name}"
        assert len(inside) >= 10 and unit * 987654321 not in ends
        if re.fullmatch(r"\S*\d", name):
            assert inside == pytest.approx(ends[0])
        else:
            assert is_open_below or inside.min() >= ends[0] - 1e-6
            assert is_open_above or inside.max() <= ends[-1] + 1e-6


def test_charts_show_observed_shares_and_say_what_they_merge():
    children = np.repeat([0, 1, 2, 3, 6], [600, 120, 80, 10, 5])
    lived = np.r_[np.arange(600) < 60, np.arange(120) < 90, np.arange(80) < 40, [False] * 15]
    page = priorly.report({"children": children}, lived, **QUICK).html
    assert chart(page, "children") == ["0 10% 600", "1 75% 120", "2 50% 80", "3 or more 0% 15"]


@pytest.mark.parametrize(
    "name, levels, identifies",
    [
        ("PaymentMethod", ["Credit Card", "Bank Transfer", "Mailed Check"], False),
        ("customer_type", ["Loyal Customer", "New Customer"], False),
        ("owner", ["First Owner", "Second Owner"], False),
        ("member", ["yes", "no"], False),
        ("product_name", ["Road Bike", "Gravel Bike"], False),
        ("city", ["San Jose", "New York", "St Paul"], False),
        ("state", [f"S{k}" for k in range(50)], False),
        ("Verkäufer", ["Hanna Okafor", "Zbigniew Nowak", "Lindqvist, Boris"], True),
        ("salesRep", ["Okafor", "Nowak"], True),
        ("last_name", ["Okafor", "Nowak"], True),
        ("store_id", [4, 7], True),
        ("from", ["a@example.org", "b@example.org"], True),
        ("household", [f"h{k}" for k in range(200)], True),
    ],
)
def test_which_levels_may_identify_someone(name, levels, identifies):
    assert may_identify(as_table({name: np.resize(levels, 3000)}), name) == identifies


def test_ordinary_levels_are_charted_and_the_page_says_what_it_holds_back(secrets):
    paid = secrets["ward"].replace({"east": "Credit Card", "west": "Bank Transfer"})
    rows = secrets.select("state", "doctor", paid=paid)
    page = priorly.report(rows, "state", examples=5, **QUICK).html
    assert [line[:11] for line in chart(page, "paid")] == ["Bank Transf", "Credit Card"]
    assert "There is no chart for doctor, whose values may identify people" in words_of(page)
    assert "doctor (held back)" in words_of(page) and "Okafor" not in page


def test_groups_and_dates_are_described_and_no_group_is_named():
    random = np.random.default_rng(0)
    shops, days = np.arange(900) % 9, random.integers(19_000, 19_400, 900)
    is_busy = ((days + 3) % 7 >= 5) ^ (random.random(900) < 0.03)
    rows = pl.DataFrame({"shop": [f"secret{k}" for k in shops], "day": days.astype("M8[D]")})
    page = priorly.report(rows, is_busy, group="shop", models=["auto"], folds=2, examples=3).html
    assert "Rows with the same 'shop' were kept together" in words_of(page)
    assert "shop names the groups" in words_of(page) and "secret" not in page
    saturdays = (days + 3) % 7 == 5
    expected = f"Saturday {is_busy[saturdays].mean():.0%} {saturdays.sum()}"
    assert chart(page, "day, by weekday")[5] == expected


def test_near_copies_lead_as_one_and_get_one_chart():
    random = np.random.default_rng(0)
    minutes, calls, noise = random.normal(size=(3, 1000))
    rows = {"calls": calls, "minutes": minutes, "charge": (0.17 * minutes).round(3)}
    page = priorly.report(rows, 2 * minutes + calls + noise > 0, models=["lda"]).html
    assert "The model relies most on minutes and calls." in words_of(page)
    assert "minutes,<br>charge" in page and page.count(">charge</figcaption>") == 0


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
        ("Call 0871 or 1234", {"0871": 2, "call 0871": 2}, {"Call": 1 / 3, "0871": 1}),
        ("We'll pay 3.50.", {"we'll": 2, "3.50": -1}, {"We'll": 1, "3.50": -0.5}),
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
    assert not re.search(r"<b>(?!\d+</b>)|<i>", letters.html)
    text = words_of(letters.html)
    assert all(text.count(name) >= 5 for name in ODD) and "column_499" in text


def test_a_baseline_that_wins_is_explained_by_the_best_bayes_model():
    rows = datasets.penguins()
    page = priorly.report(rows, "species", models=["naive-bayes", "logistic"], folds=2).html
    assert "The model is logistic regression" in page and "the view of naive Bayes" in page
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


@pytest.fixture(scope="module")
def diseases():
    """19 classes with long names."""
    codes = np.arange(1900) % 19
    cells = codes + np.random.default_rng(0).normal(0, 0.5, 1900)
    names = np.array([f"phytophthora_{letter}_rot" for letter in ascii_uppercase[:19]])
    rows = {"discolouration_of_the_inner_stem": cells, "hail": cells % 1}
    return priorly.report(rows, names[codes], examples=2, **QUICK)


@pytest.fixture(scope="module", params=browser.BROWSERS)
def tab(request, tmp_path_factory):
    if not browser.PROGRAMS[request.param]:
        pytest.skip(f"{request.param} is not on the PATH")
    with browser.BROWSERS[request.param](tmp_path_factory.mktemp("browser") / "profile") as tab:
        yield tab


def on_a_phone(tab, page, folder):
    page.save(path := folder / "page.html")
    tab.open(path, width=390)
    assert tab.run("(page => page.scrollWidth - page.clientWidth)(document.documentElement)") == 0
    assert tab.complaints == [] and {*tab.requests} <= {path.as_uri()}


# The runs of letters and digits that a line break cuts in two.
BROKEN_WORDS = """(() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const broken = [], range = document.createRange();
  for (let node; (node = walker.nextNode()); )
    for (const word of node.data.matchAll(/[a-z0-9]+/gi)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
      if (lines.size > 1 && !node.parentElement.closest("pre, svg")) broken.push(word[0]);
    }
  return broken.join();
})()"""


def test_many_classes_fit_a_phone_or_say_that_they_scroll(tab, tmp_path, diseases, letters):
    box = "document.getElementById('confusion').parentElement"
    for page, scrolls in (diseases, False), (letters, True):
        on_a_phone(tab, page, tmp_path)
        assert tab.run(f"{box}.scrollWidth > {box}.clientWidth + 1") == scrolls
        assert tab.run(f"{box}.previousElementSibling.checkVisibility()") == scrolls
        assert tab.run(BROKEN_WORDS) == ""
    colours = """new Set([...document.querySelectorAll('.terms .%s')]
        .map((bar) => getComputedStyle(bar).backgroundColor))"""
    misled, corrected = (tab.run(f"[...{colours % side}].join()") for side in ("for", "against"))
    assert (misled, corrected) == ("rgb(213, 94, 0)", "rgb(0, 114, 178)")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")
def test_folded_columns_are_printed(tab, tmp_path):
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 45)))
    on_a_phone(tab, priorly.report(rows, rows["column_0"] > 0, **QUICK), tmp_path)
    assert not tab.run("document.querySelector('.more').checkVisibility()")
    printed = subprocess.run(["pdftotext", "-", "-"], input=tab.pdf(), capture_output=True).stdout
    assert all(f"column_{j}".encode() in printed for j in range(45))


def test_the_slider_in_a_browser(tab, tmp_path, customers):
    def cells():
        return [int(read(name).replace(",", "")) for name in ("found", "missed", "alarms", "cost")]

    def read(name):
        return tab.run(f"document.getElementById('{name}').innerText")

    def is_visible(name):
        return tab.run(f"document.getElementById('{name}').checkVisibility()")

    def enter(name, value):
        field = f"document.getElementById('{name}')"
        tab.run(
            f"{field}.value = '{value}'; {field}.dispatchEvent(new Event('input', {{bubbles: 1}}))"
        )

    def expected(threshold, miss=1):
        found = customers.comparison
        flagged, is_yes = np.exp(found.best.log_probabilities[:, 1]) > threshold, found.y == "Yes"
        hits, alarms = (flagged & is_yes).sum(), (flagged & ~is_yes).sum()
        return [hits, 333 - hits, alarms, miss * (333 - hits) + alarms]

    on_a_phone(tab, customers, tmp_path)
    assert cells() == expected(0.5)
    tab.run("document.getElementById('threshold').focus()")
    for _ in range(3):
        tab.page_down()
    assert (read("threshold-value"), cells()) == ("20%", expected(0.2))
    for invalid in "-1", "":
        enter("miss-cost", invalid)
        assert read("cost") == "–" and is_visible("cost-problem") and not is_visible("advice")
    enter("miss-cost", 10)
    assert cells() == expected(0.2, miss=10) and not is_visible("cost-problem")
    tab.run("document.getElementById('use-cheapest').click()")
    assert cells()[3] == min(expected(step / 1000, miss=10)[3] for step in range(1001))
    enter("positive", "No")
    assert (read("own-name"), sum(cells()[:2])) == ("No", 9667)
    assert tab.complaints == []


def test_of_two_classes_the_page_is_about_the_rarer():
    x = np.random.default_rng(0).normal(size=400)
    flights = {"x": x, "y": np.where(x > 1, "late", "on time")}
    assert "of the late rows are found" in words_of(priorly.report(flights, "y", **QUICK).html)
    asked = priorly.report(flights, "y", positive="on time", **QUICK).html
    assert "of the on time rows are found" in words_of(asked)


def test_the_words_of_a_column_of_people_are_held_back():
    is_spam = (np.arange(200) % 2 == 0) ^ (np.arange(200) < 6)
    senders = [f"{('kowalczyk', 'okafor')[k % 2]} at host {k} example org" for k in range(200)]
    bodies = [f"please {('claim', 'lunch')[k % 2]} by day {k} or so" for k in range(200)]
    kinds = {"sender": "text", "body": "text"}
    rows = {"sender": senders, "body": bodies}
    page = priorly.report(rows, is_spam, kinds=kinds, examples=3, **QUICK).html
    assert "kowalczyk" not in page and "okafor" not in page
    assert "claim in body" in words_of(page) and "sender (held back)" in words_of(page)
