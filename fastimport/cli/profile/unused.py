"""The imports that a run never used, and what making them lazy would save."""

import ast
import functools
import linecache
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastimport.cli.profile.timings import Timings

PROGRAM = ""  # the importer, where no module is loading
LEAST_SHARE, LEAST_SECONDS = 0.005, 0.002  # for an import to be worth a line

Line = tuple[str, int]


def with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


class Graph:
    """Who imports whom, and whose code ran while each module loaded, from the Tracer's findings."""

    def __init__(self, findings: dict[str, Any]) -> None:
        self.imports: dict[str, set[str]] = defaultdict(set)
        self.lines: dict[str, list[tuple[str, Line]]] = defaultdict(list)  # to a module or below it
        self.members: dict[str, set[str]] = defaultdict(set)  # a module, and those below it
        self.users: dict[str, set[str]] = defaultdict(set)
        noted = {name for _, name, _, _ in findings["modules"]}  # Others were there before.
        for importer, name, file, line in findings["modules"]:
            self.imports[importer].add(name)
            for parent in noted.intersection(with_parents(name)):
                self.imports[name].add(parent)
                self.members[parent].add(name)
                self.lines[parent].append((importer, (file, line)))
        for user, name in findings["uses"]:
            self.users[name].add(user)
        self.loaded = self.reached_without(set())

    def reached_without(self, excluded: set[str]) -> set[str]:
        reached, pending = {PROGRAM} | excluded, [PROGRAM]
        while pending:
            new = self.imports[pending.pop()] - reached
            reached |= new
            pending += new
        return reached - excluded

    def spared_by(self, name: str) -> set[str]:
        """Return the modules that only this one brings in, unless anything else ran their code."""
        spared = self.loaded - self.reached_without(self.members[name])
        return spared if all(self.users[each] <= spared for each in spared) else set()


def always_evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the parts of a module that run whenever it is imported, annotations aside."""
    yield node
    for field, value in ast.iter_fields(node):
        is_optional = field in ("annotation", "returns", "orelse", "handlers", "cases") or (
            field == "body" and not isinstance(node, (ast.Module, ast.ClassDef, ast.Try, ast.With))
        )
        for child in [] if is_optional else value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from always_evaluated(child)


@functools.cache
def lines_needed_at_once(file: str) -> set[int]:
    """Return the imports whose names the module reads as it loads, such as for a base class."""
    try:
        nodes = list(always_evaluated(ast.parse(Path(file).read_bytes())))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return set()
    read = {node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Load}
    return {
        node.lineno
        for node in nodes
        if isinstance(node, (ast.Import, ast.ImportFrom))
        # Of `import a, b`, one can be made lazy without the other.
        if (all if isinstance(node, ast.Import) else any)(
            (alias.asname or alias.name.partition(".")[0]) in read for alias in node.names
        )
    }


def is_installed(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def can_be_lazy(file: str, number: int, stdlib: str) -> bool:
    if file.startswith((stdlib + os.sep, "<frozen")) and not is_installed(file):
        return False
    # A line without the word is the first use of an import that is lazy already.
    says_import = "import" in (linecache.getline(file, number) or "import")
    return says_import and number not in lines_needed_at_once(file)


def unused_imports(findings: dict[str, Any], timings: Timings) -> list[dict[str, Any]]:
    """Return the candidates: those in the user's own files first, and then the largest first."""
    graph, costs = Graph(findings), timings.costs()
    least = max(LEAST_SECONDS, LEAST_SHARE * timings.seconds)
    bounds: dict[str, float] = defaultdict(float)  # loose, but they spare most of the searches
    for node in timings.imports:
        for name in with_parents(node.name):
            bounds[name] += 2 * node.cumulative
    candidates: list[tuple[dict[str, Any], set[str]]] = []
    for name in [name for name in bounds if bounds[name] >= least]:
        spared = graph.spared_by(name)
        seconds = sum(costs[each] for each in spared)
        lines = list(dict.fromkeys(line for user, line in graph.lines[name] if user not in spared))
        if seconds >= least and lines and all(can_be_lazy(*line, timings.stdlib) for line in lines):
            first, *others = [f"{file}:{number}" for file, number in lines]
            entry: dict[str, Any] = {"name": name, "seconds": seconds, "imported_at": first}
            own = not any(is_installed(file) for file, _ in lines)
            candidates.append((entry | {"also_at": others, "own": own}, spared))

    candidates.sort(
        key=lambda each: (not each[0]["own"], -each[0]["seconds"], len(each[0]["name"]))
    )
    chosen, covered = [], set[str]()
    for entry, spared in candidates:
        if entry["name"] not in covered:
            chosen.append(entry)
            covered |= spared
    return chosen
