"""The imports that `fastimport profile` offers to move. Sleeps stand for costs."""

import json
import os
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support.advice import declare_lazy, move_imports
from tests.support.platforms import case, native, needs_windows

pytestmark = pytest.mark.parametrize("implementation", ["native"])

SLOW = "import time; time.sleep(0.1)\n"
HEAVY = SLOW + "LIMIT = 3\nclass Base: pass\ndef work(): return 'worked'\n"
# It runs a function only if it has an argument.
MAIN = "\nimport sys\nif sys.argv[1:]:\n    print(go())\n"
GO = "\ndef go():\n    return heavy.work()\n"


@pytest.fixture
def candidates(venv, root):
    def candidates(files, *command, installed=()):
        layouts.write(venv.packages, {"heavy.py": HEAVY, **dict(installed)})
        layouts.write(root / "project", {name: textwrap.dedent(files[name]) for name in files})
        command = command or ["project/app.py"]
        report = json.loads(venv.fastimport("profile", "--json", "--", *command).stdout)
        assert report["looked_for_unused"] and not report["notes"][1:]
        # On a slow machine, a module of the standard library can take as long as ours sleep.
        ours = [each for each in report["unused"] if each["name"] not in sys.stdlib_module_names]
        return [each for each in ours if each["seconds"] >= 0.1]

    return candidates


def lines_of(candidate, root):
    places = [candidate["imported_at"], *candidate["also_at"]]
    return [Path(place).relative_to(root / "project").as_posix() for place in places]


CANNOT_WAIT = {
    "star": "from heavy import *\ndef go(): return work()",
    "caught": "try:\n    import heavy\nexcept ImportError:\n    pass" + GO,
    "suppressed": "import contextlib\nwith contextlib.suppress(ImportError):\n import heavy" + GO,
    "conditional": "if __debug__:\n    import heavy" + GO,
    "never read": "import heavy",
    "base class": "import heavy\nclass Mine(heavy.Base): pass" + GO,
    "constant": "import heavy\ndef other(limit=heavy.LIMIT): pass" + GO,
    "in a branch at the top": "import heavy\nif __debug__:\n    heavy.work()" + GO,
    "in a class": "import heavy\nclass Mine:\n    limit = heavy.LIMIT" + GO,
    "in a finalizer": "import heavy\nclass Mine:\n    def __del__(self): heavy.work()",
    "in a doctest": "'>>> heavy.LIMIT'\nimport heavy" + GO,
    "rebound by a star": "import heavy\nfrom os import *" + GO,
    "looked up in the module": "import heavy, sys\nme = sys.modules[__name__]" + GO,
    "annotation of a method": "import heavy\nclass A:\n def f(a: 'heavy.Base'): pass\nA.f" + GO,
    "lambda": "import heavy\nother = lambda: heavy.work()" + GO,
    "read in a function that ran": "import heavy\ndef other(): heavy.LIMIT\nother()" + GO,
    "read in a thread": "import heavy, threading" + GO + "threading.Thread(target=go).start()",
    "read at exit": "import heavy, atexit" + GO + "atexit.register(go)",
    "exported": "import heavy\n__all__ = ['heavy']" + GO,
    "rebound": "import heavy\ndef other():\n    global heavy\n    heavy = None" + GO,
    "looked up by name": "import heavy\ndef other(name): return globals()[name]" + GO,
    "in an elif": "import heavy\ndef go(n):\n if n:\n  pass\n elif heavy.LIMIT:\n  pass\ngo(1)",
    "annotation of a command": "import heavy\n@id\ndef other(a: 'heavy.Base'): pass" + GO,
    "annotation of a callback": "import heavy\ndef other(a: 'heavy.Base'): pass\nid(other)" + GO,
    "annotations are read": "import heavy\ndef f(a: 'heavy.Base'): inspect.signature(a)" + GO,
    "read directly": "import heavy\ndef f(a: 'heavy.Base'): a.__annotations__" + GO,
    "annotation of a field": "import heavy\nclass Model:\n    field: 'heavy.Base'" + GO,
    "shared line": "import heavy; import time" + GO,
}


@pytest.mark.parametrize("case", CANNOT_WAIT)
def test_import_that_cannot_wait(candidates, case):
    assert candidates({"app.py": CANNOT_WAIT[case]}) == []


@pytest.mark.parametrize(
    "use",
    [
        "from tools import heavy",
        "from tools import *\nheavy",
        "import tools as other\nother.heavy",
        "mock.patch('tools.heavy.work')",
        "import tools\nmonkeypatch.setattr(tools, 'heavy', None)",
    ],
)
def test_name_that_another_file_takes_from_the_module_stays(candidates, use):
    files = {"app.py": "import tools", "tools.py": "import heavy" + GO}
    assert len(candidates(files | {"tests/test_it.py": "import heavy, tools"})) == 1
    assert candidates(files | {"tests/test_it.py": use}) == []


HUB = """
    import weakref
    handlers, names, weak = [], {}, weakref.WeakSet()
    def receiver(function): handlers.append(function); return function
    def weakly(function): weak.add(function); return function
    def by_name(function): names[function.__name__] = 1; return function
    def plainly(function): return function
    class Plugin: pass
    class Counted:
        def __init_subclass__(cls): Counted.last = cls
    class Listed:
        names = []
        def __init_subclass__(cls): cls.names.append(cls.__name__)
    def plugins(): return Plugin.__subclasses__()
"""
EFFECTS = {
    "registers": "@hub.receiver\ndef handler(): pass",
    "registers weakly": "@hub.weakly\ndef handler(): pass",
    "registers a name": "@hub.by_name\ndef handler(): pass",
    "calls": "hub.plainly(1)",
    "stores": "hub.names['a'] = 1",
    "patches": "hub.limit = 5",
    "patches the stdlib": "import json\n_ = setattr(json.JSONEncoder, 'default', lambda *_: 0)",
    "sets a variable": "import os\nos.environ['A'] = '1'",
    "configures logging": "import logging\nlog = logging.getLogger()\nlog.setLevel(10)",
    "exit handler": "import atexit\n@atexit.register\ndef handler(): pass",
    "sets a variable in passing": "import os\n_ = os.environ.setdefault('A', '1')",
    "configures logging in passing": "import logging\n_ = logging.basicConfig()",
    "handles a signal in passing": "import signal\n_ = signal.signal(signal.SIGTERM, print)",
    "subclasses with a list": "class Mine(hub.Listed): pass",
    "subclasses": "class Mine(hub.Plugin): pass",
    "subclasses with a hook": "class Mine(hub.Counted): pass",
    "none": "@hub.plainly\ndef handler(): pass",
}


@pytest.mark.parametrize("effect", EFFECTS)
def test_module_with_an_effect_stays_and_its_own_imports_are_offered(candidates, root, effect):
    plugin = f"import hub\nimport heavy\n{SLOW}{EFFECTS[effect]}{GO}"
    app = "import hub\nimport plugin\ndef go(): plugin.go()"
    found = candidates({"app.py": app, "hub.py": HUB, "plugin.py": plugin})
    expected = "app.py:2" if effect == "none" else "plugin.py:2"
    assert [lines_of(each, root) for each in found] == [[expected]]


def test_module_stays_that_registers_with_one_that_could_wait_too(candidates, root):
    app = "import hub\nimport plugin\ndef go(): plugin.go()\ndef other(): hub.handlers"
    plugin = f"import hub\nimport heavy\n{SLOW}{EFFECTS['registers']}{GO}"
    found = candidates({"app.py": app, "hub.py": HUB, "plugin.py": plugin})
    assert [lines_of(each, root) for each in found] == [["plugin.py:2"]]


def test_dependency_that_registers_with_another_stays(candidates):
    installed = {
        "hub.py": textwrap.dedent(HUB),
        "heavy.py": HEAVY + "import hub\nhub.receiver(work)",
    }
    assert candidates({"app.py": "import hub\nimport heavy" + GO}, installed=installed) == []


def test_submodule_that_another_file_assumes_stays(candidates):
    installed = {"kit/__init__.py": "", "kit/part.py": HEAVY}
    files = {"app.py": "import other\nfrom kit import part\ndef go(): part.work()"}
    assert len(candidates(files | {"other.py": "import kit"}, installed=installed)) == 1
    assert candidates({"other.py": "import kit\ndef go(): kit.part.work()"}) == []


def test_move_that_would_enter_a_circle_elsewhere_is_not_offered(candidates):
    files = {
        "app.py": "import door\nimport second\nsecond.B\ndef go(): door.LIMIT",
        "door.py": "import first\n" + HEAVY,
        "first.py": "A = 1\nfrom second import B",
        "second.py": "from first import A\nB = 1",
    }
    assert candidates(files) == []
    assert len(candidates({"first.py": "A = 1"})) == 1


@pytest.mark.parametrize("is_dependency", [False, True])
def test_failure_that_is_caught_further_up_keeps_a_dependency(candidates, is_dependency):
    files = {
        "app.py": "try: import backend\nexcept ImportError: pass",
        "backend.py": "import heavy" + GO,
    }
    found = candidates(files | ({} if is_dependency else {"heavy.py": HEAVY}))
    assert [each["name"] for each in found] == ([] if is_dependency else ["heavy"])


def test_module_whose_path_entry_is_gone_stays(candidates):
    app = "import sys\nsys.path.insert(0, __file__ + '.d')\nimport heavy\ndel sys.path[0]" + GO
    assert candidates({"app.py": app, "app.py.d/heavy.py": HEAVY}) == []


def test_submodule_that_its_package_reads_stays(candidates):
    package = "from .part import work\nlimit = part.LIMIT\ndef go(): work()"
    assert (
        candidates({"app.py": "import kit", "kit/__init__.py": package, "kit/part.py": HEAVY}) == []
    )


def test_second_name_for_a_module_does_not_make_it_the_users(candidates):
    alias = "import sys, inner\nsys.modules['heavy.a.b.c.inner'] = inner\n"
    installed = {
        "heavy.py": alias,
        "inner.py": "import slow\ndef go(): slow.work()",
        "slow.py": HEAVY,
    }
    assert candidates({"app.py": "import heavy\nheavy"}, installed=installed) == []


def test_use_at_the_top_level_that_did_not_run_gets_the_import(candidates, venv):
    branches = "".join(f"elif sys.argv[1:] == ['{n}']:\n    pass\n" for n in range(1100))
    files = {
        "app.py": "import sys\nimport tool\nif sys.argv[1:]:\n    print(tool.go())",
        "tool.py": f"import sys\nimport heavy{GO}if 0:\n    pass\n{branches}",
    }
    [found] = candidates(files)
    assert found["changes"][0]["places"] == [{"function": None, "defined_at": None, "before": 4}]
    move_imports([found])
    assert venv.python("project/app.py", "go").stdout == "worked\n"


def test_lines_that_must_all_move_are_one_candidate(candidates, root):
    files = {
        "app.py": "import tools\nimport wrapper\ndef go(): wrapper.heavy",
        "tools.py": "from heavy import work\ndef other(): work()",
    }
    [found] = candidates(files, installed={"wrapper.py": "import heavy"})
    assert lines_of(found, root) == ["app.py:2", "tools.py:1"]
    assert set(found["modules"]) == {"heavy", "wrapper"}


def test_savings_do_not_overlap(candidates):
    installed = {name + ".py": SLOW * 3 + "import heavy" for name in ("one", "two")}
    found = candidates(
        {"app.py": "import one\nimport two\ndef go(): one, two"}, installed=installed
    )
    assert sorted(name for each in found for name in each["modules"]) == ["heavy", "one", "two"]


@pytest.mark.parametrize(
    "start", ["script", "module", case(needs_windows, "launcher"), "with a file of the user's"]
)
def test_installed_project_is_the_users_if_the_command_starts_it(candidates, venv, root, start):
    installed = {
        "tool/__init__.py": "",
        "tool/__main__.py": "from tool.main import main\nmain()",
        "tool/main.py": "import _tool, sys\ndef main(): [__import__(x) for x in sys.argv[1:]]",
        "_tool.py": "import library\nimport heavy" + GO,
        "tool-1.dist-info/RECORD": "tool/main.py,,\n_tool.py,,\n",
        "library.py": "import slow\ndef go(): slow.work()",
        "slow.py": HEAVY,
    }
    script = layouts.write(venv.scripts, {"tool": installed["tool/__main__.py"]}) / "tool"
    commands = {"script": [script], "module": ["-m", "tool"]}
    if start == "launcher":
        maker = pytest.importorskip("pip._vendor.distlib.scripts").ScriptMaker(None, venv.scripts)
        maker.executable = str(venv.executable)
        commands[start] = maker.make("launcher = tool.main:main")[:1]
    venv.settings["PYTHONPATH"] = root / "project"
    command = commands.get(start, [script, "mine"])
    python = [venv.executable] * (start != "launcher")
    found = candidates({"mine.py": ""}, *python, *command, installed=installed)
    expected = [native(f"{venv.packages}/_tool.py:2")] * (start in commands)
    assert [each["imported_at"] for each in found] == expected


FOLLOWED = {
    "app.py": "from shop import go" + MAIN,
    "shop/__init__.py": '''
        from __future__ import annotations
        import xml.dom
        import xml.sax
        import heavy
        from .parts import cart, till
        from .report import (
            draw,
        )
        till.LIMIT

        class View:
            def show(self, base: heavy.Base):
                """Show it."""
                return heavy.work(), xml.sax.__name__

        def shadowed(heavy):
            return heavy

        def main(wanted):
            if wanted:
                return [draw() for _ in "a"], cart.work()
            return xml.dom.__name__

        def go():
            return View().show(None), shadowed(1), main(True)

        main(False)
    ''',
    "shop/report.py": SLOW + "def draw(): return 'drawn'",
    "shop/parts/__init__.py": "",
    "shop/parts/cart.py": HEAVY,
    "shop/parts/till.py": "LIMIT = 1",
}


def test_report_says_where_each_import_goes(candidates, venv):
    changes = {each["name"]: each["changes"][0] for each in candidates(FOLLOWED)}
    assert changes["heavy"]["places"] == [
        {"function": "View.show", "defined_at": 13, "before": None}
    ]
    assert changes["shop.parts.cart"]["import"] == "from .parts import cart"
    text = " ".join(venv.fastimport("profile", "project/app.py").stdout.split())
    text = text.replace(os.sep, "/")
    assert (
        "project/shop/__init__.py:5 import heavy Move it to the start of View.show(), and under "
        "`if TYPE_CHECKING:`, for annotations."
    ) in text
    assert "from .report import draw Move it to just before line 22, in main()." in text
    assert '__lazy_modules__ = ["heavy", "shop.parts", "shop.report"' in text


@pytest.mark.parametrize("follow", [move_imports, declare_lazy])
def test_following_the_report_spares_the_modules_and_breaks_nothing(candidates, venv, follow):
    found = candidates(FOLLOWED)
    expected = venv.python("project/app.py", "go").stdout
    follow(found)
    assert venv.python("project/app.py", "go").stdout == expected
    loaded = venv.python("-v", "project/app.py").stderr
    still_loaded = [each["name"] for each in found if f"import '{each['name']}'" in loaded]
    is_ignored = follow is declare_lazy and sys.version_info < (3, 15)
    assert len(found) >= 3 and len(still_loaded) == len(found) * is_ignored


def test_no_lazy_line_where_it_would_also_drop_an_effect(candidates):
    files = {"app.py": "from kit import signals, heavy" + GO, "kit/__init__.py": ""}
    [found] = candidates(files | {"kit/signals.py": "", "kit/heavy.py": HEAVY})
    assert list(found["lazy_modules"].values()) == [None]
