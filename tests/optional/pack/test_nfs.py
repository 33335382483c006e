"""What a real NFS client sees of another machine's changes. `make test-nfs` runs these."""

import compileall
import os
import tempfile
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support.packs import pack_tree
from tests.support.platforms import needs

pytestmark = needs("OTHER_NFS_CLIENT" in os.environ, "two clients of one NFS server")

# Python lists PYTHONPATH's directories as it starts, which would refresh them for the pack too.
PROGRAM = """
import fastimport, os, sys
sys.path += [os.path.abspath("early"), os.path.abspath("late")]
before = fastimport.stats().pack_hits
import sample
print(sample.value, fastimport.stats().pack_hits - before)
"""


def edit(tree):
    (tree / "late/sample.py").write_text("value = 'changed'")


def replace(tree):
    layouts.write(tree, {"new": "value = 'changed'"})
    (tree / "new").replace(tree / "late/sample.py")


def shadow(tree):
    layouts.write(tree, {"early/sample.py": "value = 'changed'"})


@pytest.mark.parametrize("setting", ["FASTIMPORT_PACK", "FASTIMPORT_CACHE"])
@pytest.mark.parametrize(
    ("change", "has_pyc"), [(edit, False), (replace, False), (replace, True), (shadow, True)]
)
def test_change_that_stock_sees_at_once_is_seen(python, root, change, has_pyc, setting):
    tree = layouts.write(root / "tree", {"early/": "", "late/sample.py": "value = 'old'"})
    if has_pyc:
        compileall.compile_dir(tree, quiet=1)
    os.chdir(tree)
    is_packed = setting == "FASTIMPORT_PACK"
    if is_packed:
        pack_tree(tree, root / "ours")

    def run(switch):
        return python("-Bc", PROGRAM, FASTIMPORT=switch, **{setting: root / "ours"}).stdout

    assert run("1") == f"old {is_packed:d}\n"
    change(Path(os.environ["OTHER_NFS_CLIENT"], tree.relative_to(tempfile.gettempdir())))
    # Stock comes second, since it refreshes the client's cache.
    assert run("1") == run("0") == "changed 0\n"
