"""What a timed run shows: its phases, its tree of imports and its packages."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

PHASES = {
    "start": "the interpreter's start",
    "finding": "finding modules",
    "reading": "reading their files",
    "compiling": "compiling source",
    "unmarshalling": "unmarshalling bytecode",
    "extensions": "loading extensions",
    "generated": "regexes and generated code",
    "collection": "garbage collection",
    "modules": "modules' own code",
    "program": "the program after its imports",
    "exit": "exit",
}


@dataclass
class Import:
    name: str
    seconds: float  # its own
    compiling: float  # of those
    imported_at: str
    children: list["Import"] = field(default_factory=list)
    cumulative: float = 0

    @property
    def package(self) -> str:
        return self.name.partition(".")[0]


class Timings:
    """*findings* are the Timer's, in a command that ran from *launched* until *ended*."""

    def __init__(self, findings: dict[str, Any], launched: float, ended: float) -> None:
        ended -= findings["checking"]  # the probe's own look at the heap
        self.seconds = ended - launched
        self.exit: str | None = findings["exit"]
        self.path = [os.path.abspath(entry) for entry in findings["path"]]
        self.files: dict[str, tuple[str, str]] = findings["files"]  # each module's, and its package
        self.version: tuple[int, int] = findings["version"]
        self.waiting: dict[str, float] = findings["waiting"]  # asleep, in finding and in reading
        self.stdlib: str = findings["stdlib"]
        self.wrote_pyc: bool = findings["wrote_pyc"]
        measured = findings["seconds"]
        self.phases = {name: measured.get(name, 0.0) for name in PHASES}
        self.phases["start"] = findings["started"] - launched
        self.phases["exit"] = ended - findings["ended"]

        rows = findings["modules"]  # in the order of their start, and the program first
        nodes = [Import(row[0], row[2], row[3], f"{row[4]}:{row[5]}") for row in rows]
        self.root, *self.imports = nodes
        self.root.seconds = 0
        for node, row in reversed(list(zip(self.imports, rows[1:], strict=True))):
            node.cumulative += node.seconds
            nodes[row[1]].cumulative += node.cumulative
            nodes[row[1]].children.append(node)
        for node in nodes:
            node.children.reverse()
        # The rest of the exit is other work.
        self.teardown = min(self.phases["exit"], (self.seconds - self.phases["exit"]) / 2)

    def packages(self) -> list[dict[str, Any]]:
        """Return the top-level packages, the slowest by its own time first."""
        found: dict[str, dict[str, Any]] = {}
        for node in self.imports:
            blank = {"seconds": 0, "cumulative": 0, "modules": 0, "imported_at": node.imported_at}
            package = found.setdefault(node.package, {"name": node.package} | blank)
            package["seconds"] += node.seconds
            package["modules"] += 1
        pending = [(node, frozenset[str]()) for node in self.root.children]
        while pending:
            node, above = pending.pop()
            if node.package not in above:
                found[node.package]["cumulative"] += node.cumulative
                above |= {node.package}
            pending += [(child, above) for child in node.children]
        return sorted(found.values(), key=lambda package: -package["seconds"])

    def costs(self) -> dict[str, float]:
        """Return what each module adds to a later start, with its share of collection and exit."""
        own: dict[str, float] = defaultdict(float)
        for node in self.imports:
            own[node.name] += node.seconds - node.compiling * self.wrote_pyc
        total = sum(own.values()) or 1
        shared = min(self.teardown, total / 2) + min(self.phases["collection"], total / 2)
        return {name: seconds * (1 + shared / total) for name, seconds in own.items()}
