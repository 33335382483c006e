"""Real distributions, installed once and laid out as venvs."""

import hashlib
import importlib.metadata
import os
import shutil
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

from tests import layouts
from tests.implementations import clean_environment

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


@dataclass
class Site:
    """A venv that reaches the distributions in one layout."""

    root: Path
    pythonpath: list[str]

    @property
    def python(self):
        return self.root / "bin/python"

    @property
    def packages(self):
        return self.root / layouts.SITE_PACKAGES

    def environment(self, **settings):
        if self.pythonpath:
            settings["PYTHONPATH"] = os.pathsep.join(self.pythonpath)
        return clean_environment(**settings)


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
        site = Site(self.sites / (name or f"{layout.__name__}{'' if compiled else '-source'}"), [])
        if self.made.setdefault(site.root, site) is not site:
            return self.made[site.root]
        say(f"Laying out {site.root.name}")
        venv.create(site.root, symlinks=True)
        entries = layout(site.root, self.distributions(compiled))
        if layout is layouts.prefixes:
            site.pythonpath = entries
        elif layout is not layouts.flat:
            layouts.write(site.packages, {"dependencies.pth": "\n".join(entries)})
        ours = importlib.metadata.distribution("fastimport-finder")
        layouts.place(ours.locate_file("fastimport"), site.packages / "fastimport", shutil.copy2)
        shutil.copy(ours.locate_file("fastimport.pth"), site.packages)
        return site
