"""Reading settings, from arguments and from the environment."""

import sys

from fastimport._system import components

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

YES = ("1", "true", "yes", "on")
NO = ("0", "false", "no", "off")

complaints: set[str] = set()


def complain(message: str) -> None:
    """Write one line to stderr, once: a venv runs its .pth files twice."""
    if message not in complaints and sys.stderr is not None:
        complaints.add(message)
        try:
            sys.stderr.write(f"fastimport: {message}\n")
        except (OSError, ValueError):
            pass  # A closed stderr must not stop the program either.


def raw_variable(name: str) -> str:
    if "os" in sys.modules:
        return sys.modules["os"].environ.get(name, "")
    if sys.platform == "win32":  # Under -S, where importing os would cost more than all of us.
        return sys.modules["nt"].environ.get(name, "")
    value = sys.modules["posix"].environ.get(name.encode(), b"")
    return value.decode(sys.getfilesystemencoding(), "surrogateescape")


def unquoted(text: str) -> str:
    """Drop the quotes that env files, Dockerfiles and cmd.exe leave around a value."""
    text = text.strip()
    return text[1:-1].strip() if text[1:] and text[0] == text[-1] and text[0] in "'\"" else text


def variable(name: str) -> str:
    return "" if sys.flags.ignore_environment else unquoted(raw_variable(name))


def switch(name: str) -> bool | None:
    """Read a yes-or-no variable. None means that it is not set."""
    word = variable(name)
    if word.lower() in YES + NO:
        return word.lower() in YES
    if word:
        complain(f"ignoring {name}={word!r}: use 1, true, yes or on, or 0, false, no or off")
    return None


def size_variable(name: str) -> int | None:
    """Read a number of bytes, such as 500M or 1.5 GB."""
    text = variable(name)
    number = text.upper().removesuffix("B").removesuffix("I")
    power = "KMGT".find(number[-1:]) + 1 if number else 0
    try:
        size = int(float(number[:-1] if power else number) * 1024**power)
    except (ValueError, OverflowError):
        size = 0
    if text and size < 1 << 20:
        complain(f"ignoring {name}={text!r}: use a size of 1M or more, such as 500M or 2G")
        return None
    return size or None


def vetoed() -> bool:
    """Say whether FASTIMPORT=0 is set, the one setting that -E and -I do not hide."""
    return unquoted(raw_variable("FASTIMPORT")).lower() in NO


def directory_argument(value: "Any", argument: str) -> str:
    """Return a directory as someone typed it, made absolute."""
    import os

    if not isinstance(value, (str, os.PathLike)):
        raise TypeError(f"{argument}: expected a str or PathLike, not {type(value).__name__}")
    text = os.fsdecode(value)
    if "\0" in text or not unquoted(text):
        raise ValueError(f"{argument}: {text!r} is not the name of a directory")
    if not os.path.lexists(os.path.expanduser(text)):
        text = os.path.expandvars(unquoted(text))  # what a shell would have done
        home = os.path.expanduser(text)
        names = [rest[:1] for rest in home.split("$")[1:]]
        if home.startswith("~") or any(name.isalpha() or name in ("{", "_") for name in names):
            raise ValueError(f"{argument}: {text!r} names a user or variable that does not exist")
    try:
        return os.path.abspath(os.path.expanduser(text))
    except OSError:
        raise ValueError(f"{argument}: {text!r} is relative to a deleted directory") from None


def is_stray_word(text: str) -> bool:
    """Say whether this is a bare word that names no directory here."""
    import os

    return text.strip().isalnum() and not os.path.isdir(text.strip())


def frozen_argument(value: "Any", argument: str) -> bool | list[str]:
    """Return True (everything), False (nothing) or the roots of the frozen trees."""
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and is_stray_word(unquoted(value)):
        if unquoted(value).lower() in ("all", "none", *YES, *NO):
            return unquoted(value).lower() in ("all", *YES)
    several = hasattr(value, "__iter__") and not hasattr(value, "__fspath__")
    items = value if several and not isinstance(value, (str, bytes)) else [value]
    items = [item for item in items if not isinstance(item, str) or item.strip()]
    return [directory_argument(item, argument) for item in items]


def frozen_variable(default: bool | list[str]) -> bool | list[str]:
    text = variable("FASTIMPORT_FROZEN")
    items = [item for item in text.split(";" if sys.platform == "win32" else ":") if item.strip()]
    if not items:
        return default
    if text.lower() in ("none", *NO):
        return False
    if text.lower() in YES or "all" in [item.strip().lower() for item in items]:
        return True
    try:
        if is_stray_word(text):
            raise ValueError(f"FASTIMPORT_FROZEN={text!r}: use directories, all or none")
        return frozen_argument(items, "FASTIMPORT_FROZEN")
    except ValueError as error:
        complain(f"ignoring {error}")
        return default


def cache_argument(value: "Any", argument: str) -> str | None:
    word = unquoted(value).lower() if isinstance(value, str) else None
    if value is False or word in ("none", *NO):
        return None
    if word in YES:
        raise ValueError(f"{argument}={value}: name a directory, like ~/.cache/fastimport")
    return directory_argument(value, argument)


def cache_variable(default: str | None) -> str | None:
    text = variable("FASTIMPORT_CACHE")
    try:
        return cache_argument(text, "FASTIMPORT_CACHE") if text else default
    except ValueError as error:
        complain(f"ignoring {error}")
        return default


def spelling(path: str, follow_links: bool) -> str:
    return "/".join([*components(path, follow_links), ""])


class Trees:
    """Directories, each with all that is below it."""

    def __init__(self, roots: list[str]) -> None:
        self.roots = tuple({spelling(root, real) for root in roots for real in (False, True)})

    def __call__(self, path: str) -> bool:
        # Only the file system knows where ".." leads after a symbolic link.
        return spelling(path, ".." in path).startswith(self.roots)


def coverage(frozen: bool | list[str]) -> "Callable[[str], bool] | None":
    """Return a test for the directories that a frozen setting covers, if it covers any."""
    if frozen is True:
        return bool  # Every path is a true value.
    return Trees(frozen) if frozen else None
