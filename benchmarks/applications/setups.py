"""The set-ups that whole programs are timed in. Each yields its contestants, stock first."""

import copy
import itertools
import sys
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchmarks.applications.workspace import HERE, pip_install, say
from benchmarks.mounts import HAS_BINDFS, read_only, slow_mirror
from tests import layouts
from tests.venvs import Venv, run

ON = {"FASTIMPORT": "1"}
FROZEN = {"FASTIMPORT": "1", "FASTIMPORT_FROZEN": "all"}
HITS = ("cache_hits",)
NO_WRITING = {"PYTHONDONTWRITEBYTECODE": "1"}


@dataclass
class Contestant:
    name: str
    site: Venv
    settings: dict = field(default_factory=dict)
    prepare: Callable = lambda program: {}  # Runs untimed before each run, and may add settings.
    counters: tuple = ()  # those that must rise in each timed run, beside `lookups`
    arguments: Callable = lambda program: [program]

    def environment(self, program):
        return self.site.environment(**self.settings | self.prepare(program))


def pycds(workspace):
    """pycds keeps one archive of code objects per program, and never checks for changes."""
    site = workspace.site(layouts.prefixes, name="pycds")
    pip_install(site.packages, "code-data-share==0.1.0")

    def prepare(program):
        trace, archive = (site.root / f"{program.stem}.{kind}" for kind in ("list", "image"))
        if not archive.exists():
            dump = "import cds.dump, sys; cds.dump.run_dump(*sys.argv[1:])"
            for arguments, settings in (
                ([program], {"PYCDSMODE": "TRACE", "PYCDSLIST": trace}),
                (["-c", dump, trace, archive], {}),
            ):
                run(site.executable, *arguments, env=site.environment(**settings))
            if not archive.exists():
                raise SystemExit(f"pycds made no archive for {program.name}")
        return {"PYCDSMODE": "SHARE", "PYCDSARCHIVE": archive}

    return Contestant("pycds", site, prepare=prepare)


@contextmanager
def pythonpath(workspace):
    """A prefix per package on PYTHONPATH, with .pyc files"""
    site = workspace.site(layouts.prefixes)
    yield [
        Contestant("stock", site),
        Contestant("fallback", site, ON | {"FASTIMPORT_PURE": "1"}),
        Contestant("default", site, ON),
        Contestant("frozen", site, FROZEN),
        Contestant("flat venv", workspace.site(layouts.flat)),
        *([pycds(workspace)] if sys.version_info < (3, 12) else []),
    ]


@contextmanager
def bazel(workspace):
    """Bazel runfiles, with .pyc files"""
    site = workspace.site(layouts.bazel)
    yield [
        Contestant("stock", site),
        Contestant("default", site, ON),
        Contestant("frozen", site, FROZEN),
        Contestant("flat venv", workspace.site(layouts.flat)),
    ]


@contextmanager
def venv(workspace):
    """An ordinary venv, with .pyc files"""
    site = workspace.site(layouts.flat)
    yield [
        Contestant("stock", site),
        Contestant("defer_gc=False", site, ON | {"FASTIMPORT_DEFER_GC": "0"}),
        Contestant("default", site, ON, counters=("pyc_reads", "promotions")),
    ]


@contextmanager
def torch(workspace):
    """PyTorch with pandas in an ordinary venv"""
    site = workspace.site_with("torch==2.13.0", "pandas==3.1.2")
    yield [
        Contestant("stock", site),
        Contestant("default", site, ON, counters=("pyc_reads", "promotions")),
    ]


@contextmanager
def sandbox(workspace):
    """Bazel runfiles without .pyc files, in a new sandbox each run"""
    site = workspace.site(layouts.bazel, compiled=False)
    pth = site.packages / "dependencies.pth"
    numbers = itertools.count(100)

    def move(program):
        [old] = site.root.glob("_bazel*/*/sandbox/linux-sandbox/*")
        new = old.rename(old.with_name(str(next(numbers))))
        pth.write_text(pth.read_text().replace(f"{old}/", f"{new}/"))
        return {}

    def move_and_empty(program):
        return move(program) | {"FASTIMPORT_CACHE": site.root / f"empty{next(numbers)}"}

    warm = NO_WRITING | {"FASTIMPORT_CACHE": site.root / "cache"}
    yield [
        Contestant("stock", site, NO_WRITING, move),
        Contestant("PYTHONPYCACHEPREFIX", site, {"PYTHONPYCACHEPREFIX": site.root / "pyc"}, move),
        Contestant("empty cache", site, ON | NO_WRITING, move_and_empty),
        Contestant("warm cache", site, ON | warm, move, HITS),
        Contestant("warm cache, frozen", site, FROZEN | warm, move, HITS),
        Contestant("precompiled, default", workspace.site(layouts.bazel), ON),
    ]


@contextmanager
def container(workspace):
    """A read-only venv without .pyc files"""
    site = workspace.site(layouts.flat, compiled=False)
    with read_only(site.packages):
        yield [
            Contestant("stock", site),
            Contestant(
                "warm cache", site, ON | {"FASTIMPORT_CACHE": site.root / "cache"}, counters=HITS
            ),
            Contestant("PYTHONPYCACHEPREFIX", site, {"PYTHONPYCACHEPREFIX": site.root / "pyc"}),
            Contestant("precompiled", workspace.site(layouts.flat)),
        ]


@contextmanager
def slow(workspace):
    """A prefix per package on a file system that caches no attributes"""
    if not HAS_BINDFS:
        say("Skipping the slow file system: it needs bindfs and FUSE")
        yield []
        return
    site = copy.copy(workspace.site(layouts.prefixes))
    store, mirror = site.root / "store", site.root / "mirror"
    site.settings = {"PYTHONPATH": site.settings["PYTHONPATH"].replace(str(store), str(mirror))}
    with slow_mirror(store, mirror):
        yield [
            Contestant("stock", site),
            Contestant("default", site, ON),
            Contestant("frozen", site, FROZEN),
        ]


# With the rounds that each gets by default: small differences need more.
SETUPS = {pythonpath: 9, bazel: 5, venv: 31, torch: 21, sandbox: 3, container: 3, slow: 1}
OWN_PROGRAMS = {torch: [HERE / "learning.py"]}
