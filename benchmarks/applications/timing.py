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
    calls: int = 0  # system calls that name a file, in one run of each program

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


def count_calls(contestant, program):
    with tempfile.NamedTemporaryFile() as log:
        run(contestant, program, "strace", "-f", "--seccomp-bpf", "-e", "%file", "-o", log.name)
        # fstat() is often a newfstatat() with an empty name.
        return len(re.findall(r'^\d+ +\w+\([^"\n]*"[^"]', Path(log.name).read_text(), re.M))


def race(title, contestants, programs, rounds, warm_up):
    """Return each contestant's result. All must print what stock prints."""
    results = {contestant.name: Result() for contestant in contestants}
    pairs = [(program, contestant) for program in programs for contestant in contestants]
    for contestant in contestants:
        prove_served(contestant, programs[0])
    for program, contestant in progress(pairs * warm_up, len(pairs), f"{title}: warming up"):
        run(contestant, program)
        if shutil.which("strace"):
            results[contestant.name].calls += count_calls(contestant, program)

    outputs = {}
    schedule = [pair for turn in range(rounds) for pair in (pairs[::-1] if turn % 2 else pairs)]
    for program, contestant in progress(schedule, len(schedule), f"{title}: timing"):
        seconds, output = run(contestant, program)
        if outputs.setdefault(program, output) != output:
            raise SystemExit(f"{program.name} printed something else under {contestant.name}")
        results[contestant.name].seconds.setdefault(program.stem, []).append(seconds)
    return results
