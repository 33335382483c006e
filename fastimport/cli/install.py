"""`fastimport install` and `uninstall`: one line, in a file that every start-up runs."""

import contextlib
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
from argparse import Namespace
from codecs import BOM_UTF8
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import fastimport
from fastimport import _running
from fastimport._optional.files_in_use import when_free
from fastimport.cli import Failure
from fastimport.cli.environment import BOOT
from fastimport.cli.output import print_advice

ADDED = b"  # line added by `fastimport install`"
CREATED = b"  # file created by `fastimport install`"
# The statement alone on its line, with any spacing and comment that an editor has left after it.
OUR_LINE = (
    rb"import sys; exec\("
    rb"""(?:"try: from fastimport (?:\\.|[^"\\])*"|'try: from fastimport (?:\\.|[^'\\])*')"""
    rb", \{\}\)[ \t]*(?:#[^\r\n]*)?"
)
NEWLINE = rb"(?:\r\n|\r|\n)"
OUR_CALL = rb"""[^#]*\b_start\(\\?['"]install"""  # It outlasts a formatter.


def startup_line(settings: dict[str, object]) -> bytes:
    """Return the line that switches on, and is silent once the package is gone.

    The settings pass through ascii(), so whatever they contain stays a string.
    """
    arguments = "".join(f", {name}={value!a}" for name, value in settings.items())
    code = (
        "try: from fastimport import _start\n"
        "except ImportError: pass\n"
        f"else: _start('install'{arguments})"
    )
    return f"import sys; exec({code!a}, {{}})".encode()


def without_line(content: bytes | None) -> bytes | None:
    """Undo with_line(). None stands for no file."""
    if content is None:
        return None
    text = content.removeprefix(BOM_UTF8)
    rest = re.sub(rb"(?<![^\r\n])" + OUR_LINE + NEWLINE, b"", text)
    rest = re.sub(rb"(?:\A|" + NEWLINE + rb")" + OUR_LINE + rb"\Z", b"", rest)
    if not rest.strip() and CREATED.strip() in content:
        return None
    return content.removesuffix(text) + rest


def with_line(content: bytes | None, line: bytes) -> bytes:
    """Add the line last, where it disturbs no coding comment, docstring or future import."""
    content = without_line(content)
    if content is None:
        return line + CREATED + b"\n"
    if content.endswith((b"\n", b"\r")) or not content:
        return content + line + ADDED + b"\n"
    return content + b"\n" + line + ADDED


def read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def write(path: Path, content: bytes | None) -> bool:
    """Replace or remove a file atomically, and say whether that changed it."""
    if read(path) == content:
        return False
    real = path.resolve()
    temporary = real.with_name(f".{real.name}.{os.getpid()}.tmp")
    try:
        if content is None:
            when_free(real.unlink, real)
        else:
            real.parent.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(content)
            if real.exists():
                shutil.copymode(real, temporary)
                with contextlib.suppress(OSError, AttributeError):  # Windows has no chown.
                    os.chown(temporary, real.stat().st_uid, real.stat().st_gid)
            when_free(lambda: temporary.replace(real), real)
    except OSError as error:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise Failure(
            f"cannot change {path}: {error.strerror}; run this as its owner, "
            "or use --user, or set FASTIMPORT=1 instead"
        ) from None
    if path.suffix == ".py":  # A .pyc would hide a change within the same second.
        with contextlib.suppress(OSError):
            for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                bytecode.unlink()
            path.with_name("__pycache__").rmdir()
    return True


def startup_files(user: bool) -> tuple[Path, Path]:
    """Return the .pth file and the customize module of the environment, or of the user."""
    if not user:
        directory = Path(sysconfig.get_path("purelib"))
        return directory / _running.INSTALLED_PTH, directory / "sitecustomize.py"
    if not site.ENABLE_USER_SITE:
        raise Failure("this environment ignores the user site-packages; leave out --user")
    directory = Path(site.getusersitepackages())
    return directory / _running.INSTALLED_PTH, directory / "usercustomize.py"


def check_not_hidden(module: Path) -> None:
    """Only one module of this name is ever imported, and we must not displace someone's."""
    spec = PathFinder.find_spec(module.stem)
    if spec is not None and spec.origin is not None and Path(spec.origin) != module:
        raise Failure(
            f"this environment's {module.stem} is {spec.origin}, which fastimport leaves alone; "
            "add `import fastimport; fastimport.enable()` to it, or use FASTIMPORT=1"
        )


def check_not_rewritten(path: Path) -> None:
    """Once our line is split or indented, the code around it may depend on its parts."""
    for number, line in enumerate((read(path) or b"").splitlines(), 1):
        if re.match(OUR_CALL, line) and not re.fullmatch(OUR_LINE, line.removeprefix(BOM_UTF8)):
            raise Failure(
                f"fastimport's line in {path} has been reformatted or edited, and cannot be "
                f"removed safely; delete the exec(...) statement at line {number} yourself"
            )


def new_process() -> dict[str, Any]:
    """Return the status of a process that has only the start-up files to go by."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith("FASTIMPORT")}
    entries = variables.get("PYTHONPATH", "").split(os.pathsep)
    variables["PYTHONPATH"] = os.pathsep.join(entry for entry in entries if entry != BOOT)
    # The NULs set the report apart from whatever the start-up files print.
    code = (
        r"import json, fastimport.cli.status as s; print('', json.dumps(s.gather()), '', sep='\0')"
    )
    command = [sys.executable, "-Pc", code]
    child = subprocess.run(command, env=variables, cwd=sys.prefix, capture_output=True)
    error = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if child.returncode or b"\0" not in child.stdout:
        raise Failure(f"a new process failed: {error or f'exit code {child.returncode}'}")
    return json.loads(child.stdout.split(b"\0")[-2]) | {"error": error}


def suspects(ours: Path | None = None) -> str:
    """Name the other start-up files that mention fastimport."""
    files = [
        str(path)
        for entry in dict.fromkeys(sys.path)
        for pattern in ("*.pth", "sitecustomize.py", "usercustomize.py")
        for path in Path(entry).glob(pattern)
        if path != ours and path.name != "fastimport.pth"
        if os.access(path, os.R_OK) and b"fastimport" in path.read_bytes()
    ]
    return " and ".join(files)


def check_outcome(path: Path, options: Namespace) -> dict[str, str]:
    """Fail unless the line in this file takes effect. Return the obstacles that remain."""
    report = new_process()
    if report["route"] != "install":
        remedy = "try without --sitecustomize" if options.sitecustomize else "try --sitecustomize"
        others = suspects(path)
        cause = report["obstacles"].get("finder") or report["error"]
        raise Failure(
            f"a line in {path} had no effect: {cause or (f'see {others}' if others else remedy)}"
        )
    if report["settings"] != options.settings:
        found = ", ".join(f"{name}={value}" for name, value in report["settings"].items())
        source = suspects(path) or "the code that calls fastimport.enable() at start-up"
        raise Failure(
            f"other settings ({found}) override a line in {path}; take them out of {source}"
        )
    return report["obstacles"]


def install(options: Namespace) -> int:
    pth, module = startup_files(options.user)
    # The user's .pth files run before the environment's packages can be imported.
    too_early = options.user and not Path(fastimport.__file__).is_relative_to(pth.parent)
    path, other = (module, pth) if options.sitecustomize or too_early else (pth, module)
    if path == module:
        check_not_hidden(module)
    options.settings = {each.name: each.default for each in _running.SETTINGS} | options.settings
    for setting in _running.SETTINGS:
        setting.prepare(options.settings[setting.name])

    before = {file: read(file) for file in (path, other)}
    try:
        for file in before:
            check_not_rewritten(file)
        changed = write(path, with_line(before[path], startup_line(options.settings)))
        moved = write(other, without_line(before[other]))
        obstacles = check_outcome(path, options)
    except Failure as failure:
        for file, content in before.items():
            write(file, content)
        raise Failure(f"nothing was changed, since {failure}") from None
    if moved:
        print_removed(other)
    print(f"Wrote {path}" if changed else f"Already installed in {path}")
    obstacles.pop("extension", None)
    print_advice(f"The {part} steps aside: {reason}." for part, reason in obstacles.items())
    print_advice(
        f"{name} is set, and overrides the installed setting."
        for name in [setting.variable() for setting in _running.SETTINGS]
        if os.environ.get(name, "").strip()
    )
    if _running.is_vetoed():
        _running.complain("it stays off while FASTIMPORT=0 is set")
    return 0


def print_removed(path: Path) -> None:
    print(f"Removed fastimport's line from {path}" if path.exists() else f"Removed {path}")


def uninstall(options: Namespace) -> int:
    scopes = [True] if options.user else [False, True] if site.ENABLE_USER_SITE else [False]
    paths = [path for user in scopes for path in startup_files(user)]
    removed = [path for path in paths if write(path, without_line(read(path)))]
    for path in removed:
        print_removed(path)
    for path in paths:
        check_not_rewritten(path)
    if not options.user and new_process()["route"] == "install":
        source = suspects() or "a module that is imported at start-up"
        raise Failure(f"a copy of fastimport's line still switches it on; delete it from {source}")
    if not removed:
        print("Nothing to remove: `fastimport install` has not been run here")
    return 0
