"""What the other files of a project, such as its tests, take from a module."""

import ast
import contextlib
import functools
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from fastimport.cli.profile.ownership import is_installed
from fastimport.cli.profile.source import Function, dotted, name_bound_by, parse

MOST_DIRECTORIES = 2000  # A script may lie in a home directory.
READERS_OF_ANNOTATIONS = ("signature", "get_type_hints", "get_annotations", "getfullargspec")
NOT_SOURCE = re.compile(r"\..*|__pycache__|node_modules|.*-packages")

Reference = tuple[str, str]  # the last part of a module's name, and a name in that module


def project_around(top: Path) -> Path:
    if is_installed(top):
        return top
    return top.parents[1] if top.parent.name in ("src", "lib") else top.parent


def files_below(root: Path) -> Iterator[str]:
    for parent, directories, names in itertools.islice(os.walk(root), MOST_DIRECTORIES):
        is_environment = "pyvenv.cfg" in names and parent != str(root)
        directories[:] = (
            [] if is_environment else itertools.filterfalse(NOT_SOURCE.fullmatch, directories)
        )
        yield from (os.path.join(parent, name) for name in names if name.endswith(".py"))


def short_name(file: str) -> str:
    """Return the last part of the name of the module in a file."""
    return Path(file).parent.name if Path(file).stem == "__init__" else Path(file).stem


def imports_in(statement: ast.AST, file: Path) -> Iterator[Reference]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = []
            if isinstance(node, ast.ImportFrom):
                start = [parent.name for parent in file.parents][node.level - 1 : node.level]
                start += node.module.split(".") if node.module else []
            for alias in node.names:
                yield from itertools.pairwise([*start, *alias.name.split(".")])


class References:
    """What one file imports, reaches as an attribute, or names to a mock."""

    def __init__(self, file: str, tops: set[str]) -> None:
        self.taken: set[Reference] = set()
        self.assumed: set[Reference] = set()  # attributes of modules, which it has not imported
        self.passed_on: set[str] = set()  # the names that it uses other than to call them
        self.called: set[str] = set()
        tree = parse(file)[1]
        self.real_names = {  # of what its imports bind
            name_bound_by(node): node.name.split(".")[-1 if node.asname else 0]
            for node in ast.walk(tree)
            if isinstance(node, ast.alias)
        }
        imported = [set(imports_in(statement, Path(file))) for statement in tree.body]
        self.taken.update(*imported)
        stars = [module for module, name in self.taken if name == "*"]
        everywhere: set[Reference] = set()
        for statement, here in zip(tree.body, imported, strict=True):
            if not isinstance(statement, Function | ast.ClassDef):
                everywhere |= here
            self.assumed |= self.note_uses(statement, tops, stars) - here
        self.assumed -= everywhere

    def note_uses(self, statement: ast.AST, tops: set[str], stars: list[str]) -> set[Reference]:
        """Return the attributes that a statement reads of what the file has imported."""
        attributes, callees = set(), set()
        for node in ast.walk(statement):  # It comes to a call before its parts.
            if isinstance(node, ast.Name | ast.Attribute):
                (self.called if node in callees else self.passed_on).add(dotted(node)[-1])
            match node:
                case ast.Attribute(value=owner, attr=name):
                    self.taken.add(reference := (self.name_of(owner), name))
                    if dotted(owner)[0] in self.real_names:
                        attributes.add(reference)
                case ast.Call(args=[owner, ast.Constant(str(name)), *_]):
                    self.taken.add((self.name_of(owner), name))
                case ast.Constant(str(text)) if (parts := re.split("[.:]", text))[0] in tops:
                    self.taken.update(itertools.pairwise(parts))
                case ast.Name(id=name):
                    self.taken.update((module, name) for module in stars)
            if isinstance(node, ast.Call):
                callees.add(node.func)
        return attributes

    def name_of(self, module: ast.AST) -> str:
        *path, last = dotted(module)
        return last if path else self.real_names.get(last, last)


class Project:
    """The Python files around the user's modules, whether or not the run loaded them."""

    def __init__(self, tops: set[Path], loaded: Collection[str]) -> None:
        # The first part of a mock's target is a top-level name, or was an f-string's field.
        starts = {"", *(top.stem for top in tops)}
        self.references_in = functools.cache(lambda file: References(file, starts))
        self.by_word: dict[str, set[str]] = defaultdict(set)  # It spares parsing most files.
        around = itertools.chain(*map(files_below, set(map(project_around, tops))))
        for file in filter(os.path.isfile, {*loaded, *around}):
            with contextlib.suppress(OSError):
                for word in set(re.findall(r"\w+", Path(file).read_text("utf-8", "replace"))):
                    self.by_word[word].add(file)
        self.reads_annotations = any(
            word in self.references_in(file).called
            for word in READERS_OF_ANNOTATIONS
            for file in self.by_word[word].intersection(loaded)
        ) or not self.by_word["__annotations__"].isdisjoint(loaded)

    def takes_from(self, file: str, name: str) -> bool:
        """Say whether another file imports this name from a module, or patches it there."""
        module, others = short_name(file), self.by_word[name]
        if Path(file).stem != "__init__":  # `from . import name` does not spell a package out.
            others = others & self.by_word[module]
        return any((module, name) in self.references_in(each).taken for each in others - {file})

    def assumes_loaded(self, submodule: str) -> bool:
        """Say whether a file reaches `a.b` as an attribute, and leaves its import to another."""
        parent, name = submodule.split(".")[-2:]
        files = self.by_word[parent] & self.by_word[name]
        return any((parent, name) in self.references_in(each).assumed for each in files)

    def may_inspect(self, function: str) -> bool:
        """Say whether the project reads annotations, or hands a function to code that may."""
        return self.reads_annotations or any(
            function in self.references_in(each).passed_on for each in self.by_word[function]
        )
