"""New virtual environments, and running programs in them."""

import compileall
import functools
import importlib.metadata
import shutil
import subprocess
import venv
from pathlib import Path

from tests.support import layouts
from tests.support.implementations import clean_environment
from tests.support.platforms import WINDOWS


def run(*command, check=True, **options):
    options.setdefault("timeout", 900)
    process = subprocess.run(command, capture_output=True, errors="surrogateescape", **options)
    assert not check or process.returncode == 0, process.stdout + process.stderr
    return process


@functools.cache
def installed_files():
    """Return the package, with a .pyc for each module, and its .pth file."""
    package = Path(importlib.import_module("fastimport").__file__).parent
    compileall.compile_dir(package, quiet=1)
    ours = importlib.metadata.distribution("fastimport-finder")
    return package, ours.locate_file("fastimport.pth")


class Venv:
    def __init__(self, root, settings=(), **options):
        venv.create(root, symlinks=not WINDOWS, **options)
        self.root = Path(root)
        self.settings = dict(settings)
        self.scripts = self.root / ("Scripts" if WINDOWS else "bin")
        self.executable = self.scripts / ("python.exe" if WINDOWS else "python")
        pattern = "Lib/site-packages" if WINDOWS else "lib/python*/site-packages"
        [self.packages] = {path.resolve() for path in self.root.glob(pattern)}

    def with_fastimport(self):
        """Copy the installed package in, which is quicker than building it again."""
        package, pth = installed_files()
        layouts.place(package, self.packages / "fastimport", shutil.copy2)
        shutil.copy(pth, self.packages)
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
