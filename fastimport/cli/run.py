"""`fastimport run`: become a command whose Python processes all switch fastimport on."""

# Each import here delays the command, so the costly ones wait until they are needed.
import errno
import os

from fastimport import _core
from fastimport.cli import Failure, SimpleNamespace
from fastimport.cli.environment import environment, given_settings, option, stock_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from argparse import Namespace
else:
    import _signal as signal


def plain_options(arguments: list[str]) -> "Namespace | None":
    """Read `[--OPTION VALUE]... -- COMMAND`. Any other form, and any error, is left to argparse."""
    names = {option(setting.name): setting.name for setting in _core.SETTINGS}
    given: dict[str, list[str]] = {}
    while arguments[1:] and arguments[0] in names and not arguments[1].startswith("-"):
        given.setdefault(names[arguments[0]], []).append(arguments[1])
        arguments = arguments[2:]
    if not arguments[1:] or arguments[0] != "--":
        return None
    try:
        return SimpleNamespace(settings=given_settings(given), command=arguments[1:])
    except ValueError:
        return None


def located(command: list[str]) -> list[str]:
    """Look the program up as a shell would. Windows tries our base interpreter's folder first."""
    import shutil

    program = shutil.which(command[0])
    if program is None and not os.path.dirname(command[0]):
        raise FileNotFoundError(command[0])
    return [program or command[0], *command[1:]]


def cannot_start(command: list[str], error: OSError | ValueError) -> Failure:
    """Explain, with the exit code that a shell would give."""
    import shutil

    if isinstance(error, FileNotFoundError) and shutil.which(command[0]):
        return Failure(f"cannot run {command[0]!r}: the interpreter on its #! line is missing", 127)
    if isinstance(error, (FileNotFoundError, ValueError)):
        return Failure(f"{command[0]!r}: command not found; check its spelling and PATH", 127)
    remedy = "make it executable, or put its interpreter first: python FILE"
    return Failure(f"cannot run {command[0]!r}: {error.strerror}; {remedy}", 126)


def undo_locale_coercion() -> None:
    """In the C locale, Python has set LC_CTYPE for itself. The command must not inherit that."""
    try:
        with open("/proc/self/environ", "rb") as original:
            variables = original.read().split(b"\0")
    except OSError:
        return
    os.environ.pop("LC_CTYPE", None)
    for item in reversed(variables):
        if item.startswith(b"LC_CTYPE="):
            os.environ["LC_CTYPE"] = os.fsdecode(item.partition(b"=")[2])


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


def run(options: "Namespace") -> int:
    undo_locale_coercion()
    if _core.is_vetoed():
        _core.complain("FASTIMPORT=0 is set, so the command runs without fastimport")
        variables = stock_environment()
    else:
        variables = environment(options.settings)
    try:
        return become(options.command, variables)
    except (OSError, ValueError) as error:
        raise cannot_start(options.command, error) from None
