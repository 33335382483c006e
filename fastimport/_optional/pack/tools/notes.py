"""Reading what a command's Python processes noted down."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import fastimport
from fastimport._core.settings import RECORDING_VARIABLE
from fastimport._optional.pack.contents import HOME, name_in_pack, plain
from fastimport._optional.pack.recorder import (
    COMPLETE_MARKER,
    NOTE_BUILD,
    NOTE_MODULE,
    NOTE_ORIGIN,
    NOTE_PROCESS,
    NOTE_PYTHON,
)

OUR_SITECUSTOMIZE = os.path.join(os.path.dirname(fastimport.__file__), "_boot")
QUIET_SECONDS, MOST_SECONDS = 3, 60  # to wait for processes that outlive the command


@dataclass
class Recording:
    """The notes of one kind of interpreter, in order. recorder.py has their words."""

    kind: tuple[bytes, int]  # the magic number and the -O level
    notes: list[tuple[str, str]]
    depths: dict[tuple[str, str], int] = field(default_factory=dict)  # modules running at each

    def noted(self, word: str) -> list[str]:
        return [text for each, text in self.notes if each == word]

    def respelled(self, home: str) -> "Recording":
        """Spell a directory in one way. Windows takes any letter case, and a pack has one name."""

        def respell(note: tuple[str, str]) -> tuple[str, str]:
            word, text = note
            name = name_in_pack(text.rstrip(os.sep), home)
            return note if name is None else (word, plain(home + name.removeprefix(HOME)))

        depths = {respell(note): depth for note, depth in self.depths.items()}
        return Recording(self.kind, list(map(respell, self.notes)), depths)

    def origins(self) -> dict[str, list[str]]:
        """Return the files whose text may show in each cache entry, by the entry's key."""
        found: dict[str, list[str]] = {}
        for key, _, path in (text.partition(" ") for text in self.noted(NOTE_ORIGIN)):
            found.setdefault(key, []).append(path)
        return found

    @property
    def release(self) -> str:
        return self.noted(NOTE_PYTHON)[0].partition(" ")[0]

    @property
    def executable(self) -> str:
        return self.noted(NOTE_PYTHON)[0].partition(" ")[2]


def read_notes(kind: str, notes: bytes) -> Recording:
    magic, optimize = kind.split("-")
    depths: dict[tuple[str, str], int] = {}
    for line in os.fsdecode(notes).split("\0")[:-1]:
        word, depth, text = line.split(" ", 2)
        if word != NOTE_BUILD:  # Windows takes both slashes, and the finder mixes them.
            text = text.replace("/", os.sep)
        if not text.startswith(OUR_SITECUSTOMIZE):
            depths.setdefault((word, text), int(depth))
    return Recording((bytes.fromhex(magic), int(optimize)), list(depths), depths)


def still_running(directory: str) -> list[str]:
    """Return the numbers of the command's processes that are alive. Only Linux can tell."""
    variable = os.fsencode(f"{RECORDING_VARIABLE}={directory}\0")
    # A process that sets its title overwrites its environment.
    noted = {number for each in recordings_in(directory) for number in each.noted(NOTE_PROCESS)}
    found = []
    for number in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with contextlib.suppress(OSError):
            variables = Path("/proc", number, "environ").read_bytes()  # A zombie has none.
            if variable in variables or (variables and number in noted):
                found.append(number)
    return found


def wait_for_daemons(directory: str) -> list[str]:
    """Wait while processes that the command has left behind import. Return those that live on."""
    start = last_news = time.monotonic()
    size, running = 0, []
    with contextlib.suppress(KeyboardInterrupt):
        # Twice, since a daemon forks and exits, and one look could miss both processes.
        while running := still_running(directory) or still_running(directory):
            before, size = size, sum(each.stat().st_size for each in note_files(directory))
            now = time.monotonic()
            last_news = now if size != before else last_news
            if now > min(last_news + QUIET_SECONDS, start + MOST_SECONDS):
                break
            time.sleep(0.05)
    return running


def note_files(directory: str) -> list[Path]:
    return list(Path(directory).glob("*.notes"))


def recordings_in(directory: str) -> list[Recording]:
    by_kind: dict[str, list[bytes]] = {}
    for path in sorted(note_files(directory), key=os.path.getctime):  # On Windows, as created.
        whole, end, _ = path.read_bytes().rpartition(b"\0")  # A writer may have been killed.
        by_kind.setdefault(path.name.partition(".")[0], []).append(whole + end)
    return [read_notes(kind, b"".join(notes)) for kind, notes in by_kind.items()]


def record(
    run: Callable[[dict[str, str]], None], directory: str
) -> tuple[list[Recording], list[str]]:
    """Return a recording for each kind of interpreter, and the processes that are still running.

    *run* runs the command with more variables. The recording with the most modules comes first.
    """
    mark = Path(directory, COMPLETE_MARKER)
    mark.touch()
    run({RECORDING_VARIABLE: directory, "FASTIMPORT_CACHE_SIZE": "1T"})
    running = wait_for_daemons(directory)
    recordings = [each for each in recordings_in(directory) if each.noted(NOTE_PYTHON)]
    if not mark.exists():
        raise OSError(
            f"the command could not write all its notes to {os.path.dirname(directory)}, so no "
            "pack was written. If that disk is full, name another directory in TMPDIR"
        )
    if not recordings:
        raise OSError(
            "no Python process was recorded, so no pack was written. It needs CPython 3.11 to "
            "3.15, started without -E, -I or -S"
        )
    return sorted(recordings, key=lambda each: -len(each.noted(NOTE_MODULE))), running
