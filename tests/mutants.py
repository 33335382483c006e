"""`make mutants`: break fastimport on purpose, and check that the tests notice."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
TESTS = ["test_corners", "test_everyday", "test_api", "test_frozen", "test_loading", "test_cache"]
TESTS += ["test_collector", "test_pack_file", "test_pack"]

# name: (file, the code as it is, the broken code)
MUTANTS = {
    "promote for a loop without end": (
        "fastimport/_core/loading/collector.py",
        "IMPORTER = 48",
        "IMPORTER = 10**9",
    ),
    "promote without a limit": (
        "fastimport/_core/loading/collector.py",
        "MODULE = 600",
        "MODULE = 10**9",
    ),
    "thaw what the program froze": (
        "fastimport/_core/loading/collector.py",
        "(gc.get_freeze_count, gc.freeze,",
        "(gc.freeze,",
    ),
    "skip the freshness check": (
        "fastimport/_core/finding/finder.py",
        "mtime = mtime_of(listing.path)",
        "mtime = listing.mtime",
    ),
    "skip the freshness check on long paths": (
        "csrc/syscalls.c",
        "if (done < end)",
        "done = end; if (0)",
    ),
    "swap the suffix order": (
        "fastimport/_core/stock/finders.py",
        "return finder._loaders",
        "return finder._loaders[::-1]",
    ),
    "prefer a portion to a module": (
        "fastimport/_core/finding/finder.py",
        "if listing.has_file(name):",
        "if directory is None and listing.has_file(name):",
    ),
    "trust any d_type but a directory's": ("csrc/syscalls.c", "type != DT_REG", "type == DT_DIR"),
    "take anything that exists for a file": ("csrc/syscalls.c", "S_ISREG(status.st_mode)", "1"),
    "assume that suffixes start with a dot": (
        "fastimport/_core/finding/listing.py",
        "                bits[key >> 3] |=",
        "            bits[key >> 3] |=",
    ),
    "keep listings after invalidation": (
        "fastimport/_core/finding/finder.py",
        "        detach(self)\n",
        "",
    ),
    "ignore patches": (
        "fastimport/_core/stock/watch.py",
        "if namespace[name] is not value:",
        "if False:",
    ),
    "freeze by prefix, not by component": (
        "fastimport/_core/finding/frozen.py",
        'follow_links), ""]',
        "follow_links)]",
    ),
    "ignore a .pyc's stamp": (
        "fastimport/_core/stock/pyc.py",
        'bytecode[:16] == external.MAGIC_NUMBER + b"\\0\\0\\0\\0" + stamp',
        'bytecode[:8] == external.MAGIC_NUMBER + b"\\0\\0\\0\\0"',
    ),
    "trust a pack by size and mtime": (
        "fastimport/_core/stores/pack.py",
        "file_stamp(path, afresh) == stamp",
        "(file_stamp(path, afresh) or ())[:2] == stamp[:2]",
    ),
    "skip a piece's checksum": (
        "fastimport/_core/stores/pack_file.py",
        'if digest(b"", piece) == location[12:]:',
        "if True:",
    ),
    "skip a seal's guard": (
        "fastimport/_core/stores/pack.py",
        "or self.differences(entry, names):",
        "or False:",
    ),
    "skip the cache's checksum": (
        "fastimport/_core/stores/entries.py",
        "entry[:12] == FORMAT + checksum(key, body)",
        "entry[:4] == FORMAT",
    ),
}


def first_failure(file, correct, broken):
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "source"), Path(scratch, "target")
        shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.so"))
        text = (source / file).read_text()
        assert text.count(correct) == 1, f"{file} no longer has {correct!r}"
        (source / file).write_text(text.replace(correct, broken))
        environment = dict(os.environ, FASTIMPORT_BUILD="strict", PYTHONPATH=str(target))
        install = [sys.executable, "-m", "pip", "install", "--target", target, source]
        subprocess.run(install, env=environment, check=True, capture_output=True)
        tests = [f"tests/{name}.py" for name in TESTS]
        pytest = [sys.executable, "-Pm", "pytest", "-qx", "--tb=no", "-k", "native", *tests]
        output = subprocess.run(pytest, cwd=ROOT, env=environment, capture_output=True, text=True)
    failures = [line for line in output.stdout.splitlines() if line.startswith("FAILED")]
    return failures[0].split()[1] if failures else None


if __name__ == "__main__":
    survivors = 0
    for name, change in MUTANTS.items():
        failure = first_failure(*change)
        survivors += failure is None
        print(f"{name}: {f'caught by {failure}' if failure else 'SURVIVED'}", flush=True)
    sys.exit(survivors)
