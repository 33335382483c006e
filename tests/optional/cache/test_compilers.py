"""The cache's other kinds of entry: regexes, generated code and zip files."""

import importlib
import json
import os
import re
import sys
import textwrap
import types
import zipfile
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import layouts
from tests.support.implementations import fresh_import_system
from tests.support.platforms import WINDOWS, native, needs_permissions, needs_root

REPORT = """
import atexit, fastimport, json, os
@atexit.register
def report():
    with open(os.environ["REPORT"], "w") as file:
        json.dump(vars(fastimport.stats()) | {"obstacles": fastimport.obstacles()}, file)
"""


@pytest.fixture
def run(python, root):
    """Run a program with the cache, and return what it printed and its counters."""

    def run(program, *flags, **settings):
        (root / "main.py").write_text(REPORT + textwrap.dedent(program))
        settings = {"FASTIMPORT": "1", "FASTIMPORT_CACHE": "cache", "REPORT": "report"} | settings
        process = python("-B", *flags, "main.py", check=False, **settings)
        report = json.loads((root / "report").read_text())
        report["obstacles"].pop("extension", None)
        # The guarantee lets importlib's own frames differ.
        errors = re.sub(r'  File "<(frozen importlib|compiled fastimport).*\n', "", process.stderr)
        return process.stdout + errors, types.SimpleNamespace(**report)

    return run


@pytest.fixture
def as_stock(run, root):
    """Require stock's output from an empty cache and a warm one. Return it, and the counters."""

    def as_stock(module, *flags, program="import m"):
        layouts.write(root, {"m.py": textwrap.dedent(module)})
        expected, _ = run(program, *flags, FASTIMPORT="0")
        (cold_output, cold), (warm_output, warm) = run(program, *flags), run(program, *flags)
        assert cold_output == expected and warm_output == expected
        return expected, cold, warm

    return as_stock


def stored(root):
    return b"".join(path.read_bytes() for path in root.glob("cache/*/*"))


def test_regexes_are_compiled_once(as_stock):
    output, cold, warm = as_stock(r"""
        import re
        for pattern, flags, text in [
            (r"(?P<word>\w+) (\d*)", 0, "é 12"), (r"(?P<word>\w+) (\d*)", re.A, "e 12"),
            (rb"\w+", re.L | re.I, b"Ab"), (r"\w+", 0, "Ab"), ("\ud800", 0, "\ud800"),
        ]:
            compiled = re.compile(pattern, flags)
            print(ascii([compiled, compiled.groupindex, compiled.match(text), compiled.groups]))
    """)
    assert "match='Ab'" in output and cold.regex_misses >= 5
    assert warm.regex_hits >= 5 and not warm.regex_misses and not warm.obstacles


def patterns():
    atoms = st.sampled_from(
        [*"abÉß.^$", r"\w", r"\d", r"\b", "[a-z]", "[^é-ÿ\\s]", r"\1", "(?P=n)"]
    )
    shapes = [
        "({})",
        "(?:{})*",
        "{}+?",
        "(?P<n>{})",
        "(?={})",
        "(?i:{})",
        "(?>{})",
        "{}{{2,3}}",
        "{}|",
    ]
    return st.recursive(
        atoms,
        lambda inner: (
            st.builds(str.format, st.sampled_from(shapes), inner)
            | st.lists(inner, max_size=4).map("".join)
        ),
    )


def test_cached_patterns_equal_fresh_ones(fastimport, root):
    layouts.write(root, {"m.py": "import re, given; compiled = re.compile(*given.arguments)"})
    stock = re._compiler.compile

    def compile_in_an_import(*arguments):
        re.purge()
        with mock.patch.dict(sys.modules, given=types.SimpleNamespace(arguments=arguments)):
            with fresh_import_system([str(root)]):
                return importlib.import_module("m").compiled

    @settings(
        max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    @given(patterns(), st.sampled_from([0, re.I, re.A | re.M, re.S | re.X]), st.booleans())
    def check(pattern, flags, as_bytes):
        arguments = pattern.encode() if as_bytes else pattern, int(flags)
        try:
            fresh = stock(*arguments)
        except re.error as error:
            with pytest.raises(re.error, match=re.escape(str(error))):
                compile_in_an_import(*arguments)
            return
        first, hits = compile_in_an_import(*arguments), fastimport.stats().regex_hits
        second = compile_in_an_import(*arguments)
        may_warn = "||" in pattern or (as_bytes and "(?P" in pattern)
        assert fastimport.stats().regex_hits == hits + 1 or may_warn
        # Patterns are equal if their flags and their compiled code are.
        assert first == second == fresh
        assert (second.groups, second.groupindex) == (fresh.groups, fresh.groupindex)

    fastimport.enable(cache=root / "cache")
    check()


@pytest.mark.parametrize("flags", ["-Wdefault", "-Walways", "-Werror"])
@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("for pattern in '[[a]', '[[b]': re.compile(pattern)", "FutureWarning"),
        ("re.compile('(a')", "unterminated"),
        ("re.compile('a', re.DEBUG)", "LITERAL"),
        ("re.compile('a{99999999999}')", "OverflowError"),
        (
            "import typing; typing.get_type_hints(typing.NamedTuple('T', [('a', '1 +')]))",
            "SyntaxError",
        ),
        ("import typing; typing.ForwardRef('1 is 1').__forward_code__", "literal"),
        ("import dataclasses as d; d.make_dataclass('C', ['__debug__'])", "SyntaxError"),
    ],
)
def test_warnings_errors_and_tracebacks(as_stock, line, shown, flags):
    assert shown in as_stock(f"import re; re.compile('fine')\n{line}", flags)[0]


def test_warning_that_an_earlier_one_hid_is_not_lost(run, root):
    module = "import re, sys\nfor letter in sys.given: re.compile(f'[[{letter}]')"
    layouts.write(root, {"m.py": module})
    run("import sys; sys.given = 'ab'; import m")
    assert "FutureWarning" in run("import sys; sys.given = 'b'; import m")[0]


GENERATORS = {
    "dataclasses": "dataclasses.make_dataclass('C', ['a', ('b', int, 2)], frozen=True, order=True)",
    "attr": "attr.make_class('C', {'a': attr.ib(), 'b': attr.ib(2)})",
}


@pytest.mark.parametrize("flags", ["-b", "-OO"])
@pytest.mark.parametrize("name", GENERATORS)
def test_generated_classes(as_stock, name, flags):
    module = f"""
        import {name}
        C = {GENERATORS[name]}
        print(C(1), C(1) == C(1, 2))
        for function in list(vars(C).values()):
            function = getattr(function, "__func__", function)
            if code := getattr(function, "__code__", None):
                print(code.co_filename, code.co_flags, code.co_code, function.__annotations__)
        C()
    """
    output, cold, warm = as_stock(module, flags)
    assert "C(a=1, b=2) True" in output and "TypeError" in output
    assert cold.generated_misses and warm.generated_hits and not warm.generated_misses


def test_forward_references(as_stock):
    module = """
        import fastimport, typing
        before = fastimport.stats().generated_hits
        print(eval(typing.ForwardRef("list[int] | None").__forward_code__))
        open("hits", "w").write(str(fastimport.stats().generated_hits - before))
    """
    assert "list[int] | None" in as_stock(module, "-Wignore")[0]
    with open("hits") as file:
        assert file.read() == "1"


def test_text_built_at_run_time_is_unreadable_and_private(run, root):
    module = """if True:
        import dataclasses, os, re, typing
        secret = os.environ["SECRET"]
        re.compile(f"(?P<{secret}>{secret})"), typing.ForwardRef(secret).__forward_code__
        dataclasses.make_dataclass("D", [secret])
    """
    layouts.write(root, {"m.py": module, "cache/": ""}).joinpath("cache").chmod(0o755)
    run("import m", SECRET="hunter2hunter2")
    _, warm = run("import m", SECRET="hunter2hunter2")
    assert warm.regex_hits and warm.generated_hits >= 2
    for gap in range(5):  # A compiled pattern has a word for each letter.
        assert not re.search(
            (b".{%d}" % gap).join([b"h", b"u", b"n", b"t", b"e"]), stored(root), re.S
        )
    bundles = [path for path in root.glob("cache/*/*") if path.read_bytes()[12] == 6]
    assert WINDOWS or {path.stat().st_mode & 0o777 for path in bundles} == {0o600}


def test_nothing_is_stored_after_the_imports(run, root):
    program = "import re, dataclasses; re.compile('later'); dataclasses.make_dataclass('T', 'a')"
    _, before = run("import re, dataclasses")
    _, after = run(program)
    assert after.regex_misses == after.generated_misses == 0 and before.regex_misses


def test_thread_that_is_not_importing_stores_nothing(run, root):
    module = """if True:
        import fastimport, re, threading
        before = fastimport.stats().regex_misses
        thread = threading.Thread(target=re.compile, args=["other thread"])
        thread.start(), thread.join()
        re.compile("this thread")
        print(fastimport.stats().regex_misses - before)
    """
    layouts.write(root, {"m.py": module})
    assert run("import m")[0] == "1\n"


def test_entry_stays_small_where_patterns_differ_on_each_run(fastimport, root):
    layouts.write(
        root, {"m.py": "import os, re\nfor _ in range(20): re.compile(os.urandom(9).hex())"}
    )
    fastimport.enable(cache=root / "cache")
    sizes = []
    for _ in range(12):
        with mock.patch.dict(sys.modules), fresh_import_system([str(root)]):
            importlib.import_module("m")
        fastimport.disable(), fastimport.enable(cache=root / "cache")
        sizes.append(len(stored(root)))
    assert sizes[0] < sizes[5] == pytest.approx(sizes[-1], rel=0.02)


def test_program_that_lives_inside_an_import_holds_a_bounded_bundle(run, root):
    layouts.write(root, {"m.py": "import re\nfor n in range(6000): re.compile(f'a{n}')"})
    run("import m")
    assert 3900 < run("import m")[1].regex_hits < 4100


def test_bundle_is_stored_when_the_next_module_loads(run, root, python):
    layouts.write(root, {"m.py": "import re; re.compile('kept')", "next.py": ""})
    run("")
    python("-Bc", "import m, next, os; os._exit(0)", FASTIMPORT="1", FASTIMPORT_CACHE="cache")
    assert run("import m")[1].regex_misses == 0


def test_signal_while_a_bundle_is_stored_reaches_the_program(run, root):
    layouts.write(root, {"m.py": "import re; re.compile('new')", "next.py": ""})
    program = """
        import signal, sys, m
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        once = [signal.SIGINT]
        def hook(event, arguments):
            event == "os.rename" and once and signal.raise_signal(once.pop())
        sys.addaudithook(hook)
        try:
            import next
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run(program)[0] == "interrupted\n"


def test_audit_hook_that_uses_a_regex(as_stock):
    program = """
        import re, sys
        depth = [0, 0]
        def hook(event, arguments):
            depth[:] = depth[0] + 1, max(depth)
            re.search("open|marshal", event)
            depth[0] -= 1
        sys.addaudithook(hook)
        import m
        print(depth[1] < 4)
    """
    assert as_stock("import re; re.compile('a')", program=program)[0] == "True\n"


@pytest.mark.parametrize(
    "patch",
    ["SubPattern.getwidth = lambda self: (9, 9)", r"CATEGORIES[r'\w'] = p.CATEGORIES[r'\d']"],
)
def test_patched_parser_spoils_no_entry(run, root, patch):
    layouts.write(root, {"m.py": r"import re; print(bool(re.search(r'a\w+', 'abb')))"})
    output, counters = run(f"import re._parser as p; p.{patch}; import m")
    assert output == "False\n" and "patched" in counters.obstacles["regexes"]
    assert run("import m")[0] == "True\n"


def test_hashable_attrs_class_leaves_a_warm_cache_alone(as_stock):
    _, _, warm = as_stock(
        "import attr; attr.make_class('C', ['a'], frozen=True, hash=True)", "-Wignore"
    )
    assert warm.generated_hits and not warm.generated_misses


@needs_root
def test_bundles_that_another_user_cannot_read_are_named(run, root):
    layouts.write(root, {"m.py": "import re; re.compile('a')", "cache/": ""}).joinpath(
        "cache"
    ).chmod(0o755)
    run("import m")
    (root / "report").chmod(0o666)
    _, counters = run("os.setuid(65534); fastimport.enable(); import m")
    assert counters.cache_hits and "chmod" in counters.obstacles["cache"]


def test_damaged_entries_cost_a_recompile(as_stock, run, root):
    expected, cold, _ = as_stock("import re; print(re.compile('a+b').match('aab'))")
    for path in root.glob("cache/*/*"):
        data = bytearray(path.read_bytes())
        data[-3] ^= 1
        path.write_bytes(data)
    output, again = run("import m")
    assert output == expected and again.regex_misses == cold.regex_misses > 0


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    ("part", "target"),
    [
        ("regexes", "re._compiler.compile"),
        ("regexes", "re._parser.parse"),
        ("regexes", "re._compiler._sre.compile"),
        ("generated", "builtins.exec"),
        ("generated", "dataclasses.exec"),
    ],
)
def test_patch_is_called_and_named(run, root, part, target, when):
    source = (
        "import re, dataclasses as d\nre.compile('x+'); d.make_dataclass('T', [], repr=0, eq=0)"
    )
    layouts.write(root, {"m.py": source})
    run("import m")
    program = f"""
        import builtins, dataclasses, re
        owner, name = {target.rpartition(".")[0]}, {target.rpartition(".")[2]!r}
        {when == "before"} and fastimport.disable()
        real, calls = getattr(owner, name, exec), []
        setattr(owner, name, lambda *args: (calls.append(args[0]), real(*args))[1])
        fastimport.enable()
        import m
        print(sum(type(each) is str for each in calls))
    """
    output, counters = run(program)
    assert output == "1\n" and "patched" in counters.obstacles[part]


def test_disable_restores_the_modules_and_we_import_none(run):
    program = """
        import sys
        names = ["dataclasses", "typing", "attr", "_pytest"]
        print([name for name in names if name in sys.modules])
        import attr, dataclasses, re, typing, zipimport, _pytest.assertion.rewrite as r
        def ours():
            modules = [attr._make, dataclasses, re._compiler, typing, zipimport, r]
            modules += [sys.modules.get("annotationlib", re)]
            assert "exec_module" not in vars(dataclasses.__loader__)
            return sum(hasattr(type(v), "pass_on") for m in modules for v in vars(m).values())
        print(ours(), fastimport.disable(), ours(), fastimport.enable(), ours())
        print(fastimport.enable(cache=False), ours())
    """
    assert run(program)[0] == "[]\n6 None 0 None 6\nNone 0\n"


def archive(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)


ZIPPED = "import sys; sys.path.insert(0, 'app.zip'); import z.a"


@pytest.mark.parametrize(
    ("source", "shown", "cached"),
    [
        (
            "text = '''a\r\nb\rc'''\rprint(repr(text), (lambda: 0).__code__.co_filename)",
            "a\\nb\\nc",
            True,
        ),
        ("def f():\n    1 / 0\nf()", "ZeroDivisionError", True),
        ("def (", "SyntaxError", False),
        ("print(1 is 1)", "SyntaxWarning", False),
        ("# coding: cp1252\nprint('other')", "other", False),
    ],
)
def test_source_in_a_zip_file(as_stock, root, source, shown, cached):
    archive(root / "app.zip", {"z/__init__.py": "", "z/a.py": source})
    output, cold, warm = as_stock("", program=ZIPPED)
    assert shown in output and cold.zip_misses and warm.zip_hits == 1 + cached


def test_zip_file_that_changes_or_moves(run, root):
    for name, value, hits in (("app.zip", 1, 0), ("app.zip", 2, 1), ("other.zip", 2, 2)):
        archive(
            root / name,
            {"z/__init__.py": "", "z/a.py": f"print({value}, (lambda: 0).__code__.co_filename)"},
        )
        output, counters = run(ZIPPED.replace("app.zip", name))
        assert (output, counters.zip_hits) == (native(f"{value} {name}/z/a.py\n"), hits)


@pytest.mark.parametrize("mode", [0o644, 0o600])
@needs_permissions
def test_entry_is_as_private_as_its_archive(run, root, mode):
    layouts.write(root, {"cache/": ""}).joinpath("cache").chmod(0o755)
    archive(root / "app.zip", {"z/__init__.py": "", "z/a.py": "a = 1"})
    os.chmod(root / "app.zip", mode)
    run(ZIPPED)
    zipped = [path for path in root.glob("cache/*/*") if path.read_bytes()[12] == 2]
    assert [path.stat().st_mode & 0o777 for path in zipped] == [mode] * 2


def test_info_counts_by_kind(run, python, root):
    archive(root / "app.zip", {"z/__init__.py": "", "z/a.py": "import m"})
    layouts.write(root, {"m.py": "import re; re.compile('a'), re.compile('b')"})

    def kinds():
        command = ("-m", "fastimport", "cache", "info", "--json", "--cache", "cache")
        return json.loads(python(*command).stdout)["kinds"]

    run("")
    before, _, after = kinds(), run(ZIPPED), kinds()
    added = {kind: after[kind] - before[kind] for kind in after if kind != "unreadable"}
    assert added == {"source": 1, "zip": 2, "pytest": 0, "regex": 2, "generated": 0}


@pytest.mark.parametrize("marked", [True, False], ids=["this release", "the first release"])
@needs_permissions
def test_cache_for_another_python_says_so(python, root, marked):
    layouts.write(root, {"src/a.py": "", "cache/": ""}).joinpath("cache").chmod(0o755)
    python("-O", "-m", "fastimport", "cache", "warm", "--cache", "cache", "src")
    if marked:
        for command in (["status"], ["cache", "info"]):
            output = python("-m", "fastimport", *command, FASTIMPORT_CACHE="cache").stdout
            assert "for another Python" in output and "-O-" in output
            assert (
                "another Python"
                not in python("-Om", "fastimport", *command, FASTIMPORT_CACHE="cache").stdout
            )
    else:
        os.rmdir(*root.glob("cache/for-python-*"))
    program = """if True:
        import fastimport, os, sys
        os.chmod("cache", 0o555)
        if os.getuid() == 0:
            os.setuid(65534)
        fastimport.enable(cache="cache")
        sys.path.insert(0, "src")
        import a
        print(fastimport.stats().cache_hits, fastimport.obstacles().get("cache"))
    """
    assert python("-BOc", program).stdout == "1 None\n"
    assert re.fullmatch("0 .*for another Python.*\n", python("-Bc", program).stdout)


def test_list_of_patterns_that_grows_on_each_run_fills_no_entry_without_end(run, root):
    """The new patterns come first, so each run adds to the entry and then uses all that it held."""
    layouts.write(
        root,
        {"m.py": "import os, re\nfor n in range(int(os.environ['N']), 0, -1): re.compile(str(n))"},
    )
    for count in range(3900, 16000, 3900):
        output, counters = run("import m", N=str(count))
        assert output == ""
    counts = [
        int.from_bytes(path.read_bytes()[13:15], "little")
        for path in root.glob("cache/*/*")
        if path.read_bytes()[12] == 6
    ]
    assert 3900 < max(counts) <= 8032 and counters.regex_hits > 3900
