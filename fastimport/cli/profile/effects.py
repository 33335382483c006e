"""What the loading of some modules did to the others, which leaving them out would undo."""

import ast
import contextlib
import functools
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastimport.cli.profile.graph import PROGRAM, Graph
from fastimport.cli.profile.references import Project
from fastimport.cli.profile.source import Function, SourceFile, dotted

CHANGE_THE_PROMPT = ("readline", "rlcompleter")  # They do it in C, where no probe sees it.
OWN_LOGGER = "getLogger(__name__)"  # Any other is shared with all who ask for its name.


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def statements_at_load(tree: ast.AST) -> Iterator[ast.AST]:
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        is_for_script = isinstance(node, ast.If) and "'__main__'" in ast.unparse(node.test)
        if not isinstance(node, Function) and not is_for_script:
            kinds = ast.stmt | ast.ExceptHandler | ast.match_case
            pending += [each for each in ast.iter_child_nodes(node) if isinstance(each, kinds)]


@functools.cache
def acts_on_others(source: SourceFile) -> bool:
    """Say whether a module's top level has a statement that is plainly there for its effect."""
    statements = list(statements_at_load(source.tree))
    made_here = {node.name for node in statements if isinstance(node, ast.ClassDef | Function)}
    for node in statements:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            if dotted(node.value)[-1] != "getLogger" or OWN_LOGGER in ast.unparse(node.value):
                made_here.update(each.id for each in targets_of(node) if isinstance(each, ast.Name))
    for node in statements:
        acted_on: list[ast.AST] = [
            each for each in targets_of(node) if isinstance(each, ast.Attribute | ast.Subscript)
        ]
        acted_on += [
            each for each in getattr(node, "decorator_list", []) if "register" in dotted(each)
        ]
        call = node.value if isinstance(node, ast.Expr) else None
        if isinstance(call, ast.Call) and dotted(call)[-1] != "sleep":  # That only takes time.
            if not isinstance(call.func, ast.Attribute):
                return True
            acted_on += [call] * (OWN_LOGGER not in ast.unparse(call.func))
        if any(dotted(each)[0] not in made_here for each in acted_on):
            return True
    return False


def targets_of(node: ast.AST) -> list[Any]:
    if isinstance(node, ast.Assign | ast.Delete):
        return node.targets
    return [node.target] if isinstance(node, ast.AugAssign | ast.AnnAssign) else []


class Effects:
    def __init__(
        self,
        findings: dict[str, Any],
        files: dict[str, tuple[str, str]],
        graph: Graph,
        project: Project,
    ) -> None:
        self.sources, self.project, self.files = graph.sources, project, files
        self.loaded_by = functools.cache(graph.loaded_by)
        # Libraries such as NumPy load a submodule when it is first asked for.
        self.with_getattr = {name for name in findings["with_getattr"] if not is_standard(name)}
        # By module: those that depend on it, each with the name through which it holds a part.
        self.dependents: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for holder, name, definer in findings["holdings"]:
            self.dependents[definer].add((PROGRAM if holder == "__main__" else holder, name))
        # What runs within an import statement, such as a package's __getattr__, moves with it.
        statements = {
            (name, each.line) for name in self.sources for each in self.sources[name].bindings
        }
        calls = [(call[0], call[2]) for call in findings["calls"] if call[:2] not in statements]
        pinned = [*CHANGE_THE_PROMPT, *findings["out_of_reach"]]
        for other, module in [*calls, *findings["changes"], *((PROGRAM, each) for each in pinned)]:
            self.dependents[module].add((other, ""))
        self.bases: dict[str, set[str]] = defaultdict(set)
        for base, module in findings["bases"]:
            if base and not is_standard(base):
                self.bases[module].add(base)
        self.lists_subclasses = functools.cache(self.may_list_subclasses)
        self.is_assumed = functools.cache(self.may_be_assumed)

    def may_list_subclasses(self, module: str) -> bool:
        with contextlib.suppress(OSError, KeyError):
            if b"__subclasses__" in Path(self.files[module][0]).read_bytes():
                return True
        return bool(self.project.by_word["__subclasses__"])

    def may_be_assumed(self, module: str) -> bool:
        """Say whether the user's code counts on a submodule that its package would not load."""
        parent = module.rpartition(".")[0]
        if not parent or parent in self.with_getattr or not self.project.assumes_loaded(module):
            return False
        return module not in self.loaded_by(parent)

    def missed_of(self, spared: set[str], unbound: set[tuple[str, str]]) -> Iterator[str]:
        """Yield the modules that the rest would miss. *unbound* has the names that move."""
        for module in spared:
            others = {other for other, _ in self.dependents[module] - unbound}
            others.update(filter(self.lists_subclasses, self.bases[module]))
            is_own = module in self.sources
            if (
                not others <= spared
                or self.is_assumed(module)
                or (is_own and acts_on_others(self.sources[module]))
                # Another command could load one of them without this module.
                or (is_own and any(module not in self.loaded_by(other) for other in others))
            ):
                yield module
