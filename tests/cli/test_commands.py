"""The commands, as a user types them."""

import io
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import GaussianNB

from priorly import datasets
from priorly.data.files import sources

FIT = "fit penguins.csv --target species --model naive-bayes"
PRIORLY = [sys.executable, "-m", "priorly"]
SPECIES = ["p_Adelie", "p_Chinstrap", "p_Gentoo"]


@pytest.fixture
def penguins(run):
    """The table, with its model in the file p."""
    run(f"{FIT} --out p")
    return pl.read_csv("penguins.csv", null_values="NA")


def test_predictions_match_an_independent_fit(run, penguins):
    complete = penguins.select("species", "bill_length_mm", "body_mass_g").drop_nulls()
    complete.write_csv("two.csv")
    run("fit two.csv --target SPECIES --model naive-bayes --out m")
    found = run("predict m two.csv --keep species").table()
    peer = GaussianNB(var_smoothing=0).fit(complete[:, 1:].to_numpy(), complete["species"])
    assert found.columns == ["species", "prediction", *SPECIES]
    assert_allclose(found[SPECIES], peer.predict_proba(complete[:, 1:].to_numpy()), atol=1e-10)
    scores = json.loads(run("evaluate m two.csv --json").out)
    assert scores["rows"] == 342
    assert scores["accuracy"] == pytest.approx((found["species"] == found["prediction"]).mean())


def test_resaved_files_give_the_same_predictions(run, penguins, monkeypatch):
    expected = run("predict p penguins.csv").out
    untidy = penguins.select(reversed(penguins.columns)).rename(str.upper)
    untidy = untidy.with_columns(pl.col("ISLAND").str.to_uppercase())
    untidy.write_csv("a.csv", separator=";", decimal_comma=True)
    untidy.write_excel("a.xlsx")
    untidy.write_ndjson("a.jsonl")
    untidy.write_parquet("a.parquet")
    penguins.write_csv("bare.csv", include_header=False)
    penguins.drop("species").write_csv("unlabelled.csv", include_header=False)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 5000)
    for data in "a.csv", "a.xlsx", "a.jsonl", "a.parquet":
        assert_allclose(
            run(f"predict p {data}").table()[SPECIES], pl.read_csv(io.StringIO(expected))[SPECIES]
        )
    monkeypatch.setattr(sources, "BLOCK_BYTES", 10**6)
    for data in "bare.csv", "unlabelled.csv":
        assert run(f"predict p {data} --no-header").out == expected


def test_update_and_merge_equal_one_fit(run, penguins):
    penguins[:200].write_csv("a.csv")
    penguins[200:].with_columns(
        pl.col("species", "island").str.to_titlecase(), pl.col("sex").str.to_uppercase()
    ).write_csv("b.csv")
    run("fit a.csv --target species --model naive-bayes --out a")
    run("fit b.csv --like a --out b")
    run("merge a b --out merged")
    run("update a b.csv")
    expected = run("predict p penguins.csv").table()[SPECIES]
    for model in "a", "merged":
        assert_allclose(run(f"predict {model} penguins.csv").table()[SPECIES], expected, atol=1e-10)


def test_a_model_of_one_text_column_takes_bare_lines(run):
    spam = [f"spam\twin a free prize now, call {n}" for n in range(30)]
    ham = [f'ham\t"see you at lunch; bring {n} friends' for n in range(30)]
    Path("sms").write_text("\n".join(spam + ham))
    Path("new").write_text('win, win, "win\nlunch\twith friends\n')
    run("fit sms --no-header --target 1 --model naive-bayes --out m")
    assert run("predict m new --no-header").table()["prediction"].to_list() == ["spam", "ham"]
    labelled = run("predict m sms --no-header --keep 1").table()
    assert labelled["1"].to_list() == labelled["prediction"].to_list()


def test_options_are_remembered_and_applied(run):
    Path("t.csv").write_text("id,n,blank,y\n1,1,,True\n2,2,,False\n3,x,,True\n4,1,,True\n")
    options = "--drop id --kind n=categorical --missing x --set alpha=0.5 --prior uniform"
    assert (
        "or empty: 'blank'"
        in run(f"fit t.csv --target y --model naive-bayes {options} --out m").err
    )
    Path("new.csv").write_text("n\n1.0\nx\n")
    # P(1 | True) = 2.5 / 3 and P(1 | False) = 0.5 / 2.
    assert_allclose(run("predict m new.csv").table()["p_True"], [10 / 13, 1 / 2])


def test_decisions(run):
    data = datasets.path("default")
    run(f"fit {data} --target default --model lda --drop income --set unbiased=true --out m")
    # The textbook's table for a threshold of 0.2.
    for rule in "--threshold 0.2", "--cost Yes=4", "--cost Yes:No=4":
        scores = json.loads(run(f"evaluate m {data} {rule} --json").out)
        assert scores["confusion"] == [[9432, 235], [138, 195]]
    found = run(f"predict m {data} --recall 0.8 --choose-on {data} --keep default").table()
    caught = found.filter(default="Yes")["prediction"] == "Yes"
    assert caught.mean() == pytest.approx(0.8, abs=0.02)
    found = run(f"predict m {data} --abstain 0.9").table()
    assert found["prediction"].is_null().equals(found["p_Yes"].is_between(0.1, 0.9))


def test_predictions_come_with_their_reasons(run, penguins):
    found = run("predict p penguins.csv --reasons 2 --abstain 0.9 --keep sex").table()
    assert found.columns[-4:] == ["reason_1", "log_odds_1", "reason_2", "log_odds_2"]
    assert found[0, "reason_1"] == "bill_length_mm is 39.1" and len(found) == 344
    terms = run("explain p penguins.csv --row 1 --out -").table()
    assert found[0, "log_odds_2"] == pytest.approx(terms[1, "log_odds"])
    undecided = found.filter(pl.col("prediction").is_null())
    assert len(undecided) and undecided["reason_1"].is_null().all()
    assert "from 0 to 100" in run("predict p penguins.csv --reasons=-1", 1).err


def test_explanations_add_up(run, penguins):
    terms = run("explain p penguins.csv --row 3 --out -").table()
    probabilities = run("predict p penguins.csv").table()[2]
    odds = (
        probabilities[f"p_{terms[0, 'prediction']}"][0] / probabilities[f"p_{terms[0, 'over']}"][0]
    )
    assert terms["log_odds"].sum() == pytest.approx(np.log(odds))
    assert "Row 10: Adelie" in run("explain p penguins.csv").out
    assert "flipper_length_mm" in run("explain p --top 3").out
    assert "Torgersen" in run("show p").out


def test_samples_look_like_the_training_table(run, penguins):
    run("sample p --rows 7 --per-class --seed 1 --out s.parquet")
    drawn = pl.read_parquet("s.parquet")
    assert drawn.schema == penguins.schema
    assert drawn["species"].to_list() == ["Adelie"] * 7 + ["Chinstrap"] * 7 + ["Gentoo"] * 7
    assert run("sample p --rows 5 --seed 2").out == run("sample p --rows 5 --seed 2").out


def test_compare(run):
    found = run("compare penguins.csv --target species --folds 3 --model lda --drop year --json")
    [result] = json.loads(found.out)["results"]
    assert result["test_error"] < 0.05


def test_a_file_without_rows_gives_a_header_alone(run, penguins):
    penguins.clear().write_csv("none.csv")
    assert run("predict p none.csv").out == f"prediction,{','.join(SPECIES)}\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv --target a --model lda --out m", "no such file"),
        ("fit penguins.csv --target kind --model lda --out m", "no column 'kind'.*--no-header"),
        ("fit penguins.csv --target body_mass_g --model lda --out m", "looks continuous"),
        ("fit penguins.csv --target sex --model lda --out m", "line 5: the label"),
        ("fit penguins.csv --out m", "--target"),
        (f"{FIT} --out penguins.csv", "also an input"),
        (f"{FIT} --out absent/m", "folder that does not exist"),
        (f"{FIT} --out m --drop wings", "no column 'wings'"),
        (f"{FIT} --out m --kind island=gaussian", "line 2: 'Torgersen'"),
        (f"{FIT} --out m --kind island=place", "no kind"),
        (f"{FIT} --out m --set beta=1", "no setting 'beta'"),
        (f"{FIT} --out m --set alpha=-1", "alpha is -1"),
        (f"{FIT} --out m --encoding klingon", "no text encoding"),
        ("predict penguins.csv p", "model"),
        ("predict absent penguins.csv", "absent"),
        ("predict p penguins.csv --out p", "also an input"),
        ("predict p penguins.csv --threshold 0.3", "positive class"),
        ("explain p penguins.csv --row 345", "344 rows"),
        ("sample p --rows 3 --class Emperor", "Emperor"),
    ],
)
def test_a_mistake_gives_one_message_and_changes_nothing(run, penguins, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    found = run(line, status=1)
    assert found.out == "" and found.err.count("\n") == 1
    assert pl.Series([found.err]).str.contains(f"^error: .*{cause}").item()
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_wrong_usage(run):
    assert "--out" in run(FIT, status=2).err
    assert "--no-header" in run("fit --help").out


def test_control_characters_do_not_reach_the_terminal(run):
    Path("t.csv").write_text("x,y\n1.5,a\n2.5,b\n\x1b[2J,a\n")
    assert "\x1b" not in run("fit t.csv --target y --model lda --out m", status=1).err


def test_a_small_job_starts_light(run, monkeypatch):
    monkeypatch.delenv("PRIORLY_COMPILE")
    script = (
        "import sys; from priorly.cli import main\n"
        f"assert not main({[*FIT.split(), '--out', 'm']})\n"
        "for name in 'predict', 'evaluate': assert not main([name, 'm', 'penguins.csv'])\n"
        "sys.exit(sorted({'sklearn', 'numba', 'scipy', 'pandas'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_pipes(run, penguins):
    data = pl.concat([penguins] * 5).write_csv().encode()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*PRIORLY, "predict", "p", "-"], **pipes) as process:
        process.stdin.write(data)
        process.stdin.close()
        assert process.stdout.readline().startswith(b"prediction,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_full_disk(run, penguins, monkeypatch, form):
    resource = pytest.importorskip("resource")
    Path("old").write_text("old")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limit[1]))
    try:
        found = run(f"predict p penguins.csv --out old --format {form}", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert found.err == "error: File too large.\n"
    assert sorted(map(str, Path().iterdir())) == ["old", "p", "penguins.csv"]
    assert Path("old").read_text() == "old"


@pytest.mark.parametrize(
    ("stop", "name"), [(signal.SIGINT, "s.parquet"), (signal.SIGTERM, "s.csv")]
)
def test_an_interruption_leaves_no_file(run, penguins, stop, name):
    command = [*PRIORLY, "sample", "p", "--rows", "1000000000", "--out", name]
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, **listening) as process:
        while not any(draft.stat().st_size for draft in Path().glob(".s.*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 128 + stop
    assert sorted(map(str, Path().iterdir())) == ["p", "penguins.csv"]
