"""The report command."""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import asdict
from inspect import signature
from pathlib import Path
from typing import Any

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


def report(
    data: list[str],
    /,
    *,
    target: str,
    out: str,
    examples: int = 0,
    title: str | None = None,
    folds: int = 5,
    model: list[str] | None = None,
    group: str | None = None,
    time: str | None = None,
    positive: str | None = None,
    time_limit: float = 60,
    seed: int = 0,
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
    folds
        How many folds; 5 unless given.
    model
        A contestant to run, in place of all. Repeatable.
    group
        A column whose equal values must stay in one fold.
    time
        A column that orders the rows. Each fold is then predicted from earlier rows alone.
    positive
        The class that two-class metrics are about; of two, the second.
    time_limit
        Leave out a contestant expected to take more seconds than this; 60 unless given.
    seed
        The seed of the folds.
    """
    command = _command(dict(locals()))
    from priorly.reporting.page.document import Origin, make_report, require_examples
    from priorly.reporting.page.study import Settings

    require_examples(examples)
    reader = columns.reader(data, target, files)
    check_destination(out, reader)
    table = reader.table()
    settings = Settings(
        models=model,
        folds=folds,
        groups=group,
        time=time,
        positive=positive,
        kinds=chosen_kinds(reader) or None,
        time_limit=time_limit,
        random_state=seed,
    )
    origin = Origin(command, [Path(name).name for name in data if name != "-"], _remarks(reader))
    progress = (lambda name: say(f"Running {name}")) if sys.stderr.isatty() else None
    page = make_report(table, str(reader.target), settings, origin, examples, title, progress)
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
    groups = asdict(given.pop("columns")) | asdict(given.pop("files"))
    options = given | groups
    options["out"] = Path(options["out"]).name
    defaults = {name: each.default for name, each in signature(report).parameters.items()}
    defaults |= asdict(ALL_COLUMNS) | asdict(AS_FOUND)
    changed = (name for name in defaults if options.get(name, defaults[name]) != defaults[name])
    flags = (word for name in changed for word in _words(name, options[name]))
    return shlex.join(["priorly", "report", *names, *flags])


def _words(name: str, value: Any) -> Iterator[str]:
    flag = name.replace("_", "-")
    if value is False:
        yield f"--no-{flag}"
        return
    for text in map(str, value if isinstance(value, list) else [value]):
        yield from [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
