"""The settings that follow from a profile, and the most that they could save."""

import glob
import os
from typing import Any

from fastimport.cli import shell
from fastimport.cli.output import counted
from fastimport.cli.profile.timings import Timings

CACHE = "~/.cache/fastimport"
LEAST_SHARE, LEAST_SECONDS = 0.03, 0.003  # for a setting to be worth its trouble
RUN_COST = 0.02  # what `fastimport run` adds, where variables cannot switch on
LONG_PATH = 16  # entries
ROUND_TRIP = 0.0004  # A local disk takes a tenth of this to read a module.


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def trees_to_freeze(timings: Timings) -> list[str]:
    """Name the installed packages, and the root of the other entries if there are many."""
    entries = [each for each in timings.path if not each.startswith(timings.stdlib)]
    others = [each for each in entries if not glob.glob("*.dist-info", root_dir=each)]
    # The middle of the sorted entries is the crowd, without the odd one elsewhere.
    crowd = sorted(others)[LONG_PATH // 4 : -LONG_PATH // 4]
    drives = {os.path.normcase(os.path.splitdrive(each)[0]) for each in crowd}
    root = os.path.commonpath(crowd) if len(others) > LONG_PATH and len(drives) == 1 else ""
    return ["installed", *[root] * (os.path.dirname(root) != root)]


def line_for(settings: dict[str, list[str]], command: list[str], by_variables: bool) -> str:
    """Return the command with these settings, as a line to paste."""

    def quoted(text: str) -> str:
        return text if text == CACHE else shell.quote(text, "DIRECTORY")

    if by_variables:
        words = ["FASTIMPORT=1"]
        words += [f"FASTIMPORT_{n.upper()}={quoted(':'.join(v))}" for n, v in settings.items()]
    else:
        options = [f"--{name} {quoted(value)}" for name in settings for value in settings[name]]
        words = ["fastimport run", *options, "--"]
    return " ".join([*words, shell.join(command)])


def advice_for(timings: Timings, command: list[str]) -> list[dict[str, Any]]:
    """Return each piece of advice, the best first: a line to paste, a bound and a reason."""
    phases = timings.phases
    least = max(LEAST_SECONDS, LEAST_SHARE * timings.seconds)
    # cmd.exe and PowerShell set variables in different ways, but both take `fastimport run`.
    by_variables = os.name == "posix" and any(
        os.path.exists(os.path.join(entry, "fastimport.pth")) and entry.endswith("-packages")
        for entry in timings.path
    )
    compiled = phases["compiling"] + phases["generated"]
    teardown = timings.teardown if timings.exit == "fast" else 0
    advice = []

    if timings.waiting["reading"] > max(least, ROUND_TRIP * len(timings.imports)):
        create = f"fastimport pack create -o app.pack -- {shell.join(command)}"
        waiting = phases["finding"] + phases["reading"]
        reason = f"The files are slow to reach: finding and reading take {milliseconds(waiting)}."
        if len(timings.path) > LONG_PATH and os.environ.get("PYTHONPATH"):
            reason += " Also move PYTHONPATH's entries to FASTIMPORT_PATH."
        use = line_for({"pack": ["app.pack"]}, command, by_variables)
        if os.name == "posix":
            line = f"{create} && {use}"
        else:  # Windows PowerShell has no &&.
            line = create
            reason += " Make a pack, and then start with `fastimport run --pack app.pack`."
        saving = waiting + compiled + teardown
        advice.append({"line": line, "seconds": saving, "reason": reason})

    # Without `frozen`, a lookup makes the file calls that stock's would, and waits as long.
    settings, reasons, saving = {}, [], teardown + phases["finding"] - timings.waiting["finding"]
    if phases["compiling"] >= least:
        reasons.append(f"Compiling source takes {milliseconds(phases['compiling'])}.")
        if timings.wrote_pyc:
            reasons.append("This run wrote .pyc files, so that recurs only in a new environment.")
    if len(timings.path) > LONG_PATH and phases["finding"] >= least:
        settings["frozen"] = trees_to_freeze(timings)
        entries = counted(len(timings.path), "entry", "entries")
        reasons.append(f"Searching {entries} of sys.path takes {milliseconds(phases['finding'])}.")
        reasons.append("Freezing promises that no module is added there while the program runs.")
        saving += timings.waiting["finding"]
    if compiled >= least:
        settings["cache"] = [CACHE]
        saving += compiled
    if compiled >= least and phases["generated"] >= least / 2:
        reasons.append(f"Regexes and generated code take {milliseconds(phases['generated'])}.")
    if teardown >= least:
        reasons.append(f"The exit takes {milliseconds(teardown)}, and can be short (exit=fast).")
    if saving >= least + RUN_COST * (not by_variables):
        reason = " ".join(reasons) or "It shortens the finding of modules."
        line = line_for(settings, command, by_variables)
        advice.append({"line": line, "seconds": saving, "reason": reason})

    reason = "No fastimport setting will help: what it can shorten takes only"
    return advice or [
        {"line": None, "seconds": 0, "reason": f"{reason} {milliseconds(saving + compiled)}."}
    ]
