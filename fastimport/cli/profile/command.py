"""Running the command under each probe, and putting the report together."""

import json
import marshal
import os
import secrets
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import fastimport
from fastimport.cli import Failure
from fastimport.cli.commands import run_once, undo_locale_coercion
from fastimport.cli.environment import stock_environment, with_boot
from fastimport.cli.output import counted
from fastimport.cli.profile.advice import advice_for
from fastimport.cli.profile.candidates import Search
from fastimport.cli.profile.display import page, print_report
from fastimport.cli.profile.ownership import own_modules
from fastimport.cli.profile.timings import Timings

RUNS_TWICE = """\
fastimport: the command will run twice, first to be timed and then to show what
it uses. If it is not safe to repeat, press Ctrl-C and add --once."""


class ProbedRun:
    """One run of a command under the stock importer, with a probe in each Python process."""

    def __init__(
        self, command: list[str], probe: str, own_files: Iterable[str] = (), **streams: object
    ) -> None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            # A program may give up root. So anyone can write here, but only it knows the name.
            directory = Path(scratch, secrets.token_hex(16))
            directory.mkdir()
            directory.chmod(0o1733)
            os.chmod(scratch, 0o711)
            (directory / "own files").write_bytes(marshal.dumps(list(own_files), 2))
            (directory / "own files").chmod(0o644)
            variables = with_boot(stock_environment()) | {"FASTIMPORT_STATS": "0"}
            variables |= {"FASTIMPORT_PROBE": probe, "FASTIMPORT_PROBE_DIRECTORY": str(directory)}
            self.launched = time.perf_counter()
            self.exit_code = run_once(command, variables, **streams)
            self.ended = time.perf_counter()
            reports = [path.read_bytes() for path in directory.glob("*.report")]
        self.processes = len(reports)
        # That of the process which imported the most, and so has the most to tell.
        self.findings: dict[str, Any] | None = None
        if any(reports):
            self.findings = marshal.loads(max(reports, key=len))


def trace(
    command: list[str], exit_code: int | None, input_start: int | None, own_files: list[str]
) -> dict[str, Any] | str:
    """Run the command again under the Tracer. Return its findings, or why there are none."""
    if exit_code is None or exit_code > 128:
        return "the command was stopped"
    with tempfile.TemporaryFile(buffering=0) as bait:
        bait.write(b"\n")
        source, start = (bait.fileno(), 0) if input_start is None else (0, input_start)
        os.lseek(source, start, os.SEEK_SET)
        silence = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        run = ProbedRun(command, "Tracer", own_files, stdin=source, **silence)
        if input_start is None and bait.tell():
            return "the command reads its input, which only a file can give it twice"
    if run.exit_code != exit_code or run.findings is None:
        return "the second run ended differently"
    return run.findings if run.findings["is_whole"] else "the program has a tracer of its own"


def input_position() -> int | None:
    """Return where stdin stands, if it can be read again from there."""
    try:
        return None if os.isatty(0) else os.lseek(0, 0, os.SEEK_CUR)
    except OSError:
        return None


def notes_on(run: ProbedRun) -> Iterator[str]:
    if run.exit_code:
        yield f"The command failed with exit code {run.exit_code}."
    if run.processes > 1:
        yield (
            f"Of {run.processes} Python processes, this is the one that imported the most. The "
            "time before and after it counts as start and exit."
        )
    if run.findings and (count := run.findings["in_other_threads"]):
        yield f"Other threads made {counted(count, 'import')}, which this report leaves out."
    if run.findings and run.findings["exit"] not in (None, "fast"):
        yield f"fastimport could not shorten this program's exit: exit={run.findings['exit']}."
    if fastimport.is_enabled():
        yield "fastimport is already on here. `fastimport compare` shows what it saves."


def profile(options: Namespace) -> int:
    if options.html and (
        os.path.isdir(options.html) or not os.access(os.path.dirname(options.html), os.W_OK)
    ):
        raise Failure(
            f"cannot write {options.html}; name a file in a directory that you can write to"
        )
    if not options.once:
        print(RUNS_TWICE, file=sys.stderr, flush=True)
    undo_locale_coercion()
    input_start = input_position()
    first = ProbedRun(options.command, "Timer", stdout=sys.stderr)
    if first.findings is None:
        raise Failure(
            "no Python process reported. It needs CPython 3.11 to 3.15, started without -E, -I or "
            "-S, and not ended by a signal or by exec",
            first.exit_code or 1,
        )
    timings = Timings(first.findings, first.launched, first.ended)
    notes, unused = list(notes_on(first)), None
    if not options.once:
        own = own_modules(timings)
        files = [timings.files[name][0] for name in own]
        traced = trace(options.command, first.exit_code, input_start, files)
        if isinstance(traced, str):
            notes.append(f"The imports that can wait cannot be told, since {traced}.")
        else:
            unused = Search(traced, timings, own).candidates()
    report = {
        "command": options.command,
        "seconds": timings.seconds,
        "phases": timings.phases,
        "exit": timings.exit,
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
