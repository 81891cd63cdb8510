"""From a folder of mail to a filter."""

import io
import mailbox
import shlex
from pathlib import Path

import polars as pl
import pytest
from mailbag import message, typical, write_folders
from polars.testing import assert_frame_equal

from priorly.cli import main
from priorly.model import storage


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command beside mail/, spam.model and inbox.mbox; give its output or its error."""

    def command(line, status=0):
        found = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        return pl.read_csv(io.StringIO(out)) if out else err

    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path / "mail", 15)
    inbox = mailbox.mbox("inbox.mbox")
    inbox.add(typical("spam", 1))
    inbox.add(typical("ham", 2))
    inbox.close()
    Path("missed.eml").write_bytes(bytes(typical("spam", 3)))
    command("fit mail/ --target folder --out spam.model")
    return command


def class_rows(path):
    summary = storage.load(path).summary
    return dict(zip(summary.classes.tolist(), summary.weights.tolist(), strict=True))


def test_fit_predict_and_update(run):
    table = run("predict spam.model inbox.mbox --keep subject")
    assert table["prediction"].to_list() == ["spam", "ham"]
    assert table["subject"][0] == typical("spam", 1)["subject"]
    run("update spam.model missed.eml --label spam")
    assert class_rows("spam.model") == {"ham": 15, "spam": 16}
    assert "new class" in run("update spam.model missed.eml --label spma")
    assert "not both" in run("update spam.model missed.eml --label spam --target folder", 1)


def test_a_forgotten_label_does_not_make_a_class_of_the_folder(run):
    for name in "missed.eml", "inbox.mbox":
        assert "--label" in run(f"update spam.model {name}", 1)
    run("update spam.model mail/spam/3.eml")
    run("update spam.model inbox.mbox --target folder")
    assert class_rows("spam.model") == {"ham": 15, "inbox": 2, "spam": 16}


def test_forget_undoes_an_update(run):
    before = run("predict spam.model inbox.mbox")
    run("update spam.model missed.eml --label ham")
    assert not run("predict spam.model inbox.mbox").equals(before)
    saved = Path("spam.model").read_bytes()
    assert "has not counted" in run("forget spam.model missed.eml --label spam", 1)
    assert "but the model has" in run("forget spam.model missed.eml --label junk", 1)
    assert Path("spam.model").read_bytes() == saved
    run("forget spam.model missed.eml --label ham")
    assert_frame_equal(run("predict spam.model inbox.mbox"), before, rel_tol=1e-9)
    run("forget spam.model mail/spam/3.eml")
    assert class_rows("spam.model") == {"ham": 15, "spam": 14}


def test_no_message_is_replaced_by_the_output(run):
    assert "also an input" in run("predict spam.model mail --out mail/spam/3.eml", 1)


def test_models_of_mail_and_of_text_read_each_others_files(run):
    Path("note.txt").write_text("winner, free prize")
    assert run("predict spam.model note.txt")["prediction"].to_list() == ["spam"]
    rows = [(typical(y, n).get_content(), y) for y in ("ham", "spam") for n in range(15)]
    pl.DataFrame(rows, ["message", "y"], orient="row").write_csv("texts.csv")
    run("fit texts.csv --target y --out texts.model")
    assert run("predict texts.model inbox.mbox")["prediction"].to_list() == ["spam", "ham"]


@pytest.mark.parametrize("content", ["colour\nred\nred\n", "colour,y\nred,0\nred,\n"])
def test_a_label_stands_for_the_column_of_any_table(run, content):
    Path("colours.csv").write_text("colour,y\nred,0\nblue,1\n")
    Path("more.csv").write_text(content)
    run("fit colours.csv --target y --model naive-bayes --out colours.model")
    run("update colours.model more.csv --label 1")
    assert class_rows("colours.model") == {0: 1, 1: 3}


def test_a_filter_can_forget_though_lengths_and_gaps_tell_the_class(run):
    """Only spam has links and attachments here, which a Gaussian term would take up."""
    for number in range(30):
        spam = message("Look", f"See http://example.org/{'x' * number}" * (number % 3))
        spam.add_attachment(b"1", "image", "gif", filename="a.gif")
        Path(f"mail/spam/{number}.eml").write_bytes(bytes(spam))
    run("fit mail/ --target folder --out spam.model")
    run("forget spam.model mail/spam/3.eml")
    assert class_rows("spam.model") == {"ham": 15, "spam": 29}
