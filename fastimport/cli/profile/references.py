"""What the other files of a project, such as its tests, take from a module."""

import ast
import contextlib
import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastimport.cli.profile.ownership import is_installed
from fastimport.cli.profile.source import dotted, name_bound_by, parse

MOST_DIRECTORIES = 2000  # A script may lie in a home directory.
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


class References:
    """What one file imports, reaches as an attribute, or names to a mock."""

    def __init__(self, file: str, tops: set[str]) -> None:
        self.imported: set[Reference] = set()
        self.reached: set[Reference] = set()
        self.named: set[Reference] = set()
        self.real_names: dict[str | None, str] = {}  # of what its imports bind
        nodes = list(ast.walk(parse(file)[1]))
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                self.note_import(node, Path(file))
        stars = [module for module, name in self.imported if name == "*"]
        for node in nodes:
            match node:
                case ast.Attribute(value=owner, attr=name):
                    is_module = dotted(owner)[0] in self.real_names
                    (self.reached if is_module else self.named).add((self.name_of(owner), name))
                case ast.Call(args=[owner, ast.Constant(str(name)), *_]):
                    self.named.add((self.name_of(owner), name))
                case ast.Constant(str(text)) if (parts := re.split("[.:]", text))[0] in {"", *tops}:
                    self.named.update(itertools.pairwise(parts))
                case ast.Name(id=name):
                    self.imported.update((module, name) for module in stars)

    def note_import(self, node: ast.Import | ast.ImportFrom, file: Path) -> None:
        start = []
        if isinstance(node, ast.ImportFrom):
            start = [parent.name for parent in file.parents][node.level - 1 : node.level]
            start += node.module.split(".") if node.module else []
        for alias in node.names:
            parts = alias.name.split(".")
            self.imported.update(itertools.pairwise([*start, *parts]))
            self.real_names[name_bound_by(alias)] = parts[-1 if alias.asname else 0]

    def name_of(self, module: ast.AST) -> str:
        *path, last = dotted(module)
        return last if path else self.real_names.get(last, last)


class Project:
    """The Python files around the user's modules, whether or not the run loaded them."""

    def __init__(self, tops: set[Path], loaded: Iterable[str]) -> None:
        roots, names = set(map(project_around, tops)), {top.stem for top in tops}
        self.references_in = functools.cache(lambda file: References(file, names))
        self.words: dict[str, set[str]] = {}  # They spare the parsing of most files.
        for file in {*loaded, *itertools.chain(*map(files_below, roots))}:
            with contextlib.suppress(OSError):
                if os.path.isfile(file):
                    self.words[file] = set(
                        re.findall(r"\w+", Path(file).read_text("utf-8", "replace"))
                    )

    def files_with(self, *words: str) -> list[str]:
        return [file for file, found in self.words.items() if found.issuperset(words)]

    def takes_from(self, file: str, name: str) -> bool:
        """Say whether another file imports this name from a module, or patches it there."""
        module = short_name(file)
        is_package = Path(file).stem == "__init__"  # `from . import name` does not spell it out.
        others = self.files_with(name) if is_package else self.files_with(module, name)
        return any(
            (module, name) in references
            for each in map(self.references_in, set(others) - {file})
            for references in (each.imported, each.reached, each.named)
        )

    def assumes_loaded(self, submodule: str) -> bool:
        """Say whether a file reaches `a.b` as an attribute, and leaves its import to another."""
        parent, name = submodule.split(".")[-2:]
        found = map(self.references_in, self.files_with(parent, name))
        return any((parent, name) in each.reached - each.imported for each in found)
