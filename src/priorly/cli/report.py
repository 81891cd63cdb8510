"""The report command."""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from inspect import signature
from pathlib import Path
from typing import Any

from priorly._runtime.workers import compiling_ahead
from priorly.cli.comparing import AS_USUAL, FLAGS, Comparing, announcer
from priorly.cli.destinations import check_destination
from priorly.cli.options import ALL_COLUMNS, AS_FOUND, Columns, Files
from priorly.cli.terminal import say
from priorly.data.files import Reader
from priorly.training.streaming.files import chosen_kinds

# The reader's own notices quote paths and cells, so the page only says what was passed over.
_SKIPPED = {
    "titles": "Title rows above the header were skipped.",
    "blank": "Blank rows were skipped.",
    "repeat": "Repeats of the header were skipped.",
    "total": "A last row of totals was skipped.",
    "unnamed": "Stray cells under no column name were left out.",
    "extra": "Columns that the first file lacks were left out.",
}


@compiling_ahead("compare", is_long=True)
def report(
    data: list[str],
    /,
    *,
    target: str,
    out: str,
    examples: int = 0,
    title: str | None = None,
    comparing: Comparing = AS_USUAL,
    columns: Columns = ALL_COLUMNS,
    files: Files = AS_FOUND,
) -> None:
    """Compare the classifiers and write one offline HTML page. It shows no row unless asked.

    Parameters
    ----------
    data
        Files or patterns. "-" is standard input.
    target
        The column of classes.
    out
        The page to write. "-" is standard output.
    examples
        Show and explain this many of the most confident mistakes, up to 100. This puts rows of
        your data in the page.
    title
        The page's heading.
    """
    command = _command(dict(locals()))
    from priorly.reporting.page.document import Origin, make_report, require_examples

    require_examples(examples)
    reader = columns.reader(data, target, files)
    check_destination(out, reader)
    table = reader.table()
    options = replace(comparing, kinds=chosen_kinds(reader) or None)
    origin = Origin(command, [Path(name).name for name in data if name != "-"], _remarks(reader))
    page = make_report(table, str(reader.target), options, origin, examples, title, announcer())
    for note in page.comparison.notes:
        say(f"note: {note}")
    for name, reason in page.comparison.skipped.items():
        say(f"note: {name} did not run. {reason}")
    if out == "-":
        sys.stdout.buffer.write(page.html.encode())
    else:
        page.save(out)
        say(f"Wrote {out}. {page.comparison.verdict}")


def _remarks(reader: Reader) -> list[str]:
    topics = {topic for source in reader.sources for topic in source.told}
    return [remark for topic, remark in _SKIPPED.items() if topic in topics]


def _command(given: dict[str, Any]) -> str:
    """The options that differ from their defaults. Folders are left out: they can name people."""
    names = [Path(name).name for name in given.pop("data")]
    options = dict(given)
    for group in ("comparing", "columns", "files"):
        options |= asdict(options.pop(group))
    options["out"] = Path(options["out"]).name
    defaults = {name: each.default for name, each in signature(report).parameters.items()}
    defaults |= asdict(AS_USUAL) | asdict(ALL_COLUMNS) | asdict(AS_FOUND)
    changed = (name for name in defaults if options.get(name, defaults[name]) != defaults[name])
    flags = (word for name in changed for word in _words(name, options[name]))
    return shlex.join(["priorly", "report", *names, *flags])


def _words(name: str, value: Any) -> Iterator[str]:
    flag = FLAGS.get(name, name).replace("_", "-")
    if value is False:
        yield f"--no-{flag}"
        return
    for text in map(str, value if isinstance(value, list) else [value]):
        yield from [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
