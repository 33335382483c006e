"""Laying out what the builder has chosen as the bytes of a pack. See docs/formats.md."""

import itertools
import marshal
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from fastimport._optional.pack.contents import (
    HOME,
    UNSEALED,
    content_hash,
    homes_of,
    joined_names,
    name_in_pack,
    plain,
)
from fastimport._optional.pack.file import HEADER, location_of, pack_parts
from fastimport._optional.pack.read_ahead import FURTHEST_AHEAD
from fastimport._optional.pack.recorder import (
    NOTE_DIRECTORY,
    NOTE_ENTRY,
    NOTE_METADATA,
    NOTE_MODULE,
)
from fastimport._optional.pack.tools.building import MARSHAL_VERSION, Builder, Item, pycache_of
from fastimport._optional.pack.tools.plans import (
    IMPLIED,
    IN_PACK,
    LIST,
    PIECE,
    READ,
    REFRESH,
    STAT,
    Step,
    encode,
    places_in,
)
from fastimport._optional.pack.touches import NOTE_BLOCK, NOTE_LIST, NOTE_READ, NOTE_STAT

if TYPE_CHECKING:
    from fastimport._optional.pack.read_ahead import PlaceInRun

NOWHERE = location_of(0, b"")
ACTIONS = {NOTE_STAT: STAT, NOTE_LIST: LIST | STAT, NOTE_READ: READ | STAT, NOTE_BLOCK: READ | STAT}
FEW_STEPS = 8  # So few are not worth a process.


class Layout:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.homes = [
            home
            for home in homes_of(builder.path)
            if any(name_in_pack(path.rstrip(os.sep), home) for path in builder.directories)
        ]
        self.files: dict[str, list[Item]] = {path: [] for path in builder.directories}
        for word, text in builder.contents:
            if word != NOTE_ENTRY:
                self.files[plain(os.path.dirname(text))].append((word, text))
        self.plans = [list(self.with_actions(steps)) for steps in builder.runs]
        self.places: dict[str, dict[str, list[PlaceInRun]]] = defaultdict(dict)
        self.worth_a_probe: set[str] = set()
        for run, steps in enumerate(self.plans):
            self.note_places(steps, run)

    def with_actions(self, steps: list[Step]) -> Iterator[Step]:
        """Say what the reader is to do at each step: what a program that has the pack will."""
        builder = self.builder
        for step in steps:
            if step.word not in IN_PACK:
                is_spared = (NOTE_METADATA, step.path) in builder.contents
                yield step._replace(actions=0 if is_spared else ACTIONS[step.word])
            elif step.word == NOTE_DIRECTORY:
                is_listed = not builder.depths.get(step.path) and not step.path.endswith("-info")
                yield step._replace(actions=PIECE | LIST | STAT if is_listed else PIECE)
                has_pyc = any(text in builder.with_pyc for _, text in self.files[step.path])
                if has_pyc and step.path not in builder.depths:
                    pycache = os.path.join(step.path, "__pycache__")
                    yield Step(IMPLIED, pycache, step.depth, actions=REFRESH)
            else:
                is_checked = (
                    step.word == NOTE_MODULE and os.path.dirname(step.path) not in builder.depths
                )
                check = STAT if step.path in builder.with_pyc else REFRESH
                yield step._replace(actions=PIECE | check if is_checked else PIECE)

    def note_places(self, steps: list[Step], run: int) -> None:
        fetches = [0, *itertools.accumulate(bool(step.actions & ~PIECE) for step in steps)]
        for step, place in places_in(steps, run):
            is_module = step.word == NOTE_MODULE
            directory, name = os.path.split(step.path) if is_module else (step.path, "")
            self.places[directory].setdefault(name, []).append(place)
            start = place[2]
            if fetches[min(start + FURTHEST_AHEAD, len(steps))] - fetches[start] >= FEW_STEPS:
                self.worth_a_probe.add(directory)

    def probe_for(self, path: str) -> str | None:
        """Name a file that a cold start has not met when it comes to its directory."""
        if path not in self.worth_a_probe or self.builder.depths.get(path, 0) > 1:
            return None
        return os.path.basename(self.files[path][0][1]) if self.files[path] else "."

    def record_of(self, path: str, locate: Callable[[Item], bytes]) -> bytes:
        builder, files = self.builder, self.files[path]
        seen = builder.directories[path]
        packed = {
            os.path.basename(text): (
                locate((word, text)),
                builder.seen[text].stamp,
                content_hash(builder.seen[text].content),
            )
            for word, text in files
        }
        unsure = [name for name in seen.links if os.path.join(path, name) in builder.linked_in]
        names = [joined_names(each) for each in (seen.names, seen.not_files + unsure)]
        depth = builder.depths.get(path, UNSEALED)
        with_pyc = [text for _, text in files if text in builder.with_pyc]
        pycache = (
            builder.seen[pycache_of(with_pyc[0])].stamp if with_pyc else None,
            joined_names(map(os.path.basename, with_pyc)),
        )
        ahead = self.probe_for(path), marshal.dumps(self.places[path], MARSHAL_VERSION)
        return marshal.dumps((seen.stamp, depth, *names, packed, pycache, *ahead), MARSHAL_VERSION)

    def pieces(self, locate: Callable[[Item], bytes]) -> dict[Item, bytes]:
        records = {(NOTE_DIRECTORY, path): self.record_of(path, locate) for path in self.files}
        everything = self.builder.contents | records
        return {item: everything[item] for item in self.builder.items if item in everything}

    def parts(self) -> list[bytes]:
        # A directory comes before its files but holds their locations, so its room is found first.
        offsets, end = {}, 0
        for item, piece in self.pieces(lambda item: NOWHERE).items():
            offsets[item], end = end, end + len(piece)
        pieces = self.pieces(lambda item: location_of(offsets[item], self.builder.contents[item]))
        locations = {item: location_of(offsets[item], pieces[item]) for item in pieces}
        # Likewise the index, since a plan counts from the start of the file.
        start = HEADER + len(self.index(locations, [NOWHERE] * len(self.plans)))
        ranges = {item: (start + offsets[item], len(pieces[item])) for item in pieces}
        plans = [encode([self.as_stored(step, ranges) for step in steps]) for steps in self.plans]
        plan_offsets = itertools.accumulate(map(len, plans), initial=end)
        index = self.index(locations, list(map(location_of, plan_offsets, plans)))
        return pack_parts(index, [*pieces.values(), *plans])

    def as_stored(self, step: Step, ranges: dict[Item, tuple[int, int]]) -> Step:
        offset, size = ranges[step[:2]] if step.word in IN_PACK else (step.offset, step.size)
        path = step.path if step.word == NOTE_ENTRY else self.name_of(step.path)
        return step._replace(path=path if path == HOME else plain(path), offset=offset, size=size)

    def name_of(self, path: str) -> str:
        path = path.rstrip(os.sep)
        return next(filter(None, [name_in_pack(path, home) for home in self.homes]), path + os.sep)

    def index(self, locations: dict[Item, bytes], plans: list[bytes]) -> bytes:
        builder = self.builder
        counts = Counter(word for word, _ in locations)
        index = {
            "kind": builder.recording.kind,
            "python": builder.recording.release,
            "build": builder.build(),
            "homes": self.homes,
            "name": os.path.basename(builder.path),
            "seal": builder.seal,
            "guards": builder.guards,
            "counts": {word: counts[word] for word in IN_PACK},
            "directories": {
                self.name_of(text): at
                for (word, text), at in locations.items()
                if word == NOTE_DIRECTORY
            },
            "entries": {
                bytes.fromhex(text): at
                for (word, text), at in locations.items()
                if word == NOTE_ENTRY
            },
            "plans": plans,
        }
        return marshal.dumps(index, MARSHAL_VERSION)
