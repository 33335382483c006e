"""File systems whose `stat` does not show all that has changed."""

import contextlib
import os
import shutil
import subprocess

import pytest


@contextlib.contextmanager
def mounted(command, directory, undo):
    os.makedirs(directory, exist_ok=True)
    if not shutil.which(command[0]) or subprocess.run([*command, directory]).returncode:
        pytest.skip(f"needs the right to run {' '.join(map(str, command[:3]))}")
    try:
        yield directory
    finally:
        subprocess.run([*undo, directory], check=True)


def memory(directory):
    """Mount a file system that can hold an overlay's top layer, as another overlay cannot."""
    return mounted(["mount", "-t", "tmpfs", "tmpfs"], directory, ["umount", "-l"])


def overlay(directory, *layers, options=""):
    """Merge the *layers*, the topmost first. A merged directory has the stamp of its top layer."""
    options = f"lowerdir={':'.join(map(str, layers))}{options}"
    return mounted(
        ["mount", "-t", "overlay", "-o", options, "overlay"], directory, ["umount", "-l"]
    )


def mirror(directory, original, *options):
    """Show *original* as an NFS client would: `stat` answers from a cache, and `open` does not."""
    timeouts = "use_ino,attr_timeout=600,entry_timeout=600"
    command = ["bindfs", "--no-allow-other", "-o", timeouts, *options, original]
    return mounted(command, directory, ["fusermount", "-uz"])
