"""The grammar of the command line, and its help."""

import argparse
import difflib
import importlib
import itertools
import os
import re
import shutil
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import fastimport
from fastimport import _running
from fastimport.cli import Failure, shell
from fastimport.cli.commands import as_meant
from fastimport.cli.environment import given_settings, missing_directories, option

FLAGS = ("--json", "--once")  # the options before a command that take no value
EXAMPLES = """\
  fastimport profile -- python -m myapp --help    why is my start slow?
  fastimport compare -- python -m myapp --help    how much does fastimport help?
  fastimport run -- pytest -q                     on for one command
  fastimport install --frozen /opt/deps           on for this environment
  fastimport pack create -o app.pack -- myapp     record a start in one file
  fastimport explain yaml                         which copy gets imported?"""


def path(text: str) -> str:
    try:
        return _running.absolute_path(text, "bad path")
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def runs(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Otherwise a mistyped option could pass for another, and a new one would break scripts.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        """Answer a mistyped name with the one that was meant."""
        if found := re.search(r"invalid choice: '(.*?)'.* \(choose from (.*)\)", message):
            word, names = found[1], found[2].replace("'", "").split(", ")
            message = f"there is no command {word!r}; choose from {', '.join(names)}"
            if close := difflib.get_close_matches(word.lower(), names, 1):
                message = f"there is no command {word!r}; did you mean `{self.prog} {close[0]}`?"
            elif "run" in names and (os.path.isfile(word) or shutil.which(word)):
                message = f"to run a program, type: fastimport run -- {shell.join(sys.argv[1:])}"
        elif message.startswith("unrecognized arguments"):
            message += "; if they are the command's, put -- before it"
        super().error(message)


def add_command(
    group: "argparse._SubParsersAction[Parser]",
    handler: str,
    summary: str,
    example: str,
) -> argparse.ArgumentParser:
    """Add the command that `module.function` in this package carries out."""
    parser = group.add_parser(
        handler.rpartition(".")[2],
        help=summary,
        description=summary[0].upper() + summary[1:] + ".",
        epilog=f"example:\n  fastimport {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(handler=handler, parser=parser)
    return parser


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="fastimport",
        description="Make Python programs start faster, without changing them.",
        epilog=f"examples:\n{EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "-V", "--version", action="version", version=f"%(prog)s {fastimport.__version__}"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    profile = add_command(
        commands,
        "profile.command.profile",
        "show where a command's start goes, and what would shorten it",
        "profile --html start.html -- python app.py --help",
    )
    compare = add_command(
        commands,
        "compare.compare",
        "time a command with and without fastimport",
        "compare -n 20 -- python -c 'import django'",
    )
    run = add_command(
        commands,
        "run.run",
        "run a command, and all its Python children, with fastimport",
        "run --frozen /opt/deps -- gunicorn app:server",
    )
    install = add_command(
        commands,
        "install.install",
        "switch on for every process of this environment",
        "install --cache ~/.cache/fastimport",
    )
    uninstall = add_command(commands, "install.uninstall", "undo install", "uninstall")
    status = add_command(commands, "status.status", "show what is in force, and why", "status")
    explain = add_command(
        commands,
        "explain.explain",
        "show where a module is found, without running it",
        "explain google.protobuf",
    )
    cache = commands.add_parser("cache", help="fill, inspect or empty the bytecode cache")
    actions = cache.add_subparsers(title="commands", metavar="COMMAND", required=True)
    warm = add_command(actions, "cache.warm", "compile ahead of time", "cache warm --cache /c src")
    info = add_command(actions, "cache.info", "show the cache's size", "cache info")
    clear = add_command(actions, "cache.clear", "remove all entries", "cache clear")
    pack = commands.add_parser("pack", help="record a command's imports in one file")
    actions = pack.add_subparsers(title="commands", metavar="COMMAND", required=True)
    create = add_command(
        actions,
        "pack.create",
        "run a command once, and pack what it imports",
        "pack create -o app.pack -- python app.py --help",
    )
    add = add_command(
        actions,
        "pack.add",
        "run another command once, and add what it imports to a pack",
        "pack add env.pack -- python -c 'import torch'",
    )
    refresh = add_command(
        actions,
        "pack.refresh",
        "bring a pack up to date with the disk, without running any command",
        "pack refresh env.pack",
    )
    contents = add_command(actions, "pack.info", "show what a pack holds", "pack info app.pack")
    check = add_command(
        actions,
        "pack.check",
        "compare a pack with the disk, and exit with 1 if they differ",
        "pack check app.pack",
    )

    create.add_argument(
        "-o", "--output", required=True, type=path, metavar="FILE", help="the pack to write"
    )
    create.add_argument(
        "--seal",
        action="append",
        metavar="DIR|installed|all",
        help="the trees that will stay as they are recorded; can be repeated",
    )
    add.add_argument("file", type=path, metavar="FILE", help="the pack; it need not exist yet")
    for command in (refresh, contents, check):
        command.add_argument(
            "file", nargs="?", type=path, metavar="FILE", help="default: the pack in force"
        )
    compare.add_argument("-n", "--runs", type=runs, default=10, help="of each kind (default: 10)")
    compare.add_argument(
        "-p",
        "--prepare",
        metavar="COMMAND",
        help="a shell command to run, untimed, before each run",
    )
    profile.add_argument(
        "--html", type=path, metavar="FILE", help="also write a page with the import tree"
    )
    profile.add_argument(
        "--once",
        action="store_true",
        help="skip the second run, which finds the imports that can wait",
    )
    for setting in _running.SETTINGS:
        for command in [compare, run, install] + [warm, info, clear] * (setting is _running.CACHE):
            command.add_argument(
                option(setting.name), action="append", metavar=setting.metavar, help=setting.summary
            )
    for command in (profile, compare, status, explain, info, contents, check):
        command.add_argument("--json", action="store_true", help="print the report as JSON")
    for command in (install, uninstall):
        command.add_argument("--user", action="store_true", help="in your user site-packages")
    for command in (profile, compare, run, create, add):
        command.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")
    install.add_argument(
        "--sitecustomize", action="store_true", help="add a line to that module, not a .pth file"
    )
    explain.add_argument("name", metavar="NAME", help="a module's full name")
    warm.add_argument("paths", nargs="*", type=path, metavar="PATH", help="default: sys.path")
    return parser


def trees_to_seal(items: list[str] | None) -> object:
    trees = items and _running.FROZEN.from_text(items, "--seal")
    for root in missing_directories(trees):
        raise ValueError(f"--seal: {root} is not a directory; name one, or installed or all")
    return trees or False


def check_file_comes_first(file: str = "--", following: str = "") -> None:
    """`pack add` creates its pack, so a forgotten name would make one of the command's."""
    usage = "type: fastimport pack add FILE -- COMMAND"
    if file.startswith("-") or (following != "--" and shutil.which(file)):
        raise Failure(f"name the pack first; {usage}", 2)
    if following == "-o" or re.match("--.", following):
        raise Failure(f"pack add has no options, and keeps the pack's seals; {usage}", 2)


def spelled_out(arguments: list[str]) -> list[str]:
    """Turn `help NAME` into `NAME --help`, and put the `--` before Python's options, like `-m`."""
    if arguments[:1] in ([], ["help"]):
        return [*(word for word in arguments if word != "help"), "--help"]
    if arguments == ["version"]:
        return ["--version"]
    if arguments[0] in ("--", "-m", "-c"):
        command = shell.join(arguments[arguments[0] == "--" :])
        raise Failure(f"to run a program, type: fastimport run -- {command}", 2)
    start = 2 if arguments[0] == "pack" else 1
    if arguments[:2] == ["pack", "add"]:
        if {"-h", "--help"}.intersection(arguments[2:4]):
            return ["pack", "add", "--help"]
        check_file_comes_first(*arguments[2:4])
        start = 3
    if arguments[0] in ("profile", "compare", "run", "pack"):
        for index, (before, word) in enumerate(itertools.pairwise(arguments[start - 1 :]), start):
            if word.startswith(("-m", "-c", "-u", "-X", "-W", "-O", "-B")):
                return [*arguments[:index], "--", *arguments[index:]]
            takes_value = before.startswith("-") and "=" not in before and before not in FLAGS
            if word == "--" or not (word.startswith("-") or takes_value):
                break
    return arguments


def parse(arguments: list[str]) -> tuple[Callable[[argparse.Namespace], int], argparse.Namespace]:
    """Return the function that carries out the command, and its options."""
    options = build_parser().parse_args(spelled_out(arguments))
    if "command" in options:
        if options.command[:1] == ["--"]:
            del options.command[0]
        if not options.command:
            options.parser.error("no command given; put one after --, as in: -- python app.py")
        options.command = as_meant(options.command)
    try:
        options.settings = given_settings(vars(options))
        if "seal" in options:
            options.seal = trees_to_seal(options.seal)
    except ValueError as error:
        options.parser.error(str(error))
    module, function = options.handler.rsplit(".", 1)
    return getattr(importlib.import_module(f"fastimport.cli.{module}"), function), options
