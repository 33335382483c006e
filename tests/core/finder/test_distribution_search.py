"""importlib.metadata on long paths: the same results from fewer directories."""

import gc
import importlib.metadata as metadata
import os
import sys
import zipfile
from unittest import mock

import pytest

from tests.support import layouts
from tests.support.comparison import find, outcome
from tests.support.implementations import fresh_import_system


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
        find("absent")
        yield [outcome(metadata.version, name) for name in NAMES]
        yield [[dist.version for dist in metadata.distributions(name=name)] for name in NAMES]
        yield [dist.version for dist in metadata.distributions(name="my-tool", path=sys.path[3:])]
        metadata.FastPath.__new__.cache_clear()  # It holds the archive open.
        gc.collect()

    assert same_in_each_mode(scenario, FILES, ENTRIES)[0][:6] == list("113456")


def test_new_distribution_is_found_at_once(same):
    def scenario():
        find("absent")
        layouts.write("one", {"new-7.dist-info/METADATA": record("new", 7)})
        yield metadata.version("new")

    assert same(scenario, FILES, ENTRIES) == ["7"]


@pytest.mark.parametrize("adopted", [False, True])
def test_distribution_added_without_a_new_mtime_is_found(fastimport, root, adopted):
    path = layouts.synthetic(root, layouts.eggs, 12)
    metadata.version("pytest")  # Its lazy imports need the standard library.
    with fresh_import_system(path):
        adopted or fastimport.enable()
        find("absent")
        layouts.age(layouts.write(path[5], {"newer-8.dist-info/METADATA": record("newer", 8)}))
        fastimport.enable()
        find("absent")
        assert metadata.version("newer") == "8"


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (metadata.MetadataPathFinder, "find_distributions"),
        (metadata.MetadataPathFinder, "_search_paths"),
    ],
)
def test_wrappers_see_the_whole_path(same_in_each_mode, owner, name):
    def scenario():
        find("absent")
        with mock.patch.object(owner, name, wraps=getattr(owner, name)) as wrapper:
            yield metadata.version("develop")
        argument = wrapper.call_args.args[-1]
        yield getattr(argument, "path", argument) is sys.path

    assert same_in_each_mode(scenario, FILES, ENTRIES) == ["4", True]


def test_relative_entry_follows_the_working_directory(same_in_each_mode):
    def scenario():
        sys.path.append("two")
        os.chdir("elsewhere")
        find("absent")
        os.chdir("..")
        yield metadata.version("develop")

    assert same_in_each_mode(scenario, FILES | {"elsewhere/two/": ""}, []) == ["4"]


@pytest.mark.parametrize(("frozen", "scans"), [(True, 1), (False, 30)])
def test_only_frozen_entries_are_spared(fastimport, root, frozen, scans):
    path = layouts.synthetic(root, layouts.prefixes, 30)
    metadata.version("pytest")  # Its lazy imports need the standard library.
    fastimport.enable(frozen=frozen)
    with fresh_import_system(path):
        find("absent")
        with mock.patch.object(metadata, "Lookup", wraps=metadata.Lookup) as scan:
            assert metadata.version("project-29") == "1.29"
    assert scan.call_count == scans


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
