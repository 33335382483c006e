"""Real distributions, installed once and laid out as venvs."""

import hashlib
import importlib.metadata
import os
import py_compile
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import layouts
from tests.support.venvs import Venv

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"


def say(text):
    print(text, file=sys.stderr, flush=True)


def pip_install(target, *arguments):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*command, "--target", target, *arguments], check=True)


def split(installed, destination):
    """Give each distribution a directory of its own, without .pth files and scripts."""
    for distribution in importlib.metadata.distributions(path=[str(installed)]):
        home = destination / distribution.name.lower().replace("-", "_").replace(".", "_")
        for file in distribution.files:
            if file.parts[0] != ".." and file.suffix != ".pth" and (installed / file).is_file():
                (home / file).parent.mkdir(parents=True, exist_ok=True)
                os.link(installed / file, home / file)


def probed_venv(root):
    site = Venv(root).with_fastimport()
    shutil.copy(HERE / "probe.py", site.packages / "benchmark_probe.py")
    py_compile.compile(site.packages / "benchmark_probe.py")  # Some venvs are made read-only.
    layouts.write(site.packages, {"probe.pth": "import benchmark_probe\n"})
    return site


class Workspace:
    """The distributions of a requirements file, kept between runs."""

    def __init__(self, directory, requirements):
        key = hashlib.sha256((sys.version + requirements).encode()).hexdigest()[:8]
        self.root = Path(directory, key).absolute()
        if not (self.root / "ready").exists():
            shutil.rmtree(self.root, ignore_errors=True)
            self.install(requirements)
        self.sites = self.root / "sites"
        shutil.rmtree(self.sites, ignore_errors=True)
        self.made = {}

    def install(self, requirements):
        say(f"Installing about {len(requirements.splitlines())} distributions")
        listing = layouts.write(self.root, {"requirements.txt": requirements}) / "requirements.txt"
        pip_install(self.root / "installed", "--only-binary", ":all:", "-r", listing)
        split(self.root / "installed", self.root / "source")
        say("Compiling them")
        layouts.place(self.root / "source", self.root / "compiled")
        command = [sys.executable, "-Wignore", "-m", "compileall", "-qq", "-j0"]
        subprocess.run([*command, self.root / "compiled"])  # Some ship files that do not compile.
        (self.root / "ready").touch()

    def distributions(self, compiled=True):
        return sorted((self.root / ("compiled" if compiled else "source")).iterdir())

    def site(self, layout, compiled=True, name=None):
        """Make a venv that has this interpreter's fastimport installed, but off."""
        root = self.sites / (name or f"{layout.__name__}{'' if compiled else '-source'}")
        if root not in self.made:
            say(f"Laying out {root.name}")
            site = probed_venv(root)
            if layout is layouts.flat:
                for distribution in self.distributions(compiled):
                    layouts.place(distribution, site.packages)
            elif layout is layouts.prefixes:
                entries = layout(root, self.distributions(compiled))
                site.settings["PYTHONPATH"] = os.pathsep.join(entries)
            else:
                entries = layout(root, self.distributions(compiled))
                layouts.write(site.packages, {"dependencies.pth": "\n".join(entries)})
            self.made[root] = site
        return self.made[root]

    def site_with(self, *requirements):
        """Make a venv of these distributions and of what they need, with .pyc files."""
        kept = self.root / "+".join(requirements)
        if not (kept / "ready").exists():
            say(f"Installing {' and '.join(requirements)}")
            command = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade"]
            subprocess.run([*command, "--target", kept, *requirements], check=True)
            (kept / "ready").touch()
        site = probed_venv(self.sites / kept.name)
        layouts.place(kept, site.packages)
        return site

    def conda_site(self, *packages):
        """Make a venv of conda-forge's builds, since PyPI has no PyTorch for the CPU alone."""
        kept, root = self.root / "+".join(packages), self.sites / "conda"
        if not (kept / "ready").exists():
            say(f"Installing {' and '.join(packages)}")
            python = f"python={sys.version_info.major}.{sys.version_info.minor}"
            create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", kept]
            subprocess.run([*create, python, *packages], check=True)
            subprocess.run([sys.executable, "-Wignore", "-m", "compileall", "-qq", "-j0", kept])
            (kept / "ready").touch()
        if root not in self.made:
            self.made[root] = probed_venv(root)
            # conda's own interpreter would show the extension modules the way to their libraries.
            self.made[root].settings["LD_LIBRARY_PATH"] = str(root / "lib")
            subprocess.run(["cp", "-aln", kept / "lib", kept / "bin", root], check=True)
        return self.made[root]

    def source_of(self, distribution):
        return self.root / "source" / distribution

    def site_of(self, distributions, name):
        """Make a venv of a few of our distributions, without .pyc files."""
        site = probed_venv(self.sites / name)
        for distribution in distributions:
            layouts.place(self.source_of(distribution), site.packages)
        return site
