"""Whether a file or a directory is as it was recorded, going by what the system says of it."""

from fastimport._core.system.calls import file_stamp
from fastimport._core.system.files import stamp_of
from fastimport._core.system.unpatched import (
    FILE_NAME_CODEC,
    WINDOWS,
    CallRefused,
    call_unless_refused,
    unpatched,
)
from fastimport._optional.pack.launch import is_reader_running, was_refreshed
from fastimport._optional.pack.opening import CAN_SHARE, READ_DATA, with_shared_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastimport._core.system.files import Stamp


def current_stamp(path: str, afresh: bool) -> "Stamp | None":
    """*afresh* wants no answer that a share's client has cached from before this start."""
    if WINDOWS:
        return windows_stamp(path, afresh)
    if afresh and is_reader_running():
        afresh = not was_refreshed(path.encode(*FILE_NAME_CODEC))
    return file_stamp(path, afresh)


def windows_stamp(path: str, afresh: bool) -> "Stamp | None":
    """There stat() gives the time of creation as the ctime, and only fstat() that of the change.

    A listing has the times too, but NTFS leaves them old if a file is changed through another hard
    link, and uv and conda install by hard links.
    """
    if not CAN_SHARE or "\0" in path:
        return None
    try:
        status = call_unless_refused(with_shared_file, path, READ_DATA * afresh, unpatched.fstat)
    except CallRefused:
        return None
    return stamp_of(status)


def has_stamp(path: str, stamp: "Stamp | None", afresh: bool) -> bool:
    return stamp is not None and current_stamp(path, afresh) == stamp
