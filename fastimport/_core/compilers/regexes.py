"""Regular expressions. What `re` makes of a pattern is the arguments for `_sre.compile`."""

from fastimport._core.compilers.interception import Compiler, Interceptor
from fastimport._core.counters import counters
from fastimport._core.loading.compiling import current_bundle
from fastimport._core.loading.warning_filters import noting_warnings
from fastimport._core.stock.names import FunctionType, ModuleType
from fastimport._core.stores.bundles import REGEX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from fastimport._core.compilers.interception import Arguments, Keywords
    from fastimport._core.stores.directory import Cache

DEBUG_FLAG = 128  # It prints.
RE_COMPILE_NAMES = """
    isstring _parser parse _code SRE_FLAG_DEBUG print dis state groupdict groups items _sre compile
    flags tuple
"""
# Only patterns with these can warn, and a second warning from one line never reaches our filter.
MAY_WARN = (b"[[", b"--", b"&&", b"~~", b"||", b"(?(", b"(?P")


class RegexCompile(Interceptor):
    def __init__(self, module: ModuleType) -> None:
        Interceptor.__init__(self, module, "compile")
        self.has_warned = False
        stock, parser, engine = self.original, vars(module).get("_parser"), vars(module).get("_sre")
        names = stock.__code__.co_names if type(stock) is FunctionType else ["?"]
        if not (set(RE_COMPILE_NAMES.split()).issuperset(names) and parser and engine):
            self.unknown = "compile"
            return
        self.depend_on(vars(module), "re")
        self.depend_on(vars(parser), "re")
        self.depend_on(vars(engine), "re")
        self.expected += [(vars(module), "_sre", engine), (vars(module), "_parser", parser)]
        self.build = engine.compile
        # The stock code, so with its warnings and tracebacks, but handing its result to us.
        self.translate = FunctionType(stock.__code__, vars(module) | {"_sre": self})

    def compile(self, *arguments: object) -> "tuple[object, Arguments]":
        return self.build(*arguments), arguments

    def serve(self, cache: "Cache", args: "Arguments", kwargs: "Keywords") -> object:
        pattern: Any
        pattern, flags = args if len(args) == 2 and not kwargs else (None, 0)
        is_usual = type(pattern) in (str, bytes) and type(flags) is int and not flags & DEBUG_FLAG
        bundle = current_bundle(cache) if is_usual else None
        if bundle is None:
            return self.pass_on(args, kwargs)
        if type(pattern) is str:
            text = b"%d s" % flags + pattern.encode("utf-8", "surrogatepass")
        else:
            text = b"%d b%b" % (flags, pattern)
        stored: Any = bundle.get(REGEX, text)
        if stored is not None:
            counters.regex_hits += 1
            return self.build(pattern, *stored)

        counters.regex_misses += 1
        (result, arguments), warned = noting_warnings(self.translate, args, {})
        self.has_warned |= warned
        if not warned and not (self.has_warned and any(map(text.__contains__, MAY_WARN))):
            _, final_flags, code, *groups = arguments
            bundle.put(REGEX, text, (final_flags, list(map(int, code)), *groups))
        return result


regexes = Compiler("regexes", {"re._compiler": RegexCompile})
