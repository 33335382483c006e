"""Count the file calls of a start under Wine, whose times say nothing about those of Windows.

Wine traces to the host's stderr. So this file runs twice: on the host to count, and under Wine to
start the programs, with a line before each start that says which it is.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
BY_NAME = ["CreateFile", "OpenFile", "QueryAttributesFile", "QueryFullAttributesFile"]
BY_HANDLE = ["QueryInformationFile", "QueryVolumeInformationFile", "QueryDirectoryFile", "ReadFile"]
DJANGO = "import django.forms, django.test, django.views.generic"
PROGRAMS = {
    "nothing": "",
    "stdlib": "import asyncio, email.message, json, unittest, urllib.request, xml.dom.minidom",
    "pytest": "import pytest",
    "numpy": "import numpy.random, numpy.testing",
    "django": DJANGO,
    "django, 100 path entries": DJANGO,
}
ON = {"FASTIMPORT": "1", "FASTIMPORT_STATS": "1"}
MODES = {
    "Stock": {},
    "Default": ON,
    "Frozen": ON | {"FASTIMPORT_FROZEN": "all"},
    "Checked pack": ON | {"FASTIMPORT_PACK": "checked.pack"},
    "Sealed pack": ON | {"FASTIMPORT_PACK": "sealed.pack"},
}


def start_programs():
    import winreg

    sys.path.append(str(ROOT))
    from tests.support import layouts

    traced = ";".join(f"ntdll.Nt{call}" for call in BY_NAME + BY_HANDLE)
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, r"Software\Wine\Debug") as key:
        winreg.SetValueEx(key, "RelayInclude", 0, winreg.REG_SZ, traced)
    long_path = os.pathsep.join(layouts.synthetic(".", layouts.eggs, 100))
    command = [sys.executable, "app/main.py"]
    record = [sys.executable, "-m", "fastimport", "pack", "create", "-o"]
    for name, program in PROGRAMS.items():
        layouts.write("app", {"main.py": program})
        os.environ["PYTHONPATH"] = long_path * name.endswith("entries")
        # The first run writes the .pyc files.
        for before in ([], [*record, "checked.pack"], [*record, "sealed.pack", "--seal", "all"]):
            subprocess.run([*before, *command], stdout=subprocess.DEVNULL, check=True)
        for mode, settings in MODES.items():
            print(f"start of {name}; {mode}", file=sys.stderr, flush=True)
            environment = os.environ | settings | {"WINEDEBUG": "-all,+relay"}
            subprocess.run(command, env=environment, check=True)


def count_calls():
    command = [ROOT / "tests/platforms/windows.sh", "-P", f"Z:{__file__}"]
    process = subprocess.run(command, stderr=subprocess.PIPE, errors="replace")
    assert process.returncode == 0, process.stderr[-2000:]
    counts = {}
    _, *parts = re.split(r"start of (.*); (.*)", process.stderr)
    for name, mode, trace in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        assert mode == "Stock" or "fastimport: on; no obstacles" in trace, (name, mode)
        calls = re.findall(r"Call ntdll\.Nt(\w+)", trace)
        counts[name, mode] = sum(call in BY_NAME for call in calls), len(calls)
    print("|", " | ".join(["Program", *MODES]), "|\n" + "|---" * (len(MODES) + 1) + "|")
    for name in PROGRAMS:
        stock, *others = (counts[name, mode] for mode in MODES)
        cells = [f"{named / stock[0]:.0%} ({every / stock[1]:.0%})" for named, every in others]
        print("|", " | ".join([name, f"{stock[0]:,} ({stock[1]:,})", *cells]), "|")


if __name__ == "__main__" and sys.platform == "win32":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        start_programs()
elif __name__ == "__main__":
    count_calls()
