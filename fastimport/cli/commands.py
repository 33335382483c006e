"""The user's command: as it was typed, finding it, starting it and waiting for it."""

# `fastimport run` waits for each import here, so the costly ones wait until they are needed.
import os
import sys

from fastimport.cli import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

GRACE = 2  # seconds for a command to answer a signal that its whole group may have had
CMD = ["cmd.exe", "/d", "/s", "/c"]
TOOL_RECEIPTS = ("pipx_metadata.json", "uv-receipt.toml")


def users_python() -> str:
    """Return this interpreter, unless pipx or uv has made it for fastimport alone."""
    is_tool = any(os.path.exists(os.path.join(sys.prefix, name)) for name in TOOL_RECEIPTS)
    return ("python3" if os.name == "posix" else "python") if is_tool else sys.executable


def is_bare_script(name: str) -> bool:
    """Say whether this is a file that the system cannot start by itself."""
    import shutil

    return os.path.isfile(name) and (os.name != "posix" or not shutil.which(name))


def as_meant(command: list[str]) -> list[str]:
    """Complete `app.py` and `-m package`, and take a quoted command apart."""
    first = command[0]
    is_script = os.path.normcase(first).endswith((".py", ".pyz"))
    if first.startswith("-") or (is_script and is_bare_script(first)):
        return [users_python(), *command]
    name, is_assignment, _ = first.partition("=")
    if is_assignment and name.isidentifier() and command[1:] and os.name == "posix":
        rest = as_meant(command[1:])
        return ["env", first, *rest[rest[0] == "env" :]]
    if command[1:] or len(first.split()) < 2 or os.path.exists(first):
        return command
    import shutil

    from fastimport.cli import shell

    if shutil.which(first):
        return command
    try:
        words = shell.split(first)
    except ValueError as error:
        raise Failure(f"cannot read the command {first!r}: {str(error).lower()}", 2) from None
    if not shell.has_syntax(first):
        return as_meant(words)
    completion = [shell.quote(word, f'"{word}"') for word in as_meant([words[0], ""])[:-2]]
    return [*(["/bin/sh", "-c"] if os.name == "posix" else CMD), " ".join([*completion, first])]


def located(command: list[str]) -> list[str] | str:
    """Look the program up as a shell would. Windows tries our base interpreter's folder first."""
    import shutil

    program = shutil.which(command[0])
    if program is None and not os.path.dirname(command[0]):
        raise FileNotFoundError(command[0])
    program = program or command[0]
    # cmd.exe would misread the way in which subprocess quotes a list.
    if os.name == "nt" and command[:-1] == CMD:
        return f'"{program}" {" ".join(CMD[1:])} "{command[-1]}"'
    if os.name == "nt" and program.lower().endswith((".bat", ".cmd")):
        from fastimport.cli import shell

        return shell.batch_call([program, *command[1:]])
    return [program, *command[1:]]


def cannot_start(command: list[str], error: OSError | ValueError) -> Failure:
    """Explain, with the exit code that a shell would give."""
    import shutil

    if isinstance(error, FileNotFoundError) and shutil.which(command[0]):
        return Failure(f"cannot run {command[0]!r}: the interpreter on its #! line is missing", 127)
    if isinstance(error, FileNotFoundError) and command[0].endswith(".py"):
        return Failure(f"there is no file {command[0]!r} in {os.getcwd()} or on PATH", 127)
    if isinstance(error, (FileNotFoundError, ValueError)):
        return Failure(f"{command[0]!r}: command not found; check its spelling and PATH", 127)
    remedy = "make it executable, or " * (os.name == "posix")
    remedy += "put its interpreter first: python FILE"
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


def is_foreground() -> bool:
    """Say whether a Ctrl-C that we got has reached the command too."""
    if os.name != "posix":
        return True
    try:
        with open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def wait_for(child: "Popen[bytes]") -> bool:
    """Wait until the command has ended, and say whether it was stopped with Ctrl-C."""
    import signal
    import subprocess

    interrupted, patience = False, None
    while child.returncode is None:
        try:
            child.wait(patience)
        except KeyboardInterrupt:
            interrupted, patience = True, None if is_foreground() else GRACE
        except subprocess.TimeoutExpired:
            child.send_signal(signal.SIGINT)
            patience = None
    return interrupted


def run_once(command: list[str], variables: dict[str, str], **streams: "Any") -> int | None:
    """Return the exit code that a shell would give, or None if it was stopped with Ctrl-C."""
    import subprocess

    try:
        child = subprocess.Popen(located(command), env=variables, **streams)
    except (OSError, ValueError) as error:
        raise cannot_start(command, error) from None
    try:
        if wait_for(child):
            return None
    finally:
        child.terminate()
    return child.returncode if child.returncode >= 0 else 128 - child.returncode
