"""`fastimport compare`: time a command under the stock importer and under fastimport."""

import json
import math
import statistics
import subprocess
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from typing import IO, Any

from fastimport._optional.pack import tools as pack_tools
from fastimport.cli import Failure
from fastimport.cli.commands import cannot_start, located
from fastimport.cli.environment import BOOT, environment, settings_in_force, stock_environment
from fastimport.cli.output import GREEN, YELLOW, counted, paint, print_advice, progress
from fastimport.cli.status import CACHE_REMEDY

FEW_COMPILES = 3  # Some programs generate a module or two on each run.
WIDEST_INTERVAL = 3  # If its ends are further apart than this factor, it says nothing.
REPORTING = ("default", "frozen", "pack")


def variants(options: Namespace) -> dict[str, dict[str, str]]:
    """Return each variant's environment. Settings already in force must not blur them."""
    frozen = {"frozen": True} | options.settings | {"pack": None}
    # BOOT holds none of the program, and "none" would thaw the stores too.
    default = frozen | {"frozen": [BOOT]}
    environments = {
        "stock": stock_environment(),
        "default": environment(default | {"cache": None}),
        "frozen": environment(frozen | {"cache": None}),
    }
    if options.settings["cache"]:
        environments |= {"cache": environment(default), "frozen+cache": environment(frozen)}
    if pack := options.settings["pack"]:
        environments["pack"] = environment(default | {"cache": None, "pack": pack})
    return environments


class RunFailure(Failure):
    def __init__(self, what: str, exit_code: int, output: IO[str]) -> None:
        output.seek(0)
        ending = "".join(f"\n  {line.rstrip()}" for line in output.readlines()[-5:])
        super().__init__(what.format(f"failed with exit code {exit_code}") + ending)


def prepare(command: str | None) -> None:
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        if command and (exit_code := subprocess.call(command, shell=True, **streams)):
            raise RunFailure("the --prepare command {}", exit_code, output)


def time_once(command: list[str], variant: str, variables: dict[str, str]) -> float:
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            found = located(command)
            start = time.perf_counter()
            exit_code = subprocess.call(
                found, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        except (OSError, ValueError) as error:
            raise cannot_start(command, error) from None
        seconds = time.perf_counter() - start
        if exit_code != 0:
            raise RunFailure(f"the command {{}} in a {variant} run", exit_code, output)
    return seconds


def speedup(stock: list[float], ours: list[float]) -> dict[str, Any]:
    """Return the mean ratio of paired runs, and its 95% confidence interval."""
    logs = [math.log(before / after) for before, after in zip(stock, ours, strict=True)]
    mean, freedom = statistics.fmean(logs), len(logs) - 1
    if not freedom:
        return {"speedup": math.exp(mean), "interval": None, "within_noise": True}
    # Student's t for 97.5%, as a series that is within 1% of it from one degree of freedom up.
    t = 1.96 + 2.37 / freedom + 2.82 / freedom**2 + 2.3 / freedom**3 + 3.26 / freedom**5
    margin = t * statistics.stdev(logs) / math.sqrt(len(logs))
    is_telling = 2 * margin <= math.log(WIDEST_INTERVAL)
    return {
        "speedup": math.exp(mean),
        "interval": [math.exp(mean - margin), math.exp(mean + margin)] if is_telling else None,
        "within_noise": abs(mean) <= margin,
    }


def measure(options: Namespace) -> dict[str, Any]:
    environments = variants(options)
    names = list(environments)
    times: dict[str, list[float]] = {name: [] for name in names}
    failures: dict[str, str] = {}
    # Each round starts with another variant. The first is untimed: it fills the caches. In it,
    # "default" meets the .pyc files as they were, and "frozen" as a first run leaves them.
    schedule = [
        (turn, names[(turn + place + 1) % len(names)])
        for turn in range(options.runs + 1)
        for place in range(len(names))
    ]
    with tempfile.TemporaryDirectory() as scratch:
        reports = {name: Path(scratch, name) for name in REPORTING}
        for report in reports.values():
            report.mkdir()
        for turn, name in progress(schedule, len(schedule), "Timing"):
            if name in failures:
                continue
            variables = environments[name]
            if name in reports and not turn:
                variables = variables | {"FASTIMPORT_REPORT": str(reports[name])}
            prepare(options.prepare)
            try:
                times[name].append(time_once(options.command, name, variables))
            except RunFailure as failure:
                if name == "stock":
                    raise
                failures[name] = str(failure)
                del times[name]
        times = {name: seconds[1:] for name, seconds in times.items()}
        first, second, packed = (
            [int(word) for file in each.iterdir() for word in file.read_text().split()]
            for each in reports.values()
        )
    return {
        "command": options.command,
        "runs": options.runs,
        "lookups": sum(first[0::3]),
        "compiled_at_first": sum(first[1::3]),
        "recompiled": sum(second[1::3]),
        "pack_hits": sum(packed[2::3]),
        "failures": failures,
        "results": {
            name: {
                "median": statistics.median(seconds),
                "min": min(seconds),
                "max": max(seconds),
                **({} if name == "stock" else speedup(times["stock"], seconds)),
            }
            for name, seconds in times.items()
        },
    }


def verdict(result: dict[str, Any]) -> str:
    if "speedup" not in result:
        return ""
    text = f"{result['speedup']:.2f}x"
    if not result["interval"]:
        return text + ", within the noise" * result["within_noise"] + "; try more runs"
    text += " ({:.2f} to {:.2f})".format(*result["interval"])
    if result["within_noise"]:
        return f"{text}, within the noise"
    return paint(text, GREEN) if result["speedup"] > 1 else paint(f"{text}, slower", YELLOW)


def compare(options: Namespace) -> int:
    cache = options.settings.setdefault("cache", settings_in_force()["cache"])
    if pack := options.settings.setdefault("pack", settings_in_force()["pack"]):
        pack_tools.open_for_inspection(pack)  # to fail here, where it can be seen
    report = measure(options)
    advice = report["advice"] = []
    for name, failure in report["failures"].items():
        hint = "\nIt may import a file that it has just written. Try --frozen installed."
        is_frozen_alone = "frozen" in name and "default" not in report["failures"]
        advice.append(failure[0].upper() + failure[1:] + hint * is_frozen_alone)
    if not report["lookups"] and "default" not in report["failures"]:
        advice.append(
            "No process reported a lookup by fastimport. It needs CPython 3.11 to 3.15, started "
            "without -E, -I or -S."
        )
    if pack and not report["pack_hits"]:
        advice.append("The pack served no module. Add this very command with `pack add`.")
    if report["recompiled"] >= FEW_COMPILES and not cache:
        modules = counted(report["recompiled"], "module")
        advice.append(f"The command recompiles {modules} on every run. {CACHE_REMEDY}")
    elif report["compiled_at_first"] - report["recompiled"] >= FEW_COMPILES and not options.prepare:
        advice.append(
            f"The untimed first run compiled {counted(report['compiled_at_first'], 'module')}, "
            "and the timed ones used its .pyc files. If your runs always start without them, "
            "remove them before each one with --prepare COMMAND, and add --cache DIR."
        )
    exit_code = int(list(report["results"]) == ["stock"])
    if options.json:
        print(json.dumps(report, indent=2))
        return exit_code
    print(
        f"{counted(options.runs, 'run')} each{'median':>14}{'range':>20}   speed-up (95% interval)"
    )
    width = len(counted(options.runs, "run")) + 5
    for name, result in report["results"].items():
        median = f"{result['median'] * 1000:,.1f} ms"
        spread = f"{result['min'] * 1000:,.1f} to {result['max'] * 1000:,.1f}"
        print(f"{name:<12}{median:>{width + 2}}{spread:>20}   {verdict(result)}".rstrip())
    for name in report["failures"]:
        print(f"{name:<12}{paint('failed'.rjust(width + 2), YELLOW)}")
    print_advice(advice)
    return exit_code
