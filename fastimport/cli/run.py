"""`fastimport run`: become a command whose Python processes all switch fastimport on."""

import contextlib
import errno
import os
import shutil
import signal
from argparse import Namespace

import fastimport
from fastimport import _settings
from fastimport._api import open_cache
from fastimport.cli import Failure

BOOT = os.path.join(os.path.dirname(fastimport.__file__), "_boot")


def path_list(directories: list[str], variable: str) -> str:
    for directory in directories:
        if os.pathsep in directory:
            raise Failure(
                f"{directory!r} cannot go into {variable}, since it contains {os.pathsep!r}; "
                "rename it, or reach it through a symbolic link"
            )
    return os.pathsep.join(directories)


def environment(frozen: list[str], cache: str | None) -> dict[str, str]:
    """Return this environment, with fastimport on and these settings in place of its own."""
    variables = dict(os.environ, FASTIMPORT="1")
    others = variables.get("PYTHONPATH")
    variables["PYTHONPATH"] = path_list([BOOT], "PYTHONPATH") + (
        os.pathsep + others if others else ""
    )
    # Made absolute here, since children may start in other directories.
    roots = frozen or _settings.frozen_variable([])
    if roots and isinstance(roots, list):
        variables["FASTIMPORT_FROZEN"] = path_list(roots, "FASTIMPORT_FROZEN")
    if cache is not None:
        variables["FASTIMPORT_CACHE"] = open_cache(cache).directory
    elif inherited := _settings.cache_variable(None):
        variables["FASTIMPORT_CACHE"] = inherited
    return variables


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
    if _settings.vetoed():
        _settings.complain("FASTIMPORT=0 is set, so the command runs without fastimport")
        variables = dict(os.environ)
    else:
        variables = environment(options.frozen, options.cache)
    try:
        return become(options.command, variables)
    except (OSError, ValueError) as error:
        raise cannot_start(options.command, error) from None
