"""`fastimport run`: become a command whose Python processes all switch fastimport on."""

# Each import here delays the command, so the costly ones wait until they are needed.
import errno
import os
import sys

from fastimport import _running
from fastimport.cli import SimpleNamespace
from fastimport.cli.commands import as_meant, cannot_start, located, undo_locale_coercion
from fastimport.cli.environment import environment, given_settings, option, stock_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from argparse import Namespace
else:
    import _signal as signal


def plain_options(arguments: list[str]) -> "Namespace | None":
    """Read `[--OPTION VALUE]... -- COMMAND`. Any other form, and any error, is left to argparse."""
    names = {option(setting.name): setting.name for setting in _running.SETTINGS}
    given: dict[str, list[str]] = {}
    while arguments[1:] and arguments[0] in names and not arguments[1].startswith("-"):
        given.setdefault(names[arguments[0]], []).append(arguments[1])
        arguments = arguments[2:]
    if not arguments[1:] or arguments[0] != "--":
        return None
    try:
        return SimpleNamespace(settings=given_settings(given), command=as_meant(arguments[1:]))
    except ValueError:
        return None


def become(command: list[str], variables: dict[str, str]) -> int:
    if sys.platform == "win32":  # There exec does not wait for the new process.
        import subprocess

        for number in (signal.SIGINT, signal.SIGBREAK):  # The console sends the command these too.
            signal.signal(number, lambda *_: None)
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
    if _running.is_vetoed():
        _running.complain("FASTIMPORT=0 is set, so the command runs without fastimport")
        variables = stock_environment()
    else:
        variables = environment(options.settings)
    try:
        return become(options.command, variables)
    except (OSError, ValueError) as error:
        raise cannot_start(options.command, error) from None
