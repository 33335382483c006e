"""`make mutants`: break fastimport on purpose, and check that the tests notice."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
TESTS = ["test_corners", "test_everyday", "test_api", "test_frozen", "test_loading", "test_cache"]

# name: (file, the code as it is, the broken code)
MUTANTS = {
    "skip the freshness check": (
        "fastimport/_finder.py",
        "UNCHECKED if listing is fresh else listing.mtime",
        "UNCHECKED",
    ),
    "skip the freshness check on long paths": (
        "csrc/syscalls.c",
        "if (done < end)",
        "done = end; if (0)",
    ),
    "swap the suffix order": (
        "fastimport/_finder.py",
        "finder._loaders:  # a module",
        "finder._loaders[::-1]:",
    ),
    "prefer a portion to a module": (
        "fastimport/_finder.py",
        "candidates.append((tail + SEPARATOR, None))",
        "candidates.insert(len(finder._loaders), (tail + SEPARATOR, None))",
    ),
    "trust any d_type but a directory's": ("csrc/syscalls.c", "type != DT_REG", "type == DT_DIR"),
    "take anything that exists for a file": (
        "csrc/syscalls.c",
        "(S_ISREG(status.st_mode) ||",
        "(1 ||",
    ),
    "assume that suffixes start with a dot": (
        "fastimport/_listing.py",
        "                bits[key >> 3] |=",
        "            bits[key >> 3] |=",
    ),
    "keep listings after invalidation": ("fastimport/_finder.py", "        detach(self)\n", ""),
    "ignore patches": ("fastimport/_stock.py", "if namespace[name] is not value:", "if False:"),
    "freeze by prefix, not by component": ("fastimport/_settings.py", ".rstrip(sep) + sep", ""),
    "ignore a .pyc's stamp": (
        "fastimport/_loading.py",
        "bytecode[:16] != timestamped + stamp",
        "bytecode[:8] != timestamped",
    ),
    "skip the cache's checksum": (
        "fastimport/_cache.py",
        " or data[4:12] != self.checksum(view[12:])",
        "",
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
