"""`fastimport pack create`."""

import os
import signal
import stat
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from fastimport import _core
from fastimport.cli import Failure
from fastimport.cli.output import print_advice
from fastimport.cli.pack.building import Builder
from fastimport.cli.pack.inspection import print_summary, summary
from fastimport.cli.pack.recording import record


def check_destination(path: Path) -> None:
    """Fail before the command runs, and never replace what is not a pack."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK | os.X_OK):
        raise Failure(
            f"cannot write {path}: {path.parent} is not a directory that you can write to"
        )
    if path.is_file():
        with path.open("rb") as file:
            if _core.PACK_FORMAT.startswith(file.read(3)):
                return
    if path.exists():
        raise Failure(f"{path} exists and is not a pack; delete it, or choose another name")


def allowed_readers(origins: list[str], group: int | None) -> tuple[int, str | None]:
    """Return the read bits that show nobody anything new, and the first path that took one."""
    bits, culprit, seen = 0o044, None, dict[str, tuple[int, bool]]()
    for path in origins:
        try:
            allowed = _core.audience(path, group, seen)
            if os.path.isdir(path):  # Its names show too, which takes more than searching it.
                status = os.stat(path)
                allowed &= _core.readers(status.st_mode, status.st_gid == group)
        except OSError:
            allowed = 0
        if bits & ~allowed:
            bits, culprit = bits & allowed, path
    return bits, culprit


def write_whole(path: Path, parts: list[bytes], origins: list[str]) -> str | None:
    """Write a file whole or not at all. Return the origin that limits its readers, if one does."""
    descriptor, temporary = tempfile.mkstemp(prefix=f"{path.name}.fip-", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(descriptor)
        bits, culprit = 0, None
        if os.name == "posix":
            group = None if _core.has_access_list(temporary) else os.stat(temporary).st_gid
            bits, culprit = allowed_readers(origins, group)
        os.umask(umask := os.umask(0o077))
        os.chmod(temporary, stat.S_IRUSR | stat.S_IWUSR | bits & ~umask)
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise
    return culprit


def create(options: Namespace) -> int:
    path = Path(options.output)
    check_destination(path)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # to clean up
    with tempfile.TemporaryDirectory(prefix="fastimport-", ignore_cleanup_errors=True) as scratch:
        recording, *others = record(options.command, scratch)
        builder = Builder(recording, scratch, options.output, options.seal)
    culprit = write_whole(path, builder.parts(), builder.origins())
    print_summary(summary(_core.Pack(options.output)))

    advice = [
        f"The command also ran Python {other.release}, which this pack does not serve."
        for other in others
    ]
    if culprit:
        advice.append(f"Not all users can read {culprit}, so neither can they read the pack.")
    if options.seal and not builder.depths:
        advice.append("Nothing was sealed, since the command imported nothing from those trees.")
    print_advice(advice)
    return 0
