"""Join modules into one source for Cython, since each file costs time at start-up.

The result must mean what the modules mean, so whatever would not is refused. CONTRIBUTING.md
lists the rules.
"""

import __future__

import ast
import builtins
import dis
import hashlib
import re
import symtable
from pathlib import Path


class JoinError(Exception):
    def __init__(self, path, line, message):
        super().__init__(f"{path}:{line}: {message}")


class Text:
    """Files one after another, and where each line came from."""

    def __init__(self):
        self.lines, self.origins = [], []

    def add(self, origin, lines):
        self.lines += lines
        self.origins += [f"{origin}:{number}" for number in range(1, len(lines) + 1)]

    def insert(self, origin, line):
        """Add a line behind the first."""
        self.lines.insert(1, line)
        self.origins.insert(1, f"{origin}:1")

    def write(self, path):
        path.write_text("".join(f"{line}\n" for line in self.lines), "utf-8")


class Unit:
    """The source of one extension module, and its .pxd."""

    def __init__(self, name):
        self.name = name
        self.source, self.types = Text(), Text()
        self.types.add("join.py", ["cimport cython"])
        self.source.add("join.py", ["import cython"])
        self.defined = set()  # its global names
        self.taken = {}  # the unit that defines each name which it takes from another

    def declared(self):
        return set(re.findall(r"\w+", "\n".join(top_level(self.types.lines))))

    def write(self, path):
        self.source.write(path)
        self.types.write(path.with_suffix(".pxd"))

    def with_real_places(self, messages, path):
        """Rewrite the compiler's messages about *path* to name the files that were joined."""

        def real_place(match):
            origins = (self.source if match[1] == "py" else self.types).origins
            return origins[min(int(match[2]), len(origins)) - 1]

        return re.sub(rf"\S*{re.escape(path.stem)}\.(py|pxd):(\d+)", real_place, messages)


class Joiner:
    """Makes a unit of each module in *roots*, with all that it imports and no earlier unit has.

    *roots* maps an extension's name to its module, and *in_c* a module to its C twin's .pxd.
    """

    def __init__(self, directory, roots, in_c=()):
        self.directory, self.in_c = Path(directory), dict(in_c)
        self.package = next(iter(roots)).partition(".")[0]
        self.names = {}  # each joined module's global names
        self.homes = {}  # the file that defines each global name
        self.units = {name: Unit(name) for name in roots}
        for name, module in roots.items():
            self.unit = self.units[name]
            self.visit(module, ())
        trees = {unit: ast.parse("\n".join(unit.source.lines)) for unit in self.units.values()}
        nodes = [node for tree in trees.values() for node in ast.walk(tree)]
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        passed = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
        for unit, tree in trees.items():
            self.unit = unit
            for line in self.implied_types(tree, self.names[roots[unit.name]], passed):
                unit.types.add("join.py", [line])
            self.lighten_c_classes(tree)
        for unit in trees:
            for name, home in sorted(unit.taken.items()):
                text, verb = (
                    (unit.types, "cimport") if name in home.declared() else (unit.source, "import")
                )
                text.insert("join.py", f"from {home.name} {verb} {name}")
        self.tie_units_together()

    def tie_units_together(self):
        """Have a later unit first import a name that only this very build of the first one has."""
        first, *others = self.units.values()
        lines = [line for each in (first, *others) for line in each.source.lines + each.types.lines]
        name = f"build_{hashlib.sha256(repr(lines).encode()).hexdigest()[:12]}"
        for unit in others:
            first.source.insert("join.py", f"{name} = None")
            unit.source.insert("join.py", f"from {first.name} import {name}")

    def implied_types(self, tree, public, passed_around):
        """Declare in C each private name that no .pxd has. That loads sooner, and is hidden."""
        blocks = {node.name: node for node in tree.body if hasattr(node, "name")}
        private = self.unit.defined - self.unit.declared() - public
        for name in [*(name for name in blocks if name in private), *sorted(private - set(blocks))]:
            block = blocks.get(name)
            if block is None:
                yield f"cdef object {name}"
            elif isinstance(block, ast.ClassDef):
                # Attributes go in a dict, as in Python, so threads can rebind them.
                if not block.bases:
                    yield from (f"cdef class {name}:", "    cdef dict __dict__")
                elif self.is_c_class(base := ast.unparse(block.bases[0])):
                    yield from (f"cdef class {name}({base}):", "    pass")
            elif name not in passed_around:
                if not (block.args.vararg or block.args.kwarg or block.args.defaults):
                    yield f"cdef {name}({', '.join(each.arg for each in block.args.args)})"

    def is_c_class(self, name):
        lines = self.unit.taken.get(name, self.unit).types.lines
        return any(re.match(rf"cdef class {name}\b", line) for line in lines)

    def lighten_c_classes(self, tree):
        """Spare their methods the function objects, and keep Cython from reading annotations."""
        lines = self.unit.source.lines
        for block in tree.body:
            if isinstance(block, ast.ClassDef) and self.is_c_class(block.name):
                above = max(n for n in range(block.lineno - 1) if not lines[n].startswith("#"))
                if not lines[above]:
                    lines[above] = "@cython.binding(False)"
                for node in block.body:
                    if isinstance(node, ast.AnnAssign):
                        plain = node.value and f"{node.target.id} = {ast.unparse(node.value)}"
                        blanks = [""] * (node.end_lineno - node.lineno)
                        lines[node.lineno - 1 : node.end_lineno] = [
                            f"    {plain or 'pass'}",
                            *blanks,
                        ]

    def path_of(self, module):
        stem = Path(*module.split("."))
        paths = [stem / "__init__.py", stem.with_suffix(".py")]
        return next((path for path in paths if (self.directory / path).exists()), None)

    def visit(self, module, importers):
        if module in self.names:
            return
        path = self.path_of(module)
        text = (self.directory / path).read_text("utf-8")
        tree, lines, imported = ast.parse(text, path), text.split("\n"), set()
        for statement in tree.body[:]:
            if self.is_import_within(statement):
                check_stands_alone(statement, tree, path)
                if module not in self.in_c:
                    imported |= self.follow(statement, path, (*importers, module))
            elif not is_for_type_checkers(statement):
                self.check(statement, path)
                continue
            tree.body.remove(statement)
            for index in range(statement.lineno - 1, statement.end_lineno):
                lines[index] = ""
        own = self.define(tree, path)
        self.names[module] = imported | own
        types = Path(self.in_c.get(module, path.with_suffix(".pxd")))
        if (self.directory / types).exists():
            self.unit.types.add(types, (self.directory / types).read_text("utf-8").split("\n"))
        if module in self.in_c:
            own &= self.unit.declared()
        else:
            check_defined(tree, self.names[module], path)
            self.unit.source.add(path, lines)
        self.unit.defined |= {name for name in own if not name[:2] == name[-2:] == "__"}

    def is_import_within(self, node):
        return (
            isinstance(node, ast.ImportFrom)
            and node.module
            and node.module.startswith(f"{self.package}.")
        )

    def follow(self, node, path, importers):
        """Join the module that *node* imports from, and return the names that it takes."""
        if node.module in importers:
            raise JoinError(path, node.lineno, f"circular import of {node.module}")
        if self.path_of(node.module) is None:
            raise JoinError(path, node.lineno, f"there is no module {node.module}")
        self.visit(node.module, importers)
        for alias in node.names:
            if alias.asname not in (None, alias.name):
                raise JoinError(path, node.lineno, f"import {alias.name} under its own name")
            if alias.name not in self.names[node.module]:
                message = f"{node.module} defines no {alias.name}; import names, not modules"
                raise JoinError(path, node.lineno, message)
            for unit in self.units.values():
                if unit is not self.unit and alias.name in unit.defined:
                    self.unit.taken[alias.name] = unit
        return {alias.name for alias in node.names}

    def check(self, statement, path):
        ours = self.package
        for node in ast.walk(statement):
            if isinstance(node, ast.Global):
                message = "other modules would not see a global rebound; use an attribute"
                raise JoinError(path, node.lineno, message)
            if isinstance(node, ast.Import):
                modules = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                modules = [ours if node.level else node.module]
            else:
                continue
            if ours in [module.partition(".")[0] for module in modules]:
                remedy = f"use `from {self.package}.MODULE import NAME` at the top of the file"
                raise JoinError(path, node.lineno, f"this would load a Python twin; {remedy}")

    def define(self, tree, path):
        """Return a module's own global names, which no other module may have."""
        imports = [node for node in tree.body if isinstance(node, ast.Import)]
        libraries = {alias.name for node in imports for alias in node.names if not alias.asname}
        symbols = symtable.symtable(ast.unparse(tree), str(path), "exec").get_symbols()
        libraries -= {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
        names = {
            symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()
        }
        for name in sorted(name for name in names if not name[:2] == name[-2:] == "__"):
            home = "the standard library" if name in libraries else path
            other = "builtins" if hasattr(builtins, name) else self.homes.setdefault(name, home)
            if other != home:
                nodes = [node for node in ast.walk(tree) if name in vars(node).values()]
                line = min(getattr(node, "lineno", 1) for node in nodes)
                raise JoinError(path, line, f"{name} is also defined in {other}; rename one")
        return names


def check_stands_alone(node, tree, path):
    """An import that we take out must be among the first statements, on lines of its own."""
    for other in tree.body:
        is_docstring = isinstance(other, ast.Expr) and isinstance(other.value, ast.Constant)
        is_code = not (is_docstring or isinstance(other, (ast.Import, ast.ImportFrom)))
        shares_line = other.lineno <= node.end_lineno and node.lineno <= other.end_lineno
        if other is not node and (shares_line or (is_code and other.lineno < node.lineno)):
            raise JoinError(path, node.lineno, "put this at the top of the file, on its own line")


def check_defined(tree, names, path):
    """Joined, a module could use names that it lacks as Python, such as those for mypy alone."""
    codes = [compile(tree, path, "exec", __future__.annotations.compiler_flag)]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, type(code))]
        known = names | set(dir(builtins)) | {"__annotations__"}
        for each in dis.get_instructions(code):
            if each.opname == "STORE_NAME":
                known.add(each.argval)
            elif each.opname in ("LOAD_GLOBAL", "LOAD_NAME") and each.argval not in known:
                raise JoinError(path, each.positions.lineno, f"{each.argval} is not defined here")


def top_level(pxd_lines):
    """Yield the declarations of global names, without their parameters."""
    is_extern = False
    for line in pxd_lines:
        is_extern = line.startswith("cdef extern") or (is_extern and line.startswith(" "))
        if is_extern or line.startswith("cdef "):
            yield line.partition("(")[0]


def is_for_type_checkers(node):
    return ast.unparse(node).startswith(("TYPE_CHECKING = False", "if TYPE_CHECKING:")) and not (
        getattr(node, "orelse", None)
    )
