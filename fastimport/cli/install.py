"""`fastimport install` and `uninstall`: one line, in a file that every start-up runs."""

import contextlib
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
from argparse import Namespace
from importlib.machinery import PathFinder
from pathlib import Path

import fastimport
from fastimport import _settings
from fastimport._api import open_cache
from fastimport.cli import Failure

PTH_NAME = "fastimport-install.pth"  # It sorts after __editable__* and before fastimport.pth.
ADDED = b"  # line added by `fastimport install`"
CREATED = b"  # file created by `fastimport install`"
OUR_LINE = b"^import sys; exec.*(?:%b|%b)" % (re.escape(ADDED), re.escape(CREATED))


def startup_line(frozen: list[str], cache: str | None) -> bytes:
    """Return the line that switches on, and is silent once the package is gone.

    The settings pass through ascii(), so whatever they contain stays a string.
    """
    code = (
        "try: from fastimport import _start\n"
        "except ImportError: pass\n"
        f"else: _start('install', frozen={'all' in frozen or frozen!a}, cache={cache!a})"
    )
    return f"import sys; exec({code!a}, {{}})".encode()


def without_line(content: bytes | None) -> bytes | None:
    """Undo with_line(). None stands for no file."""
    if content is None:
        return None
    rest = re.sub(OUR_LINE + rb"\r?\n|\n" + OUR_LINE + rb"\Z", b"", content, flags=re.MULTILINE)
    return None if not rest and CREATED in content else rest


def with_line(content: bytes | None, line: bytes) -> bytes:
    """Add the line last, where it disturbs no coding comment, docstring or future import."""
    content = without_line(content)
    if content is None:
        return line + CREATED + b"\n"
    if content.endswith(b"\n") or not content:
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
            real.unlink()
        else:
            real.parent.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(content)
            if real.exists():
                shutil.copymode(real, temporary)
                with contextlib.suppress(OSError, AttributeError):  # Windows has no chown.
                    os.chown(temporary, real.stat().st_uid, real.stat().st_gid)
            temporary.replace(real)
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
        return directory / PTH_NAME, directory / "sitecustomize.py"
    if not site.ENABLE_USER_SITE:
        raise Failure("this environment ignores the user site-packages; leave out --user")
    directory = Path(site.getusersitepackages())
    return directory / PTH_NAME, directory / "usercustomize.py"


def check_not_hidden(module: Path) -> None:
    """Only one module of this name is ever imported, and we must not displace someone's."""
    spec = PathFinder.find_spec(module.stem)
    if spec is not None and spec.origin is not None and Path(spec.origin) != module:
        raise Failure(
            f"this environment's {module.stem} is {spec.origin}, which fastimport leaves alone; "
            "add `import fastimport; fastimport.enable()` to it, or use FASTIMPORT=1"
        )


def takes_effect() -> bool:
    variables = {k: v for k, v in os.environ.items() if not k.startswith("FASTIMPORT")}
    check = "import fastimport, sys; sys.exit('install' not in fastimport._core.routes)"
    child = subprocess.run([sys.executable, "-Pc", check], env=variables, capture_output=True)
    return child.returncode == 0


def install(options: Namespace) -> int:
    pth, module = startup_files(options.user)
    # The user's .pth files run before the environment's packages can be imported.
    too_early = options.user and not Path(fastimport.__file__).is_relative_to(pth.parent)
    path, other = (module, pth) if options.sitecustomize or too_early else (pth, module)
    if path == module:
        check_not_hidden(module)
    if options.cache:
        open_cache(options.cache)

    before = read(path)
    changed = write(path, with_line(before, startup_line(options.frozen, options.cache)))
    if not takes_effect():
        write(path, before)
        remedy = "try without --sitecustomize" if options.sitecustomize else "try --sitecustomize"
        raise Failure(f"a line in {path} had no effect, so nothing was changed; {remedy}")
    remove_line(other)
    print(f"Wrote {path}" if changed else f"Already installed in {path}")
    if _settings.vetoed():
        _settings.complain("it stays off while FASTIMPORT=0 is set")
    return 0


def remove_line(path: Path) -> bool:
    changed = write(path, without_line(read(path)))
    if changed:
        print(f"Removed fastimport's line from {path}" if path.exists() else f"Removed {path}")
    return changed


def uninstall(options: Namespace) -> int:
    scopes = [True] if options.user else [False, True] if site.ENABLE_USER_SITE else [False]
    removed = [remove_line(path) for user in scopes for path in startup_files(user)]
    if not any(removed):
        print("Nothing to remove: `fastimport install` has not been run here")
    return 0
