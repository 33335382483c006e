"""`fastimport cache`: fill, inspect and empty the bytecode cache."""

import collections
import contextlib
import functools
import json
import multiprocessing
import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from fastimport._optional.cache import tools
from fastimport.cli import Failure
from fastimport.cli.environment import settings_in_force
from fastimport.cli.output import counted, print_advice, print_rows, progress

KINDS = {
    "source": ("source file", "source files"),
    "zip": ("file in a zip archive", "files in zip archives"),
    "pytest": ("file rewritten by pytest", "files rewritten by pytest"),
    "regex": ("regular expression", "regular expressions"),
    "generated": ("piece of generated code", "pieces of generated code"),
    "unreadable": ("entry that you cannot read", "entries that you cannot read"),
}


def cache_directory(options: Namespace) -> str:
    directory = (settings_in_force() | options.settings)["cache"]
    if directory is None:
        raise Failure("no cache directory is set; use --cache DIR or FASTIMPORT_CACHE=DIR")
    return directory


def existing_cache(options: Namespace) -> tools.CacheDirectory:
    directory = cache_directory(options)
    if not os.path.lexists(directory):
        raise Failure(f"there is no cache at {directory}; `fastimport cache warm` makes one")
    return tools.open_cache(directory)


def sources_below(paths: list[str]) -> Iterator[str]:
    """Yield each source file that an import could reach, through symbolic links too."""
    yield from (path for path in paths if path.endswith(".py") and os.path.isfile(path))
    # Not os.walk, which recurses on 3.11.
    pending, seen = [os.path.realpath(path) for path in paths if path], set()
    while pending:
        if (directory := pending.pop()) in seen:
            continue
        seen.add(directory)
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(directory)):
                if not os.path.isdir(entry):
                    if entry.name.endswith(".py"):
                        yield entry.path
                elif not entry.name.startswith("."):  # Nothing is imported from below a dot.
                    pending.append(os.path.realpath(entry) if entry.is_symlink() else entry.path)


def start_worker() -> None:
    """Tie this worker to its parent, which cannot stop it when it is killed itself."""

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C for all.
    threading.Thread(target=exit_with_parent, daemon=True).start()


worker_cache = functools.cache(tools.open_cache)


def warm_file(directory: str, path: str) -> str:
    return tools.warm_file(worker_cache(directory), path)


def warm(options: Namespace) -> int:
    cache = tools.open_cache(cache_directory(options))
    if not cache.writable:
        raise Failure(f"cannot write to {cache.directory}; run this as its owner")
    for path in options.paths:
        if not os.path.exists(path):
            raise Failure(f"{path} does not exist; name source files or directories")
    sources = list(sources_below(options.paths or sys.path))
    pool = ProcessPoolExecutor(initializer=start_worker)
    try:
        outcomes = pool.map(functools.partial(warm_file, cache.directory), sources, chunksize=32)
        counts = collections.Counter(progress(outcomes, len(sources), "Compiling"))
    except BrokenExecutor:
        raise Failure("a worker was killed; run this again to go on from there") from None
    finally:
        pool.shutdown(cancel_futures=True)
    if counts["patched"]:
        raise Failure(
            "something that runs at start-up has patched importlib's compiler, whose output must "
            "not be stored; run this without it"
        )
    print(
        f"{counted(len(sources), 'file')}: {counts['compiled']:,} compiled, "
        f"{counts['already cached']:,} already cached, "
        f"{counts['skipped']:,} skipped (unreadable, or they do not compile)"
    )
    if counts["other codec"]:
        files = counted(counts["other codec"], "file")
        print_advice([f"{files} cannot be cached: the coding is not UTF-8, ASCII or Latin-1."])
    if counts["not stored"]:
        raise Failure(
            f"{counted(counts['not stored'], 'file')} could not be stored; "
            "free some disk space, or raise FASTIMPORT_CACHE_SIZE"
        )
    if sum(size for _, size, _ in cache.entries()) > cache.limit * 0.75:
        print_advice(["The cache is full enough to drop entries. Raise FASTIMPORT_CACHE_SIZE."])
    return 0


def info(options: Namespace) -> int:
    cache = existing_cache(options)
    sizes, counts = [size for _, size, _ in cache.entries()], tools.count_kinds(cache)
    kinds = {kind: counts[kind] for kind in KINDS}
    advice = tools.advice_on(cache.directory)
    if options.json:
        report = {"directory": cache.directory, "entries": len(sizes), "bytes": sum(sizes)}
        report |= {"limit": cache.limit, "writable": cache.writable, "kinds": kinds}
        print(json.dumps({**report, "pythons": cache.pythons(), "advice": advice}, indent=2))
        return 0
    pythons = [name + " (this one)" * (name == tools.python_name()) for name in cache.pythons()]
    print_rows(
        [
            ("directory", cache.directory + ("" if cache.writable else " (read-only)")),
            ("entries", f"{len(sizes):,}"),
            *(("", counted(count, *KINDS[kind])) for kind, count in kinds.items() if count),
            ("size", f"{sum(sizes) / 2**20:,.1f} of {cache.limit / 2**20:,.0f} MiB"),
            *(("for Python", name) for name in pythons),
        ]
    )
    print_advice(advice)
    return 0


def clear(options: Namespace) -> int:
    cache = existing_cache(options)
    removed = tools.empty(cache)
    print(f"Removed {counted(removed, 'entry', 'entries')} from {cache.directory}")
    return 0
