"""Modules that hand source text to a builtin: generators of code, and zipimport.

A global of the same name takes the builtin's place in that one module. So nothing here depends
on the module's version.
"""

import builtins

from fastimport._core.patching.importlib_names import ModuleType
from fastimport._core.patching.known_versions import is_stock
from fastimport._core.stats import counters
from fastimport._core.system.unpatched import VERSION_INFO
from fastimport._optional.cache.bundles import GENERATED
from fastimport._optional.cache.compilers.interception import CompilerFeature, Interceptor
from fastimport._optional.cache.entries import ZIPPED
from fastimport._optional.cache.source import code_key, current_bundle, load_code, save_code
from fastimport._optional.cache.warning_filters import noting_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from fastimport._optional.cache.compilers.interception import Arguments, Keywords
    from fastimport._optional.cache.entries import EntryStorage


class BuiltinInterceptor(Interceptor):
    def __init__(self, module: ModuleType, name: str) -> None:
        Interceptor.__init__(self, module, name)
        self.unknown = None if self.original is None else name
        # What `from __future__ import annotations` there would pass on to the new code.
        self.flags = getattr(vars(module).get("annotations"), "compiler_flag", 0)

    def patched(self) -> str | None:
        for name in (self.name, "compile"):
            if not is_stock(builtins.__dict__.get(name), name):
                return name
        return self.unknown

    def pass_on(self, args: "Arguments", kwargs: "Keywords") -> "Any":
        if self.name == "compile" and len(args) == 3 and not kwargs and self.flags:
            args += (self.flags,)  # As Python, we are the caller whose flags it would take.
        return builtins.__dict__[self.name](*args, **kwargs)


class GeneratedCodeInterceptor(BuiltinInterceptor):
    def serve(self, storage: "EntryStorage", args: "Arguments", kwargs: "Keywords") -> object:
        if self.name == "compile":
            is_usual = len(args) == 3 and {*map(type, args)} == {str}
            # attrs writes a number into this method that differs in each process.
            is_usual = is_usual and "def __hash__" not in args[0]
        else:
            is_usual = len(args) > 1 and type(args[0]) is str
        bundle = current_bundle(storage) if is_usual and not kwargs else None
        if bundle is None:
            return self.pass_on(args, kwargs)
        source, filename, mode = (
            args if self.name == "compile" else (args[0], "<string>", self.name)
        )
        text = f"{self.flags} {mode} {filename}\0{source}".encode("utf-8", "surrogatepass")
        code = bundle.get(GENERATED, text)
        if code is not None:
            counters.generated_hits += 1
        else:
            counters.generated_misses += 1
            arguments = (source, filename, mode, self.flags, True)
            code, warned = noting_warnings(builtins.__dict__["compile"], arguments, {})
            if not warned:
                bundle.put(GENERATED, text, code)
        return code if self.name == "compile" else self.pass_on((code, *args[1:]), {})


class ZipInterceptor(BuiltinInterceptor):
    def __init__(self, module: ModuleType) -> None:
        BuiltinInterceptor.__init__(self, module, "compile")
        self.last: dict[Arguments, object] = {}  # Before 3.15, it asks for each module twice.
        self.last_warned: bytes | None = None

    def serve(self, storage: "EntryStorage", args: "Arguments", kwargs: "Keywords") -> object:
        is_usual = tuple(map(type, args)) == (bytes, str, str) and args[2] == "exec"
        if not (
            is_usual and kwargs.get("dont_inherit") and {*kwargs} <= {"dont_inherit", "module"}
        ):
            return self.pass_on(args, kwargs)
        code: Any = self.last.pop(args, None)
        if code is not None:
            return code
        key = code_key(args[0], b"")
        if key is None:
            return self.pass_on(args, kwargs)
        code = load_code(storage, key, args[1], ZIPPED)
        if code is not None:
            counters.zip_hits += 1
        else:
            counters.zip_misses += 1
            code, warned = noting_warnings(builtins.__dict__["compile"], args, kwargs)
            if warned or key == self.last_warned:  # Some releases of 3.13 warn only the first time.
                self.last_warned = key
                return code
            save_code(storage, key, code, ZIPPED, False)
        self.last = {args: code} if VERSION_INFO < (3, 15) else {}
        return code


def calling_exec(module: ModuleType) -> Interceptor:
    return GeneratedCodeInterceptor(module, "exec")


def calling_compile(module: ModuleType) -> Interceptor:
    return GeneratedCodeInterceptor(module, "compile")


FORWARD_REFERENCES = "typing" if VERSION_INFO < (3, 14) else "annotationlib"
generated_code = CompilerFeature(
    "generated",
    {
        "dataclasses": calling_exec,
        FORWARD_REFERENCES: calling_compile,
        "attr._make": calling_compile,
    },
)
zip_files = CompilerFeature("zip", {"zipimport": ZipInterceptor})
