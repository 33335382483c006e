"""The import system's everyday uses."""

import importlib
import importlib.resources
import importlib.util
import os
import pkgutil
import runpy
import sys
import zipfile
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support.comparison import describe, find, origin, outcome


@pytest.fixture
def same(same_in_each_mode):
    return same_in_each_mode


def attributes(module):
    dunders = {k: v for k, v in vars(module).items() if k.startswith("__") and k != "__builtins__"}
    return {name: describe(value) for name, value in dunders.items()}


def test_find_create_execute(same):
    def scenario():
        spec = importlib.util.find_spec("p")
        module = importlib.util.module_from_spec(spec)
        yield attributes(module)
        spec.loader.exec_module(module)
        yield attributes(module), module.value

    assert same(scenario, {"p/__init__.py": "'Doc.'\nvalue = __name__"})[1][1] == "p"


def test_relative_and_circular_imports(same):
    files = {
        "p/__init__.py": "from . import a",
        "p/a.py": "from .q import b\nname = 'a'",
        "p/q/b.py": "from .. import a\nearly = hasattr(a, 'name')",
    }
    assert same(lambda: [importlib.import_module("p").a.b.early], files) == [False]


def test_extension_module(same):
    extension = pytest.importorskip("_testcapi")

    def scenario():
        del sys.modules["_testcapi"]
        yield importlib.util.find_spec("_testcapi")

    assert os.path.basename(extension.__file__) in repr(same(scenario, {}))


def test_none_in_sys_modules(same):
    def scenario():
        yield origin("a")
        sys.modules["a"] = None
        yield outcome(importlib.import_module, "a")

    assert same(scenario, {"a.py": ""})[1][0] is ModuleNotFoundError


def test_reload(same):
    def scenario():
        module = importlib.import_module("a")
        Path("a.py").write_text("value = 'second'")
        yield importlib.reload(module).value

    assert same(scenario, {"a.py": "value = 1"}) == ["second"]


def test_namespace_package_grows_with_the_path(same):
    def scenario():
        package = importlib.import_module("n.inner")
        yield list(package.__path__)
        sys.path.append(os.path.abspath("two"))
        yield importlib.import_module("n.inner.b").__file__
        yield list(package.__path__)

    assert len(same(scenario, {"one/n/inner/a.py": "", "two/n/inner/b.py": ""}, ["one"])[2]) == 2


def test_extend_path_shims(same):
    shim = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)"
    files = {"one/n/__init__.py": shim, "two/n/__init__.py": shim, "two/n/b.py": "value = 2"}
    assert same(lambda: [importlib.import_module("n.b").value], files, ["one", "two"]) == [2]


def test_plugin_folder_gains_files(same):
    def scenario():
        for name in ("first", "second"):
            yield outcome(importlib.import_module, f"plugins.{name}")
            layouts.write("plugins", {f"{name}.py": "value = __name__"})
            importlib.invalidate_caches()
            yield importlib.import_module(f"plugins.{name}").value

    assert same(scenario, {"plugins/__init__.py": ""})[1::2] == ["plugins.first", "plugins.second"]


def test_spec_from_file_location(same):
    def scenario():
        spec = importlib.util.spec_from_file_location("named", "elsewhere/x.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        yield attributes(module), module.a.__name__

    assert same(scenario, {"elsewhere/x.py": "import a", "a.py": ""})[0][1] == "a"


def test_zip_files(same):
    def scenario():
        with zipfile.ZipFile("lib.zip", "w") as archive:
            archive.writestr("p/__init__.py", "")
            archive.writestr("p/a.py", "value = 1")
            archive.writestr("inner/b.py", "value = 2")
        modules = [importlib.import_module(name) for name in ("p.a", "b")]
        return [(module.value, module.__file__, type(module.__loader__)) for module in modules]

    assert [seen[0] for seen in same(scenario, {}, ["lib.zip", "lib.zip/inner"])] == [1, 2]


def test_lazy_loader(same):
    def scenario():
        spec = importlib.util.find_spec("a")
        spec.loader = importlib.util.LazyLoader(spec.loader)
        module = sys.modules["a"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        yield "b" in sys.modules
        yield module.b.__name__

    assert same(scenario, {"a.py": "import b", "b.py": ""}) == [False, "b"]


@pytest.mark.skipif(sys.version_info < (3, 15), reason="new in 3.15")
def test_lazy_imports(same):
    files = {"a.py": "lazy import b\nimport sys\nseen = 'b' in sys.modules, b.v", "b.py": "v = 1"}
    assert same(lambda: [importlib.import_module("a").seen], files) == [(False, 1)]


def test_pkgutil_runpy_and_resources(same):
    def scenario():
        package = importlib.import_module("p")
        yield [info[1:] for info in pkgutil.walk_packages(package.__path__, "p.")]
        yield pkgutil.get_data("p", "data.txt")
        yield importlib.resources.files("p.q").joinpath("b.py").read_text()
        yield runpy.run_module("p.q.b")["value"], runpy.run_path("p")["value"]
        yield pkgutil.get_importer("missing"), "missing" in sys.path_importer_cache

    files = {"p/__init__.py": "", "p/data.txt": "text", "p/__main__.py": "value = 2"}
    seen = same(scenario, files | {"p/q/__init__.py": "", "p/q/b.py": "value = 1"})
    assert seen[0] == [("p.__main__", False), ("p.q", True), ("p.q.b", False)]


@pytest.mark.parametrize("position", [0, 1, -1, 99])
def test_other_hooks_are_asked_as_often_and_in_order(same, position):
    def scenario():
        asked = []

        def hook(path):
            asked.append(path)
            if not path.endswith("claimed"):
                raise ImportError
            return FileFinder(path, (SourceFileLoader, [".txt"]))

        sys.path_hooks.insert(position, hook)
        yield from (origin("a"), find("absent"), asked)

    seen = same(scenario, {"claimed/a.txt": ""}, ["missing", "claimed"])
    assert seen[0] == (None if position == 99 else "claimed/a.txt")


@pytest.mark.parametrize("position", [0, 99])
def test_meta_path_finders(same, position):
    class Finder:
        def find_spec(self, name, path, target=None):
            return ModuleSpec(name, "ours") if name in ("a", "virtual") else None

    def scenario():
        sys.meta_path.insert(position, Finder())
        return [importlib.util.find_spec(name).loader == "ours" for name in ("a", "virtual", "b")]

    assert same(scenario, {"a.py": "", "b.py": ""}) == [position == 0, True, False]


@pytest.mark.parametrize("position", [0, -1, 99])
def test_hooks_and_finders_added_before_enable(same_process, position):
    program = f"""
        from importlib.machinery import *
        class Loud(SourceFileLoader):
            def exec_module(self, module):
                print("loud", module.__name__)
        class Finder:
            def find_spec(self, name, path, target=None):
                if name in ("a", "virtual"):
                    print("asked for", name)
        import os
        sys.meta_path.insert({position}, Finder())
        default = FileFinder.path_hook((Loud, [".py"]))
        def hook(path):
            if not path.endswith("plugins"):
                raise ImportError
            return default(path)
        sys.path_hooks.insert({position}, hook)
        switch_on()
        sys.path.append(os.path.abspath("plugins"))
        import a, importlib.util
        print(importlib.util.find_spec("virtual"))
    """
    assert ("loud a" in same_process(program, {"plugins/a.py": ""})) == (position != 99)
