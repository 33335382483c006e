"""Making a pack's file: where it may go, and writing it whole or not at all."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from fastimport._core.system.permissions import OPEN_MOUNT
from fastimport._optional.pack.file import looks_like_pack
from fastimport._optional.pack.recorder import NOTE_MODULE
from fastimport._optional.pack.tools.building import Builder
from fastimport._optional.pack.tools.notes import record
from fastimport._optional.pack.tools.privacy import allowed_readers


def check_destination(path: Path) -> None:
    """Fail before the command runs, and never replace what is not a pack."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK | os.X_OK):
        raise OSError(
            f"cannot write {path}: {path.parent} is not a directory that you can write to"
        )
    if path.is_file():
        with path.open("rb") as file:
            if not (head := file.read(4)) or looks_like_pack(head):
                return
    if path.exists():
        raise OSError(f"{path} exists and is not a pack; delete it, or choose another name")


def check_mount(directory: Path) -> None:
    """Fail before the command runs, where the pack would be refused."""
    with tempfile.NamedTemporaryFile(dir=directory) as probe:
        if os.name == "posix" and os.fstat(probe.fileno()).st_mode & 0o002:
            reason = f"any user could write to a pack in {directory}, so it would be refused"
            raise OSError(f"{reason}: {OPEN_MOUNT}")


def write_whole(path: Path, parts: list[bytes], shown: list[str]) -> str | None:
    """Write a file whole or not at all. Return the path that limits its readers, if one does."""
    descriptor, temporary = tempfile.mkstemp(prefix=f"{path.name}.fip-", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            culprit = limit_readers(temporary, shown) if os.name == "posix" else None
            file.writelines(parts)
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise
    return culprit


def limit_readers(file: str, shown: list[str]) -> str | None:
    bits, culprit = allowed_readers(shown, file)
    os.umask(umask := os.umask(0o077))
    os.chmod(file, 0o600 | bits & ~umask)
    if os.stat(file).st_mode & 0o044 & ~bits:
        raise OSError(
            f"not all users can read {culprit}, but the mount of {os.path.dirname(file)} would "
            "show them the pack; write it to another file system"
        )
    return culprit


def create(output: str, seal: bool | list[str], run: Callable[[dict[str, str]], None]) -> list[str]:
    """Record a command in a new pack, and return what the user should know about that.

    *run* runs the command with some more variables, and raises if it fails.
    """
    path = Path(output)
    check_destination(path)
    check_mount(path.parent)
    with tempfile.TemporaryDirectory(prefix="fastimport-", ignore_cleanup_errors=True) as scratch:
        (recording, *others), running = record(run, scratch)
        builder = Builder(recording, scratch, output, seal)
    check_destination(path)  # The command may have made a file of that name.
    culprit = write_whole(path, builder.parts(), builder.shown())

    advice = [
        f"The command also ran Python {other.release}, which this pack does not serve."
        for other in others
    ]
    if running:
        advice.append(
            f"The command left a process running (number {running[0]}), and the pack lacks what "
            "that imports from now on. To record a server, keep it in the foreground."
        )
    if not any(word == NOTE_MODULE for word, _ in builder.contents):
        advice.append("The pack holds no module, since the command imported none from a .py file.")
    if culprit:
        advice.append(f"Not all users can read {culprit}, so neither can they read the pack.")
    if seal and not builder.depths:
        advice.append("Nothing was sealed, since the command imported nothing from those trees.")
    return advice
