"""The `priorly` command. Each subcommand is a function, imported only when it runs."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from priorly.errors import PriorlyError

# A command's name, the module of this package that defines it, and its line in the help.
COMMANDS = [
    ("fit", "learning", "Learn a model from labelled rows."),
    ("predict", "predicting", "Give each row's class and probabilities."),
    ("evaluate", "predicting", "Score a model on labelled rows."),
    ("compare", "comparing", "Rank the classifiers by cross-validation."),
    ("report", "report", "Write the comparison as one page that can be sent on."),
    ("explain", "inspecting", "Show the evidence behind predictions."),
    ("show", "inspecting", "Print what a model has learned."),
    ("sample", "inspecting", "Draw new rows from a model."),
    ("update", "learning", "Teach a model more rows."),
    ("forget", "learning", "Take rows back out of a model."),
    ("merge", "learning", "Join models fitted on different rows."),
    ("compile", "compiling", "Compile the kernels now, as for a container image."),
    ("export", "exporting", "Write a model as ONNX, SQL or a scorecard."),
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Without arguments, act as the whole process."""
    if arguments is None:
        _take_over_process()
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return _fail("interrupted.", 130)
    except BrokenPipeError:
        _flush_or_discard_output()
        return 141
    except PriorlyError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("out of memory. Leave out columns with --drop, or choose a smaller model.")
    except OSError as error:
        _flush_or_discard_output()
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}.")


def command() -> NoReturn:
    """The whole process. It ends without freeing every module, which is a tenth of a small job."""
    status: int | None = None

    # Registered first, so that it runs after the clean-up that any import registers.
    @atexit.register
    def leave() -> None:
        if status is not None:
            _flush_or_discard_output()
            os._exit(status)

    status = main()
    sys.exit(status)


def _run(arguments: Sequence[str]) -> int:
    from cyclopts import App, CycloptsError, Parameter

    from priorly.cli.terminal import printing_notices, telling_of_compiling

    app = App(
        name="priorly",
        help="Bayes classifiers for real tables and text.",
        version=_version,
        default_parameter=Parameter(negative_iterable=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for position, (name, module, summary) in enumerate(COMMANDS):
        app.command(f"priorly.cli.{module}:{name}", name=name, help=summary, sort_key=position)
    try:
        with printing_notices(), telling_of_compiling():
            app(list(arguments), exit_on_error=False, print_error=False)
    except CycloptsError as error:
        error.verbose = False
        return _fail(f"{error} See --help.", 2)
    print(end="", flush=True)  # unlike `sys.stdout.flush`, this allows for a closed output
    return 0


def _version() -> str:
    from importlib.metadata import version

    return version("priorly")


def _take_over_process() -> None:
    # Searching the imported modules for garbage is a tenth of a small job.
    gc.set_threshold(2_000_000)
    # OpenBLAS's idle threads would spin for a tenth of a second, on cores that ours need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    for name in "SIGINT", "SIGTERM", "SIGHUP":
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _stop(number: int, _: object) -> None:
    """End by an exception, so that drafts and temporary files are removed."""
    # Polars raises an interrupt of its own, and a second one would cut the clean-up short.
    if not isinstance(sys.exception(), KeyboardInterrupt):
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def _fail(message: str, status: int = 1) -> int:
    from priorly.cli.terminal import say

    say(f"error: {message}")
    return status


def _flush_or_discard_output() -> None:
    """Output that could not be written would fail again, noisily, as Python exits."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
