"""What fastimport itself costs a process: medians over new processes in a new venv."""

import re
import statistics
import time
from pathlib import Path

from benchmarks.applications.report import ratio_of
from tests.support import layouts
from tests.support.venvs import Venv

ENABLE = """if True:
    import time
    start = time.perf_counter()
    import fastimport
    fastimport.enable()
    print((time.perf_counter() - start) * 1000)
"""
EMPTY_MODULES = """if True:
    import sys, time
    names = [f"{sys.argv[1]}m{number}" for number in range(500)]
    __import__(names.pop())
    if sys.argv[2:]:  # the floor: a finder and a loader that have nothing to do
        from importlib.machinery import ModuleSpec, SourceFileLoader
        code = compile("", "", "exec")
        class Free(SourceFileLoader):
            get_code = staticmethod(dict.fromkeys(names, code).get)
            specs = {}
            find_spec = staticmethod(lambda name, path, target, get=specs.get: get(name))
        Free.specs.update({name: ModuleSpec(name, Free(name, "")) for name in names})
        sys.meta_path.insert(0, Free)
    start = time.perf_counter()
    for name in names:
        __import__(name)
    print((time.perf_counter() - start) / len(names) * 1e6)
    assert "fastimport" not in sys.modules or sys.modules["fastimport"].stats().lookups > 499
"""
COMMAND = "from fastimport.cli import main; main()"  # what the installed script runs


def site_milliseconds(venv, **settings):
    report = venv.python("-X", "importtime", "-c", "pass", **settings).stderr
    return int(re.search(r"(\d+) \| site$", report, re.MULTILINE)[1]) / 1000


def process_milliseconds(venv, *arguments, **settings):
    start = time.perf_counter()
    venv.python(*arguments, **settings)
    return (time.perf_counter() - start) * 1000


def report_modules(root):
    venv = Venv(Path(root, "modules")).with_fastimport()
    files = [f"{place}m{number}.py" for number in range(500) for place in ("", "package/")]
    layouts.write(venv.packages, dict.fromkeys([*files, "package/__init__.py"], ""))
    on, pack = {"FASTIMPORT": "1"}, venv.root / "modules.pack"
    variants = [([], {}), ([], on | {"FASTIMPORT_PURE": "1"}), ([], on)]
    variants += [([], on | {"FASTIMPORT_FROZEN": "all"}), ([], on | {"FASTIMPORT_PACK": pack})]
    variants += [(["floor"], {})]
    yield (
        "\n| An empty module | stock, µs | fallback | native | frozen | sealed pack | floor |\n|---"
        + "|--:" * 6
        + "|"
    )
    for title, prefix in (("in site-packages", ""), ("in a package", "package.")):
        command = [venv.executable, "-c", EMPTY_MODULES, prefix]
        venv.fastimport("pack", "create", "-o", pack, "--seal", "all", "--", *command)
        rounds = [
            [
                float(venv.python("-c", EMPTY_MODULES, prefix, *more, **settings).stdout)
                for more, settings in variants
            ]
            for _ in range(32)
        ]
        stock, *ours = zip(*rounds[1:], strict=True)  # The first one writes the .pyc files.
        ratios = " | ".join(ratio_of(stock, times) for times in ours)
        yield f"| {title} | {statistics.median(stock):.1f} | {ratios} |"


def large_pack(venv):
    """Return a pack of 100 MB: 5,000 modules in 500 packages."""
    files = {f"p{n // 10}/m{n % 10}.py": f"text = '{n:020000}'" for n in range(5000)}
    layouts.write(venv.packages, files | {"large-1.dist-info/": ""})
    program = "for n in range(5000): __import__(f'p{n // 10}.m{n % 10}')"
    pack = venv.root / "large.pack"
    venv.fastimport("pack", "create", "-o", pack, "--seal", "installed", "-c", program)
    return pack


def report_overheads(root):
    venv, control = (Venv(Path(root, name)).with_fastimport() for name in ("venv", "control"))
    (control.packages / "fastimport.pth").write_text("import sys\n")
    path = ":".join(layouts.synthetic(Path(root, "status"), layouts.prefixes, 500))
    large = Venv(Path(root, "large")).with_fastimport()
    pack = large_pack(large)
    measurements = {
        "`import fastimport; fastimport.enable()`": lambda: float(
            venv.python("-Pc", ENABLE).stdout
        ),
        "Installed but off, beyond a one-line `.pth` file": lambda: (
            site_milliseconds(venv) - site_milliseconds(control)
        ),
        "On by `FASTIMPORT=1`, beyond a one-line `.pth` file": lambda: (
            site_milliseconds(venv, FASTIMPORT="1") - site_milliseconds(control)
        ),
        "A pack of 100 MB from which nothing is imported, beyond that": lambda: (
            site_milliseconds(large, FASTIMPORT="1", FASTIMPORT_PACK=pack)
            - site_milliseconds(large, FASTIMPORT="1")
        ),
        "`fastimport status` on 500 entries, whole process": lambda: process_milliseconds(
            venv, "-Pc", COMMAND, "status", PYTHONPATH=path
        ),
    }
    yield "\n| Overhead | ms |\n|---|--:|"
    for title, measure in measurements.items():
        yield f"| {title} | {statistics.median([measure() for _ in range(101)]):.2f} |"
    empty = ["-c", "pass"]
    run = ["-Pc", COMMAND, "run", "--", venv.executable, *empty]
    rounds = [[process_milliseconds(venv, *each) for each in (run, empty)] for _ in range(101)]
    starts = ratio_of(*zip(*rounds, strict=True))
    yield f"\n`fastimport run -- python -c pass` takes {starts} the time of `python -c pass`."
