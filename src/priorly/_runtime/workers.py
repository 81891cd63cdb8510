"""Other processes that compile a command's kernels before it needs them.

Numba compiles one function at a time in a process, and a first run spends most of its time on
that. Workers take the job's usual signatures in turn and leave their code in the cache. The command
itself compiles any that it needs before a worker has begun it, so it never depends on them.
"""

import json
import os
import subprocess
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from priorly._runtime.compiling import DISPATCHER_MODULE, Kernel, cache_folders, compile_mode
from priorly._runtime.processes import command_calling
from priorly._runtime.signatures import Signature, usual_signatures
from priorly._runtime.threads import thread_count

# Each holds a copy of Numba in memory, and more would have little left to do.
_MOST_WORKERS = 3
# Workers give way to all other work, so on a busy machine one may take very long.
_SECONDS_TO_WAIT = 2
_BYTES_OF_A_LONG_JOB = 2_000_000


class Workers:
    # Those of the command that is running. The library has none.
    current: "Workers | None" = None

    def __init__(self, job: str | None) -> None:
        self.job = job
        self.count = min(_spare_cores(), _MOST_WORKERS)
        self.processes: list[subprocess.Popen[str]] = []
        self.waiting: deque[Signature] | None = None
        # Each is taken once, by a worker or by this process. Its event waits for the worker.
        self.taken: dict[Signature, threading.Event] = {}

    def start(self) -> deque[Signature]:
        if self.waiting is None:
            self.waiting = deque(usual_signatures(self.job))
            with suppress(OSError, RuntimeError):  # no more processes or threads are allowed
                for _ in range(self.count):
                    self.processes.append(process := _new_process())
                    threading.Thread(target=self._feed, args=[process], daemon=True).start()
        return self.waiting

    def own_share(self, signature: Signature) -> Iterator[Signature]:
        """Take a signature or, while a worker is busy with it, others to compile meanwhile."""
        self.start()
        if self._take(signature):
            self.taken[signature].set()
        while not self.taken[signature].is_set() and (other := self._take_next()):
            self.taken[other].set()
            yield other
        self.taken[signature].wait(_SECONDS_TO_WAIT)

    def stop(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()

    def _take(self, signature: Signature) -> bool:
        mine = threading.Event()
        return self.taken.setdefault(signature, mine) is mine

    def _take_next(self) -> Signature | None:
        with suppress(IndexError):
            while not self._take(signature := self.start().popleft()):
                pass
            return signature
        return None

    def _feed(self, process: subprocess.Popen[str]) -> None:
        """Hand a worker signatures until they run out or it ends."""
        assert process.stdin and process.stdout
        with suppress(OSError), process:
            is_ready = process.stdout.readline()
            while is_ready and (signature := self._take_next()):
                try:
                    print(json.dumps(signature), file=process.stdin, flush=True)
                    is_ready = process.stdout.readline()
                finally:
                    self.taken[signature].set()


@contextmanager
def compiling_ahead(job: str | None, *, is_long: bool = False) -> Iterator[Workers]:
    """Use workers once this block first compiles. A long job starts them on an empty cache."""
    Workers.current = workers = Workers(job)
    # Beside reading a file, unrolled loops save nothing, and they are not among the usual ones.
    Kernel.may_unroll = False
    try:
        if is_long and not any(any(folder.glob("*.kernel")) for folder in cache_folders()):
            workers.start()
        yield workers
    finally:
        Workers.current, Kernel.may_unroll = None, True
        workers.stop()


@contextmanager
def reading_for(job: str, size: float) -> Iterator[None]:
    """`compiling_ahead` for a job on so many bytes. If many, Numba starts while they are read."""
    is_long = size > _BYTES_OF_A_LONG_JOB
    if is_long and _spare_cores():
        with suppress(RuntimeError):
            threading.Thread(target=import_module, args=[DISPATCHER_MODULE]).start()
    with compiling_ahead(job, is_long=is_long):
        yield


def _spare_cores() -> int:
    return 0 if compile_mode() == "never" else thread_count() - 1


def _new_process() -> subprocess.Popen[str]:
    return subprocess.Popen(
        command_calling("priorly._runtime.worker", "serve"),
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
