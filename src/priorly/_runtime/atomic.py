"""Writing a file all at once or not at all, and changing it one process at a time."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]

_MOST_LINKS = 40


@contextmanager
def replacing(
    path: FilePath, *, made_from: Sequence[FilePath] = (), durable: bool = True
) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of `path` only if the block succeeds.

    The file keeps its mode and owner, but is no more open to others than any that it is
    `made_from`. A device, a pipe or an open descriptor is written to, never replaced.
    """
    descriptor = descriptor_named(path)
    if descriptor is not None:
        with os.fdopen(os.dup(descriptor), "wb") as stream:
            yield stream
        return
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as stream:
            yield stream
        return
    refuse_read_only(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with _create_draft(draft, target, made_from) as stream:
            yield stream
            stream.flush()
            if durable:
                os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def start_saving(stream: BinaryIO) -> None:
    """Have the disk take what is written so far, so that a long file does not pile up in memory."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError):  # as on a pipe
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def refuse_read_only(path: FilePath) -> None:
    """A rename would replace such a file, and so would anything that the superuser does."""
    file = Path(path)
    if file.is_file() and not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))


def descriptor_named(path: FilePath) -> int | None:
    """The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for."""
    link, descriptors = Path(path), Path("/dev/fd").resolve()
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and link.parent.resolve() == descriptors:
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


@contextmanager
def locked(path: FilePath, on_wait: Callable[[], None]) -> Iterator[None]:
    """Keep out other holders of this lock while a file is read, changed and replaced."""
    if sys.platform == "win32":  # where a file that is held open cannot be replaced
        yield
        return
    import fcntl

    while True:
        with Path(path).open("r+b") as stream:
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(stream, fcntl.LOCK_EX)
            # The last holder may have put a new file in this one's place.
            if os.path.samestat(os.fstat(stream.fileno()), Path(path).stat()):
                yield
                return


def _create_draft(draft: Path, target: Path, made_from: Sequence[FilePath]) -> BinaryIO:
    old = target.stat() if target.exists() else None
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    for source in made_from:
        mode &= Path(source).stat().st_mode | stat.S_IRWXU
    stream = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    if old and sys.platform != "win32":
        # Only the superuser can give a file away, but anyone can choose one of their groups.
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with suppress(OSError):
                os.fchown(stream.fileno(), owner, group)
        with suppress(OSError):  # some file systems have no modes
            os.fchmod(stream.fileno(), mode)
    return stream
