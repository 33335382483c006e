"""File systems that are read-only, or slow."""

import os
import shutil
import subprocess
from contextlib import contextmanager

HAS_BINDFS = bool(shutil.which("bindfs")) and os.access("/dev/fuse", os.W_OK)


@contextmanager
def between(start, end):
    subprocess.run(start, check=True)
    try:
        yield
    finally:
        subprocess.run(end, check=True)


def read_only(directory):
    if os.geteuid() == 0:  # Root ignores permissions.
        return between(["mount", "-o", "bind,ro", directory, directory], ["umount", directory])
    chmod = ["find", directory, "-type", "d", "-exec", "chmod"]
    return between([*chmod, "a-w", "{}", "+"], [*chmod, "u+w", "{}", "+"])


def slow_mirror(directory, mirror):
    """Show a directory at *mirror*, where every step of every path is a round trip."""
    os.makedirs(mirror, exist_ok=True)
    options = "attr_timeout=0,entry_timeout=0,negative_timeout=0"
    mount = ["bindfs", "--no-allow-other", "-o", options, directory, mirror]
    return between(mount, ["fusermount", "-u", mirror])
