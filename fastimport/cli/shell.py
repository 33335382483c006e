"""Commands as text: reading one that was typed, and writing one to paste."""

import os
import re
import shlex
import sys

from fastimport.cli import Failure

POSIX_SYNTAX = frozenset("|&;<>()$`*?~\n")
CMD_SYNTAX = frozenset("|&<>")
# cmd.exe or PowerShell heeds these within quotes too, and they have no escape in common.
UNQUOTABLE = re.compile(r'["%!$`\u201c-\u201e\x00-\x1f]|\\$|^$')


def split(text: str) -> list[str]:
    if sys.platform == "win32":
        import ctypes

        count, parse = ctypes.c_int(), ctypes.windll.shell32.CommandLineToArgvW
        parse.restype = ctypes.POINTER(ctypes.c_wchar_p)
        words = parse(f"program {text}", ctypes.byref(count))  # A first word has other rules.
        return words[1 : count.value]
    return shlex.split(text)


def has_syntax(text: str) -> bool:
    """Say whether there is more to a command than its words."""
    if os.name == "posix":
        return not POSIX_SYNTAX.isdisjoint(text)
    return not CMD_SYNTAX.isdisjoint(re.sub('"[^"]*"', "", text))


def quote(word: str, stand_in: str) -> str:
    """Return text that each usual shell takes for this word, or the *stand_in* if there is none."""
    if os.name == "posix":
        return shlex.quote(word)
    if re.fullmatch(r"[\w.:/\\~+=][\w.:/\\~+=-]*|[\w-]+", word):
        return word
    return stand_in if UNQUOTABLE.search(word) else f'"{word}"'


def join(command: list[str]) -> str:
    words = [quote(word, "") for word in command]
    return " ".join(words) if all(words) else "COMMAND"


def batch_call(command: list[str]) -> str:
    """Return the command line for a batch file, such as pyenv's `python`, which cmd.exe reads."""
    for word in command:
        if re.search(r'["%\r\n]', word):
            raise Failure(f"{command[0]} is a batch file, which would misread {word!r}", 126)
    return " ".join(quote(word, f'"{word}"') for word in command)
