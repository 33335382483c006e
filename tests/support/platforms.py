"""What some platforms lack. A test skips only for such a thing, and says which."""

import contextlib
import os
import sys
import tempfile

import pytest

WINDOWS = sys.platform == "win32"
IS_ROOT = not WINDOWS and os.geteuid() == 0


def can_make_symlinks():
    """Wine reports success, but makes none."""
    with tempfile.TemporaryDirectory() as directory, contextlib.suppress(OSError):
        os.symlink(directory, link := os.path.join(directory, "link"))
        return os.path.islink(link)
    return False


HAS_SYMLINKS = can_make_symlinks()


def needs(is_there, what):
    return pytest.mark.skipif(not is_there, reason=f"needs {what}")


def require(mark):
    """Skip from here on, as the mark would have from the start."""
    if mark.args[0]:
        pytest.skip(mark.kwargs["reason"])


def case(mark, *values, **options):
    return pytest.param(*values, marks=mark, **options)


needs_symlinks = needs(HAS_SYMLINKS, "symbolic links")
needs_permissions = needs(not WINDOWS, "POSIX users and permissions")
needs_root = needs(IS_ROOT, "root, to become another user")
needs_fork = needs(hasattr(os, "fork"), "fork")
needs_fifos = needs(hasattr(os, "mkfifo"), "FIFOs")
needs_signals = needs(not WINDOWS, "POSIX signals")
needs_rlimits = needs(not WINDOWS, "resource limits")
needs_sh = needs(not WINDOWS, "a POSIX shell")
needs_deleting_in_use = needs(not WINDOWS, "deleting a file or directory that is in use")
needs_stamps = needs(not WINDOWS or sys.version_info >= (3, 13), "a file's time of change")
needs_linux = needs(sys.platform == "linux", "Linux")
needs_clone = needs("QEMU_LD_PREFIX" not in os.environ, "a kind of clone() that qemu-user refuses")
needs_windows = needs(WINDOWS, "Windows")

# No directory can be made here.
UNUSABLE = os.path.join(sys.executable, "below")
SHELL = ["cmd", "/c"] if WINDOWS else ["sh", "-c"]
QUOTE = '"' if WINDOWS else "'"
NOT_PYTHON = [*SHELL, "exit"]  # a command that succeeds


def native(text):
    """Return text with this platform's separator in place of each slash."""
    return text.replace("/", os.sep)


def listed(text):
    """Return a list like PATH, which has colons here, with this platform's separator."""
    return text.replace(":", os.pathsep)
