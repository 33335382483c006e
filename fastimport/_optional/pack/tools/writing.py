"""Making a pack's file: where it may go, and writing it whole or not at all."""

import contextlib
import os
import secrets
import stat
import tempfile
from pathlib import Path

from fastimport._core.system.files import CREATE
from fastimport._core.system.permissions import OPEN_MOUNT
from fastimport._optional.files_in_use import when_free
from fastimport._optional.pack.file import looks_like_pack
from fastimport._optional.pack.tools.building import Builder
from fastimport._optional.pack.tools.layout import Layout
from fastimport._optional.pack.tools.privacy import allowed_readers


def check_destination(path: Path) -> None:
    """Fail before the command runs, and never replace what is not a pack."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK | os.X_OK):
        raise OSError(
            f"cannot write {path}: {path.parent} is not a directory that you can write to"
        )
    if path.is_file():
        owners = (0, path.stat().st_uid, path.parent.stat().st_uid)
        if path.parent.stat().st_mode & stat.S_ISVTX and os.geteuid() not in owners:
            raise OSError(f"cannot replace {path}: in {path.parent}, only its owner can")
        with when_free(lambda: path.open("rb"), path) as file:
            if not (head := file.read(4)) or looks_like_pack(head):
                return
    if path.exists():
        raise OSError(f"{path} exists and is not a pack; delete it, or choose another name")


def check_mount(directory: Path) -> None:
    """Fail before the command runs, where the pack would be refused."""
    if os.name != "posix":
        return
    with tempfile.NamedTemporaryFile(dir=directory) as probe:
        if os.fstat(probe.fileno()).st_mode & 0o002:
            reason = f"any user could write to a pack in {directory}, so it would be refused"
            raise OSError(f"{reason}: {OPEN_MOUNT}")


def write_whole(path: Path, builder: Builder) -> str | None:
    """Write a pack whole or not at all. Return the path that limits its readers, if one does."""
    parts = Layout(builder).parts()
    # On Windows, mkstemp() would try for ever in a directory that an access list closes.
    temporary = Path(f"{path}.fip-{secrets.token_hex(4)}")
    descriptor = os.open(temporary, CREATE, 0o600)
    try:
        with open(descriptor, "wb") as file:
            culprit = (
                limit_readers(descriptor, path.parent, builder) if os.name == "posix" else None
            )
            file.writelines(parts)
            file.flush()
            os.fsync(descriptor)
        when_free(lambda: temporary.replace(path), path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    return culprit


def limit_readers(descriptor: int, directory: Path, builder: Builder) -> str | None:
    """Work on the descriptor, since others who can write to the directory could swap the name."""
    earlier = builder.earlier.status
    if earlier is not None:
        keep_owners(descriptor, earlier)
    bits, culprit = allowed_readers(builder.shown(), descriptor, os.path.abspath(directory))
    if earlier is None:
        os.umask(umask := os.umask(0o077))
        os.fchmod(descriptor, 0o600 | bits & ~umask)
    elif earlier.st_mode & 0o044 & ~bits:
        raise OSError(
            f"not all who can read the pack can read {culprit}, so it was left as it is; open that "
            "to them, or close the pack with chmod"
        )
    else:  # The new pack no longer knows all that it shows, so it gets no new readers.
        is_same_group = os.fstat(descriptor).st_gid == earlier.st_gid
        os.fchmod(descriptor, earlier.st_mode & (0o664 if is_same_group else 0o644))
    if os.fstat(descriptor).st_mode & 0o044 & ~bits:
        raise OSError(
            f"not all users can read {culprit}, but the mount of {directory} would "
            "show them the pack; write it to another file system"
        )
    return culprit


def keep_owners(descriptor: int, earlier: os.stat_result) -> None:
    for owner in (earlier.st_uid, -1):
        with contextlib.suppress(PermissionError):
            os.fchown(descriptor, owner, earlier.st_gid)
            return
    if earlier.st_mode & 0o044 == 0o040 and os.fstat(descriptor).st_gid != earlier.st_gid:
        raise OSError("you are not in the pack's group, which would lose it; it was left as it is")
