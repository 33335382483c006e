"""Running the command under each probe, and putting the report together."""

import json
import marshal
import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from fastimport.cli import Failure
from fastimport.cli.commands import run_once, undo_locale_coercion
from fastimport.cli.environment import stock_environment, with_boot
from fastimport.cli.profile.advice import advice_for
from fastimport.cli.profile.display import page, print_report
from fastimport.cli.profile.timings import Timings
from fastimport.cli.profile.unused import unused_imports


class ProbedRun:
    """One run of a command under the stock importer, with a probe in each Python process."""

    def __init__(self, command: list[str], probe: str, **streams: object) -> None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            variables = with_boot(stock_environment()) | {"FASTIMPORT_STATS": "0"}
            variables |= {"FASTIMPORT_PROBE": probe, "FASTIMPORT_PROBE_DIRECTORY": scratch}
            self.launched = time.monotonic()
            self.exit_code = run_once(command, variables, **streams)
            self.ended = time.monotonic()
            reports = [path.read_bytes() for path in Path(scratch).iterdir()]
        self.processes = len(reports)
        # That of the process which imported the most, and so has the most to tell.
        self.findings: dict[str, Any] | None = None
        if any(reports):
            self.findings = marshal.loads(max(reports, key=len))


def profile(options: Namespace) -> int:
    if options.html and (
        os.path.isdir(options.html) or not os.access(os.path.dirname(options.html), os.W_OK)
    ):
        raise Failure(
            f"cannot write {options.html}; name a file in a directory that you can write to"
        )
    undo_locale_coercion()
    first = ProbedRun(options.command, "Timer", stdout=sys.stderr)
    if first.findings is None:
        raise Failure(
            "no Python process reported. It needs CPython 3.11 to 3.15, started without -E, -I or "
            "-S, and not killed",
            first.exit_code or 1,
        )
    timings = Timings(first.findings, first.launched, first.ended)
    notes, unused = [], None
    if first.exit_code == 0 and not options.once:
        silence = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        second = ProbedRun(options.command, "Tracer", **silence)
        if second.exit_code == 0 and second.findings:
            unused = unused_imports(second.findings, timings)
        else:
            notes.append("The second run, which looks for unused imports, did not succeed.")
    elif first.exit_code != 0:
        ending = f"failed with exit code {first.exit_code}" if first.exit_code else "was stopped"
        notes.append(f"The command {ending}, so it was not run again to look for unused imports.")
    if first.processes > 1:
        notes.append(
            f"Of {first.processes} Python processes, this is the one that imported the most. The "
            "time before and after it counts as start and exit."
        )
    report = {
        "command": options.command,
        "seconds": timings.seconds,
        "phases": timings.phases,
        "packages": timings.packages(),
        "unused": unused or [],
        "looked_for_unused": unused is not None,
        "advice": advice_for(timings, options.command),
        "notes": notes,
    }
    if options.html:
        Path(options.html).write_text(page(report, timings.root), "utf-8", "backslashreplace")
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        print_report(report)
    return first.exit_code or 0
