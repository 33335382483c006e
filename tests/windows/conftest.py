import ctypes
import os
import string

import pytest

from tests.support.platforms import needs, needs_windows, require


@pytest.fixture(autouse=True)
def on_windows():
    require(needs_windows)


@pytest.fixture(params=["upper case", "slashes", "verbatim", "share", "drive"])
def respelled(request, root):
    """Another path that leads to `root`."""
    share = rf"\\localhost\{root.drive[0]}${str(root)[2:]}"
    spellings = {"upper case": str(root).upper(), "slashes": root.as_posix(), "share": share}
    spellings["verbatim"] = rf"\\?\{root}"
    if request.param in spellings:
        require(needs(os.path.isdir(spellings[request.param]), "an administrator's share"))
        yield spellings[request.param]
        return
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    drive = string.ascii_uppercase[9 + worker % 15] + ":"
    require(needs(not os.path.exists(drive), "a free drive letter"))
    define, remove = ctypes.windll.kernel32.DefineDosDeviceW, 2
    define(0, drive, str(root))
    try:
        require(needs(os.path.isdir(drive), "a drive letter for a directory, as from subst"))
        yield drive + "\\"
    finally:
        define(remove, drive, None)
