"""Opening a file on Windows so that others can still write to it and rename it."""

from fastimport._core.patching.module_internals import private_copy
from fastimport._core.system.files import READ, with_file
from fastimport._core.system.unpatched import VERSION_INFO, WINDOWS, posix, unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from fastimport._core.system.unpatched import Result

# Before 3.13, CreateFile() garbles names that are not ASCII, and what it tells audit hooks.
CAN_SHARE = WINDOWS and VERSION_INFO >= (3, 13)
windows_api = private_copy("_winapi") if CAN_SHARE else posix
c_runtime = private_copy("msvcrt") if CAN_SHARE else posix

READ_ATTRIBUTES, READ_DATA = 0x80, 0x01
SHARE_ALL, OPEN_EXISTING, ALLOW_DIRECTORY = 7, 3, 0x02000000


def with_shared_file(
    path: str, access: int, action: "Callable[..., Result]", *rest: object
) -> "Result":
    """Do with_file(), for a directory too."""
    arguments = (path, READ_ATTRIBUTES | access, SHARE_ALL, 0, OPEN_EXISTING, ALLOW_DIRECTORY, 0)
    handles: list[int] = []
    opened: list[int] = []
    try:  # No signal handler runs within an extend().
        handles.extend(map(windows_api.CreateFile, *zip(arguments)))
        opened.extend(map(c_runtime.open_osfhandle, handles, [posix.O_NOINHERIT]))
        return action(opened[0], *rest)
    finally:
        if opened:
            unpatched.close(opened[0])
        elif handles:
            windows_api.CloseHandle(handles[0])


def with_pack(path: str, action: "Callable[..., Result]", *rest: object) -> "Result":
    """The usual open fails on Windows for as long as a new pack is being moved into place."""
    if CAN_SHARE:
        return with_shared_file(path, READ_DATA, action, *rest)
    return with_file(path, READ, 0, action, *rest)
