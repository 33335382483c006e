"""`fastimport run`: become a command whose Python processes all switch fastimport on."""

import contextlib
import errno
import os
import shutil
import signal
from argparse import Namespace

from fastimport import _core
from fastimport.cli import Failure
from fastimport.cli.environment import environment


def located(command: list[str]) -> list[str]:
    """Look the program up as a shell would. Windows tries our base interpreter's folder first."""
    program = shutil.which(command[0])
    if program is None and not os.path.dirname(command[0]):
        raise FileNotFoundError(command[0])
    return [program or command[0], *command[1:]]


def cannot_start(command: list[str], error: OSError | ValueError) -> Failure:
    """Explain, with the exit code that a shell would give."""
    if isinstance(error, FileNotFoundError) and shutil.which(command[0]):
        return Failure(f"cannot run {command[0]!r}: the interpreter on its #! line is missing", 127)
    if isinstance(error, (FileNotFoundError, ValueError)):
        return Failure(f"{command[0]!r}: command not found; check its spelling and PATH", 127)
    remedy = "make it executable, or put its interpreter first: python FILE"
    return Failure(f"cannot run {command[0]!r}: {error.strerror}; {remedy}", 126)


def undo_locale_coercion() -> None:
    """In the C locale, Python has set LC_CTYPE for itself. The command must not inherit that."""
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as original:
        settings = [item for item in original.read().split(b"\0") if item.startswith(b"LC_CTYPE=")]
        os.environ.pop("LC_CTYPE", None)
        if settings:
            os.environ["LC_CTYPE"] = os.fsdecode(settings[0].partition(b"=")[2])


def become(command: list[str], variables: dict[str, str]) -> int:
    if os.name != "posix":  # There exec does not wait for the new process.
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call(located(command), env=variables)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, variables)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # As in a shell, a script without a #! line is a shell script.
    os.execve("/bin/sh", ["sh", *located(command)], variables)


def run(options: Namespace) -> int:
    undo_locale_coercion()
    if _core.is_vetoed():
        _core.complain("FASTIMPORT=0 is set, so the command runs without fastimport")
        variables = dict(os.environ)
    else:
        variables = environment(options.settings)
    try:
        return become(options.command, variables)
    except (OSError, ValueError) as error:
        raise cannot_start(options.command, error) from None
