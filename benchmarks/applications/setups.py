"""The set-ups that whole programs are timed in. Each yields its contestants, stock first."""

import copy
import itertools
import shutil
import sys
import tempfile
import zipapp
import zipfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.applications.contestants import FROZEN, ON, Contestant, packed
from benchmarks.applications.shares import (
    far_share,
    far_share_learning,
    share,
    share_interpreter,
    share_learning,
    share_path,
)
from benchmarks.applications.workspace import HERE, pip_install, say
from benchmarks.mounts import HAS_BINDFS, read_only, slow_mirror
from tests.support import layouts
from tests.support.venvs import run

PYTEST = ["pytest", "pluggy", "iniconfig", "packaging", "pygments"]
ZIPPED = "certifi charset_normalizer click idna pygments requests rich urllib3".split()
HITS = ("cache_hits",)
DEFERRING = ON | {"FASTIMPORT_DEFER_GC": "1"}
FULL_EXIT = ON | {"FASTIMPORT_FAST_EXIT": "0"}
NO_WRITING = {"PYTHONDONTWRITEBYTECODE": "1"}


def with_caches(site, counters, **more):
    """Return a contestant whose cache is empty before each run, and one whose cache is warm."""

    def empty(program):
        return {"FASTIMPORT_CACHE": tempfile.mkdtemp(dir=site.root)}

    warm = ON | {"FASTIMPORT_CACHE": site.root / "cache"}
    yield Contestant("empty cache", site, ON, empty, **more)
    yield Contestant("warm cache", site, warm, counters=counters, **more)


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
        Contestant("frozen=installed", site, ON | {"FASTIMPORT_FROZEN": "installed"}),
        Contestant("flat venv", workspace.site(layouts.flat)),
    ]


def in_ordinary_venv(site):
    cached = ("regex_hits", "generated_hits")
    everything = {"FASTIMPORT_CACHE": site.root / "cache", "FASTIMPORT_FROZEN": "installed"}
    return [
        Contestant("stock", site),
        Contestant("fast_exit=False", site, FULL_EXIT, counters=("pyc_reads",)),
        Contestant("default", site, ON, counters=("pyc_reads",)),
        *with_caches(site, cached),
        Contestant("cache, frozen, defer_gc", site, DEFERRING | everything, counters=cached),
        packed("sealed pack", site, "installed"),
        Contestant("gc.freeze at exit", site, {"BENCHMARK_ENDING": "freeze"}),
        Contestant("os._exit", site, {"BENCHMARK_ENDING": "_exit"}),
    ]


@contextmanager
def venv(workspace):
    """An ordinary venv, with .pyc files"""
    yield in_ordinary_venv(workspace.site(layouts.flat))


@contextmanager
def profiled(workspace):
    """An ordinary venv under the timed run of `fastimport profile`"""
    site = workspace.site(layouts.flat)
    probe = {"PYTHONPATH": site.packages / "fastimport/_boot", "FASTIMPORT_PROBE": "Timer"}
    probe["FASTIMPORT_PROBE_DIRECTORY"] = tempfile.mkdtemp(dir=site.root)
    yield [Contestant("stock", site), Contestant("profiled", site, probe)]
    assert any(Path(probe["FASTIMPORT_PROBE_DIRECTORY"]).iterdir()), "the probe never reported"


@contextmanager
def torch(workspace):
    """PyTorch with pandas in an ordinary venv"""
    yield in_ordinary_venv(workspace.site_with("torch==2.13.0", "pandas==3.1.2"))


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
        Contestant("precompiled", workspace.site(layouts.bazel)),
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
def collection(workspace):
    """pytest collects tests in a new checkout and a new venv"""
    fresh, used = (workspace.site_of(PYTEST, name) for name in ("fresh", "used"))
    for site in (fresh, used):
        layouts.place(workspace.source_of("networkx"), site.root / "networkx")
        layouts.write(site.root / "assertions", {f"test_{n}.py": assertions(n) for n in range(20)})

    def forget_bytecode(program):
        for directory in list(fresh.root.rglob("__pycache__")):
            if directory.parent != fresh.packages and "fastimport" not in directory.parts[-4:]:
                shutil.rmtree(directory)
        return {}

    def collecting(name, site, settings=(), counters=()):
        def arguments(program):
            checkout = site.root / program.stem
            options = ["-qq", "--disable-warnings", "-c", "/dev/null", "-p", "no:cacheprovider"]
            return ["-m", "pytest", "--collect-only", *options, "--rootdir", checkout, checkout]

        prepare = forget_bytecode if site is fresh else lambda program: {}
        return Contestant(name, site, dict(settings), prepare, counters, arguments)

    warm = ON | {"FASTIMPORT_CACHE": fresh.root / "cache"}
    yield [
        collecting("stock", fresh),
        collecting("warm cache", fresh, warm, ("pytest_hits",)),
        collecting("warm cache, -B", fresh, warm | NO_WRITING, ("pytest_hits",)),
        collecting("stock's second run", used),
    ]


def assertions(seed):
    check = "    assert sorted(data)[{1}] + len(data) == data.get({0}, {1}) or not data\n"
    tests = (f"def test_{n}(data={{}}):\n" + check.format(seed, n) * 4 for n in range(20))
    return "".join(tests)


@contextmanager
def zipped(workspace):
    """A zipapp without bytecode"""
    site, tree = workspace.site_of([], "zipped"), workspace.sites / "zipped/tree"
    for name in ZIPPED:
        layouts.place(workspace.source_of(name), tree)
    shutil.copy(HERE / "archived.py", tree / "__main__.py")
    source, compiled = site.root / "source.pyz", site.root / "compiled.pyz"
    zipapp.create_archive(tree, source, compressed=True)
    with zipfile.ZipFile(shutil.copy(source, compiled), "a", zipfile.ZIP_DEFLATED) as archive:
        run(site.executable, "-m", "compileall", "-qb", "--invalidation-mode=unchecked-hash", tree)
        for path in tree.rglob("*.pyc"):
            archive.write(path, path.relative_to(tree))
    yield [
        Contestant("stock", site, arguments=lambda program: [source]),
        *with_caches(site, ("zip_hits",), arguments=lambda program: [source]),
        Contestant("precompiled", site, arguments=lambda program: [compiled]),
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
SETUPS = {pythonpath: 9, bazel: 5, venv: 21, torch: 11, sandbox: 3, container: 5}
SETUPS |= {collection: 3, zipped: 11, slow: 1, share: 5, share_path: 3, share_interpreter: 3}
SETUPS |= {share_learning: 3, far_share: 1, far_share_learning: 1, profiled: 9}
LEARNING_PROGRAMS = [HERE / "learning/torch_alone.py", HERE / "learning/transformers_model.py"]
OWN_PROGRAMS = {
    share_learning: LEARNING_PROGRAMS,
    far_share_learning: LEARNING_PROGRAMS,
    torch: [HERE / "learning/first_step.py"],
    collection: [Path("networkx"), Path("assertions")],
    zipped: [HERE / "archived.py"],
}
