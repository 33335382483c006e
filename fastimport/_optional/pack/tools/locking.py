"""Letting one command at a time rebuild a pack."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from fastimport._optional.files_in_use import when_free

NO_LOCKS = "keep the pack on a file system that has locks, or make it with `pack create`"


@contextlib.contextmanager
def one_at_a_time(path: Path) -> Iterator[None]:
    """Keep others from rebuilding a pack meanwhile, since one of the changes would be lost."""
    yield from holding(f"{path}.fip-lock")


if sys.platform == "win32":
    import msvcrt

    def holding(name: str) -> Iterator[None]:
        try:
            with when_free(lambda: open(name, "wb"), name) as lock:
                while True:
                    with contextlib.suppress(PermissionError):
                        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
                        break
                    time.sleep(0.05)
                yield
        finally:
            with contextlib.suppress(OSError):  # It stays as long as another has it open.
                os.unlink(name)

else:
    import fcntl

    def holding(name: str) -> Iterator[None]:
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
