"""The system calls of a lookup: the portable twin of csrc/syscalls.c."""

from fastimport._core.system.files import READ, stamp_of, with_file
from fastimport._core.system.unpatched import WINDOWS, CallRefused, call_unless_refused, unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastimport._core.system.files import Stamp

UNREACHABLE = -1.0  # the mtime of a path that cannot be reached, for stock too


def mtime_of(path: str) -> float:
    try:
        return unpatched.stat(path).st_mtime
    except (OSError, ValueError):
        return UNREACHABLE


def is_file(path: str) -> bool:
    try:
        return unpatched.stat(path).st_mode & 0o170000 == 0o100000
    except (OSError, ValueError):
        return False


def directory_mtime(path: str) -> float:
    """Do mtime_of(), but take anything other than a directory for unreachable."""
    try:
        status = unpatched.stat(path)
    except (OSError, ValueError):
        return UNREACHABLE
    return status.st_mtime if status.st_mode & 0o170000 == 0o040000 else UNREACHABLE


def source_stamp(path: str) -> bytes | None:
    """Return a file's mtime and size as a .pyc records them, or None if it cannot be reached."""
    try:
        status = unpatched.stat(path)
    except (OSError, ValueError):
        return None
    stamp = (int(status.st_mtime) & 0xFFFFFFFF) | (status.st_size & 0xFFFFFFFF) << 32
    return stamp.to_bytes(8, "little")


def file_stamp(path: str, afresh: bool) -> "Stamp | None":
    """Return a path's stamp, or None if it cannot be reached.

    NFS answers stat() from what the client saw up to a minute ago. *afresh* asks the server.
    """
    try:
        status = (
            call_unless_refused(with_file, path, READ, 0, unpatched.fstat)
            if afresh
            else unpatched.stat(path)
        )
    except (OSError, ValueError, CallRefused):
        return None
    return stamp_of(status)


def count_unchanged(directories: list[tuple[str, float]]) -> int:
    """Count the (path, mtime) pairs that still hold, up to the first that does not."""
    for count, (path, mtime) in enumerate(directories):
        if mtime_of(path) != mtime:
            return count
    return len(directories)


def read_directory(path: str, names: set[str], not_files: set[str] | None) -> float:
    """Add a directory's entries to *names* and return its mtime. UNREACHABLE leaves it to stock.

    With *not_files*, make sure that the entries can be reached, and add to it each one that is
    not plainly a regular file. Without, Python has no quicker way than stock's.
    """
    if not_files is None:
        return UNREACHABLE
    mtime = directory_mtime(path if WINDOWS else path + "/.")  # The dot needs search permission.
    try:
        if mtime != UNREACHABLE:
            call_unless_refused(scan, path, names, not_files)
    except CallRefused:
        return UNREACHABLE
    return mtime


def scan(path: str, names: set[str], not_files: set[str]) -> None:
    with unpatched.scandir(path) as entries:
        for entry in entries:
            names.add(entry.name)
            if not entry.is_file(follow_symlinks=False):
                not_files.add(entry.name)
