"""Making a pack's file: where it may go, and writing it whole or not at all."""

import contextlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from fastimport._core.system.permissions import OPEN_MOUNT
from fastimport._optional.pack.file import looks_like_pack
from fastimport._optional.pack.recorder import NOTE_MODULE
from fastimport._optional.pack.tools.building import Builder
from fastimport._optional.pack.tools.layout import Layout
from fastimport._optional.pack.tools.notes import Recording, record
from fastimport._optional.pack.tools.privacy import allowed_readers
from fastimport._optional.pack.tools.reopening import Reopened

Run = Callable[
    [dict[str, str]], None
]  # runs the command with more variables, and raises if it fails
NO_LOCKS = "keep the pack on a file system that has locks, or make it with `pack create`"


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


def write_whole(path: Path, builder: Builder) -> str | None:
    """Write a pack whole or not at all. Return the path that limits its readers, if one does."""
    parts = Layout(builder).parts()
    descriptor, temporary = tempfile.mkstemp(prefix=f"{path.name}.fip-", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            culprit = limit_readers(temporary, builder) if os.name == "posix" else None
            file.writelines(parts)
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise
    return culprit


def keep_readers(file: str, earlier: os.stat_result, shown: list[str]) -> tuple[int, str | None]:
    """Give a pack the readers of the one that it replaces, which no longer knows all it shows."""
    for owner in (earlier.st_uid, -1):
        with contextlib.suppress(PermissionError):
            os.chown(file, owner, earlier.st_gid)
            break
    bits, culprit = allowed_readers(shown, file)
    is_for_another_group = os.stat(file).st_gid != earlier.st_gid
    if is_for_another_group and earlier.st_mode & 0o044 == 0o040:
        raise OSError("you are not in the pack's group, which would lose it; it was left as it is")
    if earlier.st_mode & 0o044 & ~bits:
        raise OSError(
            f"not all who can read the pack can read {culprit}, so it was left as it is; open that "
            "to them, or close the pack with chmod"
        )
    os.chmod(file, earlier.st_mode & (0o644 if is_for_another_group else 0o664))
    return bits, culprit


def limit_readers(file: str, builder: Builder) -> str | None:
    if builder.earlier.status is not None:
        bits, culprit = keep_readers(file, builder.earlier.status, builder.shown())
    else:
        bits, culprit = allowed_readers(builder.shown(), file)
        os.umask(umask := os.umask(0o077))
        os.chmod(file, 0o600 | bits & ~umask)
    if os.stat(file).st_mode & 0o044 & ~bits:
        raise OSError(
            f"not all users can read {culprit}, but the mount of {os.path.dirname(file)} would "
            "show them the pack; write it to another file system"
        )
    return culprit


@contextlib.contextmanager
def one_at_a_time(path: Path) -> Iterator[None]:
    """Keep others from rebuilding a pack meanwhile, since one of the changes would be lost."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    name = f"{path}.fip-lock"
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


def create(output: str, seal: bool | list[str], run: Run) -> list[str]:
    """Record a command in a new pack, and return what the user should know about that."""
    path = Path(output)
    check_destination(path)
    check_mount(path.parent)
    with scratch_directory() as scratch:
        (recording, *others), running = record(run, scratch)
        builder = Builder(recording, scratch, output, seal)
    check_destination(path)  # The command may have made a file of that name.
    return advice_on(builder, write_whole(path, builder), others, running)


def add(file: str, run: Run) -> list[str]:
    """Record a command, and put that into a pack beside the runs that it has."""
    path = real_place(file)
    check_destination(path)
    check_mount(path.parent)
    if is_begun(path):
        Reopened(str(path))  # to fail before the command runs
    with scratch_directory() as scratch:
        recordings, running = record(run, scratch)
        with one_at_a_time(path):
            check_destination(path)
            if is_begun(path):
                pack = Reopened(str(path))
                recording = pack.choose(recordings)
                builder = Builder(recording, scratch, str(path), pack.seal(), pack.contents())
            else:
                builder = Builder(recording := recordings[0], scratch, str(path), False)
            culprit = write_whole(path, builder)
    others = [each for each in recordings if each is not recording]
    return advice_on(builder, culprit, others, running)


def refresh(file: str) -> list[str]:
    """Build a pack anew from the files as they are now, without running anything of theirs."""
    path = real_place(file)
    Reopened(str(path))  # to name the trouble with the pack, and not with its lock
    check_destination(path)
    with one_at_a_time(path), scratch_directory() as scratch:
        pack = Reopened(str(path))
        recording = pack.recording_of_nothing()
        builder = Builder(recording, scratch, str(path), pack.seal(), pack.contents())
        if pack.index["counts"]["module"] and not builder.files(NOTE_MODULE):
            raise OSError(f"none of the modules of {path} is where it was, so it was left as it is")
        return advice_on(builder, write_whole(path, builder), [], [])


def real_place(file: str) -> Path:
    """A link to a pack stays a link."""
    return Path(file).resolve() if os.path.islink(file) else Path(file)


def is_begun(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def scratch_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="fastimport-", ignore_cleanup_errors=True)


def advice_on(
    builder: Builder, culprit: str | None, others: list[Recording], running: list[str]
) -> list[str]:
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
    if dropped := builder.dropped():
        advice.append(
            f"Modules whose files are gone were dropped: {len(dropped)}, such as {dropped[0]}."
        )
    if culprit:
        advice.append(f"Not all users can read {culprit}, so neither can they read the pack.")
    if builder.seal and not builder.depths:
        advice.append("Nothing was sealed, since the command imported nothing from those trees.")
    return advice
