"""Results as tables, for a terminal and a notebook. Users' text stays text in both."""

import html
import io
import re
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

# Control characters and direction overrides could rewrite what a terminal shows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Section:
    """A titled table with remarks below it. Any part may be empty."""

    title: str = ""
    header: Sequence[object] = ()
    rows: Sequence[Sequence[object]] = ()
    remarks: Sequence[str] = ()


class Displayable(ABC):
    """A result that prints as its sections."""

    @abstractmethod
    def sections(self) -> Sequence[Section]: ...

    def __repr__(self) -> str:
        return as_text(self.sections())

    def _repr_html_(self) -> str:
        return as_html(self.sections())


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def cell_text(value: object) -> str:
    """One cell as a person would write it: counts whole, other numbers to four digits."""
    if value is None:
        return ""
    if not _is_number(value):
        return printable(str(value))
    number = float(value)  # type: ignore[arg-type]
    if isinstance(value, Integral) or 1000 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.4g}"


def as_text(sections: Sequence[Section]) -> str:
    """Plain text. Long remarks wrap at the terminal's width; cells are never cut."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    output = io.StringIO()
    console = Console(file=output, width=100_000, color_system=None, force_jupyter=False)
    width = shutil.get_terminal_size((100, 24)).columns
    for section in sections:
        if section.title:
            console.print(Text(printable(section.title)), width=width)
        if section.rows:
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=bool(section.header))
            header = section.header or [""] * len(section.rows[0])
            for heading, right in zip(header, _numeric_columns(section), strict=True):
                table.add_column(
                    Text(printable(str(heading))), justify="right" if right else "left"
                )
            for row in section.rows:
                table.add_row(*(Text(cell_text(value)) for value in row))
            console.print(table)
        for remark in section.remarks:
            console.print(Text(printable(remark)), width=width)
        console.print()
    text = "\n".join(line.rstrip() for line in output.getvalue().rstrip().split("\n"))
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text if "─".encode(encoding, "ignore") else text.replace("─", "-")


def as_html(sections: Sequence[Section]) -> str:
    """An HTML fragment. The classes tell a notebook's MathJax to leave dollar signs alone."""
    body = "".join(map(_section_html, sections))
    return f'<div class="priorly tex2jax_ignore mathjax_ignore">{body}</div>'


def _section_html(section: Section) -> str:
    def row_html(tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if right else "left" for right in numeric)
        return "<tr>{}</tr>".format(
            "".join(
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
        )

    parts = [f"<p><strong>{html.escape(section.title)}</strong></p>"] if section.title else []
    if section.rows:
        numeric = _numeric_columns(section)
        head = row_html("th", [str(name) for name in section.header]) if section.header else ""
        body = "".join(row_html("td", [cell_text(cell) for cell in row]) for row in section.rows)
        parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
    parts += [f"<p>{html.escape(remark)}</p>" for remark in section.remarks]
    return "".join(parts)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _numeric_columns(section: Section) -> list[bool]:
    return [any(map(_is_number, column)) for column in zip(*section.rows, strict=True)]
