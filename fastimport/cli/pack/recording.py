"""Running a command, and reading what its Python processes noted down."""

import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from fastimport import _core
from fastimport.cli import Failure
from fastimport.cli.environment import BOOT, environment
from fastimport.cli.run import cannot_start, located, undo_locale_coercion

GRACE = 2  # seconds for a command to answer a signal that its whole group may have had


@dataclass
class Recording:
    """The notes of one kind of interpreter, in order. _core/stores/journal.py has their words."""

    kind: tuple[bytes, int]  # the magic number and the -O level
    notes: list[tuple[str, str]]

    def noted(self, word: str) -> list[str]:
        return [text for each, text in self.notes if each == word]

    @property
    def release(self) -> str:
        return self.noted("python")[0].partition(" ")[0]

    @property
    def executable(self) -> str:
        return self.noted("python")[0].partition(" ")[2]


def read_journal(path: Path) -> Recording:
    magic, optimize = path.stem.split("-")
    lines = dict.fromkeys(os.fsdecode(path.read_bytes()).split("\0")[:-1])
    notes = [(word, text) for word, _, text in (line.partition(" ") for line in lines)]
    theirs = [note for note in notes if not note[1].startswith(BOOT)]
    return Recording((bytes.fromhex(magic), int(optimize)), theirs)


def is_foreground() -> bool:
    """Say whether a Ctrl-C that we got has reached the command too."""
    if os.name != "posix":
        return True
    try:
        with open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def wait_for(child: "subprocess.Popen[bytes]") -> bool:
    """Wait until the command has ended, and say whether it was stopped with Ctrl-C."""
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


def record(command: list[str], directory: str) -> list[Recording]:
    """Return a recording for each kind of interpreter, that with the most modules first."""
    if _core.is_vetoed():
        raise Failure("FASTIMPORT=0 is set, so nothing would be recorded; unset it")
    undo_locale_coercion()
    variables = environment({"cache": None, "pack": None})
    try:
        child = subprocess.Popen(
            located(command), env=variables | {_core.RECORDING_VARIABLE: directory}
        )
    except (OSError, ValueError) as error:
        raise cannot_start(command, error) from None
    try:
        interrupted = wait_for(child)
    finally:
        child.terminate()
    if child.returncode and not interrupted:
        exit_code = child.returncode if child.returncode > 0 else 128 - child.returncode
        raise Failure(
            f"the command failed with exit code {exit_code}; no pack was written", exit_code
        )
    recordings = list(map(read_journal, Path(directory).glob("*.journal")))
    if not recordings:
        raise Failure(
            "no Python process was recorded, so no pack was written. It needs CPython 3.11 to "
            "3.15, started without -E, -I or -S"
        )
    return sorted(recordings, key=lambda each: -len(each.noted("module")))
