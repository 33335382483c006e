"""The `fastimport` command. Nothing here is loaded at start-up."""

import os
import sys

import fastimport
from fastimport import _running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SimpleNamespace: "Any" = type(sys.implementation)  # Importing it would search the whole path.


class Failure(Exception):
    """Something the user can put right. The message names the cause and the remedy."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def search_path() -> list[str]:
    """Return sys.path as `python -c` would have it."""
    return sys.path if sys.flags.safe_path else ["", *sys.path]


def choose(arguments: list[str]) -> "tuple[Callable[[Any], int], Any]":
    """Return the function that carries out the command, and its options."""
    # For these two, loading argparse would take longer than all the rest.
    if arguments in (["status"], ["status", "--json"]):
        from fastimport.cli.status import status

        return status, SimpleNamespace(json="--json" in arguments)
    if arguments[:1] == ["run"]:
        from fastimport.cli.run import plain_options, run

        if options := plain_options(arguments[1:]):
            return run, options
    from fastimport.cli.arguments import parse

    return parse(arguments)


def is_broken_pipe(error: Exception) -> bool:
    """On Windows, writing to one is an invalid argument, with no name of a file."""
    is_bare = type(error) is OSError and error.filename is None and error.errno == 22
    return isinstance(error, BrokenPipeError) or (os.name == "nt" and is_bare)


def main() -> int:
    if not sys.flags.safe_path:
        del sys.path[0]  # This script's directory, or under -m one that may shadow the stdlib.
    if _running.switch("FASTIMPORT_STATS"):  # That report is about the user's program.
        _running.optional.load().exit_report.cancelled = True
    # Where this command is needed, its own imports are slow too.
    borrow = not fastimport.is_enabled() and "finder" not in fastimport.obstacles()
    if borrow:
        fastimport.enable(frozen=True, cache=False, pack=False)
    sys.stdout = sys.stdout or open(os.devnull, "w")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            command, options = choose(sys.argv[1:])
        finally:
            if borrow:
                fastimport.disable()
        exit_code = command(options)
        print(end="", flush=True)
    except (Failure, OSError) as error:
        if is_broken_pipe(error):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the flush at exit fails again.
            return 141
        print(f"fastimport: {error}", file=sys.stderr)
        exit_code = getattr(error, "exit_code", 1)
    except KeyboardInterrupt:
        return 130
    # Windows has codes of 32 bits, as after Ctrl-C, and sys.exit() may take only a signed one.
    return exit_code - 2**32 if exit_code >= 2**31 else exit_code
