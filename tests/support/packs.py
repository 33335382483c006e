"""Making packs, and programs that report on them."""

import ast
import os
import sys
import tempfile
import textwrap
from pathlib import Path

from fastimport._optional.cache.interpreter_identity import PYC_KIND
from fastimport._optional.pack.tools.building import Builder
from fastimport._optional.pack.tools.layout import Layout
from fastimport._optional.pack.tools.notes import Recording
from tests.support import layouts


def builder_for(tree, pack, seal=False):
    """Take all below a directory, as if a run had used it. That is quicker than recording one."""
    notes = [("python", f"test {sys.executable}"), ("path", str(tree))]
    notes.append(("pyc", f".{sys.implementation.cache_tag}.pyc"))
    for parent, _, files in os.walk(tree):
        notes.append(("directory", parent))
        notes += [
            ("module", os.path.join(parent, name)) for name in sorted(files) if name.endswith(".py")
        ]
    with tempfile.TemporaryDirectory() as scratch:
        return Builder(Recording(PYC_KIND, notes), scratch, str(pack), seal)


def pack_tree(tree, pack, seal=False):
    Path(pack).write_bytes(b"".join(Layout(builder_for(tree, pack, seal)).parts()))
    return Path(pack)


REPORT = """
import sys
fastimport = sys.modules.get("fastimport")
print(fastimport and (vars(fastimport.stats()), fastimport.obstacles()), file=sys.stderr)
"""


class Project:
    """A program, `app/main.py`, in a venv. No .pyc files are written."""

    def __init__(self, venv, root):
        self.venv, self.root, self.pack = venv, root, root / "app.pack"
        venv.settings["PYTHONDONTWRITEBYTECODE"] = "1"

    def write(self, program, own=(), installed=()):
        layouts.write(
            self.root / "app", {"main.py": textwrap.dedent(program) + REPORT, **dict(own)}
        )
        layouts.write(self.venv.packages, dict(installed))
        return self

    def record(self, *options, **settings):
        command = ["--", self.venv.executable, self.root / "app/main.py"]
        return self.venv.fastimport(
            "pack", "create", "-o", self.pack, *options, *command, **settings
        )

    def run(self, *flags, **settings):
        """Return what the program prints with the pack, which must be what it prints without."""
        arguments = [*flags, self.root / "app/main.py"]
        expected = self.venv.python(*arguments, **settings)
        settings = {"FASTIMPORT": "1", "FASTIMPORT_PACK": self.pack} | settings
        process = self.venv.python(*arguments, **settings)
        assert process.stdout == expected.stdout
        *self.complaints, report = process.stderr.splitlines()
        self.counters, self.obstacles = ast.literal_eval(report)
        self.obstacles.pop("extension", None)
        return process.stdout


def distribution(name, version, value="1"):
    return {
        f"{name}/__init__.py": "from . import core",
        f"{name}/core.py": f"value = {value}",
        f"{name}-{version}.dist-info/METADATA": f"Name: {name}\r\nVersion: {version}\r\n",
        f"{name}-{version}.dist-info/entry_points.txt": f"[tools]\n{name} = {name}.core:value\n",
    }


def edit_in_secret(path, text):
    """Change a file, and leave its size and mtime as they were."""
    before = path.stat()
    assert len(text) == before.st_size
    path.write_bytes(text.encode())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
