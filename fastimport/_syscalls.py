"""The system calls of a lookup: the portable twin of csrc/syscalls.c."""

from fastimport._system import SEPARATOR, Refused, attempt, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

UNCHECKED = -1
CHANGED = -1


def directory_mtime(path: str) -> float:
    """Return the directory's mtime, or -1 if no directory can be reached at *path*."""
    try:
        status = system.stat(path)
    except (OSError, ValueError):
        return -1.0
    return status.st_mtime if status.st_mode & 0o170000 == 0o040000 else -1.0


def source_stamp(path: str) -> bytes | None:
    """Return a file's mtime and size as a .pyc records them, or None if it cannot be reached."""
    try:
        status = system.stat(path)
    except (OSError, ValueError):
        return None
    stamp = (int(status.st_mtime) & 0xFFFFFFFF) | (status.st_size & 0xFFFFFFFF) << 32
    return stamp.to_bytes(8, "little")


def first_present(directory: str, mtime: float, candidates: "list[tuple[str, Any]]") -> int:
    """Count the candidates ahead of the first that exists below *directory*.

    A name must lead to a regular file, or to a directory if it ends in a separator.
    Return CHANGED if *mtime* is neither the directory's nor UNCHECKED.
    """
    if mtime != UNCHECKED and directory_mtime(directory) != mtime:
        return CHANGED
    index = 0
    for name, _ in candidates:
        try:
            kind = system.stat(f"{directory}{SEPARATOR}{name}").st_mode & 0o170000
            if kind == (0o040000 if name[-1] == SEPARATOR else 0o100000):
                break
        except (OSError, ValueError):
            pass
        index += 1
    return index


def count_unchanged(stamps: list[tuple[str, float]]) -> int:
    """Count the (directory, mtime) pairs that still hold, up to the first that does not."""
    for count, (path, mtime) in enumerate(stamps):
        if directory_mtime(path) != mtime:
            return count
    return len(stamps)


def read_directory(path: str, names: set[str], files: dict[str, bool] | None) -> float:
    """Add a directory's entries to *names* and return its mtime, or -1 to leave it to stock.

    With *files*, make sure that the entries can be reached, and set it to False for each one
    that is not plainly a regular file. Without, Python has no quicker way than stock's.
    """
    if files is None:
        return -1.0
    mtime = directory_mtime(path + "/.")  # The dot needs search permission.
    try:
        if mtime != -1:
            attempt(scan, path, names, files)
    except Refused:
        return -1.0
    return mtime


def scan(path: str, names: set[str], files: dict[str, bool]) -> None:
    with system.scandir(path) as entries:
        for entry in entries:
            names.add(entry.name)
            if not entry.is_file(follow_symlinks=False):
                files[entry.name] = False
