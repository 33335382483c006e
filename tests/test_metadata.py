"""importlib.metadata on long paths: the same results from fewer directories."""

import importlib.metadata as metadata
import os
import sys
import time
import zipfile
from unittest import mock

import pytest

from tests import layouts
from tests.comparison import find, outcome
from tests.implementations import fresh_import_system


def record(name, version):
    return f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"


FILES = {
    "one/My_Tool-1.dist-info/METADATA": record("My.Tool", 1),
    "two/my.tool-2.DIST-INFO/METADATA": record("my-tool", 2),
    "two/mytool-3.egg-info": record("mytool", 3),
    "two/develop.egg-info/PKG-INFO": record("develop", 4),
    "Old_Egg-5-py3.egg/EGG-INFO/PKG-INFO": record("old-egg", 5),
}
ENTRIES = ["one", "two", "Old_Egg-5-py3.egg", "lib.zip", "missing"]
NAMES = ("my-tool", "MY__TOOL", "mytool", "develop", "old-egg", "zipped", "absent", "")


def test_same_results(same_in_each_mode):
    def scenario():
        with zipfile.ZipFile("lib.zip", "w") as archive:
            archive.writestr("zipped-6.dist-info/METADATA", record("zipped", 6))
        time.sleep(0.1)
        find("absent")
        yield [outcome(metadata.version, name) for name in NAMES]
        yield [[dist.version for dist in metadata.distributions(name=name)] for name in NAMES]
        yield [dist.version for dist in metadata.distributions(name="my-tool", path=sys.path[3:])]

    assert same_in_each_mode(scenario, FILES, ENTRIES)[0][:6] == list("113456")


def test_new_distribution_is_found_at_once(same):
    def scenario():
        find("absent")
        layouts.write("one", {"new-7.dist-info/METADATA": record("new", 7)})
        yield metadata.version("new")

    assert same(scenario, FILES, ENTRIES) == ["7"]


@pytest.mark.parametrize("pause", [0, 0.1])
def test_distribution_added_without_a_new_mtime_is_found(same, pause):
    def scenario():
        time.sleep(pause)
        find("absent")
        layouts.write("one", {f"newer{pause}-8.dist-info/METADATA": record("newer", 8)})
        layouts.age("one")
        metadata.FastPath.__new__.cache_clear()  # Stock has not looked here yet.
        yield metadata.version(f"newer{pause}")

    assert same(scenario, FILES, ENTRIES) == ["8"]


def test_relative_entry_follows_the_working_directory(same_in_each_mode):
    def scenario():
        time.sleep(0.1)
        sys.path.append("two")
        os.chdir("elsewhere")
        find("absent")
        os.chdir("..")
        yield metadata.version("develop")

    assert same_in_each_mode(scenario, FILES | {"elsewhere/two/": ""}, []) == ["4"]


def test_only_the_right_entry_is_scanned(fastimport, root):
    path = layouts.synthetic(root, layouts.prefixes, 30)
    time.sleep(0.1)  # A directory that has only just changed is always scanned.
    metadata.version("pytest")  # Its lazy imports need the standard library.
    fastimport.enable()
    with fresh_import_system(path):
        find("absent")
        with mock.patch.object(metadata, "Lookup", wraps=metadata.Lookup) as scan:
            assert metadata.version("project-29") == "1.29"
    assert scan.call_count == 1


def test_fake_file_system_is_left_to_stock(fastimport, root):
    path = layouts.synthetic(root, layouts.prefixes, 30)
    fastimport.enable(frozen=True)
    with fresh_import_system(path):
        find("absent")
        with mock.patch("os.listdir", return_value=["fake-1.dist-info"]):
            assert len(list(metadata.distributions(name="fake"))) == 30


def test_find_distributions_can_be_deleted(python):
    program = """if True:
        import fastimport, sys
        from importlib.machinery import PathFinder
        fastimport.enable()
        del PathFinder.find_distributions
        fastimport.enable(), fastimport.disable()
        print(hasattr(PathFinder, "find_distributions"), "importlib.metadata" in sys.modules)
    """
    assert python("-c", program).stdout == "False False\n"
