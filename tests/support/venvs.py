"""New virtual environments, and running programs in them."""

import importlib.metadata
import shutil
import subprocess
import venv
from pathlib import Path

from tests.support import layouts
from tests.support.implementations import clean_environment


def run(*command, check=True, **options):
    options.setdefault("timeout", 900)
    process = subprocess.run(command, capture_output=True, errors="surrogateescape", **options)
    assert not check or process.returncode == 0, process.stdout + process.stderr
    return process


class Venv:
    def __init__(self, root, settings=(), **options):
        venv.create(root, symlinks=True, **options)
        self.root = Path(root)
        self.settings = dict(settings)
        self.executable = self.root / "bin/python"
        [self.packages] = {path.resolve() for path in self.root.glob("lib/python*/site-packages")}

    def with_fastimport(self):
        """Copy the installed package in, which is quicker than building it again."""
        ours = importlib.metadata.distribution("fastimport-finder")
        source = Path(importlib.import_module("fastimport").__file__).parent
        layouts.place(source, self.packages / "fastimport", shutil.copy2)
        shutil.copy(ours.locate_file("fastimport.pth"), self.packages)
        return self

    def environment(self, **settings):
        return clean_environment(**self.settings | settings)

    def python(self, *arguments, check=True, **settings):
        return run(self.executable, *arguments, check=check, env=self.environment(**settings))

    def fastimport(self, *arguments, **options):
        return self.python("-m", "fastimport", *arguments, **options)

    def contents(self):
        """Return every file's bytes, apart from the .pyc files that any run may write."""
        files = [path for path in self.root.rglob("*") if path.is_file() and not path.is_symlink()]
        return {path: path.read_bytes() for path in files if path.suffix != ".pyc"}
