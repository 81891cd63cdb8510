"""Later files, read by the commands in the light of the training file."""

import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

FIT = "fit train.csv --target y --model naive-bayes --out m"


def write(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n")


def test_a_column_that_was_empty_is_learned_from_later_rows(run):
    first, later = ["1,,a", "2,,a", "3,,b", "5,,b"], ["1,7,a", "4,8,a", "2,1,b", "3,3,b"]
    write("train.csv", "x,dose,y", *first)
    write("later.csv", "x,dose,y", *later)
    write("all.csv", "x,dose,y", *first, *later)
    run(FIT)
    write("without.csv", "x", "2.5")
    write("words.csv", "x,dose", "2.5,urgent")
    assert run("predict m without.csv").out == run("predict m words.csv").out
    run("update m later.csv")
    run("fit all.csv --target y --model naive-bayes --out whole")
    updated, whole = (run(f"predict {model} all.csv").table()["p_a"] for model in ("m", "whole"))
    assert_allclose(updated, whole)


def test_autobayes_takes_up_words_in_a_column_that_was_empty(run):
    write("train.csv", "x,city,y", *(f"{n % 7},,{'ab'[n % 2]}" for n in range(60)))
    write("later.csv", "x,city,y", *(f"{n % 7},{['Oslo,a', 'Rome,b'][n % 2]}" for n in range(400)))
    write("new.csv", "x,city", "3,Oslo", "3,Rome")
    assert "no values: 'city'" in run("fit train.csv --target y --out m").err
    run("update m later.csv")
    assert_allclose(run("predict m new.csv").table()["p_a"], [1, 0], atol=0.1)


def test_a_later_file_shows_its_own_decimal_mark(run):
    write("train.csv", "x;y", "1,1;low", "1,4;low", "900,5;high", "1400,5;high")
    write("new.csv", "x,note", "1.234,a")
    write("new.jsonl", '{"x": 1.234, "note": "12,5"}')
    run(FIT)
    for name in "new.csv", "new.jsonl":
        assert run(f"predict m {name}").table()["prediction"].to_list() == ["low"]


def test_declared_codes_keep_their_spelling(run):
    write("train.csv", "code,y", *["41.1,a", "41.10,b"] * 3)
    run(f"{FIT} --kind code=categorical")
    assert run("predict m train.csv").table()["p_a"][:2].to_list() == pytest.approx([0.8, 0.2])


def test_each_line_of_messages_gets_a_prediction(run):
    write("train.tsv", *["junk\twin a free prize now", "mail\tsee you at lunch today"] * 3)
    write("new.txt", "free prize", "", "lunch, then")
    run("fit train.tsv --no-header --target 1 --kind 2=text --model naive-bayes --out m")
    found = run("predict m new.txt --no-header").table()["p_junk"]
    assert np.sign(found.to_numpy().round(9) - 0.5).tolist() == [1, 0, -1]


def test_a_note_and_final_periods_do_not_hide_the_labels(run):
    rows = ["25, clerk, <=50K", "28, clerk, <=50K", "52, chief, >50K", "57, chief, >50K"]
    write("adult.data", *rows)
    write("adult.test", "|1x3 Cross validator", *(f"{row}." for row in rows))
    run("fit adult.data --no-header --target 3 --model naive-bayes --out m")
    assert '"accuracy": 1.0' in run("evaluate m adult.test --no-header --json").out


def test_an_evaluation_without_any_known_label_is_an_error(run):
    write("train.csv", "x,y", "1,cat", "2,cat", "8,dog", "9,dog")
    write("test.csv", "x,y", "1,feline", "9,canine")
    run(FIT)
    assert "'canine'" in run("evaluate m test.csv", status=1).err


def test_a_file_cut_inside_its_last_label_gets_a_notice(run):
    Path("train.csv").write_text("x,y\n1,setosa\n2,setosa\n8,virginica\n9,virg")
    assert "'virg', may be 'virginica' cut short" in run(FIT).err


def test_tables_have_plain_rules_where_the_stream_has_no_others(run, monkeypatch):
    write("train.csv", "x,y", "1,a", "2,a", "8,b", "9,b")
    run(FIT)
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr("sys.stdout", stream)
    run("evaluate m train.csv")
    assert b"\n--------" in stream.buffer.getvalue()


def test_times_that_lose_their_zone_get_a_notice(run):
    write("train.csv", "at,y", *(f"2024-03-0{n}T10:00:00+02:00,{'ab'[n > 4]}" for n in range(1, 9)))
    write("local.csv", "at", "2024-03-02 10:00")
    run(FIT)
    assert "zone" not in run("predict m train.csv").err
    assert "had a zone in training" in run("predict m local.csv").err


def test_many_numbered_classes_are_accepted_as_in_python(run):
    write("train.csv", "x,y", *(f"{n / 7},{n // 8}" for n in range(360)))
    assert "classes: 45" in run(FIT).err
