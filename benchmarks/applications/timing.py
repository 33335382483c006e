"""Timing whole processes, interleaved."""

import ast
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict, namedtuple
from dataclasses import dataclass, field
from pathlib import Path

from fastimport.cli.output import progress

Run = namedtuple("Run", "seconds until_exit memory")


@dataclass
class Result:
    """One contestant's runs in one set-up."""

    runs: dict = field(default_factory=lambda: defaultdict(list))  # a list of rounds, by program
    calls: int = 0  # system calls that name a file, in one run of each program

    def median(self, program):
        return statistics.median(run.seconds for run in self.runs[program])

    def ratios(self, stock, program, measure):
        pairs = zip(stock.runs[program], self.runs[program], strict=True)
        return [getattr(before, measure) / getattr(after, measure) for before, after in pairs]

    def speedup(self, stock, programs=None, measure="seconds"):
        """Return the geometric mean of the programs' median ratios, and its 95% interval."""
        samples = [self.ratios(stock, program, measure) for program in programs or self.runs]
        return estimate(samples)


def estimate(samples):
    """Do Result.speedup() for lists of ratios. The interval comes from resampling the rounds."""

    def mean(samples):
        return statistics.geometric_mean(map(statistics.median, samples))

    draw = random.Random(0).choices
    means = sorted(mean([draw(each, k=len(each)) for each in samples]) for _ in range(1000))
    return mean(samples), means[25], means[-26]


def check_served(contestant, environment, served):
    counters, obstacles = served or ({}, {})
    wanted = ["lookups"] * ("FASTIMPORT" in environment) + list(contestant.counters)
    idle = [name for name in wanted if not counters.get(name)]
    is_pure = obstacles.pop("extension", None) is not None
    if (
        idle
        or obstacles
        or bool(served) != bool(wanted)
        or is_pure != ("FASTIMPORT_PURE" in environment)
    ):
        raise SystemExit(f"{contestant.name} was not served as intended: {served}")


def run(contestant, program, *wrapper, check=True):
    """Return the run's measurements and the finished process."""
    with tempfile.NamedTemporaryFile("r") as report:
        environment = contestant.environment(program) | {"BENCHMARK_REPORT": report.name}
        command = [*wrapper, contestant.site.executable, *contestant.arguments(program)]
        start = time.time()
        process = subprocess.run(
            command, cwd=contestant.directory, env=environment, capture_output=True, text=True
        )
        seconds = time.time() - start
        if process.returncode:
            raise SystemExit(f"{program.name} failed under {contestant.name}:\n{process.stderr}")
        ended, memory, served = ast.literal_eval(report.read())
    if check:
        check_served(contestant, environment, served)
    return Run(seconds, ended - start, memory), process


def count_calls(contestant, program):
    with tempfile.NamedTemporaryFile() as log:
        run(contestant, program, "strace", "-f", "--seccomp-bpf", "-e", "%file", "-o", log.name)
        # fstat() is often a newfstatat() with an empty name.
        return len(re.findall(r'^\d+ +\w+\([^"\n]*"[^"]', Path(log.name).read_text(), re.M))


def race(title, contestants, programs, rounds, warm_up):
    """Return each contestant's result. All must print what stock prints."""
    results = {contestant.name: Result() for contestant in contestants}
    pairs = [(program, contestant) for program in programs for contestant in contestants]
    for program, contestant in progress(pairs * warm_up, len(pairs), f"{title}: warming up"):
        run(contestant, program, check=False)  # It may have a cache to fill.
        if shutil.which("strace"):
            results[contestant.name].calls += count_calls(contestant, program)

    outputs = {}
    schedule = [pair for turn in range(rounds) for pair in (pairs[::-1] if turn % 2 else pairs)]
    for program, contestant in progress(schedule, len(schedule), f"{title}: timing"):
        measured, process = run(contestant, program)
        if outputs.setdefault(program, process.stdout) != process.stdout:
            raise SystemExit(f"{program.name} printed something else under {contestant.name}")
        results[contestant.name].runs[program.stem].append(measured)
    return results
