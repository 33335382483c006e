"""Taking a pack apart, so that it can be built anew with another run or with today's files."""

import os
import sys
from dataclasses import dataclass, field

from fastimport._core.patching.importlib_names import LANDMARK
from fastimport._optional.cache.interpreter_identity import PYC_KIND, RELEASE
from fastimport._optional.pack.contents import HOME, UNSEALED, plain
from fastimport._optional.pack.file import number_in
from fastimport._optional.pack.recorder import (
    NOTE_BUILD,
    NOTE_DIRECTORY,
    NOTE_ENTRY,
    NOTE_METADATA,
    NOTE_MODULE,
    NOTE_PATH_ENTRY,
    NOTE_PYC,
    NOTE_PYTHON,
    NOTE_STDLIB,
    pyc_suffix,
)
from fastimport._optional.pack.seals import SealedContents
from fastimport._optional.pack.tools.inspection import directories_in, home_of_trees
from fastimport._optional.pack.tools.notes import Recording
from fastimport._optional.pack.tools.plans import IN_PACK, Step, decode
from fastimport._optional.pack.tools.steps import still_applies


@dataclass
class Earlier:
    """What a new pack takes over from the one that it replaces."""

    notes: list[tuple[str, str]] = field(default_factory=list)
    runs: list[list[Step]] = field(default_factory=list)
    bodies: dict[tuple[str, bytes], bytes] = field(default_factory=dict)  # by path and content hash
    entries: dict[str, bytes] = field(default_factory=dict)
    build: str = ""
    sealed: set[str] = field(default_factory=set)
    status: os.stat_result | None = None  # of its file


class Reopened:
    def __init__(self, path: str) -> None:
        self.pack = SealedContents(path)
        self.index = self.pack.index
        self.home = home_of_trees(self.pack)

    def piece(self, location: bytes) -> bytes:
        piece = self.pack.file.piece(location)
        if piece is None:
            raise OSError(self.pack.file.failure)
        return bytes(piece)

    def seal(self) -> bool | list[str]:
        """Return the seal, with its trees where they are now."""

        def moved(root: str) -> str:
            old = [home for home in self.index["homes"] if (root + os.sep).startswith(home)]
            return plain(self.home + root[len(old[0]) :]) if old else root

        seal = self.index["seal"]
        return list(map(moved, seal)) if isinstance(seal, list) else seal

    def contents(self) -> Earlier:
        earlier = Earlier(build=self.index.get("build", ""))
        earlier.status = os.stat(self.pack.file.path)
        located = []
        for directory in directories_in(self.pack, self.home):
            earlier.notes.append((NOTE_DIRECTORY, directory.path))
            if directory.depth != UNSEALED:
                earlier.sealed.add(directory.path)
            if directory.depth == 0:
                earlier.notes.append((NOTE_PATH_ENTRY, directory.path))
            if directory.depth == 0 and LANDMARK in directory.names:
                earlier.notes.append((NOTE_STDLIB, directory.path))
            is_metadata = directory.path.lower().endswith("-info")
            for name, (location, _, content_hash) in directory.files.items():
                path = os.path.join(directory.path, name)
                located.append((location, NOTE_METADATA if is_metadata else NOTE_MODULE, path))
                earlier.bodies[path, content_hash] = self.piece(location)
        for key, location in self.index["entries"].items():
            located.append((location, NOTE_ENTRY, key.hex()))
            earlier.entries[key.hex()] = self.piece(location)
        if self.pack.file.failure:
            raise OSError(self.pack.file.failure)
        located.sort(key=lambda each: number_in(each[0][:8]))
        earlier.runs = list(map(self.steps_in, self.index.get("plans", [])))
        # The runs come first, since they have the directories in their order of use.
        noted = [step[:2] for steps in earlier.runs for step in steps if step.word in IN_PACK]
        earlier.notes = noted + [(word, text) for _, word, text in located] + earlier.notes
        return earlier

    def steps_in(self, location: bytes) -> list[Step]:
        steps = (
            step._replace(path=plain(self.home + step.path[2:])) if step.path[:2] == HOME else step
            for step in decode(self.piece(location))
        )
        return list(filter(still_applies, steps))

    def choose(self, recordings: list[Recording]) -> Recording:
        """Return the recording of the kind of interpreter that the pack is for."""
        for recording in recordings:
            if recording.kind == self.index["kind"]:
                return recording
        raise OSError(
            f"pack {self.pack.file.path!r} is for Python {self.index['python']}, but the command "
            f"ran {recordings[0].release}; give that one a pack of its own"
        )

    def recording_of_nothing(self) -> Recording:
        """Return what would be noted of this Python, if it ran and imported nothing."""
        kind, release = self.index["kind"], self.index["python"]
        if kind[0] != PYC_KIND[0]:
            raise OSError(
                f"pack {self.pack.file.path!r} is for Python {release}, and this is {RELEASE}; "
                "refresh it with that Python, or create it anew"
            )
        build = self.index.get("build", "")
        if self.pack.directory(os.path.dirname(os.__file__)) is not None:  # It may be upgraded.
            build, release = (
                sys.version,
                RELEASE.partition("-O")[0] + "".join(release.partition("-O")[1:]),
            )
        notes = [(NOTE_PYTHON, f"{release} {sys.executable}"), (NOTE_BUILD, build)]
        return Recording(kind, [*notes, (NOTE_PYC, pyc_suffix(kind[1]))])
