"""`fastimport pack create`."""

import os
import signal
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from fastimport import _core
from fastimport.cli import Failure
from fastimport.cli.output import print_advice
from fastimport.cli.pack.building import Builder
from fastimport.cli.pack.inspection import print_summary, slowdowns, summary
from fastimport.cli.pack.privacy import allowed_readers
from fastimport.cli.pack.recording import record


def check_destination(path: Path) -> None:
    """Fail before the command runs, and never replace what is not a pack."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK | os.X_OK):
        raise Failure(
            f"cannot write {path}: {path.parent} is not a directory that you can write to"
        )
    if path.is_file():
        with path.open("rb") as file:
            if not (head := file.read(4)) or _core.looks_like_pack(head):
                return
    if path.exists():
        raise Failure(f"{path} exists and is not a pack; delete it, or choose another name")


def check_mount(directory: Path) -> None:
    """Fail before the command runs, where the pack would be refused."""
    with tempfile.NamedTemporaryFile(dir=directory) as probe:
        if os.name == "posix" and os.fstat(probe.fileno()).st_mode & 0o002:
            reason = f"any user could write to a pack in {directory}, so it would be refused"
            raise Failure(f"{reason}: {_core.OPEN_MOUNT}")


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
        raise Failure(
            f"not all users can read {culprit}, but the mount of {os.path.dirname(file)} would "
            "show them the pack; write it to another file system"
        )
    return culprit


def create(options: Namespace) -> int:
    path = Path(options.output)
    check_destination(path)
    check_mount(path.parent)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # to clean up
    with tempfile.TemporaryDirectory(prefix="fastimport-", ignore_cleanup_errors=True) as scratch:
        (recording, *others), running = record(options.command, scratch)
        builder = Builder(recording, scratch, options.output, options.seal)
    check_destination(path)  # The command may have made a file of that name.
    culprit = write_whole(path, builder.parts(), builder.shown())
    pack = _core.Pack(options.output)
    print_summary(report := summary(pack))

    advice = [
        f"The command also ran Python {other.release}, which this pack does not serve."
        for other in others
    ]
    if running:
        advice.append(
            f"The command left a process running (number {running[0]}), and the pack lacks what "
            "that imports from now on. To record a server, keep it in the foreground."
        )
    if not report["modules"]:
        advice.append("The pack holds no module, since the command imported none from a .py file.")
    if culprit:
        advice.append(f"Not all users can read {culprit}, so neither can they read the pack.")
    if options.seal and not builder.depths:
        advice.append("Nothing was sealed, since the command imported nothing from those trees.")
    print_advice(advice + slowdowns(pack))
    return 0
