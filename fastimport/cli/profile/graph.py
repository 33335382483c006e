"""Who imports whom, and which modules stay unloaded once some imports have moved."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from fastimport.cli.profile.source import Binding, SourceFile, with_parents

PROGRAM = ""  # the importer, where no module is loading


class Edge(NamedTuple):
    importer: str
    module: str
    bindings: frozenset[Binding]  # It goes once all of these have moved. With none, it stays.

    def is_cut_by(self, moved: Set[Binding]) -> bool:
        return bool(self.bindings) and self.bindings <= moved


class Graph:
    def __init__(self, imports: list[tuple[str, str, int]], sources: dict[str, SourceFile]) -> None:
        self.sources = sources
        self.outgoing: dict[str, list[Edge]] = defaultdict(list)  # in the order of the run
        self.incoming: dict[str, list[Edge]] = defaultdict(list)
        for importer, module, line in imports:
            bindings = sources[importer].bindings if importer in sources else []
            on_line = [each for each in bindings if each.line == line]
            named = [each for each in on_line if each.target == module]
            self.add(Edge(importer, module, frozenset(named or on_line)))
        for module in list(self.incoming):
            for parent in with_parents(module)[:-1]:
                if parent in self.incoming:  # Others were there before the program.
                    self.add(Edge(module, parent, frozenset()))

    def add(self, edge: Edge) -> None:
        self.outgoing[edge.importer].append(edge)
        self.incoming[edge.module].append(edge)

    def loaded_by(self, *modules: str, among: Set[str] | None = None) -> set[str]:
        reached, pending = set(modules), list(modules)
        while pending:
            new = {edge.module for edge in self.outgoing[pending.pop()]} - reached
            new = new if among is None else new & among
            reached |= new
            pending += new
        return reached

    def guarded_modules(self) -> set[str]:
        """Return the user's modules whose failure to load would have been caught."""
        caught = {name for source in self.sources.values() for name in source.caught_imports()}
        guarded: set[str] = set()
        for module, edges in self.incoming.items():  # in the order of the run
            if module in self.sources and (module in caught or edges[0].importer in guarded):
                guarded.add(module)
        return guarded

    def edges_into(self, modules: Set[str], gone: Set[str] = frozenset()) -> list[Edge]:
        """Return the imports of some modules by any others that are not *gone*."""
        edges = [edge for name in modules for edge in self.incoming[name]]
        return [
            edge for edge in edges if edge.importer not in modules and edge.importer not in gone
        ]

    def spared_by(
        self, moved: Set[Binding], among: set[str], gone: Set[str] = frozenset()
    ) -> set[str]:
        """Return those of some modules that nothing would import. Others load, unless *gone*."""
        spared = among - gone
        pending = self.edges_into(spared, gone)
        while pending:
            edge = pending.pop()
            if edge.module in spared and not edge.is_cut_by(moved):
                spared.remove(edge.module)
                pending += self.outgoing[edge.module]
        return spared

    def nearest_cut(self, module: str, movable: Set[Binding]) -> frozenset[Edge]:
        """Return the imports nearest to a module whose move would keep it from loading."""
        cut = set()
        behind, pending = {module}, [module]
        while pending:
            for edge in self.incoming[pending.pop()]:
                if edge.is_cut_by(movable):
                    cut.add(edge)
                elif edge.importer not in behind:
                    behind.add(edge.importer)
                    pending.append(edge.importer)
        return frozenset(cut)

    def circular_imports(self, moved: Set[Binding]) -> set[tuple[str, str]]:
        """Return the user's imports of a module that is still loading.

        Such an import may work only if the circle is entered where it was before.
        """
        found, loaded = set(), {PROGRAM}
        stack = [(PROGRAM, self.imports_of(PROGRAM, moved, sorted(moved)))]
        while stack:
            importer, imports = stack[-1]
            module, is_named = next(imports, (None, False))
            if module is None:
                stack.pop()
            elif module not in loaded and module in self.sources:
                loaded.add(module)
                stack.append((module, self.imports_of(module, moved, ())))
            elif is_named and module in dict(stack):
                found.add((importer, module))
        return found

    def imports_of(
        self, importer: str, moved: Set[Binding], afterwards: Iterable[Binding]
    ) -> Iterator[tuple[str, bool]]:
        """Yield what a module loads, and then what the imports in *afterwards* would.

        Each comes with whether a top-level statement names it, and so may read from it at once.
        """
        edges = [edge for edge in self.outgoing[importer] if not edge.is_cut_by(moved)]
        named = [(edge.module, bool(edge.bindings)) for edge in edges]
        for module, is_named in [*named, *((each.target, False) for each in afterwards)]:
            yield from ((each, is_named and each == module) for each in with_parents(module))
