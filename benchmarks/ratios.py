"""Interleaved ratios to stock for every scenario: `make ratios`, or with words to select some."""

import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks.overheads import report_overheads
from benchmarks.scenarios import SCENARIOS, VARIANTS

ROUNDS = 9
SLICE = 0.01  # seconds of calls per round


def seconds_per_call(scenario, variant, root):
    with scenario.under(variant, root) as call:
        call()
        scenario.forget()
        start = time.perf_counter()
        call()
        once = time.perf_counter() - start
        if scenario.first:
            return once
        calls = range(max(1, int(SLICE / once)))
        start = time.perf_counter()
        for _ in calls:
            call()
        return (time.perf_counter() - start) / len(calls)


def interleave(measurements, rounds=ROUNDS):
    """Run each measurement once per round, and return a list of results for each."""
    return list(zip(*([measure() for measure in measurements] for _ in range(rounds)), strict=True))


def median_ratio(numerators, denominators):
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def report_lookups(scenario, root):
    stock, *ours = interleave(
        [lambda variant=variant: seconds_per_call(scenario, variant, root) for variant in VARIANTS]
    )
    ratios = " | ".join(f"{median_ratio(stock, times):.2f}x" for times in ours)
    print(f"| {scenario.title} | {statistics.median(stock) * 1e6:,.1f} | {ratios} |", flush=True)


def report_floor(root):
    scenario = SCENARIOS["bazel x500: absent, by path finder"]
    program = Path(root, "bare_loop")
    subprocess.run(
        ["cc", "-O2", "-o", program, Path(__file__).with_name("bare_loop.c")], check=True
    )
    path = scenario.make_path(root)
    parent = os.path.commonpath(path)
    command = [program, "20", parent, *(os.path.relpath(entry, parent) for entry in path)]
    ours, floor = interleave(
        [
            lambda: seconds_per_call(scenario, "native", root),
            lambda: float(subprocess.check_output(command)),
        ],
        rounds=41,
    )
    print(f"\nA warm miss takes {median_ratio(ours, floor):.2f} times a bare C loop's time.")


def bytes_held(scenario, variant, root):
    with scenario.under(variant, root) as call:
        sys.path_importer_cache.clear()
        gc.collect()
        tracemalloc.start()
        call(), call(), call()
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    return held


def report_memory(root):
    print("\n| Memory | stock, kB | fallback | native | frozen |\n|---|--:|--:|--:|--:|")
    for title in (
        "bazel x500: absent, by path finder",
        "prefixes x500: absent, by path finder",
        "flat x500: project_7, by path finder",
        "100,000 files: absent",
    ):
        stock, *ours = (bytes_held(SCENARIOS[title], variant, root) for variant in VARIANTS)
        ratios = " | ".join(f"{held / stock:.2f}" for held in ours)
        print(f"| {title.partition(':')[0]} | {stock / 1000:,.0f} | {ratios} |")


def main(words):
    gc.disable()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Cores differ in their noise.
    with tempfile.TemporaryDirectory() as root:
        print("| Lookup | stock, µs | fallback | native | frozen |\n|---|--:|--:|--:|--:|")
        for title, scenario in SCENARIOS.items():
            if not words or any(word in title for word in words):
                report_lookups(scenario, root)
        for report in (report_floor, report_memory, report_overheads):
            if not words or report.__name__.removeprefix("report_") in words:
                report(root)


if __name__ == "__main__":
    main(sys.argv[1:])
