"""Following a profile's candidates blindly, as its report words them."""

import ast
import re
import textwrap
from collections import defaultdict
from pathlib import Path


def without(statement, moved):
    """Return the lines of an import statement, less some of its names."""
    gone = [ast.dump(ast.parse(each).body[0].names[0]) for each in moved]
    statement.names = [alias for alias in statement.names if ast.dump(alias) not in gone]
    return [ast.unparse(statement)] if statement.names else []


def move_imports(candidates):
    by_file = defaultdict(list)
    for change in [change for each in candidates for change in each["changes"]]:
        by_file[Path(change["file"])].append(change)
    for file, changes in by_file.items():
        tree = ast.parse(text := file.read_text())
        lines = [[line] for line in ["", *text.split("\n")]]  # by number, with what goes before
        for statement in tree.body:
            if here := [each for each in changes if each["line"] == statement.lineno]:
                kept = without(statement, [each["import"] for each in here])
                for each in here:
                    if each["is_in_annotations"]:
                        kept += ["from typing import TYPE_CHECKING", "if TYPE_CHECKING:"]
                        kept += ["    " + each["import"]]
                for number in range(statement.lineno, statement.end_lineno + 1):
                    lines[number] = kept if number == statement.lineno else []
        functions = {
            node.lineno: node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        }
        for change in changes:
            for place in change["places"]:
                insert(lines, change["import"], place["before"], functions.get(place["defined_at"]))
        file.write_text("\n".join(line for group in lines[1:] for line in group))


def insert(lines, statement, number, function):
    if number is None:
        first = function.body[bool(ast.get_docstring(function))]
        number = min(each.lineno for each in [first, *getattr(first, "decorator_list", [])])
        if number == function.lineno:  # def f(): return x
            line = lines[number][-1]
            lines[number][-1] = line.replace("): ", f"): {statement}; ", 1)
            return
    lines[number].insert(0, textwrap.indent(statement, re.match(r"\s*", lines[number][-1])[0]))


def declare_lazy(candidates):
    """Put each file's `__lazy_modules__` line above its imports."""
    declared = {file: line for each in candidates for file, line in each["lazy_modules"].items()}
    for file, line in declared.items():
        lines = Path(file).read_text().split("\n")
        imports = [
            node.lineno
            for node in ast.parse("\n".join(lines)).body
            if isinstance(node, ast.Import | ast.ImportFrom)
            if getattr(node, "module", None) != "__future__"
        ]
        lines.insert(imports[0] - 1, line or "")
        Path(file).write_text("\n".join(lines))
