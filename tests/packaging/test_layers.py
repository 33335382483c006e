"""Imports point one way, and each feature is used through its interface."""

import ast
from pathlib import Path

import pytest

from fastimport._fallback import AMID_IMPORTLIB

SOURCE = Path(__file__).parents[2] / "fastimport"

# From the bottom up. A module imports only from its own layer and from those before it.
LAYERS = """
    _core.system _core.parsing _core.state _core.stats _core.patching _core.finder _core.loader
    _core.shutdown _core.second_extension _core.activation _core.settings _core.api
    _core.exports _optional.module_hook _optional.defer_gc _optional.exit_report
    _optional.path_variable _optional.files_in_use _optional.cache _optional.cache.compilers
    _optional.cache.tools _optional.pack _optional.pack.tools _optional.exports _fallback cli
""".split()
COMMAND_LINE_MAY_USE = (
    "_optional.cache.tools",
    "_optional.files_in_use.when_free",
    "_optional.pack.tools",
    "_optional.path_variable.late_entries",
)


def layer_of(module):
    return max(
        (each for each in LAYERS if f"{module}.".startswith(f"{each}.")), key=len, default=""
    )


def imported_by(node):
    """Yield the full name of all that is imported at run time, without "fastimport."."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("fastimport."):
        yield from (f"{node.module.partition('.')[2]}.{each.name}" for each in node.names)
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_by(child)


def is_allowed(module, imported):
    layer, other = layer_of(module), layer_of(imported)
    if layer == "cli":
        return other == "cli" or imported in COMMAND_LINE_MAY_USE
    return LAYERS.index(other) <= LAYERS.index(layer)


def test_imports_point_one_way():
    imports = [
        (".".join(path.relative_to(SOURCE).with_suffix("").parts), imported)
        for path in SOURCE.glob("*/**/*.py")
        for imported in imported_by(ast.parse(path.read_bytes()))
    ]
    assert len(imports) > 300
    assert [pair for pair in imports if not is_allowed(*pair)] == []


@pytest.mark.parametrize(
    ("module", "imported"),
    [
        ("_core.finder.search", "_optional.pack.recorder.Recorder"),
        ("_optional.cache.source", "_optional.pack.contents.has_stamp"),
        ("cli.pack", "_optional.pack.tools.building.Builder"),
    ],
)
def test_wrong_import_would_be_noticed(module, imported):
    assert not is_allowed(module, imported)


def test_each_function_that_passes_for_importlibs_exists():
    codes = [compile(path.read_bytes(), path, "exec") for path in SOURCE.glob("_*/**/*.py")]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, type(code))]
    assert set(AMID_IMPORTLIB) - {code.co_qualname for code in codes} == set()
