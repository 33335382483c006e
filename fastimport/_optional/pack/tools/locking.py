"""Letting one command at a time rebuild a pack."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

NO_LOCKS = "keep the pack on a file system that has locks, or make it with `pack create`"


@contextlib.contextmanager
def one_at_a_time(path: Path) -> Iterator[None]:
    """Keep others from rebuilding a pack meanwhile, since one of the changes would be lost."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    name = f"{path}.fip-lock"
    while True:
        with open(name, "r+b", opener=open_lock) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
            except OSError as error:
                os.unlink(name)
                raise OSError(f"cannot lock {name}: {error.strerror}; {NO_LOCKS}") from None
            if is_still_named(lock.fileno(), name):  # Else the last holder has removed it.
                try:
                    yield
                finally:
                    os.unlink(name)
                return


def open_lock(name: str, flags: int) -> int:
    while True:
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(name, flags | os.O_CREAT | os.O_EXCL)
            os.fchmod(descriptor, 0o666)  # for all who may replace the pack
            return descriptor
        with contextlib.suppress(FileNotFoundError):
            return os.open(name, flags | os.O_NOFOLLOW)


def is_still_named(descriptor: int, name: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(name))
    except FileNotFoundError:
        return False
