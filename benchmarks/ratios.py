"""`make ratios`: interleaved ratios to stock, written into docs/. Words select some to print."""

import gc
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks.applications.report import ratio_of
from benchmarks.overheads import report_modules, report_overheads
from benchmarks.scenarios import SCENARIOS, VARIANTS

SLICE = 0.01  # seconds of calls per round


def seconds_per_call(scenario, variant, root):
    with scenario.under(variant, root) as call:
        call()
        scenario.forget()
        start = time.perf_counter()
        call()
        once = time.perf_counter() - start
        if scenario.first or scenario.disturb:
            return once
        calls = range(max(1, int(SLICE / once)))
        start = time.perf_counter()
        for _ in calls:
            call()
        return (time.perf_counter() - start) / len(calls)


def interleave(measurements, rounds):
    """Run each measurement once per round, and return a list of results for each."""
    return list(zip(*([measure() for measure in measurements] for _ in range(rounds)), strict=True))


def median_ratio(numerators, denominators):
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def report_lookups(scenario, root):
    stock, *ours = interleave(
        [lambda variant=variant: seconds_per_call(scenario, variant, root) for variant in VARIANTS],
        rounds=5 if len(scenario.make_path(root)) > 500 else 11,
    )
    ratios = " | ".join(ratio_of(stock, times) for times in ours)
    yield f"| {scenario.title} | {statistics.median(stock) * 1e6:,.1f} | {ratios} |"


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
    yield f"\nA warm miss takes {median_ratio(ours, floor):.2f} times a bare C loop's time."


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
    yield "\n| Memory | stock, kB | fallback | native | frozen |\n|---|--:|--:|--:|--:|"
    for title in (
        "bazel x500: absent, by path finder",
        "prefixes x500: absent, by path finder",
        "flat x500: project_7, by path finder",
        "100,000 files: absent",
    ):
        stock, *ours = (bytes_held(SCENARIOS[title], variant, root) for variant in VARIANTS)
        ratios = " | ".join(f"{held / stock:.2f}" for held in ours)
        yield f"| {title.partition(':')[0]} | {stock / 1000:,.0f} | {ratios} |"


def report(words, root):
    yield "| Lookup | stock, µs | fallback | native | frozen |\n|---|--:|--:|--:|--:|"
    for title, scenario in SCENARIOS.items():
        if not words or any(word in title for word in words):
            yield from report_lookups(scenario, root)
    for section in (report_floor, report_memory, report_modules, report_overheads):
        if not words or section.__name__.removeprefix("report_") in words:
            yield from section(root)


def main(words):
    gc.disable()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Cores differ in their noise.
    lines = [f"# Lookups on CPython {platform.python_version()}\n"]
    lines.append("Written by `make ratios`. See [the method](../benchmarks.md).\n")
    with tempfile.TemporaryDirectory() as root:
        for line in report(words, root):
            print(line, flush=True)
            lines.append(line)
    if not words:
        results = Path(__file__).parents[1] / f"docs/results/lookups-3.{sys.version_info.minor}.md"
        results.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
