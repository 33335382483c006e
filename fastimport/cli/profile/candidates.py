"""The imports in the user's files that can wait, and what moving each would save."""

import json
import math
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastimport.cli.profile.effects import Effects, is_standard
from fastimport.cli.profile.graph import PROGRAM, Edge, Graph
from fastimport.cli.profile.references import Project
from fastimport.cli.profile.source import Binding, LinesRun, SourceFile
from fastimport.cli.profile.timings import Timings

LEAST_SHARE, LEAST_SECONDS = 0.005, 0.005  # for a candidate to be worth its trouble
MOST_CANDIDATES = 20


class Search:
    """Picks one candidate after another. Each saving counts on those before it."""

    def __init__(self, findings: dict[str, Any], timings: Timings, own: dict[str, Path]) -> None:
        self.costs = timings.costs()
        self.least = max(LEAST_SECONDS, LEAST_SHARE * timings.seconds)
        self.files = {
            file: SourceFile(
                file,
                package,
                LinesRun(findings["lines"][file], findings["top_lines"][file]),
                timings.version,
            )
            for file, package in {timings.files[name] for name in own}
        }
        self.sources = {
            PROGRAM if name == "__main__" else name: self.files[timings.files[name][0]]
            for name in own
        }
        self.graph = Graph(findings["imports"], self.sources)
        self.circles = self.graph.circular_imports(set())
        project = Project(set(own.values()), self.files)
        self.effects = Effects(findings, timings.files, self.graph, project)

        moves = {
            each: file.move_for(each) for file in self.files.values() for each in file.bindings
        }
        self.moves = {binding: move for binding, move in moves.items() if move}
        self.optional = self.graph.spared_by(self.moves.keys(), set(self.graph.incoming))
        guarded = {self.sources[name].path for name in self.graph.guarded_modules()}
        relevant = {each for edge in self.imports_of(self.optional) for each in edge.bindings}
        for binding in relevant & self.moves.keys():
            if (
                project.takes_from(binding.file, binding.name)
                or any(map(project.may_inspect, self.moves[binding].annotated))
                or (binding.file in guarded and self.could_be_missing(binding))
            ):
                del self.moves[binding]
        self.optional = self.graph.spared_by(self.moves.keys(), self.optional)
        self.moved: set[Binding] = set()
        self.spared: set[str] = set()

    def imports_of(self, modules: set[str]) -> list[Edge]:
        return [edge for name in modules for edge in self.graph.incoming[name]]

    def could_be_missing(self, binding: Binding) -> bool:
        loaded = self.graph.loaded_by(binding.module, binding.target) & self.costs.keys()
        return not is_standard(binding.module) and not all(
            name in self.sources or is_standard(name) for name in loaded
        )

    def is_entrance(self, module: str) -> bool:
        """Say whether a module is imported by the user's code, or from outside its package."""
        importers = {edge.importer for edge in self.graph.incoming[module]}
        package = module.partition(".")[0]
        return any(each in self.sources or each.partition(".")[0] != package for each in importers)

    def candidates(self) -> list[dict[str, Any]]:
        entrances = filter(self.is_entrance, self.optional)
        cuts = {self.graph.nearest_cut(module, self.moves.keys()) for module in entrances}
        found: list[dict[str, Any]] = []
        while len(found) < MOST_CANDIDATES:
            options = sorted(map(self.option_for, cuts), key=lambda each: each[:2], reverse=True)
            for _, bindings, spared in options:
                if self.cost_of(spared) >= self.least and self.is_safe(set(bindings), spared):
                    self.moved.update(bindings)
                    self.spared |= spared
                    found.append(self.describe(bindings, spared))
                    break
            else:
                break
        return found

    def option_for(self, cut: frozenset[Edge]) -> tuple[float, list[Binding], set[str]]:
        """Return a cut's score, its imports that have yet to move, and what they spare."""
        behind = self.graph.loaded_by(*{edge.module for edge in cut}, among=self.optional)
        moved = self.moved.union(*(edge.bindings for edge in cut))
        spared = self.graph.spared_by(moved, behind & self.optional, self.spared)
        needed = self.graph.edges_into(spared, self.spared)
        bindings = sorted({each for edge in needed for each in edge.bindings} - self.moved)
        lines = {(each.file, each.line) for each in bindings}
        return self.cost_of(spared) / math.sqrt(len(lines) or 1), bindings, spared

    def cost_of(self, modules: set[str]) -> float:
        return sum(self.costs.get(name, 0) for name in modules)

    def is_safe(self, bindings: set[Binding], spared: set[str]) -> bool:
        moved = self.moved | bindings
        unbound = {
            (edge.importer, each.name)
            for edge in self.imports_of(self.spared | spared)
            for each in edge.bindings & moved
        }
        missed = self.effects.missed_of(self.spared | spared, unbound)
        return not any(missed) and self.graph.circular_imports(moved) <= self.circles

    def describe(self, bindings: list[Binding], spared: set[str]) -> dict[str, Any]:
        packages: dict[str, float] = defaultdict(float)
        for name in spared:
            packages[name.partition(".")[0]] += self.costs.get(name, 0)
        named = {name for each in bindings for name in (each.module, each.target)} & spared
        name = max(sorted(named or spared), key=lambda each: packages[each.partition(".")[0]])
        first, *others = dict.fromkeys(f"{each.file}:{each.line}" for each in bindings)
        return {
            "name": name,
            "seconds": self.cost_of(spared),
            "imported_at": first,
            "also_at": others,
            "own": True,
            "modules": sorted(spared),
            "changes": [
                {
                    "file": each.file,
                    "line": each.line,
                    "import": each.statement,
                    "places": list(map(asdict, self.moves[each].places)),
                    "is_in_annotations": bool(self.moves[each].annotated),
                }
                for each in bindings
            ],
            "lazy_modules": {each.file: self.lazy_line(self.files[each.file]) for each in bindings},
        }

    def lazy_line(self, source: SourceFile) -> str | None:
        """Return the line that makes all of a file's moves so far on 3.15, if one safely can."""
        modules = {each.module for each in source.bindings if each in self.moved}
        for each in source.bindings:
            # The line works on every import from a module, and so on its other submodules too.
            is_submodule = each.target != each.module and each.target in self.graph.incoming
            if each.module in modules and each not in self.moved and is_submodule:
                if not source.is_read_as_it_loads(each.name):
                    return None
        names = sorted(modules.union(source.declared_lazy()))
        return f"__lazy_modules__ = {json.dumps(names, ensure_ascii=False)}"
