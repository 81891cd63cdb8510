"""One thread pool for all batch work. Results never depend on its size."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


class Executor(ThreadPoolExecutor):
    """Works in the caller's thread once Python has closed its pools, when the main thread ends."""

    def submit(
        self, function: Callable[..., Result], /, *arguments: Any, **named: Any
    ) -> Future[Result]:
        with suppress(RuntimeError):
            return super().submit(function, *arguments, **named)
        future: Future[Result] = Future()
        with thread_limit(1):
            future.set_result(function(*arguments, **named))
        return future


def thread_count() -> int:
    """Threads to use here: as many as OpenMP would, within the cores and the CPU quota.

    joblib and Dask set OMP_NUM_THREADS in their workers. `threadpool_limits` sets the same number
    in the OpenMP library that scikit-learn loads.
    """
    limit = _limit.get()
    if limit is not None:
        return limit
    setting = os.environ.get("OMP_NUM_THREADS", "")
    threads = max(1, int(setting)) if setting.isdecimal() else _core_count()
    if "sklearn" not in sys.modules:
        return threads
    return min([threads, *(library.num_threads for library in _openmp_libraries())])


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Use at most this many threads for calls made inside the block."""
    token = _limit.set(max(1, threads))
    try:
        yield
    finally:
        _limit.reset(token)


def spans(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into equal slices of at most `step`; always at least one."""
    count = max(1, math.ceil(length / max(1, step)))
    if 1 < count < length:
        count += count % 2  # an odd one out would leave cores idle
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], most_threads: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, holding few results at once. Nested calls run serially."""
    threads = min(thread_count(), most_threads or len(items)) if len(items) > 1 else 1
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    with single_threaded_blas:
        try:
            for item in items:
                pending.append(_pool(threads).submit(function, item))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            wait([future for future in pending if not future.cancel()])


def parallel_each(function: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Run `function` on every item for its effect. The earliest item's error is raised."""
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1:
        for item in items:
            function(item)
        return
    queue = deque(enumerate(items))
    failures: dict[int, Exception] = {}

    def drain() -> None:
        while True:
            try:
                position, item = queue.popleft()
            except IndexError:
                return
            try:
                function(item)
            except Exception as error:
                failures[position] = error
                queue.clear()

    with single_threaded_blas:
        helpers = [_pool(thread_count()).submit(drain) for _ in range(threads - 1)]
        try:
            with thread_limit(1):
                drain()
        finally:
            queue.clear()
            wait([helper for helper in helpers if not helper.cancel()])
    if failures:
        raise failures[min(failures)]


@cache
def _core_count() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota(Path("/sys/fs/cgroup"))))


def cpu_quota(cgroup: Path) -> float:
    """The cores' worth of time that a container may use, under cgroups version 2 or 1."""
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError):
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            return int(quota) / int(period) if quota.isdecimal() else math.inf
    return math.inf


@cache
def _pool(threads: int) -> Executor:
    return Executor(threads, "priorly", initializer=_limit.set, initargs=(1,))


@cache
def blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _openmp_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp").lib_controllers


class _SingleThreadedBlas:
    """The BLAS limit is process-wide, so the first caller in sets it and the last out lifts it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.callers:
                self.limiter = blas_libraries().limit(limits=1)
            self.callers += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.callers -= 1
            if not self.callers:
                self.limiter.restore_original_limits()


single_threaded_blas = _SingleThreadedBlas()

if hasattr(os, "register_at_fork"):
    # A child inherits the pool's bookkeeping but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=single_threaded_blas.reset)
