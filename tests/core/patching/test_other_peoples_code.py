"""Living amid mocks, path hooks and audit hooks, and on importers that we do not know."""

import importlib
import json
import os
import pickle
import sys
from importlib import _bootstrap as bootstrap
from importlib import _bootstrap_external as external
from importlib.machinery import FileFinder, PathFinder, SourceFileLoader
from unittest import mock

import pytest

from tests.support import layouts
from tests.support.comparison import find, origin
from tests.support.platforms import needs_fork

# Notes each attribute that imports read from any module, and each builtin that they call.
OBSERVER = """if True:
    import builtins, collections, json, os, sys, time, types, warnings
    import _frozen_importlib as bootstrap, _frozen_importlib_external as external, _imp
    import fastimport
    sys.path_importer_cache.clear()
    del sys.meta_path[:-3]

    def names_in(code):
        inner = (names_in(c) for c in code.co_consts if type(c) is types.CodeType)
        return set(code.co_names).union(*inner)
    frozen = (bootstrap.__spec__.name, external.__spec__.name, "zipimport")
    named = set().union(*(names_in(_imp.get_frozen_object(name)) for name in frozen))

    used, callable, type = [], callable, type
    class Observed(types.ModuleType):
        def __getattribute__(self, name, get=types.ModuleType.__getattribute__):
            value = get(self, name)
            if name[:2] != "__" and (self is not sys or callable(value)):
                used.append(f"{get(self, '__name__')}.{name}")
            return value
    def observed(name, function):
        return lambda *args, **kwargs: (used.append(name), function(*args, **kwargs))[1]
    stand_ins = {
        name: observed(name, value) for name, value in vars(builtins).items()
        if callable(value) and name.islower() and name not in ("compile", "super", "__import__")
        and not (type(value) is type and name in named)
    }
    originals = dict(vars(builtins))
    for name, module in sys.modules.items():
        if name in sys.stdlib_module_names and module not in (bootstrap, external):
            module.__class__ = Observed
    vars(builtins).update(stand_ins)
    used.clear()
    import p.a, n.b, compiled, warns, twin
    try:
        import absent
    except ImportError:
        seen = used[:]
    builtins.__dict__.update(originals)
    print(json.dumps([collections.Counter(seen), vars(fastimport.stats())]))
"""


@pytest.mark.parametrize("flags", ["-B", "-b"])
def test_imports_use_nothing_replaceable_that_stock_does_not(python, root, mode, flags):
    files = {"p/__init__.py": "", "p/a.py": "a = 1", "n/b.py": "b = 1", "twin.py": "a = 1"}
    files |= {"warns.py": "1 is 1", "compiled.py": "", "cache/": ""}

    def observe(name, **settings):
        tree = layouts.write(root / name, files)
        python("-m", "py_compile", tree / "compiled.py")
        padding = layouts.synthetic(tree, layouts.eggs, 12)
        path = os.pathsep.join([*padding, str(tree)])
        return json.loads(python(flags, "-c", OBSERVER, PYTHONPATH=path, **settings).stdout)

    settings = {
        "frozen": {"FASTIMPORT_FROZEN": root},
        "cache": {"FASTIMPORT_CACHE": root / "ours/cache", "FASTIMPORT_CACHE_SIZE": "1M"},
    }
    stock, _ = observe("stock")
    ours, counters = observe("ours", FASTIMPORT="1", **settings.get(mode, {}))
    assert f"{os.name}.stat" in stock and "isinstance" in stock
    assert {name: count for name, count in ours.items() if count > stock.get(name, 0)} == {}
    assert counters["lookups"] and counters["pyc_reads"] and not counters["deferred"]
    assert (counters["cache_hits"] > 0) == (counters["cache_misses"] > 0) == (mode == "cache")


def test_mock_that_was_there_when_fastimport_loaded_is_never_kept(python):
    program = """if True:
        import os; posix = __import__(os.name)
        real, posix.lstat = posix.lstat, lambda path: 1 / 0
        import fastimport
        fastimport.disable()
        fastimport.enable(frozen=".", cache="cache")
        print(fastimport.is_enabled(), f"{os.name}.lstat" in fastimport.obstacles()["finder"])
        posix.lstat = real
        fastimport.enable()
        print(fastimport.is_enabled())
    """
    assert python("-c", program).stdout == "False True\nTrue\n"


@pytest.mark.parametrize("position", [0, 1, -1, 99])
def test_path_hook_that_asks_all_the_others(same_in_each_mode, position):
    def scenario():
        asked = []

        def hook(path):
            asked.append(path)
            for other in sys.path_hooks:
                if other is not hook:
                    try:
                        return other(path)
                    except ImportError:
                        pass
            raise ImportError

        sys.path_hooks.insert(position, hook)
        yield from (origin("a"), find("absent"), asked)

    assert same_in_each_mode(scenario, {"two/a.py": ""}, ["missing", "two"])[0] == "two/a.py"


@pytest.mark.parametrize("error", ["PermissionError", "FileNotFoundError", "OSError", "SystemExit"])
@pytest.mark.parametrize("directory", ["one", f"two{os.sep}p"])
def test_audit_hook_refuses_one_directory(same_process, error, directory):
    program = f"""
        import os
        def refuse(event, arguments):
            if event in ("os.listdir", "os.scandir") and arguments[0].endswith({directory!r}):
                raise {error}("refused")
        sys.path += map(os.path.abspath, ["one", "two"])
        sys.addaudithook(refuse)
        for name in ("a", "p", "p.b", "a", "p.b"):
            try:
                print(__import__(name).__file__)
            except BaseException as error:
                print(repr(error))
    """
    files = dict.fromkeys(["one/a.py", "two/a.py", "two/p/__init__.py", "two/p/b.py"], "")
    swallowed = error in ("PermissionError", "FileNotFoundError")
    assert ("refused" in same_process(program, files)) != swallowed


def test_audit_hook_refuses_to_let_us_adopt_a_finder(same_process):
    program = """
        from importlib.machinery import FileFinder, SourceFileLoader
        sys.path_importer_cache["x"] = FileFinder("x", (SourceFileLoader, [".py"]))
        sys.path.append("x")
        sys.addaudithook(lambda event, arguments: event == "object.__setattr__" and 1 / 0)
        import a
    """
    assert same_process(program, {"x/a.py": "print(1)"}) == "1\n"


def test_mock_brings_back_an_earlier_stand_in(fastimport):
    stock = external.SourceLoader.get_code
    fastimport.enable()
    with mock.patch.object(external.SourceLoader, "get_code", stock):
        fastimport.enable()
    assert "loader" not in fastimport.obstacles()
    fastimport.disable()
    assert vars(external.SourceLoader)["get_code"] is stock


def test_get_code_can_be_mocked_with_autospec(same_in_each_mode):
    def scenario():
        real = SourceFileLoader.get_code
        with mock.patch.object(SourceFileLoader, "get_code", autospec=True) as get_code:
            get_code.side_effect = real
            yield importlib.import_module("a").value, get_code.call_args.args[1:]

    assert same_in_each_mode(scenario, {"a.py": "value = 1"}) == [(1, ("a",))]


def test_attributes_of_a_finder_can_be_pickled(same_in_each_mode):
    def scenario():
        find("absent")
        yield pickle.loads(pickle.dumps(vars(sys.path_importer_cache[sys.path[2]])))["_path_cache"]

    assert same_in_each_mode(scenario, {"a.py": ""}) == [{"a.py"}]


def test_pycache_under_another_name(same_in_each_mode):
    def scenario():
        with mock.patch.object(external, "_PYCACHE", "elsewhere"):
            yield PathFinder.find_spec("a").cached

    assert f"{os.sep}elsewhere{os.sep}" in same_in_each_mode(scenario, {"a.py": ""})[0]


@pytest.mark.parametrize("owner", [SourceFileLoader, external.SourceLoader])
def test_wrapper_that_keeps_the_loader_out_is_named(fastimport, owner):
    fastimport.enable(), fastimport.disable()
    stock = owner.get_code
    with mock.patch.object(owner, "get_code", lambda self, name: stock(self, name)):
        fastimport.enable()
        assert "get_code" in fastimport.obstacles()["loader"]


RESTATED = [
    *((FileFinder, name) for name in ("find_spec", "_fill_cache", "_get_spec")),
    *((PathFinder, name) for name in ("_get_spec", "_path_importer_cache")),
    *((SourceFileLoader, name) for name in ("get_code", "get_data", "path_stats")),
    *((external, name) for name in ("_validate_timestamp_pyc", "_classify_pyc", "_path_isfile")),
    *((external, name) for name in ("_compile_bytecode", "_path_stat", "cache_from_source")),
]


@pytest.mark.parametrize(
    ("owner", "name"), RESTATED, ids=lambda part: getattr(part, "__name__", part)
)
def test_function_with_a_new_rule_is_left_to_stock(python, root, owner, name):
    """The new name is part of one that the function has."""
    owner = "external" if owner is external else f"external.{owner.__name__}"
    program = f"""if True:
        import _frozen_importlib_external as external, fastimport, sys
        function = getattr({owner}.{name}, "__func__", {owner}.{name})
        code = function.__code__
        function.__code__ = code.replace(co_names=(*code.co_names, code.co_names[0][1:-1]))
        fastimport.enable()
        sys.path_importer_cache.clear()
        called = set()
        sys.setprofile(lambda frame, event, argument: called.add(frame.f_code))
        import a
        a.__spec__.cached
        print(function.__code__ in called, {name!r} in str(fastimport.obstacles()))
    """
    python("-m", "py_compile", layouts.write(root, {"a.py": ""}) / "a.py")
    assert python("-c", program).stdout == "True True\n"


@needs_fork
def test_importer_that_lacks_a_private_name(python):
    owners = {"external": external, "bootstrap": bootstrap}
    owners["external._NamespacePath"] = external._NamespacePath
    names = [
        (owner, name)
        for owner, value in owners.items()
        for name in vars(value)
        if name[0] == "_" != name[1] or name == "path_sep"
        if name not in ("_handle_fromlist", "_lock_unlock_module")  # The interpreter calls these.
    ]
    program = f"""if True:
        import _frozen_importlib as bootstrap, _frozen_importlib_external as external
        import importlib.util, os, sys
        spec = importlib.util.find_spec("fastimport")
        code, module = spec.loader.get_code(spec.name), importlib.util.module_from_spec(spec)
        for owner, name in {names}:
            if os.fork():
                os.wait()
                continue
            delattr(eval(owner), name)
            try:
                import xml.dom.domreg, _struct
                sys.modules[spec.name] = module
            except Exception:
                os._exit(0)  # Stock itself needs this one.
            try:
                exec(code, vars(module))
                module.enable()
                import xml.sax
                print(name, module.is_enabled() or bool(module.obstacles()["finder"]), flush=True)
            except Exception as error:
                print(name, repr(error), flush=True)
            os._exit(0)
    """
    outcomes = dict(line.split(" ", 1) for line in python("-c", program).stdout.splitlines())
    assert "_NamespacePath" in outcomes and "_epoch" in outcomes
    assert {name: outcome for name, outcome in outcomes.items() if outcome != "True"} == {}


@pytest.mark.skipif(sys.version_info < (3, 15), reason="new in 3.15")
def test_all_imports_lazy(same_process, python, root):
    program = "import json, p.a; print(json.dumps(p.a.value))"
    assert same_process(program, {"p/a.py": "value = 1"}, ["-Xlazy_imports=all"]) == "1\n"
    for command in (["status"], ["explain", "json"], ["cache", "warm", "--cache", "c", "p"]):
        assert not python("-Xlazy_imports=all", "-m", "fastimport", *command).stderr
