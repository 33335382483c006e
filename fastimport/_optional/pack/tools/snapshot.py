"""Reading files and directories, with stamps that any later change will alter."""

import contextlib
import functools
import os
import stat
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fastimport._optional.pack.stamps import current_stamp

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
    """Images keep one made-up time for mtime and ctime, and FAT gives Windows no ctime."""
    stamp = current_stamp(path, False)
    if stamp is None or (os.name == "nt" and (stamp[2] <= 0 or not has_change_times())):
        return None
    return None if stamp[1] == stamp[2] and not stamp[2] % SECOND else stamp


@functools.cache
def has_change_times() -> bool:
    """Try it, since Python does not promise which time fstat() gives as the ctime on Windows."""
    with tempfile.TemporaryDirectory() as scratch:
        os.utime(scratch, (1, 1))
        before = current_stamp(scratch, False)
        time.sleep(FINE_TICK)
        Path(scratch, "file").touch()
        os.utime(scratch, (1, 1))
        after = current_stamp(scratch, False)
    return before is not None and after is not None and before[2] != after[2]


def read_directory(path: str) -> PathSnapshot:
    if os.name == "posix":
        os.stat(f"{path}/.")  # The dot needs the search permission that its files need.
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
