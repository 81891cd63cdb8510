"""Folders and mailboxes as tables."""

import gzip
import mailbox

import pytest
from mailbag import message, write_folders
from polars.testing import assert_frame_equal

from priorly import AutoBayes, NaiveBayes, limits, read_table
from priorly._runtime.threads import thread_limit
from priorly.data.files import sources
from priorly.data.mail import parsers
from priorly.data.mail.columns import MAIL_COLUMNS
from priorly.data.mail.mailboxes import split_mailbox
from priorly.errors import Notice, PriorlyError

BODY = "Dear all,\n\nFrom now on we meet at 9.\nBye"


def write_mbox(path, count=3):
    box = mailbox.mbox(path)
    for number in range(count):
        box.add(message(f"note {number}", BODY))
    box.close()
    return path


@pytest.mark.parametrize("name", ["Junk.mbox", "Junk", "Junk.mbox.gz"])
def test_an_mbox_has_a_row_for_each_message(tmp_path, name):
    data = write_mbox(tmp_path / "written").read_bytes()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    table = read_table(tmp_path / name)
    assert table.columns == ["file", "folder", *MAIL_COLUMNS]
    assert table["file"].to_list() == [f"{tmp_path / name}:{n}" for n in (1, 2, 3)]
    assert table.select("folder", "subject", "body").rows() == [
        ("Junk", f"note {n}", BODY) for n in range(3)
    ]


@pytest.mark.parametrize(
    ("line_end", "encoding"), [("\r", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_an_mbox_may_be_saved_in_other_ways(tmp_path, line_end, encoding):
    path = write_mbox(tmp_path / "Junk.mbox")
    expected = read_table(path)
    path.write_text(path.read_text(), encoding, newline=line_end)
    assert_frame_equal(read_table(path), expected)


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_blocks_and_unescaped_lines_do_not_split_messages(tmp_path, size):
    data = write_mbox(tmp_path / "box").read_bytes().replace(b">From", b"From")
    messages = list(split_mailbox(data[n : n + size] for n in range(0, len(data), size)))
    assert len(messages) == 3 and b"".join(messages) == data


def test_a_maildir_is_named_for_itself_and_its_folders(tmp_path):
    inbox = mailbox.Maildir(tmp_path / "Inbox")
    inbox.add(message("kept"))
    inbox.add_folder("Junk").add(message("junked"))
    (tmp_path / "Inbox" / "tmp" / "1").write_bytes(bytes(message("half delivered")))
    (tmp_path / "Inbox" / "dovecot-uidlist").write_text("3 V1 N2")
    rows = read_table(tmp_path / "Inbox").select("folder", "subject").rows()
    assert rows == [("Junk", "junked"), ("Inbox", "kept")]
    assert read_table(tmp_path / "Inbox" / "new" / "*")["folder"].to_list() == ["Inbox"]


def test_a_single_message_with_an_envelope_belongs_to_its_folder(tmp_path):
    (tmp_path / "spam").mkdir()
    write_mbox(tmp_path / "spam" / "00001.7c53", count=1)
    assert read_table(tmp_path)["folder"].to_list() == ["spam"]


def test_text_files_in_any_encoding_and_what_is_left_out(tmp_path):
    text = "Très bien, le café était délicieux et le service très agréable."
    (tmp_path / "good").mkdir()
    for encoding in "utf-8", "utf-8-sig", "utf-16", "cp1252":
        (tmp_path / "good" / f"{encoding}.txt").write_text(text, encoding)
    (tmp_path / "good" / "loop").symlink_to(tmp_path)
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\0")
    with pytest.warns(Notice, match=r"left out as neither mail nor text"):
        table = read_table(tmp_path)
    assert table.drop("file").rows(named=True) == [{"folder": "good", "text": text}] * 4


def test_a_folder_of_tables_is_not_taken_for_text(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    with pytest.raises(PriorlyError, match=r"holds no mail or text files.*\*\.csv"):
        read_table(tmp_path)


def test_batches_and_processes_do_not_change_the_table(tmp_path, monkeypatch):
    write_folders(tmp_path, 10)
    whole = read_table(tmp_path)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(parsers, "_MESSAGES_A_PROCESS", 2)
    with thread_limit(2):
        assert_frame_equal(read_table(tmp_path), whole)
    assert_frame_equal(read_table(sorted(tmp_path.glob("*/*"))), whole)


def test_a_message_past_the_limit_keeps_its_row_and_its_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 1000)
    box = mailbox.mbox(tmp_path / "box.mbox")
    for subject, lines in ("first", 1), ("huge", 50_000), ("last", 1):
        box.add(message(subject, "word\n" * lines))
    box.close()
    with pytest.warns(Notice, match="read only in part"):
        table = read_table(tmp_path / "box.mbox")
    assert table["subject"].to_list() == ["first", "huge", "last"]
    assert 500 < len(table["body"][1]) < 1000


@pytest.mark.parametrize("model", [AutoBayes, NaiveBayes])
def test_a_tiny_mailbox_is_text_and_its_places_are_never_evidence(tmp_path, model):
    table = read_table(write_folders(tmp_path / "my old mail", 2))
    table = table.with_columns(label=table["folder"])
    schema = model().fit(table, "label").classifier_.schema
    assert schema.of_kind("ignore") == ("file", "folder")
    assert set(schema.of_kind("text")) == set(MAIL_COLUMNS)
