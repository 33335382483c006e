"""Running a command, and reading what its Python processes noted down."""

import os
from dataclasses import dataclass
from pathlib import Path

from fastimport import _core
from fastimport.cli import Failure
from fastimport.cli.commands import run_once, undo_locale_coercion
from fastimport.cli.environment import BOOT, environment


@dataclass
class Recording:
    """The notes of one kind of interpreter, in order. _core/stores/journal.py has their words."""

    kind: tuple[bytes, int]  # the magic number and the -O level
    notes: list[tuple[str, str]]

    def noted(self, word: str) -> list[str]:
        return [text for each, text in self.notes if each == word]

    def origins(self) -> dict[str, list[str]]:
        """Return the files whose text may show in each cache entry, by the entry's key."""
        found: dict[str, list[str]] = {}
        for key, _, path in (text.partition(" ") for text in self.noted("origin")):
            found.setdefault(key, []).append(path)
        return found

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


def record(command: list[str], directory: str) -> list[Recording]:
    """Return a recording for each kind of interpreter, that with the most modules first."""
    if _core.is_vetoed():
        raise Failure("FASTIMPORT=0 is set, so nothing would be recorded; unset it")
    undo_locale_coercion()
    variables = environment({"cache": None, "pack": None})
    if exit_code := run_once(command, variables | {_core.RECORDING_VARIABLE: directory}):
        reason = f"the command failed with exit code {exit_code}; no pack was written"
        raise Failure(reason, exit_code)
    recordings = list(map(read_journal, Path(directory).glob("*.journal")))
    if not recordings:
        raise Failure(
            "no Python process was recorded, so no pack was written. It needs CPython 3.11 to "
            "3.15, started without -E, -I or -S"
        )
    return sorted(recordings, key=lambda each: -len(each.noted("module")))
