"""Reading and writing files, without the `os` module and whatever has been done to it."""

from fastimport._core.system.unpatched import SEPARATOR, WINDOWS, posix, unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from os import stat_result

    from fastimport._core.system.unpatched import Result

    Stamp = tuple[int, int, int, int]

ADVICE_STEP = 1 << 17  # By default, Linux reads no more than this ahead for one call.

BINARY = getattr(posix, "O_BINARY", 0)
READ = posix.O_RDONLY | BINARY | getattr(posix, "O_NONBLOCK", 0)  # A FIFO must not hang us.
CREATE = posix.O_WRONLY | BINARY | posix.O_CREAT | posix.O_EXCL
APPEND = posix.O_WRONLY | BINARY | posix.O_CREAT | posix.O_APPEND
WILL_NEED = getattr(posix, "POSIX_FADV_WILLNEED", None)


def with_file(
    path: str, flags: int, mode: int, action: "Callable[..., Result]", *rest: object
) -> "Result":
    """Return action(descriptor, *rest), and close the file whatever a signal handler raises."""
    opened: list[int] = []
    try:
        opened.extend(map(unpatched.open, [path], [flags], [mode]))  # No handler runs within this.
        return action(opened[0], *rest)
    finally:
        if opened:
            unpatched.close(opened[0])


def stamp_of(status: "stat_result") -> "Stamp":
    """Return what any change to a file alters."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[unpatched.write(descriptor, view) :]


def remove_file(path: str) -> None:
    try:
        unpatched.unlink(path)
    except FileNotFoundError:
        pass


def make_directory(path: str, mode: int = 0o700) -> None:
    """Create what is missing of a path, and all of that private, unlike os.makedirs()."""
    if path and not unpatched.access(path, 0):
        # On Windows, an administrator's private directory would lock out their other programs.
        make_directory(path.rpartition(SEPARATOR)[0], 0o777 if WINDOWS else mode)
        try:
            unpatched.mkdir(path, mode)
        except FileExistsError:
            pass  # Another process was quicker.


def read_whole(descriptor: int) -> bytes:
    return read_exactly(descriptor, unpatched.fstat(descriptor).st_size + 1)


def read_exactly(descriptor: int, size: int) -> bytes:
    """Return *size* bytes, or all that are left."""
    data = b""
    while len(data) < size and (more := unpatched.read(descriptor, size - len(data))):
        data += more
    return data


def prefetch(descriptor: int, start: int, end: int) -> None:
    """Have the system fetch a part of a file, without waiting for it."""
    for offset in range(start, end, ADVICE_STEP) if WILL_NEED is not None else ():
        try:
            unpatched.posix_fadvise(descriptor, offset, ADVICE_STEP, WILL_NEED)
        except OSError:
            return
