"""`make sharing`: one pack for an environment on a cold share, and many processes at once."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.applications import endings
from benchmarks.applications.contestants import ON, Contestant, packed
from benchmarks.applications.shares import on_share
from benchmarks.applications.workspace import HERE, PROGRAMS, Workspace
from benchmarks.mounts import Share
from tests.support import layouts
from tests.support.venvs import run

OTHERS = "boto3 celery django fastapi flask pandas pytest requests scipy sqlalchemy".split()
TOGETHER = 16


def pack_of_others(local, site):
    pack, others = site.root / "others.pack", endings.contestant("others", local, {})
    for program in map(Path, OTHERS):
        environment = site.environment(**others.prepare(program))
        command = ["-m", "fastimport", "pack", "add", pack, "--", site.executable]
        run(
            site.executable,
            *command,
            *others.arguments(program),
            cwd=others.directory,
            env=environment,
        )
    return pack


def start(share, contestant, program, count=1):
    """Return the seconds and the round trips that some processes take on the cold share."""
    environment = contestant.environment(program)
    command = [contestant.site.executable, program]
    requests, began = share.requests(), time.time()
    processes = [
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for _ in range(count)
    ]
    assert [process.wait() for process in processes] == [0] * count
    return time.time() - began, share.requests() - requests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work", default=".work/bench", help="where to keep the distributions")
    options = parser.parse_args()
    workspace = Workspace(options.work, (HERE / "requirements.txt").read_text())
    local = workspace.site(layouts.flat)
    site = on_share(workspace, local)
    with Share({workspace.sites: workspace.root / "share"}) as share:

        def cold(program):
            return share.mount_afresh() or {}

        with share.without_delay():
            shared = ON | {"FASTIMPORT_PACK": pack_of_others(local, site)}
        own, reader = (
            packed("own", site, "none", share=share),
            local.packages / "fastimport/_reader",
        )
        contestants = [Contestant("stock", site, {}, cold), own, Contestant("", site, shared, cold)]
        print(
            "| Program | Own pack | Others' pack | Share of its own pack's saving"
            " | Requests against stock",
            end="",
        )
        print(f" | Requests of {TOGETHER} at once, against no reader |\n|---|--:|--:|--:|--:|--:|")
        for program in sorted(PROGRAMS.glob("*.py")):
            rounds = [
                [start(share, each, program) for each in contestants] for _ in range(options.rounds)
            ]
            stock, best, ours = (statistics.median(each[n][0] for each in rounds) for n in range(3))
            cells = [program.stem, f"{stock / best:.2f}x", f"{stock / ours:.2f}x"]
            cells.append(f"{(stock - ours) / (stock - best):.0%}")
            cells.append(f"{rounds[0][2][1] / rounds[0][0][1] - 1:+.0%}")
            with_reader = start(share, own, program, TOGETHER)[1]
            reader.chmod(0o644)
            cells.append(f"{with_reader / start(share, own, program, TOGETHER)[1] - 1:+.0%}")
            reader.chmod(0o755)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
