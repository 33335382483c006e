"""A share whose first touches are round trips, and finding the processes that read ahead on it."""

import contextlib
import os
import time
from pathlib import Path

import pytest

from benchmarks.mounts import HAS_BINDFS

# Without the filter strace would stop at each stat, which could then be taken for a round trip.
STRACE = ["strace", "-f", "--seccomp-bpf"]
needs_share = pytest.mark.skipif(not HAS_BINDFS, reason="needs bindfs and FUSE")


def readers_of(venv):
    """Return the numbers of the running processes of this venv's reader."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(process / "exe") == f"{venv.packages}/fastimport/_reader":
                found.append(int(process.name))
    return found


def soon(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return result
