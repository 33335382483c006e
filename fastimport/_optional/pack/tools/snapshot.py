"""Reading files and directories, with stamps that any later change will alter."""

import contextlib
import os
import stat
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fastimport._core.system.files import stamp_of

Stamp = tuple[int, int, int, int]
SECOND = 10**9
FINE_TICK, COARSE_TICK = 0.05, 2.05  # longer than the steps in which file systems count time


@dataclass
class PathSnapshot:
    stamp: Stamp | None
    content: bytes = b""
    names: list[str] = field(default_factory=list)
    not_files: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


def trusted_stamp(path: str) -> Stamp | None:
    """Images keep one made-up time for mtime and ctime, and Windows has no ctime at all."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    is_made_up = status.st_ctime_ns == status.st_mtime_ns and not status.st_ctime_ns % SECOND
    return None if is_made_up or os.name != "posix" else stamp_of(status)


def read_directory(path: str) -> PathSnapshot:
    os.stat(os.path.join(path, "."))  # The dot needs the search permission that its files need.
    seen = PathSnapshot(None)
    with os.scandir(path) as entries:
        for entry in entries:
            seen.names.append(entry.name)
            if entry.is_symlink():
                seen.links.append(entry.name)
            if not (os.path.isfile(entry) if entry.is_symlink() else entry.is_file()):
                seen.not_files.append(entry.name)
    return seen


def snapshot(paths: Iterable[str]) -> dict[str, PathSnapshot]:
    """Read each path that can be read.

    A change in the same tick as the one before it leaves the stamp as it was. So the reading
    starts a tick after the stamps were taken, which needs no clock that the file server shares.
    """
    stamps = {path: trusted_stamp(path) for path in paths}
    is_coarse = any(stamp and not stamp[2] % SECOND for stamp in stamps.values())
    time.sleep(COARSE_TICK if is_coarse else FINE_TICK)
    found = {}
    for path, stamp in stamps.items():
        with contextlib.suppress(OSError):
            is_file = stat.S_ISREG(os.stat(path).st_mode)
            found[path] = (
                PathSnapshot(None, Path(path).read_bytes()) if is_file else read_directory(path)
            )
            found[path].stamp = stamp if trusted_stamp(path) == stamp else None
    return found
