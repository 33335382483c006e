"""One file of the user's: which of its imports could move into functions, and where to."""

import ast
import functools
import re
import tokenize
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import resolve_name
from itertools import pairwise
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
Ancestry = list[ast.AST]  # from a top-level statement down to a node
# Any other decorator may read the function's annotations, as Typer and FastAPI do.
PLAIN_DECORATORS = set(
    """abstractmethod asynccontextmanager cache cached_property classmethod contextmanager
    lru_cache overload override property setter staticmethod""".split()
)
CATCHES = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")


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

    function: str | None
    defined_at: int | None
    before: int | None


@dataclass
class Move:
    places: list[Place]
    annotated: set[str]  # the functions, or for `__init__` its class, whose annotations name it


class LinesRun(NamedTuple):
    in_functions: set[int]
    at_top_level: set[int]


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


def catchers_of(node: ast.Try | ast.With) -> str:
    if isinstance(node, ast.With):  # such as contextlib.suppress()
        return " ".join(map(ast.unparse, node.items))
    return " ".join(ast.unparse(each.type) if each.type else "Exception" for each in node.handlers)


def function_around(ancestry: Ancestry) -> Function | None:
    """Return the outermost function that must be called for a node to run."""
    for parent, child in pairwise(ancestry):
        if isinstance(parent, Function) and child in parent.body:
            return parent
    return None


def has_run(statement: ast.stmt, lines: set[int]) -> bool:
    return not lines.isdisjoint(range(statement.lineno, (statement.end_lineno or 0) + 1))


def annotated_by(ancestry: Ancestry) -> ast.AST | None:
    """Return the function or the assignment in whose annotations a node is."""
    for index, (parent, child) in enumerate(pairwise(ancestry)):
        if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            return ancestry[index - 2] if isinstance(parent, ast.arg) else parent
    return None


class SourceFile:
    def __init__(
        self, path: str, package: str, lines_run: LinesRun, version: tuple[int, int]
    ) -> None:
        self.path, self.package, self.lines_run = path, package, lines_run
        self.lines, self.tree = parse(path)
        self.parents = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }
        self.readers: dict[str, list[ast.Name | ast.Constant]] = defaultdict(list)
        self.binders: dict[str, list[ast.AST]] = defaultdict(list)
        self.in_doctests: set[str] = set()
        for node in self.parents:
            self.index(node)
        self.bindings = list(self.top_level_bindings())
        future = "__future__.annotations" in [each.target for each in self.bindings]
        self.defers_annotations = future or version >= (3, 14)

    def index(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            self.readers[node.id].append(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            for example in re.findall(r"^\s*(?:>>>|\.\.\.) (.*)", node.value, re.MULTILINE):
                self.in_doctests.update(re.findall(r"\w+", example))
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
        starts = Counter(statement.lineno for statement in self.tree.body)
        for node in self.tree.body:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            if node.col_offset or starts[node.lineno] > 1:
                continue  # It shares a line, so what that line imported may be another's doing.
            yield from self.bindings_of(node)

    def bindings_of(self, node: ast.Import | ast.ImportFrom) -> Iterator[Binding]:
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

    def caught_imports(self) -> Iterator[str]:
        """Yield the modules whose failure to import this file catches."""
        for node in self.parents:
            if isinstance(node, ast.Try | ast.With) and CATCHES.search(catchers_of(node)):
                for inner in [each for statement in node.body for each in ast.walk(statement)]:
                    if isinstance(inner, ast.Import | ast.ImportFrom):
                        for each in self.bindings_of(inner):
                            yield from (each.module, each.target)

    def move_for(self, binding: Binding) -> Move | None:
        """Return how an import can wait, or None if it cannot, or if this run would not gain."""
        name = binding.name
        twins = [each for each in self.bindings if each.name == name]  # import a.b, a.c
        if self.has_hidden_uses(binding, twins):
            return None
        places: dict[object, Place] = {}
        annotated_functions = set()
        for node in sorted(self.readers[name], key=lambda each: each.lineno):
            ancestry = self.ancestry(node)
            function, annotated = function_around(ancestry), annotated_by(ancestry)
            if function and name in self.parameters_of(function):
                continue
            if binding not in self.meant_by(node, twins):
                continue
            if annotated and self.is_never_evaluated(node, annotated):
                is_method = getattr(annotated, "name", "") in ("__init__", "__call__")
                owner = self.scope_of(annotated) if is_method else annotated
                annotated_functions.add(getattr(owner, "name", ""))
            elif not annotated and (found := self.place_for(name, function, ancestry)):
                block, place = found
                if twins[1:] and function and place.before:  # It would hide its twins there.
                    return None
                places.setdefault(block, place)
            else:
                return None
        if not places and not annotated_functions:
            return None  # It is there for its effect, or for other modules.
        return Move(list(places.values()), annotated_functions)

    def has_hidden_uses(self, binding: Binding, twins: list[Binding]) -> bool:
        """Say whether the plain uses of a name may not be all that depends on its import."""
        global_binders = [each for each in self.binders[binding.name] if self.is_global(each)]
        # In an __init__.py, `from .a import b` also binds `a`.
        submodule = binding.module.removeprefix(f"{self.package}.").partition(".")[0]
        return (
            self.looks_names_up
            or binding.name in self.in_doctests
            or len(global_binders) > len(twins)
            or bool(twins[1:] and any(each.statement != f"import {each.target}" for each in twins))
            or any(getattr(star, "lineno", 0) >= binding.line for star in self.binders["*"])
            or bool(
                self.path.endswith("__init__.py")
                and submodule != binding.name
                and self.readers[submodule]
            )
        )

    @functools.cached_property
    def looks_names_up(self) -> bool:
        """Say whether the file reads its globals by names that it works out as it runs."""
        return any("modules[__name__]" in line for line in self.lines) or any(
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
        return (
            (self.defers_annotations or isinstance(node, ast.Constant))
            and PLAIN_DECORATORS.issuperset(dotted(each)[-1] for each in annotated.decorator_list)
            and node.lineno not in self.lines_run.in_functions
        )

    def scope_of(self, node: ast.AST) -> ast.AST | None:
        scopes = [
            each for each in self.ancestry(node)[:-1] if isinstance(each, Function | ast.ClassDef)
        ]
        return scopes[-1] if scopes else None

    def place_for(
        self, name: str, function: Function | None, ancestry: Ancestry
    ) -> tuple[object, Place] | None:
        """Return where the import can go for one use, with the block that this place is in."""
        if function is None:
            # No line of a class's body is noted, and an import there would bind an attribute.
            scopes = [n for n, each in enumerate(ancestry) if isinstance(each, ast.ClassDef)]
            path = [self.tree, *(ancestry[: scopes[0] + 1] if scopes else ancestry)]
            found = self.first_not_run(path, self.lines_run.at_top_level)
            is_export = isinstance(ancestry[-1], ast.Constant)
            return (found[0], Place(None, None, found[1])) if found and not is_export else None
        if function.name == "__del__":  # It may run when nothing can be imported any more.
            return None
        for node in [*self.binders[name], *self.readers["locals"]]:
            if function in self.ancestry(node):
                return None
        depth, ran = ancestry.index(function), self.lines_run.in_functions
        names = [each.name for each in ancestry[:depth] if isinstance(each, ast.ClassDef)]
        title = ".".join([*names, function.name])
        if not any(has_run(statement, ran) for statement in function.body):
            return function, Place(title, function.lineno, None)
        found = self.first_not_run(ancestry[depth:], ran)
        return found and (found[0], Place(title, function.lineno, found[1]))

    def first_not_run(self, path: Ancestry, ran: set[int]) -> tuple[int, int] | None:
        """Return the block and the line of the outermost statement that can have a line above."""
        for parent, node in pairwise(path):
            if isinstance(node, ast.stmt) and not has_run(node, ran):
                line = self.lines[node.lineno - 1]
                if not line[: node.col_offset].strip() and not re.match(r"\s*elif\b", line):
                    blocks = [value for _, value in ast.iter_fields(parent) if type(value) is list]
                    first = min(
                        each.lineno for each in [node, *getattr(node, "decorator_list", [])]
                    )
                    return next(id(each) for each in blocks if node in each), first
        return None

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
