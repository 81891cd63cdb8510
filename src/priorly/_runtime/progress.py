"""Progress on standard error, for a person who is waiting at a terminal or in a notebook."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.2


class _Job(NamedTuple):
    title: str
    state: Callable[[], tuple[float, float]]


# Jobs nest and run in several threads. The first to start paints them all.
_jobs: list[_Job] = []
_starting = threading.Lock()


@contextmanager
def progress(
    title: str, state: Callable[[], tuple[float, float]], *, beside_output: bool = False
) -> Iterator[None]:
    """Show how far the work is, once it proves long. `state` gives bytes done and in all."""
    at_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not at_terminal and "ipykernel" not in sys.modules:
        yield
        return
    job, finished, painter = _Job(title, state), threading.Event(), None
    with _starting:
        # A job that stays unpainted still keeps the jobs within it off the screen.
        if not _jobs and not (beside_output and sys.stdout.isatty()):
            paint = _paint_bars if at_terminal else _paint_line
            painter = threading.Thread(target=paint, args=(finished,), daemon=True)
            painter.start()
        _jobs.append(job)
    try:
        yield
    finally:
        finished.set()
        if painter:
            painter.join()
        _jobs.remove(job)


def _paint_bars(finished: threading.Event) -> None:
    if finished.wait(_QUIET_SECONDS):
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TransferSpeedColumn(),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    tasks: dict[_Job, tuple[bars.TaskID, float]] = {}
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        while not finished.is_set():
            running = _jobs.copy()
            for job in tasks.keys() - running:
                bar.remove_task(tasks.pop(job)[0])
            for job in running:
                done, total = job.state()
                task, before = tasks.get(job) or (bar.add_task(job.title, completed=int(done)), 0)
                if done < before:
                    bar.reset(task, completed=int(done), description=f"{job.title}, another pass")
                bar.update(task, completed=done, total=total)
                tasks[job] = task, done
            finished.wait(_REFRESH_SECONDS)


def _paint_line(finished: threading.Event) -> None:
    """A notebook cannot move the cursor, but it can start a line again."""
    line = ""
    while not finished.wait(_QUIET_SECONDS):
        for job in _jobs[:1]:
            done, total = job.state()
            line = f"{job.title}: {done / max(total, 1):4.0%}"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
    if line:
        print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
