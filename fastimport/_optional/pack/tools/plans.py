"""A run's plan, as csrc/reader.c parses it, and where each module comes in it."""

import os
import struct
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fastimport._optional.pack.recorder import (
    NOTE_DIRECTORY,
    NOTE_ENTRY,
    NOTE_METADATA,
    NOTE_MODULE,
)
from fastimport._optional.pack.touches import NOTE_BLOCK, NOTE_LIST, NOTE_READ, NOTE_STAT

if TYPE_CHECKING:
    from fastimport._optional.pack.read_ahead import PlaceInRun

# Actions, word, depth, bytes shared with the last name, number of other bytes, and a range.
STEP_HEADER = struct.Struct("<BBHHHQI")
STAT, LIST, READ, PIECE, REFRESH = 1, 2, 4, 8, 16
IN_PACK = (NOTE_DIRECTORY, NOTE_MODULE, NOTE_METADATA, NOTE_ENTRY)
IMPLIED = "implied"  # a name that the import of a checked directory looks for
WORDS = (*IN_PACK, NOTE_STAT, NOTE_LIST, NOTE_READ, NOTE_BLOCK, IMPLIED)
# A program that skips a few modules of a run still gets the files that the run read after them.
MODULES_AHEAD = 8
LONGEST_NAME = 4095


class Step(NamedTuple):
    word: str
    path: str  # or the key of an entry
    depth: int  # how many modules were running, with its own
    offset: int = 0
    size: int = 0
    actions: int = 0


def encode(steps: list[Step]) -> bytes:
    parts, last = [], b""
    for step in steps:
        name = os.fsencode(step.path)[:LONGEST_NAME]
        shared = len(name)
        while not last.startswith(name[:shared]):
            shared = name.rfind(os.sep.encode(), 0, shared - 1) + 1
        kind = step.actions, WORDS.index(step.word), min(step.depth, 0xFFFF)
        parts += [STEP_HEADER.pack(*kind, shared, len(name) - shared, step.offset, step.size)]
        parts += [name[shared:]]
        last = name
    return b"".join(parts)


def decode(plan: bytes) -> Iterator[Step]:
    position, name = 0, b""
    while position < len(plan):
        actions, word, depth, shared, more, offset, size = STEP_HEADER.unpack_from(plan, position)
        position += STEP_HEADER.size + more
        name = name[:shared] + plan[position - more : position]
        yield Step(WORDS[word], os.fsdecode(name), depth, offset, size, actions)


def places_in(steps: list[Step], run: int) -> "Iterator[tuple[Step, PlaceInRun]]":
    """Yield each module and directory, with what read_ahead.py needs to follow a program to it."""
    ends = ends_of_imports(steps)
    earlier = sum(step.word == NOTE_MODULE for step in steps)
    later_modules, next_other = deque([len(steps)], MODULES_AHEAD), len(steps)
    detours, detour = set(detours_in(steps)), len(steps)
    for index, step in reversed(list(enumerate(steps))):
        if step.word == NOTE_MODULE:
            earlier -= 1
            yield step, (run, earlier, index, ends[index], later_modules[0], detour)
            later_modules.append(index)
        elif step.word == NOTE_DIRECTORY:  # The entries of a path come one after another.
            yield step, (run, earlier, index, next_other, next_other, detour)
        if step.word not in (NOTE_DIRECTORY, IMPLIED):
            next_other = index
        if index in detours:
            detour = index


def detours_in(steps: list[Step]) -> Iterator[int]:
    """Yield the steps that open something outside the packages imported so far.

    A search for plugins does that for each distribution, and a similar program may make none.
    """
    with_modules = {os.path.dirname(step.path) for step in steps if step.word == NOTE_MODULE}
    packages: set[str] = set()
    for index, step in enumerate(steps):
        if step.word == NOTE_MODULE and os.path.basename(step.path) == "__init__.py":
            packages.add(os.path.dirname(step.path))
        elif step.word in (NOTE_LIST, NOTE_READ, NOTE_DIRECTORY) and step.path not in with_modules:
            if packages.isdisjoint(map(str, Path(step.path, "_").parents)):
                yield index


def ends_of_imports(steps: list[Step]) -> dict[int, int]:
    """Return, by the index of each module's step, that of the first step after its import."""
    ends: dict[int, int] = {}
    under_way: list[int] = []
    for index, step in enumerate(steps):
        is_module = step.word == NOTE_MODULE
        importers = step.depth - 1 if is_module else step.depth
        while under_way and steps[under_way[-1]].depth > importers:
            ends[under_way.pop()] = index
        if is_module:
            under_way.append(index)
    return ends | dict.fromkeys(under_way, len(steps))
