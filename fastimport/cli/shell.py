"""Commands as text: reading one that was typed, and writing one to paste."""

import os
import re
import shlex
import sys

POSIX_SYNTAX = frozenset("|&;<>()$`*?~\n")
CMD_SYNTAX = frozenset("|&<>")
# cmd.exe or PowerShell heeds these within quotes too, and they have no escape in common.
UNQUOTABLE = re.compile(r'["%!$`\u201c-\u201e\x00-\x1f]|\\$|^$')


def split(text: str) -> list[str]:
    if sys.platform != "win32":
        return shlex.split(text)

    # As in a program's arguments, only a quote gives the backslashes before it a meaning.
    def unescaped(match: re.Match[str]) -> str:
        backslashes = len(match[1])
        return "\\" * (backslashes // 2) + '"' * (backslashes % 2)

    words = re.findall(r"""(?:\\\\|\\"|"(?:\\\\|\\"|[^"])*(?:"|$)|[^\s"])+""", text)
    return [re.sub(r'(\\*)"', unescaped, word) for word in words]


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
