"""Choosing the steps of a run from its notes: those that belong to the environment."""

import functools
import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastimport._optional.pack.contents import plain
from fastimport._optional.pack.recorder import (
    NOTE_DIRECTORY,
    NOTE_ENTRY,
    NOTE_HOME,
    NOTE_METADATA,
    NOTE_MODULE,
    NOTE_PATH_ENTRY,
    NOTE_PREFIX,
)
from fastimport._optional.pack.tools.notes import Recording
from fastimport._optional.pack.tools.plans import IMPLIED, IN_PACK, Step
from fastimport._optional.pack.touches import (
    LIBRARY_BLOCK,
    NOTE_BLOCK,
    NOTE_LIST,
    NOTE_READ,
    NOTE_STAT,
)

LARGEST_READ = 1 << 20  # of a data file, and in one step


def is_installed(entry: str) -> bool:
    """An .egg-info does not count, since an editable install leaves one in the user's project."""
    return plain(entry).endswith("-packages") or bool(glob.glob("*.dist-info", root_dir=entry))


class Environment:
    """Tells the installation's files from a user's own data, whose names must stay out."""

    def __init__(self, recording: Recording, sources: Iterable[bytes]) -> None:
        homes = [Path(home).resolve() for home in recording.noted(NOTE_HOME)]

        def holds_no_home(directory: str) -> bool:
            real = Path(directory).resolve()
            return not any(home.is_relative_to(real) for home in homes)

        entries = filter(is_installed, recording.noted(NOTE_PATH_ENTRY))
        roots = [entry for entry in entries if entry.endswith("-packages") or holds_no_home(entry)]
        # `python -m venv .` makes a prefix of a project's directory.
        prefixes = [
            each for each in recording.noted(NOTE_PREFIX) if Path(each).resolve() not in homes
        ]
        roots += [
            os.path.join(each, name) for each in prefixes for name in ("lib", "lib64", "share")
        ]
        spellings = (os.path.normpath, os.path.realpath)
        self.roots = {spell(root) for root in roots for spell in spellings}
        self.sources = sources
        self.linked_libraries: set[str] = set()

    def holds(self, path: str) -> bool:
        while path not in self.roots and path != (parent := os.path.dirname(path)):
            path = parent
        return path in self.roots

    @functools.cached_property
    def words(self) -> set[bytes]:
        return {word for source in self.sources for word in re.findall(rb"[^\W_]+", source)}

    def is_spelled_in_source(self, name: str) -> bool:
        """A name that no file has, and no source spells out, may have been made from a secret."""
        words = re.findall(rb"[^\W_]+", os.fsencode(name))
        return name.isascii() and self.words.issuperset(words)

    def steps_for_file(self, word: str, path: str, depth: int) -> Iterator[Step]:
        path = os.path.normpath(path)
        if not self.holds(path):
            return
        if word == NOTE_READ and os.path.isfile(path):
            yield Step(word, path, depth, 0, LARGEST_READ)
        elif word == NOTE_LIST and os.path.isdir(path):
            yield Step(word, path, depth)
        elif os.path.lexists(path):
            if path.endswith(".so"):
                self.linked_libraries.add(os.path.realpath(path))
            yield Step(NOTE_STAT, path, depth)
        else:
            while not os.path.lexists(os.path.dirname(path)):
                path = os.path.dirname(path)
            if self.holds(os.path.dirname(path)) and self.is_spelled_in_source(
                os.path.basename(path)
            ):
                yield Step(NOTE_STAT, path, depth)

    def steps_for_block(self, text: str, depth: int) -> Iterator[Step]:
        number, _, path = text.partition(" ")
        if (self.holds(path) or path in self.linked_libraries) and os.path.isfile(path):
            for link in links_in(os.path.dirname(path)).get(path, ()):  # such as libz.so.1
                yield Step(NOTE_STAT, link, depth)
            yield Step(NOTE_BLOCK, path, depth, int(number) * LIBRARY_BLOCK, LIBRARY_BLOCK)


@functools.cache
def links_in(directory: str) -> dict[str, list[str]]:
    """Return the symbolic links in a directory, by their targets."""
    found: dict[str, list[str]] = {}
    for entry in os.scandir(directory) if os.access(directory, os.R_OK) else ():
        if entry.is_symlink():
            found.setdefault(os.path.realpath(entry), []).append(entry.path)
    return found


def pieces_noted(word: str, text: str) -> Iterator[tuple[str, str]]:
    """Yield the word and the path or key of each piece of the pack that a note asks for."""
    if word == NOTE_ENTRY:
        yield word, text
    elif word == NOTE_DIRECTORY and os.path.isabs(text):
        yield word, plain(text)
    elif word in (NOTE_MODULE, NOTE_METADATA) and os.path.isabs(text):
        yield from [(NOTE_DIRECTORY, plain(os.path.dirname(text))), (word, text)]


def steps_of(recording: Recording, sources: Iterable[bytes]) -> list[Step]:
    """Return a run's steps, each once. *sources* are those of its modules."""
    environment = Environment(recording, sources)
    steps: dict[tuple[str, str, int], Step] = {}
    for word, text in recording.notes:
        depth = recording.depths.get((word, text), 0)
        found: Iterable[Step] = ()
        if word in IN_PACK:
            found = [Step(*piece, depth) for piece in pieces_noted(word, text)]
        elif word == NOTE_BLOCK:
            found = environment.steps_for_block(text, depth)
        elif word in (NOTE_STAT, NOTE_LIST, NOTE_READ):
            found = environment.steps_for_file(word, text, depth)
        for step in found:
            steps.setdefault((step.word, step.path, step.offset), step)
    return with_blocks_joined(steps.values())


def with_blocks_joined(steps: Iterable[Step]) -> list[Step]:
    joined: list[Step] = []
    for step in steps:
        last = joined[-1] if joined else None
        is_next = last and (last.word, last.path, last.offset + last.size) == (
            NOTE_BLOCK,
            step.path,
            step.offset,
        )
        if last and is_next and last.size < LARGEST_READ:
            joined[-1] = last._replace(size=last.size + step.size)
        else:
            joined.append(step)
    return joined


def still_applies(step: Step) -> bool:
    """Say whether a step of an earlier run is worth keeping. The builder judges the pieces."""
    if step.word == NOTE_STAT:
        return os.path.isdir(os.path.dirname(step.path))
    return step.word in IN_PACK or (step.word != IMPLIED and os.path.exists(step.path))
