"""`make mutants`: break fastimport on purpose, and check that the tests notice."""

import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from tests.support.venvs import Venv, run

ROOT = Path(__file__).parents[1]
TESTS = """
    core/finder/test_corners core/finder/test_everyday core/test_api core/finder/test_frozen
    core/loader/test_loading optional/cache/test_cache optional/test_defer_gc
    optional/pack/test_file optional/pack/test_serving optional/pack/test_mounts
    optional/pack/test_read_ahead optional/pack/test_plans optional/pack/test_updating
    core/shutdown/test_objects core/shutdown/test_process core/shutdown/test_harmless
""".split()

# name: (file, the code as it is, the broken code)
MUTANTS = {
    "promote for a loop without end": (
        "fastimport/_optional/defer_gc.py",
        "IMPORTER = 48",
        "IMPORTER = 10**9",
    ),
    "promote without a limit": (
        "fastimport/_optional/defer_gc.py",
        "MODULE = 600",
        "MODULE = 10**9",
    ),
    "thaw what the program froze": (
        "fastimport/_optional/defer_gc.py",
        "(gc.get_freeze_count, gc.freeze,",
        "(gc.freeze,",
    ),
    "skip the freshness check": (
        "fastimport/_core/finder/fast_finder.py",
        "mtime = mtime_of(listing.path)",
        "mtime = listing.mtime",
    ),
    "skip the freshness check on long paths": (
        "csrc/syscalls.c",
        "if (done < end)",
        "done = end; if (0)",
    ),
    "swap the suffix order": (
        "fastimport/_core/patching/finder_internals.py",
        "return finder._loaders",
        "return finder._loaders[::-1]",
    ),
    "prefer a portion to a module": (
        "fastimport/_core/finder/fast_finder.py",
        "if listing.has_file(name):",
        "if directory is None and listing.has_file(name):",
    ),
    "trust any d_type but a directory's": ("csrc/syscalls.c", "type != DT_REG", "type == DT_DIR"),
    "take anything that exists for a file": ("csrc/syscalls.c", "S_ISREG(status.st_mode)", "1"),
    "assume that suffixes start with a dot": (
        "fastimport/_core/finder/listing.py",
        "                bits[key >> 3] |=",
        "            bits[key >> 3] |=",
    ),
    "keep listings after invalidation": (
        "fastimport/_core/finder/fast_finder.py",
        "        detach(self)\n",
        "",
    ),
    "ignore patches": (
        "fastimport/_core/patching/detection.py",
        "if namespace[name] is not value:",
        "if False:",
    ),
    "freeze by prefix, not by component": (
        "fastimport/_core/finder/frozen.py",
        'follow_links), ""]',
        "follow_links)]",
    ),
    "ignore a .pyc's stamp": (
        "fastimport/_core/patching/loader_internals.py",
        'bytecode[:16] == external.MAGIC_NUMBER + b"\\0\\0\\0\\0" + stamp',
        'bytecode[:8] == external.MAGIC_NUMBER + b"\\0\\0\\0\\0"',
    ),
    "trust a pack by size and mtime": (
        "fastimport/_optional/pack/contents.py",
        "file_stamp(path, afresh) == stamp",
        "(file_stamp(path, afresh) or ())[:2] == stamp[:2]",
    ),
    "trust a stamp that the client has cached": ("csrc/syscalls.c", "AT_STATX_FORCE_SYNC", "0"),
    "seal the library of another Python": (
        "fastimport/_optional/pack/seals.py",
        'self.index.get("build") == VERSION or',
        "True or",
    ),
    "take any link for installed": (
        "fastimport/_core/finder/frozen.py",
        "return not self.link_roots.get(root)",
        "return False",
    ),
    "store nothing in the cache": (
        "fastimport/_optional/cache/source.py",
        "return storage.write(key, body, code.co_filename)",
        "return True",
    ),
    "skip a piece's checksum": (
        "fastimport/_optional/pack/file.py",
        'if digest(b"", piece) == location[12:]:',
        "if True:",
    ),
    "skip a seal's guard": (
        "fastimport/_optional/pack/seals.py",
        "or self.differences(entry, names):",
        "or False:",
    ),
    "skip the cache's checksum": (
        "fastimport/_optional/cache/entries.py",
        "entry[:12] == FORMAT + checksum(key, body)",
        "entry[:4] == FORMAT",
    ),
    "let the reader open a FIFO": ("csrc/reader.c", " && S_ISREG(status.st_mode)", ""),
    "let a subreaper adopt the reader": ("csrc/launch.c", "return is_subreaper || ", "return "),
    "refresh from the client's cache": ("csrc/reader.c", "FORCE_SYNC 0x2000", "FORCE_SYNC 0"),
    "leave descriptors to the reader": ("csrc/launch.c", " || close_others() < 0", ""),
    "keep any name that was looked for": (
        "fastimport/_optional/pack/tools/steps.py",
        "return name.isascii() and self.words.issuperset(words)",
        "return True",
    ),
    "trust the reader's listing after an invalidation": (
        "fastimport/_optional/pack/read_ahead.py",
        " or self.generation != state.generation",
        "",
    ),
    "trust the reader's listing after a local change": (
        "fastimport/_optional/pack/serving.py",
        "if not has_stamp(path, directory.stamp, False):",
        "if False:",
    ),
    "update a pack without the lock": (
        "fastimport/_optional/pack/tools/locking.py",
        "fcntl.LOCK_EX",
        "fcntl.LOCK_SH",
    ),
    "overlook what code holds": ("csrc/heap.c", "(!PyCode_Check(object))", "(1)"),
    "overlook tp_clear": ("csrc/heap.c", "|| type->tp_clear == NULL", "|| 1"),
    "overlook audit hooks": ("csrc/introspection.c", "return failed;", "return 0;"),
    "take any generator for idle": (
        "fastimport/_core/shutdown/generators.py",
        "} <= harmless",
        "} != harmless",
    ),
    "trust a name in any library": (
        "fastimport/_core/shutdown/inspection.py",
        " and is_library_of(package, library)",
        "",
    ),
}
ONLY_NATIVE = ("shutdown", "read_ahead", "serving")  # The fallback has no walk and no reader.


def mutate(path, correct, broken):
    text = path.read_text()
    assert text.count(correct) == 1, f"{path} no longer has {correct!r}"
    path.write_text(text.replace(correct, broken))


def first_failure(file, correct, broken):
    """Run the tests in a venv of their own, so that the programs they start meet the change.

    A change to Python code is tried on the fallback if that runs it, since it needs no build.
    """
    needs_build = file.startswith("csrc") or any(part in file for part in ONLY_NATIVE)
    is_natively_tested = needs_build or "/tools/" in file
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        venv = Venv(Path(scratch, "venv")).with_fastimport()
        (venv.packages / "tools.pth").write_text(sysconfig.get_path("purelib"))
        if needs_build:
            source = Path(scratch, "source")
            shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.so"))
            mutate(source / file, correct, broken)
            install = ["-m", "pip", "install", "--upgrade", "--target", venv.packages, source]
            venv.python(*install, FASTIMPORT_BUILD="strict,quick")
        elif file:
            mutate(venv.packages / file, correct, broken)
        chosen = "" if not file else "not python" if is_natively_tested else "not native"
        pytest = ["-Pm", "pytest", "-qx", "--tb=no", "-rf", "-n", "auto", "-k", chosen]
        tests = [f"tests/{name}.py" for name in TESTS]
        process = run(
            venv.executable, *pytest, *tests, check=False, cwd=ROOT, env=venv.environment()
        )
    failures = [line for line in process.stdout.splitlines() if line.startswith("FAILED")]
    assert failures or process.returncode == 0, process.stdout + process.stderr
    return failures[0].split()[1] if failures else None


if __name__ == "__main__":
    if failure := first_failure("", "", ""):
        sys.exit(f"{failure} fails without any change, so it would catch every mutant")
    survivors = 0
    for name in sys.argv[1:] or MUTANTS:
        failure = first_failure(*MUTANTS[name])
        survivors += failure is None
        print(f"{name}: {f'caught by {failure}' if failure else 'SURVIVED'}", flush=True)
    sys.exit(survivors)
