"""What fastimport itself costs a process: medians over new processes in a new venv."""

import re
import statistics
import time
from pathlib import Path

from tests import layouts
from tests.venvs import Venv

ENABLE = """if True:
    import time
    start = time.perf_counter()
    import fastimport
    fastimport.enable()
    print((time.perf_counter() - start) * 1000)
"""
COMMAND = "from fastimport.cli import main; main()"  # what the installed script runs


def site_milliseconds(venv, **settings):
    report = venv.python("-X", "importtime", "-c", "pass", **settings).stderr
    return int(re.search(r"(\d+) \| site$", report, re.MULTILINE)[1]) / 1000


def status_milliseconds(venv, **settings):
    start = time.perf_counter()
    venv.python("-Pc", COMMAND, "status", **settings)
    return (time.perf_counter() - start) * 1000


def report_overheads(root):
    venv, control = (Venv(Path(root, name)).with_fastimport() for name in ("venv", "control"))
    (control.packages / "fastimport.pth").write_text("import sys\n")
    path = ":".join(layouts.synthetic(Path(root, "status"), layouts.prefixes, 500))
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
        "`fastimport status` on 500 entries, whole process": lambda: status_milliseconds(
            venv, PYTHONPATH=path
        ),
    }
    yield "\n| Overhead | ms |\n|---|--:|"
    for title, measure in measurements.items():
        yield f"| {title} | {statistics.median([measure() for _ in range(101)]):.2f} |"
