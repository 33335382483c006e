"""`fastimport pack create`, `add`, `refresh`, `info` and `check`."""

import json
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from fastimport import _running
from fastimport._optional.pack import tools
from fastimport.cli import Failure
from fastimport.cli.commands import run_once, undo_locale_coercion
from fastimport.cli.environment import environment, settings_in_force
from fastimport.cli.output import counted, print_advice, print_rows

SHOWN = 20  # differences, unless as JSON


def named_pack(options: Namespace) -> str:
    path = options.file or settings_in_force()["pack"]
    if path is None:
        raise Failure("no pack is set; name its file")
    return path


def print_summary(report: dict[str, Any]) -> None:
    entries = counted(report["sealed_path_entries"], "path entry", "path entries")
    sealed = f"{', '.join(report['sealed'])} ({entries})"
    print_rows(
        [
            ("pack", f"{report['file']} ({report['bytes'] / 2**20:,.1f} MiB)"),
            ("for Python", report["python"] + " (not this one)" * (not report["for_this_python"])),
            ("holds", counted(report["modules"], "module")),
            ("", counted(report["directories"], "directory listing")),
            ("", counted(report["metadata_files"], "metadata file")),
            ("", counted(report["cache_entries"], "cache entry", "cache entries")),
            ("", counted(report["runs"], "recorded run")),
            ("sealed", sealed if report["sealed"] else "nothing; all is checked as it is used"),
        ]
    )


def recorded_run(command: list[str]) -> Callable[[dict[str, str]], None]:
    def run(variables: dict[str, str]) -> None:
        variables = environment({"cache": None, "pack": None}) | variables
        if exit_code := run_once(command, variables):
            reason = f"the command failed with exit code {exit_code}; no pack was written"
            raise Failure(reason, exit_code)

    if _running.is_vetoed():
        raise Failure("FASTIMPORT=0 is set, so nothing would be recorded; unset it")
    undo_locale_coercion()
    return run


def write_and_report(path: str, write: Callable[..., list[str]], *arguments: object) -> int:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # to clean up
    advice = write(path, *arguments)
    pack = tools.open_for_inspection(path)
    print_summary(tools.summary(pack))
    print_advice(advice + tools.slowdowns(pack))
    return 0


def create(options: Namespace) -> int:
    run = recorded_run(options.command)
    return write_and_report(options.output, tools.create, options.seal, run)


def add(options: Namespace) -> int:
    return write_and_report(options.file, tools.add, recorded_run(options.command))


def refresh(options: Namespace) -> int:
    return write_and_report(named_pack(options), tools.refresh)


def info(options: Namespace) -> int:
    report = tools.summary(tools.open_for_inspection(named_pack(options)))
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        print_summary(report)
    return 0


def check(options: Namespace) -> int:
    pack = tools.open_for_inspection(named_pack(options))
    report = tools.summary(pack) | tools.comparison(pack)
    report["slowdowns"] = tools.slowdowns(pack)
    found = report["differences"]
    if options.json:
        print(json.dumps(report, indent=2))
        return int(bool(found))
    print_rows((each["change"], each["path"]) for each in found[:SHOWN])
    if found:
        rest = f" The first {SHOWN} are shown, and --json has all." * (len(found) > SHOWN)
        print(f"{counted(len(found), 'difference')} from the disk; refresh the pack.{rest}")
    else:
        print(f"{report['file']} matches the disk: {counted(report['modules'], 'module')}.")
    print_advice(report["slowdowns"])
    if report["trees_are_elsewhere"]:
        home = report["trees"]
        print_advice([f"Its trees are not beside it, so it was compared with those in {home}."])
    if not report["for_this_python"]:
        print_advice([f"It is for Python {report['python']}, and would not serve this one."])
    return int(bool(found))
