"""The spellings of a path, and the names that Windows treats in a way of its own."""

import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from tests.support import layouts
from tests.support.comparison import find, origin


def test_letter_case_counts_where_it_does_for_stock(same_in_each_mode):
    files = ["Upper.py", "suffix.PY", "p/__INIT__.py", "q/__init__.PY", "Folder/__init__.py"]
    names = ["Upper", "upper", "suffix", "p", "q", "Folder", "folder"]
    seen = same_in_each_mode(lambda: map(origin, names), dict.fromkeys(files, ""))
    assert [name for name, found in zip(names, seen, strict=True) if not found] == [
        "upper",
        "folder",
    ]


def test_case_can_be_relaxed_after_a_directory_was_listed(same_in_each_mode):
    def scenario():
        yield origin("upper")
        with mock.patch.dict(sys.modules["nt"].environ, PYTHONCASEOK="1"):
            yield origin("upper")

    assert same_in_each_mode(scenario, {"Upper.py": ""}) == [None, "upper.py"]


def test_bytecode_in_a_miscased_directory_is_used(same_process):
    program = """
        import os, py_compile
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        name = f"lib/__PYCACHE__/a.{sys.implementation.cache_tag}.pyc"
        py_compile.compile("other.py", name, invalidation_mode=unchecked)
        sys.path.append(os.path.abspath("lib"))
        switch_on()
        import a
    """
    files = {"lib/a.py": "print('source')", "other.py": "print('bytecode')"}
    assert same_process(program, files) == "bytecode\n"


def test_names_that_a_listing_shows_but_stat_may_refuse(same_in_each_mode):
    def scenario():
        for name in names:
            Path(rf"\\?\{os.getcwd()}\{name}.py").touch()
        yield from map(find, names)
        for name in names:
            os.unlink(rf"\\?\{os.getcwd()}\{name}.py")

    names = ["plain", "aux", "com1", "long" * 60]
    assert same_in_each_mode(scenario, {})[0]


def test_each_spelling_of_a_path_entry(same_in_each_mode, respelled):
    def scenario():
        entry = os.path.join(respelled, "tree")
        yield from (find(name, [entry]) for name in ("a", "p", "absent"))
        yield find("p.b", [os.path.join(entry, "p")])

    assert same_in_each_mode(scenario, {"a.py": "", "p/__init__.py": "", "p/b.py": ""})[-1]


def test_forward_slashes_cannot_lead_out_of_an_installation(fastimport, root):
    trees = fastimport._running.FROZEN.prepare(["installed"])
    assert trees.is_frozen(os.path.join(os.path.dirname(os.__file__), "json"))
    assert not trees.is_frozen(os.path.join(os.path.dirname(os.__file__), "json/../../own"))


PROGRAM = """
    import os, sys
    sys.path.insert(0, os.environ["ENTRY"])
    import own.part
    print(own.part.value, own.__file__)
"""
OWN = {"own/__init__.py": "", "own/part.py": "value = 1"}


@pytest.mark.parametrize("seal", [(), ("--seal", "all")], ids=["checked", "sealed"])
def test_pack_serves_each_spelling_that_it_recorded(project, root, respelled, seal):
    project.pack = layouts.write(root, OWN | {"packs/": ""}) / "packs/app.pack"
    project.write(PROGRAM).record(*seal, ENTRY=respelled)
    assert project.run(ENTRY=respelled).startswith("1 ")
    assert project.counters["pack_hits"] == 2 and project.obstacles == {}
    assert "matches the disk" in project.venv.fastimport("pack", "check", project.pack).stdout


@pytest.mark.parametrize("seal", [(), ("--seal", "all")], ids=["checked", "sealed"])
@pytest.mark.parametrize("respell", [str.upper, lambda path: path.replace("\\", "/")])
def test_pack_serves_another_case_and_the_other_slash(project, root, seal, respell):
    entry = str(layouts.write(root / "lib", OWN | {"README.TXT": ""}))
    project.write(PROGRAM).record(*seal, ENTRY=entry)
    project.run(ENTRY=respell(entry), FASTIMPORT_PACK=respell(str(project.pack)))
    assert project.counters["pack_hits"] == 2 and project.obstacles == {}
    assert bool(project.counters["pack_listings"]) == bool(seal)


def test_run_that_spells_the_directory_otherwise_adds_to_the_pack(project, root):
    program = "import os, sys; sys.path.insert(0, os.environ['ENTRY']); import "
    entry = str(layouts.write(root / "lib", {"first.py": "", "second.py": ""}))
    project.write(program + "first").record(ENTRY=entry)
    project.write(program + "second")
    otherwise = entry[0].swapcase() + entry[1:]
    project.venv.fastimport("pack", "add", project.pack, "app/main.py", ENTRY=otherwise)
    project.write(program + "first, second").run(ENTRY=entry)
    assert project.counters["pack_hits"] == 2
