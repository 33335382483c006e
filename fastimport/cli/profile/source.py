"""One file of the user's: which of its imports could move into functions, and where to."""

import ast
import re
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import resolve_name
from itertools import pairwise

Function = ast.FunctionDef | ast.AsyncFunctionDef
Ancestry = list[ast.AST]  # from a top-level statement down to a node
# Any other decorator may read the function's annotations, as Typer and FastAPI do.
PLAIN_DECORATORS = set(
    """abstractmethod asynccontextmanager cache cached_property classmethod contextmanager
    lru_cache overload override property setter staticmethod""".split()
)


@dataclass(frozen=True, order=True)
class Binding:
    """One name that a top-level import statement binds."""

    file: str
    line: int
    name: str
    module: str  # the one that the statement names, in full
    target: str  # that, or with `from` its attribute, which may be a submodule
    statement: str  # that would import this name alone


@dataclass(frozen=True)
class Place:
    """Where an import is needed: before a line, or else at the start of the function."""

    function: str
    defined_at: int
    before: int | None


@dataclass
class Move:
    places: list[Place]
    is_in_annotations: bool


def parse(file: str) -> tuple[list[str], ast.Module]:
    """Return a file's lines and tree. One that this Python cannot read counts as empty."""
    try:
        with tokenize.open(file) as source, warnings.catch_warnings(action="ignore"):
            text = source.read()
            return text.split("\n"), ast.parse(text)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return [], ast.Module([], [])


def with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def dotted(node: ast.AST) -> list[str]:
    """Return the parts of `a.b.c`, of `a.b.c(...)` or of `a.b[0].c`."""
    parts = []
    while isinstance(node, ast.Attribute | ast.Call | ast.Subscript):
        parts += [node.attr] if isinstance(node, ast.Attribute) else []
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id if isinstance(node, ast.Name) else "", *reversed(parts)]


def name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return node.id
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.arg():
            return node.arg
    return getattr(node, "name", None) or getattr(node, "rest", None)  # def, except or a pattern


def function_around(ancestry: Ancestry) -> Function | None:
    """Return the outermost function that must be called for a node to run."""
    for parent, child in pairwise(ancestry):
        if isinstance(parent, Function) and child in parent.body:
            return parent
    return None


def annotated_by(ancestry: Ancestry) -> ast.AST | None:
    """Return the function or the assignment in whose annotations a node is."""
    for index, (parent, child) in enumerate(pairwise(ancestry)):
        if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            return ancestry[index - 2] if isinstance(parent, ast.arg) else parent
    return None


class SourceFile:
    def __init__(self, path: str, package: str, ran: set[int], version: tuple[int, int]) -> None:
        """*ran* has the lines that ran inside functions, under that *version* of Python."""
        self.path, self.package, self.ran = path, package, ran
        self.lines, self.tree = parse(path)
        self.parents = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }
        self.readers: dict[str, list[ast.Name | ast.Constant]] = defaultdict(list)
        self.binders: dict[str, list[ast.AST]] = defaultdict(list)
        for node in self.parents:
            self.index(node)
        self.bindings = list(self.top_level_bindings())
        future = "__future__.annotations" in [each.target for each in self.bindings]
        self.defers_annotations = future or version >= (3, 14)

    def index(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            self.readers[node.id].append(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            ancestry = self.ancestry(node)
            is_export = "__all__" in self.lines[getattr(ancestry[0], "lineno", 1) - 1]
            if is_export or annotated_by(ancestry):
                for name in re.findall(r"(?<![.\w])\w+", node.value):
                    self.readers[name].append(node)
        elif isinstance(node, ast.Global):
            for name in node.names:
                self.binders[name].append(self.tree)
        elif bound := name_bound_by(node):
            self.binders[bound].append(node)

    def ancestry(self, node: ast.AST) -> Ancestry:
        nodes = []
        while node is not self.tree:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def top_level_bindings(self) -> Iterator[Binding]:
        """An import below `if`, `try` or `with` depends on that statement, and is left out."""
        starts = [statement.lineno for statement in self.tree.body]
        for node in self.tree.body:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            if node.col_offset or starts.count(node.end_lineno or 0) > (
                node.lineno == node.end_lineno
            ):
                continue  # It shares a line, so what that line imported may be another's doing.
            for alias in node.names:
                module = target = alias.name
                statement = f"import {ast.unparse(alias)}"
                if isinstance(node, ast.ImportFrom):
                    written = "." * node.level + (node.module or "")
                    try:
                        module = resolve_name(written, self.package)
                    except ImportError:  # The statement failed too.
                        break
                    target, statement = f"{module}.{alias.name}", f"from {written} {statement}"
                name = name_bound_by(alias) or ""
                yield Binding(self.path, node.lineno, name, module, target, statement)

    def move_for(self, binding: Binding) -> Move | None:
        """Return how an import can wait, or None if it cannot, or if this run would not gain."""
        name = binding.name
        twins = [each for each in self.bindings if each.name == name]  # import a.b, a.c
        global_binders = [each for each in self.binders[name] if self.is_global(each)]
        is_rebound = len(global_binders) > len(twins) or (
            twins[1:] and not all(each.statement == f"import {each.target}" for each in twins)
        )
        if is_rebound or name == "*" or self.looks_names_up():
            return None
        places: dict[object, Place] = {}
        is_in_annotations = False
        for node in sorted(self.readers[name], key=lambda each: each.lineno):
            ancestry = self.ancestry(node)
            function, annotated = function_around(ancestry), annotated_by(ancestry)
            if function and name in self.parameters_of(function):
                continue
            if binding not in self.meant_by(node, twins):
                continue
            if annotated and self.is_never_evaluated(node, annotated):
                is_in_annotations = True
            elif function and not annotated and (found := self.place_for(name, function, ancestry)):
                block, place = found
                if twins[1:] and place.before:  # It would hide its twins from the lines above.
                    return None
                places.setdefault(block, place)
            else:
                return None
        # An import whose name is never read is there for its effect, or for other modules.
        return (
            Move(list(places.values()), is_in_annotations) if places or is_in_annotations else None
        )

    def looks_names_up(self) -> bool:
        """Say whether the file calls `globals()`, or `eval()` without a namespace."""
        return any(
            isinstance(call := self.parents[node], ast.Call)
            and call.func is node
            and not call.args[1:]
            for node in self.readers["globals"] + self.readers["eval"]
        )

    def is_global(self, binder: ast.AST) -> bool:
        return not isinstance(binder, ast.arg) and not function_around(self.ancestry(binder))

    def parameters_of(self, function: Function) -> set[str]:
        return {
            each.arg for each in ast.iter_child_nodes(function.args) if isinstance(each, ast.arg)
        }

    def meant_by(self, node: ast.AST, twins: list[Binding]) -> list[Binding]:
        """Of `import a.b` and `import a.c`, return those that a use of `a` may depend on."""
        while isinstance(self.parents[node], ast.Attribute):
            node = self.parents[node]
        used = set(with_parents(".".join(dotted(node))))
        shared = [len(used.intersection(with_parents(each.target))) for each in twins]
        return [each for each, count in zip(twins, shared, strict=True) if count == max(shared)]

    def is_never_evaluated(self, node: ast.Name | ast.Constant, annotated: ast.AST) -> bool:
        if not isinstance(annotated, Function):  # Those of a class or a module can be asked for.
            return isinstance(self.scope_of(annotated), Function)
        is_passed_on = any(
            getattr(self.parents[each], "func", None) is not each
            for each in self.readers[annotated.name]
            if isinstance(each, ast.Name)
        )
        return (
            (self.defers_annotations or isinstance(node, ast.Constant))
            and PLAIN_DECORATORS.issuperset(dotted(each)[-1] for each in annotated.decorator_list)
            and not is_passed_on
            and node.lineno not in self.ran
        )

    def scope_of(self, node: ast.AST) -> ast.AST | None:
        scopes = [
            each for each in self.ancestry(node)[:-1] if isinstance(each, Function | ast.ClassDef)
        ]
        return scopes[-1] if scopes else None

    def place_for(
        self, name: str, function: Function, ancestry: Ancestry
    ) -> tuple[object, Place] | None:
        """Return the place before the outermost statement that did not run, with its block."""
        for node in [*self.binders[name], *self.readers["locals"]]:
            if function in self.ancestry(node):
                return None
        depth = ancestry.index(function) + 1
        scopes = [
            each.name for each in ancestry[:depth] if isinstance(each, Function | ast.ClassDef)
        ]
        if not any(map(self.has_run, function.body)):
            return function, Place(".".join(scopes), function.lineno, None)
        for parent, node in pairwise(ancestry[depth - 1 :]):
            if isinstance(node, ast.stmt) and not self.has_run(node):
                first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
                line = self.lines[node.lineno - 1]
                if not line[: node.col_offset].strip() and not re.match(r"\s*elif\b", line):
                    fields = [value for _, value in ast.iter_fields(parent) if type(value) is list]
                    block = next(id(each) for each in fields if node in each)
                    return block, Place(".".join(scopes), function.lineno, first)
        return None

    def has_run(self, node: ast.stmt) -> bool:
        return not self.ran.isdisjoint(range(node.lineno, (node.end_lineno or 0) + 1))

    def is_read_as_it_loads(self, name: str) -> bool:
        ancestries = map(self.ancestry, self.readers[name])
        return any(not function_around(each) and not annotated_by(each) for each in ancestries)

    def declared_lazy(self) -> list[str]:
        """Return the names in the file's own `__lazy_modules__`."""
        return [
            node.value
            for binder in self.binders["__lazy_modules__"]
            for statement in self.ancestry(binder)[:1]
            for node in ast.walk(statement)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
