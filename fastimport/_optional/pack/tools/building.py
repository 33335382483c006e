"""Deciding what goes into a pack, from a recording and from the files as they are now."""

import io
import marshal
import os
import subprocess
import sys

from fastimport._core.finder.frozen import FrozenTrees
from fastimport._optional.cache.directory import CacheDirectory
from fastimport._optional.cache.entries import SOURCE, WARNED
from fastimport._optional.cache.interpreter_identity import PYC_KIND
from fastimport._optional.cache.source import names_a_codec
from fastimport._optional.pack.contents import content_hash, homes_of, plain
from fastimport._optional.pack.recorder import (
    NOTE_BUILD,
    NOTE_COMPILED,
    NOTE_DIRECTORY,
    NOTE_ENTRY,
    NOTE_METADATA,
    NOTE_MODULE,
    NOTE_PATH_ENTRY,
    NOTE_PYC,
    NOTE_STDLIB,
)
from fastimport._optional.pack.tools import compile_sources
from fastimport._optional.pack.tools.notes import Recording
from fastimport._optional.pack.tools.plans import IN_PACK, Step
from fastimport._optional.pack.tools.reopening import Earlier
from fastimport._optional.pack.tools.snapshot import SECOND, snapshot
from fastimport._optional.pack.tools.steps import pieces_noted, steps_of

MARSHAL_VERSION = 2  # Every Python reads it, and equal shapes take equal room.
LARGEST_FILE = 1 << 30  # A piece's size has 32 bits.

Item = tuple[str, str]  # a note's word, and the path or key that it names


def compiled(recording: Recording, sources: dict[str, bytes]) -> dict[str, bytes]:
    """Compile each source that compiles. A .pyc might be stale, so none is used."""
    magic, optimize = recording.kind
    python = sys.executable if magic == PYC_KIND[0] else recording.executable
    command = [python, "-ISb" + "O" * optimize, compile_sources.__file__]
    request = marshal.dumps(list(sources.items()), MARSHAL_VERSION)
    child = subprocess.run(command, input=request, stdout=subprocess.PIPE)
    used, bodies = (None, []) if child.returncode else marshal.loads(child.stdout)
    if used != magic:
        raise OSError(f"{python} could not compile for Python {recording.release}")
    return {path: body for path, body in zip(sources, bodies, strict=True) if body}


def as_text(content: bytes) -> bytes | None:
    """Do to a file what importlib.metadata's reading does."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8").read().encode()
    except UnicodeError:
        return None


def pycache_of(source: str) -> str:
    return os.path.join(os.path.dirname(source), "__pycache__")


def file_behind(path: str) -> str | None:
    """Return the file itself or the archive that holds it, unless that is gone."""
    while not os.path.exists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path if os.path.isfile(path) else None


class Builder:
    def __init__(
        self,
        recording: Recording,
        scratch: str,
        path: str,
        seal: bool | list[str],
        earlier: Earlier | None = None,
    ) -> None:
        if os.name == "nt":
            recording = recording.respelled(homes_of(path)[0])
        self.earlier = earlier = earlier or Earlier()
        self.recording = Recording(recording.kind, earlier.notes + recording.notes)
        self.path, self.seal = path, seal
        self.pyc_suffix = "".join(recording.noted(NOTE_PYC))
        self.items = list(
            dict.fromkeys(piece for note in self.recording.notes for piece in pieces_noted(*note))
        )
        paths = [text for word, text in self.items if word != NOTE_ENTRY]
        self.seen = snapshot([*paths, *map(pycache_of, self.recording.noted(NOTE_MODULE))])
        self.directories = {
            text: self.seen[text]
            for word, text in self.items
            if word == NOTE_DIRECTORY and text in self.seen and os.path.isdir(text)
        }
        self.trees = FrozenTrees(seal)
        self.depths = self.seal_directories()
        # A sealed directory has no checked files, so the user's own that are linked in stay out.
        self.linked_in = {
            link
            for directory in self.depths
            for name in self.directories[directory].links
            if not self.trees.is_frozen_by_user(link := os.path.join(directory, name))
        }
        self.guards = len({path.rsplit(os.sep, depth)[0] for path, depth in self.depths.items()})
        # Nobody can tell who was allowed to read a file that is gone, so its entries stay out.
        origins = {key: list(map(file_behind, each)) for key, each in recording.origins().items()}
        self.origins = {key: list(filter(None, each)) for key, each in origins.items() if all(each)}
        self.sources = self.files(NOTE_MODULE)
        self.contents = self.modules() | self.metadata() | self.entries(scratch)
        # A .pyc that only the recording wrote says nothing of how the program is usually run.
        precompiled = self.sources.keys() - recording.noted(NOTE_COMPILED)
        self.with_pyc = set(filter(self.has_valid_pyc, precompiled))
        self.runs = self.distinct_runs(steps_of(recording, self.sources.values()))

    def distinct_runs(self, new: list[Step]) -> list[list[Step]]:
        """Return the runs without what is not packed, and without any that a later one repeats."""
        packed = self.contents.keys() | {(NOTE_DIRECTORY, path) for path in self.directories}
        runs = [
            [step for step in steps if step.word not in IN_PACK or step[:2] in packed]
            for steps in [*self.earlier.runs, new]
        ]
        touched = [{step[:2] for step in steps} for steps in runs]
        return [
            steps
            for number, steps in enumerate(runs)
            if any(step.word == NOTE_MODULE for step in steps)
            if not any(map(touched[number].__eq__, touched[number + 1 :]))
        ]

    def has_valid_pyc(self, source: str) -> bool:
        """Say whether the recorded interpreter would go by this file's size and mtime alone."""
        stamp, pycache = self.seen[source].stamp, self.seen.get(pycache_of(source))
        name = os.path.basename(source).rpartition(".")[0] + self.pyc_suffix
        if stamp is None or pycache is None or name not in pycache.names:
            return False
        numbers = (0, stamp[1] // SECOND, stamp[0])
        header = b"".join((number % 2**32).to_bytes(4, "little") for number in numbers)
        try:
            with open(os.path.join(pycache_of(source), name), "rb") as file:
                return file.read(16) == self.recording.kind[0] + header
        except OSError:
            return False

    def files(self, word: str) -> dict[str, bytes]:
        return {
            text: self.seen[text].content
            for each, text in self.items
            if each == word and text in self.seen and os.path.isfile(text)
            if plain(os.path.dirname(text)) in self.directories and text not in self.linked_in
            if len(self.seen[text].content) <= LARGEST_FILE
        }

    def seal_directories(self) -> dict[str, int]:
        """Return how far each sealed directory is below the path entry that guards it."""
        trees = self.trees
        if isinstance(self.seal, list) and "installed" in self.seal:
            for library in self.recording.noted(NOTE_STDLIB):  # It may not be ours.
                trees.add_installed(library, 0)
        entries = set(map(plain, self.recording.noted(NOTE_PATH_ENTRY)))
        for path, seen in self.directories.items():
            trees.notice_installation(path, seen.names, entries)
        depths = {}
        # `--seal all` was a promise about what that run used, and not about what is added later.
        is_limited = self.seal is True and self.earlier.notes
        candidates = [
            path for path in self.directories if not is_limited or path in self.earlier.sealed
        ]
        for path in filter(trees.is_frozen_by_user, candidates):
            top, depths[path] = path, 0
            while top not in entries and (parent := plain(os.path.dirname(top))) != top:
                if parent not in self.directories:
                    break
                top, depths[path] = parent, depths[path] + 1
        return depths

    def modules(self) -> dict[Item, bytes]:
        sources = {path: text for path, text in self.sources.items() if not names_a_codec(text)}
        known = {
            path: self.earlier.bodies.get((path, content_hash(sources[path]))) for path in sources
        }
        bodies = known | compiled(
            self.recording, {path: sources[path] for path in known if not known[path]}
        )
        return {(NOTE_MODULE, path): body for path, body in bodies.items() if body}

    def metadata(self) -> dict[Item, bytes]:
        return {
            (NOTE_METADATA, path): text
            for path, content in self.files(NOTE_METADATA).items()
            if os.path.dirname(path) in self.depths and (text := as_text(content)) is not None
        }

    def entries(self, scratch: str) -> dict[Item, bytes]:
        """Return the cache's entries, other than those for plain source files."""
        cache = CacheDirectory(scratch, 1 << 40)
        bodies = {key: cache.read(bytes.fromhex(key)) for key in self.origins}
        entries = {
            key: bytes(body) for key, body in bodies.items() if body and body[0] & ~WARNED != SOURCE
        }
        if self.earlier.build == self.build():  # Another build would look for other keys.
            for key, body in self.earlier.entries.items():
                entries[key] = max(body, entries.get(key, b""), key=len)
        return {(NOTE_ENTRY, key): body for key, body in entries.items()}

    def dropped(self) -> list[str]:
        """Return the earlier pack's modules whose files are gone."""
        earlier = dict.fromkeys(text for word, text in self.earlier.notes if word == NOTE_MODULE)
        return [path for path in earlier if path not in self.seen]

    def build(self) -> str:
        return "\0".join(self.recording.noted(NOTE_BUILD))  # Several match no interpreter.

    def shown(self) -> list[str]:
        """Return each file and directory whose name or content is in the pack."""
        files = [
            path
            for word, text in self.contents
            for path in (self.origins.get(text, []) if word == NOTE_ENTRY else [text])
        ]
        roots = list(filter(os.path.isabs, self.seal)) if isinstance(self.seal, list) else []
        touched = {
            os.path.dirname(step.path)
            for steps in self.runs
            for step in steps
            if step.word not in IN_PACK
        }
        return [*self.directories, *files, *roots, *sorted(touched)]
