"""Files that are open elsewhere, and the times that Windows keeps."""

import compileall
import os
import threading

import pytest

from fastimport._optional import files_in_use
from fastimport._optional.cache import tools
from fastimport._optional.cache.directory import CacheDirectory
from tests.support import layouts
from tests.support.packs import edit_in_secret, pack_tree
from tests.support.platforms import needs_stamps

OPENED = """
    import sys
    seen = []
    sys.addaudithook(lambda event, at: event == "open" and seen.append(str(at[0])))
    import own
    print(own.value)
    print("opened" * any(each.endswith("own.py") for each in seen), file=sys.stderr)
"""


@needs_stamps
@pytest.mark.parametrize("way", ["own.py", "hard link"])
def test_checked_pack_reads_no_source_until_it_changes(project, root, way):
    project.write(OPENED, {"own.py": "value = 1"})
    os.link(root / "app/own.py", root / "app/hard link")
    compileall.compile_dir(root / "app", quiet=1)
    project.record()
    assert project.run() == "1\n" and project.complaints == [""] and project.counters["pack_hits"]
    layouts.write(root, {"app/__pycache__/another.pyc": ""})
    assert project.run() == "1\n" and project.complaints == [""]
    # An archive with fixed times is unpacked like this, over the source and its .pyc.
    edit_in_secret(root / "app" / way, "value = 2")
    [pyc] = root.glob("app/__pycache__/own.*")
    compileall.compile_file(root / "app/own.py", quiet=1, force=True, legacy=True)
    pyc.write_bytes((root / "app/own.pyc").read_bytes())
    assert project.run() == "2\n"


def test_pack_is_replaced_once_its_reader_lets_go(project):
    project.write("import own", {"own.py": ""}).record()
    before = project.pack.stat().st_ino
    reader = project.pack.open("rb")

    def let_go_when_awaited():
        while not list(project.root.glob("app.pack.fip-*")) and not reader.closed:
            threading.Event().wait(0.01)
        threading.Timer(0.5, reader.close).start()

    threading.Thread(target=let_go_when_awaited).start()
    with reader:
        project.record()
    assert project.pack.stat().st_ino != before


def test_file_that_stays_in_use_is_named(root, monkeypatch):
    monkeypatch.setattr(files_in_use, "PATIENCE", 0.1)
    pack = pack_tree(layouts.write(root / "lib", {"a.py": ""}), root / "app.pack")
    with pack.open("rb"), pytest.raises(PermissionError, match=r"keeps it open.*app\.pack"):
        files_in_use.when_free(pack.unlink, pack)


def test_cache_entry_in_use_fails_neither_a_write_nor_pruning(root):
    cache, key = CacheDirectory(str(root / "cache"), 1 << 20), bytes(32)
    assert cache.write(key, b"\0body", None)
    with open(cache.path(key), "rb"):
        assert cache.write(key, b"\0body", None) and cache.failure is None
        cache.prune(cache.shard(0), 1 << 20)
        assert len(cache.entries()) == 1 and cache.read(key) == b"\0body"
        with pytest.raises(OSError, match="in use, and stay: 1"):
            tools.empty(cache)
    assert tools.empty(cache) == 1
