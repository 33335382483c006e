"""Joining the core into one source, and refusing what would change its meaning."""

import re
import runpy
import shutil
import sys

import pytest

from join import Joiner, JoinError
from tests.support import layouts
from tests.support.implementations import clean_environment
from tests.support.venvs import run

ROOTS = {"p.native": "p.core"}
FILES = {
    "p/__init__.py": "",
    "p/core/__init__.py": "from p.core.sub.a import answer\n",
    "p/core/sub/__init__.py": "",
    "p/core/sub/a.py": "import sys\nfrom p.core.b import (\n    half,\n)\nanswer = 2 * half()\n",
    "p/core/b.py": "import sys\n\ndef half():\n    return 21\n",
    "p/core/unused.py": "answer = 0\n",
}


def test_imports_are_followed(root):
    unit, namespace = Joiner(layouts.write(root, FILES), ROOTS).unit, {}
    exec("\n".join(unit.source.lines[1:]), namespace)
    assert namespace["answer"] == 42
    assert unit.types.lines == ["cimport cython", "cdef half()", "cdef object sys"]


def test_second_unit_takes_what_the_first_has(root):
    more = "from p.core.b import half\nfrom p.core.sub.a import answer\nrest = answer - half()\n"
    layouts.write(root, FILES | {"p/more.py": more})
    second = Joiner(root, ROOTS | {"p.second": "p.more"}).units["p.second"]
    assert second.types.lines == ["cimport cython", "from p.native cimport half"]
    assert re.fullmatch(r"from p.native import build_\w+", second.source.lines[1])
    assert list(filter(None, second.source.lines[2:])) == [
        "from p.native import answer",
        "rest = answer - half()",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("from p import core", "Python twin"),
        ("import p.core.unused", "Python twin"),
        ("from . import unused", "Python twin"),
        ("def late(): from p.core.unused import answer", "Python twin"),
        ("from p.core.sub import a", "import names, not modules"),
        ("from p.core.unused import *", "import names, not modules"),
        ("from p.core.unused import answer as other", "under its own name"),
        ("from p.core.absent import name", "no module"),
        ("from p.core.sub.a import answer", "circular"),
        ("from p.core.unused import answer; print(answer)", "on its own line"),
        ("def late(): return answer", "answer is not defined"),
        ("def count(): global total", "rebound"),
        ("def len(): pass", "also defined in builtins"),
    ],
)
def test_refusal_names_the_line(root, line, message):
    layouts.write(root, FILES | {"p/core/b.py": f"\n{line}\n{FILES['p/core/b.py']}"})
    with pytest.raises(JoinError, match=f"^p.core.b.py:2: .*{message}"):
        Joiner(root, ROOTS)


@pytest.mark.parametrize(
    "line", ["answer = 1", "from os import sep as answer", "import os as answer"]
)
def test_name_that_two_modules_define(root, line):
    layouts.write(root, FILES | {"p/core/b.py": f"{FILES['p/core/b.py']}{line}\n"})
    with pytest.raises(JoinError, match=r"a.py:5: answer is also defined in p.core.b.py"):
        Joiner(root, ROOTS)


def test_library_that_one_module_rebinds(root):
    layouts.write(root, FILES | {"p/core/b.py": f"{FILES['p/core/b.py']}del sys\n"})
    with pytest.raises(JoinError, match="sys is also defined"):
        Joiner(root, ROOTS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "line"),
    [("search.py", "def broken(): return nowhere"), ("search.pxd", "cdef nothing x")],
)
def test_compiler_error_names_the_real_line(root, checkout, file, line):
    path = shutil.copytree(checkout, root / "clone") / "fastimport/_core/finder" / file
    path.write_text(text := f"{path.read_text()}{line}\n")
    command = [sys.executable, "-m", "build", "--wheel", root / "clone"]
    build = run(*command, check=False, env=clean_environment(FASTIMPORT_BUILD="strict"))
    place = f"fastimport/_core/finder/{file}:{len(text.splitlines())}:"
    assert build.returncode and place in build.stdout + build.stderr


def test_pth_file_knows_each_word_for_off(checkout):
    """It must decide without loading the package, so it has its own copy of them."""
    [words] = re.findall(r" in (\(.*?\))", (checkout / "fastimport.pth").read_text())
    parsing = runpy.run_path(str(checkout / "fastimport/_core/parsing.py"))
    assert eval(words) == ("", *parsing["NO"])
