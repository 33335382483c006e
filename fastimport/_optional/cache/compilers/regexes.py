"""Regular expressions. What `re` makes of a pattern is the arguments for `_sre.compile`."""

import sys

from fastimport._core.patching.importlib_names import FunctionType, ModuleType
from fastimport._core.stats import counters
from fastimport._optional.cache.bundles import REGEX
from fastimport._optional.cache.compilers.interception import CompilerFeature, Interceptor
from fastimport._optional.cache.source import current_bundle
from fastimport._optional.cache.warning_filters import noting_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from fastimport._optional.cache.compilers.interception import Arguments, Keywords
    from fastimport._optional.cache.entries import EntryStorage

DEBUG_FLAG = 128  # It prints.
RE_COMPILE_NAMES = """
    isstring _parser parse _code SRE_FLAG_DEBUG print dis state groupdict groups items _sre compile
    flags tuple
"""


def may_warn(text: bytes, is_bytes: bool) -> bool:
    """A second warning from one line never reaches our filter, so go by the pattern's look too."""
    in_sets = text.partition(b"[")[2]
    if any(token in in_sets for token in (b"--", b"&&", b"~~", b"||")):
        return True
    has_odd_name = sys.version_info < (3, 12) and is_bytes and b"(?P" in text and not text.isascii()
    return b"[[" in text or b"(?(" in text or has_odd_name


class RegexInterceptor(Interceptor):
    def __init__(self, module: ModuleType) -> None:
        Interceptor.__init__(self, module, "compile")
        self.tables: list[tuple[str, object, object]] = []
        stock, parser, engine = self.original, vars(module).get("_parser"), vars(module).get("_sre")
        names = stock.__code__.co_names if type(stock) is FunctionType else ["?"]
        if not (set(RE_COMPILE_NAMES.split()).issuperset(names) and parser and engine):
            self.unknown = "compile"
            return
        self.depend_on(vars(module), "re")
        self.depend_on(vars(parser), "re")
        self.depend_on(vars(engine), "re")
        for name, value in list(vars(parser).items()):
            if type(value) is type and value.__module__ == parser.__name__:
                self.depend_on(vars(value), "re")
            elif type(value) is dict and name in ("CATEGORIES", "ESCAPES", "FLAGS"):
                self.tables.append((name, value, value.copy()))
        self.expected += [(vars(module), "_sre", engine), (vars(module), "_parser", parser)]
        self.build = engine.compile
        # The stock code, so with its warnings and tracebacks, but handing its result to us.
        self.translate = FunctionType(stock.__code__, vars(module) | {"_sre": self})

    def patched(self) -> str | None:
        for name, table, copy in self.tables:
            if table != copy:
                return name
        return Interceptor.patched(self)

    def compile(self, *arguments: object) -> "tuple[object, Arguments]":
        return self.build(*arguments), arguments

    def serve(self, storage: "EntryStorage", args: "Arguments", kwargs: "Keywords") -> object:
        pattern: Any
        pattern, flags = args if len(args) == 2 and not kwargs else (None, 0)
        is_usual = type(pattern) in (str, bytes) and type(flags) is int and not flags & DEBUG_FLAG
        bundle = current_bundle(storage) if is_usual else None
        if bundle is None:
            return self.pass_on(args, kwargs)
        if type(pattern) is str:
            text = b"%d s" % flags + pattern.encode("utf-8", "surrogatepass")
        else:
            text = b"%d b%b" % (flags, pattern)
        if may_warn(text, type(pattern) is bytes):
            return self.pass_on(args, kwargs)
        saved: Any = bundle.get(REGEX, text)
        if saved is not None:
            counters.regex_hits += 1
            return self.build(pattern, *saved)

        counters.regex_misses += 1
        (result, arguments), warned = noting_warnings(self.translate, args, {})
        if not warned and storage.accepts_pattern(bundle.key, pattern):
            _, final_flags, code, *groups = arguments
            bundle.put(REGEX, text, (final_flags, list(map(int, code)), *groups))
        return result


regexes = CompilerFeature("regexes", {"re._compiler": RegexInterceptor})
