"""Reading words and paths as people type them."""

import sys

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


def items_in(text: str) -> list[str]:
    """Split a list like PATH."""
    items = text.split(";" if sys.platform == "win32" else ":")
    return [item for item in items if item.strip()]


def yes_or_no(text: str) -> bool | None:
    word = unquoted(text).lower()
    return word in YES if word in YES or word in NO else None


def switch(name: str) -> bool | None:
    """Read a yes-or-no variable. None means that it is not set."""
    word = variable(name)
    if word and yes_or_no(word) is None:
        complain(f"ignoring {name}={word!r}: use {', '.join(YES)}, or {', '.join(NO)}")
    return yes_or_no(word)


def is_vetoed() -> bool:
    """Say whether FASTIMPORT=0 is set, the one setting that -E and -I do not hide."""
    return yes_or_no(raw_variable("FASTIMPORT")) is False


def absolute_path(value: object, argument: str) -> str:
    """Return a directory as someone typed it, made absolute."""
    import os

    if not isinstance(value, (str, os.PathLike)):
        raise TypeError(f"{argument}: expected a str or PathLike, not {type(value).__name__}")
    text = os.fsdecode(value)
    if "\0" in text or not unquoted(text):
        raise ValueError(f"{argument}: {text!r} is not the name of a file or directory")
    has_variable = "$" in text or (sys.platform == "win32" and "%" in text)
    is_plain = not has_variable and text == unquoted(text) and not text.startswith("~")
    if not (is_plain or os.path.lexists(os.path.expanduser(text))):  # A look may be a round trip.
        text = os.path.expandvars(unquoted(text))  # what a shell would have done
        home = os.path.expanduser(text)
        starts = [rest[:1] for rest in home.split("$")[1:]]
        unexpanded = [each for each in starts if each.isalpha() or each in ("{", "(", "_")]
        if sys.platform == "win32":
            unexpanded += [name for name in home.split("%")[1:-1] if name.isidentifier()]
        if home.startswith("~") or unexpanded:
            raise ValueError(f"{argument}: {text!r} names a user or variable that does not exist")
    try:
        return os.path.abspath(os.path.expanduser(text))
    except OSError:
        raise ValueError(f"{argument}: {text!r} is relative to a deleted directory") from None
