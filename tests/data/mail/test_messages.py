"""What one message gives."""

import email
import email.policy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mailbag import message

from priorly import limits
from priorly.data.mail.message import message_cells


def rich_message():
    built = message("Grüße, 世界", "Plain café, see http://a.example/x.", X_Mailer="Pigeon 2")
    built.add_alternative(
        "<style>p {color: red}</style><p>Fr<!-- x --><b>ee</b>&nbsp;gift</p>"
        '<a href="http://b.example/?a=1&amp;b=2">here</a>',
        subtype="html",
        cte="base64",
    )
    built.add_attachment(b"secret", "application", "pdf", filename="Rechnung März.pdf")
    built.add_attachment("hidden words", filename="notes.txt")
    return built


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_mime_and_html_are_decoded(line_end):
    cells = message_cells(bytes(rich_message()).replace(b"\n", line_end))
    assert (cells.subject, cells.sender) == ("Grüße, 世界", "a@example.org")
    assert cells.body == "Plain café, see http://a.example/x.\nFree gift here"
    assert cells.links.split() == ["http://a.example/x.", "http://b.example/?a=1&b=2"]
    assert cells.attachments == "application/pdf Rechnung März.pdf\ntext/plain notes.txt"
    assert "x-mailer: Pigeon 2" in cells.headers


@given(
    st.text(st.characters(categories=["L", "N", "P"]), min_size=1).filter(lambda s: "=?" not in s),
    st.sampled_from(["base64", "quoted-printable", "8bit"]),
)
def test_text_is_what_the_standard_library_reads(text, encoding):
    built = message(f"Re: {text}")
    built.set_content(text, cte=encoding)
    built.add_attachment(b"", "image", "png", filename="a.png")
    expected = email.message_from_bytes(bytes(built), policy=email.policy.default)
    cells = message_cells(bytes(built))
    assert cells.subject == " ".join(expected["subject"].split())
    assert cells.body == expected.get_body().get_content().strip()


def test_the_verdicts_of_filters_and_clients_leave_no_trace():
    verdicts = {"X_Spam_Flag": "YES", "Status": "RO", "X_Gmail_Labels": "Spam", "X_New_Filter": "1"}
    marked = message("*****SPAM***** [Spam?] Hello", **verdicts)
    assert message_cells(bytes(marked)) == message_cells(bytes(message("Hello")))
    assert message_cells(bytes(message("[spambayes] Hi"))).subject == "[spambayes] Hi"


def test_a_filters_report_gives_way_to_the_message_inside_it():
    report = message("Hello", "Spam detection software has identified this message.")
    report.add_attachment(message(), params={"x-spam-type": "original"})
    data = bytes(report).replace(b'"original"', b"original")
    assert message_cells(data) == message_cells(bytes(message()))


@pytest.mark.parametrize(
    "damage",
    [
        b"Content-Type: multipart/mixed; boundary=absent",
        b"Content-Type: multipart/mixed",
        b"Content-Type: text/plain; charset=no-such",
        b"Content-Type: text/plain; charset=hex",
        b"Content-Type: text/plain; charset=a\0b",
        b"Content-Type: text/plain; charset*0=a; charset*=b",
        b"Content-Transfer-Encoding: \xff",
        b"a line that is no header\nTo: b",
        b"To: =?utf-8?b?A?= =?nothing?q?\xff?=",
    ],
)
def test_a_damaged_message_gives_what_it_can(damage):
    cells = message_cells(b"From: a\n" + damage + b"\nSubject: caf\xe9\n\nwords \xa3\n")
    assert (cells.subject, cells.body) == ("café", "words £")


@given(st.data())
def test_any_bytes_give_cells_that_are_text(data):
    whole = bytes(rich_message())
    start, length = data.draw(st.integers(0, len(whole))), data.draw(st.integers(0, 200))
    cells = message_cells(whole[:start] + data.draw(st.binary()) + whole[start + length :])
    assert all(cell.encode().decode() == cell for cell in cells[:-1])


@pytest.mark.parametrize(("depth", "is_partial"), [(limits.MESSAGE_DEPTH, False), (5000, True)])
def test_nesting_has_a_limit(depth, is_partial):
    levels = (f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(depth))
    cells = message_cells(f"Subject: deep\n{''.join(levels)}\nthe end".encode())
    assert (cells.subject, cells.is_partial) == ("deep", is_partial)
    assert cells.body.endswith("the end")
