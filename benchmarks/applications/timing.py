"""Timing whole processes, interleaved."""

import re
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from fastimport.cli.output import progress

PROOF = "import fastimport as f; assert f.stats().lookups and not {*f.obstacles()} - {%r}"


@dataclass
class Result:
    """One contestant's runs in one set-up."""

    seconds: dict = field(default_factory=dict)  # a list of rounds, by program
    calls: int | None = None  # system calls that name a file, in one run of each program

    def speedup(self, stock, program):
        pairs = zip(stock.seconds[program], self.seconds[program], strict=True)
        return statistics.median(before / after for before, after in pairs)

    def mean_speedup(self, stock):
        return statistics.geometric_mean(self.speedup(stock, name) for name in self.seconds)


def run(contestant, program, *wrapper):
    """Return the program's time and its output."""
    environment = contestant.environment(program)
    command = [*wrapper, contestant.site.executable, program]
    start = time.perf_counter()
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(f"{program.name} failed under {contestant.name}:\n{process.stderr}")
    return seconds, process.stdout


def prove_served(contestant, program):
    environment = contestant.environment(program)
    if "FASTIMPORT" in environment:
        proof = PROOF % ("extension" if "FASTIMPORT_PURE" in environment else "")
        subprocess.run([contestant.site.executable, "-Pc", proof], env=environment, check=True)


def warm_up(contestant, program, count_calls):
    """Fill the caches. Return the output, and the calls that name a file if asked to."""
    output = run(contestant, program)[1]
    if not count_calls or not shutil.which("strace"):
        return output, None
    with tempfile.NamedTemporaryFile() as log:
        run(contestant, program, "strace", "-f", "--seccomp-bpf", "-e", "%file", "-o", log.name)
        # fstat() is often a newfstatat() with an empty name.
        return output, len(re.findall(r'^\d+ +\w+\([^"\n]*"[^"]', Path(log.name).read_text(), re.M))


def race(title, contestants, programs, rounds, count_calls=True):
    """Return each contestant's result. All must print what stock prints."""
    results = {contestant.name: Result() for contestant in contestants}
    outputs = {}
    pairs = [(program, contestant) for program in programs for contestant in contestants]
    for program, contestant in progress(pairs, len(pairs), f"{title}: warming up"):
        if program == programs[0]:
            prove_served(contestant, program)
        output, calls = warm_up(contestant, program, count_calls)
        if outputs.setdefault(program, output) != output:
            raise SystemExit(f"{program.name} printed something else under {contestant.name}")
        if calls is not None:
            results[contestant.name].calls = (results[contestant.name].calls or 0) + calls

    schedule = [pair for turn in range(rounds) for pair in (pairs[::-1] if turn % 2 else pairs)]
    for program, contestant in progress(schedule, len(schedule), f"{title}: timing"):
        seconds = results[contestant.name].seconds.setdefault(program.stem, [])
        seconds.append(run(contestant, program)[0])
    return {
        name: Result(dict(sorted(result.seconds.items())), result.calls)
        for name, result in results.items()
    }
