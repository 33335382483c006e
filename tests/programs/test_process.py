"""What only a whole process shows: tracebacks, audit events, flags and pickles."""

import ast
import os
import re

import pytest

from tests.support import layouts
from tests.support.platforms import native
from tests.support.venvs import Venv

FILES = {
    "p/__init__.py": "",
    "p/a.py": "",
    "n/b.py": "",
    "broken.py": "def (",
    "failing.py": "import p.a\n1 / 0",
    "nested.py": "import broken",
    "warning.py": "import warnings\nwarnings.warn('old', UserWarning, stacklevel=2)",
}


@pytest.mark.parametrize("name", ["absent", "p.absent", "p.a.b", "broken", "failing", "nested"])
def test_tracebacks(same_process, name):
    broken = name in ("broken", "nested")
    assert "importlib" not in same_process(f"import {name}", FILES, exit_code=1, uncacheable=broken)


@pytest.mark.parametrize("name", ["absent", "failing"])
def test_tracebacks_through_import_module(same_process, name):
    program = f"import importlib\nimportlib.import_module({name!r})"
    assert "importlib" in same_process(program, FILES, exit_code=1)


def test_traceback_from_another_finder(same_process):
    program = """
        class Finder:
            def find_spec(self, name, target):
                raise ImportError("refused")
        sys.path_importer_cache["x"] = Finder()
        sys.path.append("x")
        import absent
    """
    assert "refused" in same_process(program, exit_code=1)


def test_warning_points_at_the_importer(same_process):
    assert re.search(r"main.py:\d+: UserWarning", same_process("import warning", FILES))


@pytest.mark.parametrize("mode", ["default"])
def test_audit_events(same_process):
    program = """
        import importlib, os, importlib.metadata
        events = []
        switch_on()
        sys.path += [os.path.abspath("n"), "p", "/missing", os.path.abspath("closed")]
        os.chmod("closed", 0o111)
        def note(event, arguments):
            first = arguments[0] if arguments and type(arguments[0]) is str else ""
            events.append((event, first.partition(".pyc.")[0]))
        sys.addaudithook(note)
        for _ in range(3):
            import p.a, n.b, b, a
            try:
                import absent
            except ImportError:
                pass
            importlib.invalidate_caches()
            del sys.modules["p.a"], sys.modules["a"]
        print(*events[:], sep="\\n")
    """
    output = same_process(program, FILES | {"closed/": ""})
    assert all(event in output for event in ("os.listdir", "marshal.loads", "compile", "open"))


def test_audit_hook_can_refuse_a_listing(same_process):
    program = """
        def refuse(event, arguments):
            if event == "os.listdir":
                raise RuntimeError("no listing")
        sys.addaudithook(refuse)
        try:
            import p.a
        except RuntimeError as error:
            print(error)
    """
    assert same_process(program, FILES) == "no listing\n"


@pytest.mark.parametrize("flags", ["-I", "-S", "-E", "-B", "-O", "-OO", "-Xpycache_prefix=pyc"])
def test_interpreter_flags(same_process, flags):
    program = """
        sys.path.insert(0, "")
        import p.a, n.b, os
        del sys.modules["p.a"]
        import p.a
        print(p.a.__spec__.cached, os.path.exists(p.a.__spec__.cached), n.__path__)
    """
    assert ("False" in same_process(program, FILES, [flags])) == (flags == "-B")


def test_verbose_is_left_to_stock(python, root):
    layouts.write(root, FILES)
    program = "import fastimport as f; f.enable(); import p.a; print(f.is_enabled(), f.obstacles())"
    process = python("-vv", "-c", program)
    assert process.stdout.startswith("False") and "-v" in process.stdout
    assert native(f"# trying {root}/p/a.py") in process.stderr


def test_importtime_and_dash_m(python, root):
    report = "import fastimport, p.a, n.b; print(__spec__.name, fastimport.stats().lookups > 0)"
    layouts.write(root, FILES | {"p/__main__.py": report})
    runs = [python("-X", "importtime", "-m", "p", FASTIMPORT=switch) for switch in "01"]
    assert [run.stdout for run in runs] == ["p.__main__ False\n", "p.__main__ True\n"]
    stock, ours = (re.findall(r"\|( +[pn](?:\.\w)?)$", run.stderr, re.M) for run in runs)
    assert ours == stock and len(ours) >= 3


def test_pickles_need_no_fastimport(python, root):
    layouts.write(root, FILES)
    dump = """if True:
        import fastimport, importlib.util, pickle, sys
        fastimport.enable()
        things = [importlib.util.find_spec("p"), importlib.util.find_spec("n")]
        things.append(sys.path_importer_cache[__import__("os").getcwd()])
        assert type(things[2]) is fastimport.FastFinder
        open("on", "wb").write(pickle.dumps(things))
        fastimport.disable()
        open("off", "wb").write(pickle.dumps(things))
        sys.path.append("/elsewhere")
        assert len(things[1].submodule_search_locations) == 1
    """
    python("-c", dump)
    load = """if True:
        import importlib.util, pickle, sys
        for name in ("on", "off"):
            p, n, finder = pickle.load(open(name, "rb"))
            sys.path.append(name)
            assert p == importlib.util.find_spec("p") == finder.find_spec("p")
            assert len(n.submodule_search_locations) == 1
        assert not importlib.util.find_spec("fastimport")
    """
    Venv(root / "bare").python("-c", load)


@pytest.mark.parametrize("flags", ["-P", "-S"])
def test_no_standard_module_is_loaded(python, flags):
    import fastimport

    program = f"""if True:
        import sys
        sys.path.append({os.path.dirname(fastimport.__path__[0])!r})
        before = set(sys.modules)
        import fastimport
        fastimport.enable()
        print(fastimport.is_enabled(), (set(sys.modules) - before) & sys.stdlib_module_names)
    """
    assert python(flags, "-c", program).stdout == "True set()\n"


def test_works_after_sys_modules_is_purged(same_process):
    program = """
        import gc
        for name in list(sys.modules):
            if name.startswith("fastimport"):
                del sys.modules[name]
        gc.collect()
        import p.a, n.b
        print([name for name in sys.modules if name.startswith("fastimport")])
    """
    assert same_process(program, FILES) == "[]\n"


@pytest.mark.parametrize(
    "setting", [{}, {"FASTIMPORT_FROZEN": "installed"}, {"FASTIMPORT_CACHE": "c"}]
)
@pytest.mark.parametrize("implementation", ["native"])
def test_optional_features_are_loaded_only_when_asked_for(python, setting):
    program = "import sys; print(*sorted(name for name in sys.modules if 'fastimport.' in name))"
    expected = ["fastimport._native"] + ["fastimport._native_optional"] * (
        "FASTIMPORT_CACHE" in setting
    )
    assert python("-c", program, FASTIMPORT="1", **setting).stdout.split() == expected


@pytest.mark.parametrize("trouble", ["missing", "of another build"])
@pytest.mark.parametrize("implementation", ["native"])
def test_unusable_second_extension_costs_only_its_features(venv, trouble):
    [extension] = venv.packages.glob("fastimport/_native_optional.*")
    other_build = re.sub(rb"build_[0-9a-f]{12}", b"build_" + b"0" * 12, extension.read_bytes())
    extension.unlink()
    if trouble != "missing":
        extension.write_bytes(other_build)
    program = "import fastimport; print(fastimport.is_enabled(), *fastimport.obstacles())"
    process = venv.python("-c", program, FASTIMPORT="1", FASTIMPORT_CACHE="c")
    assert process.stdout == "True cache\n" and len(process.stderr.splitlines()) == 1
    assert "install fastimport again" in process.stderr
    assert venv.python("-c", program, FASTIMPORT="1", FASTIMPORT_STATS="1").stdout == "True\n"


@pytest.mark.parametrize(
    "disturbance",
    [
        "mock.patch('builtins.__import__', side_effect=ImportError)",
        "mock.patch('builtins.reversed', return_value=iter(()))",
        "mock.patch('_imp.create_dynamic', side_effect=RuntimeError)",
        "mock.patch.multiple(sys, version='mocked', version_info=(2, 7))",
        "mock.patch.dict(sys.modules, {'fastimport': None, 'fastimport._native': sys})",
    ],
)
@pytest.mark.parametrize("implementation", ["native"])
def test_cache_that_is_first_asked_for_amid_mocks_serves(python, root, disturbance):
    layouts.write(
        root,
        {"m.py": "import re, typing; re.compile('a+'); typing.ForwardRef('x').__forward_code__"},
    )
    program = """if True:
        import contextlib, fastimport, sys
        from unittest import mock
        with {}:
            fastimport.enable(cache="cache")
        import m
        print(fastimport.stats().regex_hits, fastimport.stats().generated_hits)
    """
    assert python("-Bc", program.format("contextlib.nullcontext()")).stdout == "0 0\n"
    assert python("-Bc", program.format(disturbance)).stdout == "1 1\n"


def test_our_frames_that_show_say_that_they_are_ours(python):
    program = """if True:
        import fastimport, sys, tokenize, traceback
        def refuse(event, arguments):
            assert event != "os.listdir"
        fastimport.enable(frozen=True)
        sys.path.insert(0, fastimport.__path__[0] + "/cli")
        sys.addaudithook(refuse)
        for action in (lambda: fastimport.enable(frozen=5), lambda: __import__("absent")):
            try:
                action()
            except (TypeError, AssertionError) as error:
                frames = traceback.extract_tb(error.__traceback__)
                print([(frame.filename, frame.name) for frame in frames])
    """
    outside, within = map(ast.literal_eval, python("-c", program).stdout.splitlines())
    assert outside[2:] and all("fastimport" in file for file, _ in outside[2:])
    ours = [(file, name) for file, name in within if name.endswith(("get_spec", "listdir_event"))]
    assert len(ours) == 2 and all("fastimport" in file + name for file, name in ours)
    assert "fastimport" in ours[1][0]
