"""The modules whose assertions pytest rewrites."""

import builtins
import sys

from fastimport._core.patching.importlib_names import FunctionType, ModuleType
from fastimport._core.patching.known_versions import is_stock
from fastimport._core.stats import counters
from fastimport._core.system.files import READ, with_file
from fastimport._core.system.unpatched import CallRefused, call_unless_refused, unpatched
from fastimport._optional.cache.compilers.interception import CompilerFeature, Interceptor
from fastimport._optional.cache.entries import REWRITTEN, key_for
from fastimport._optional.cache.source import code_key, load_code, save_code
from fastimport._optional.cache.warning_filters import noting_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastimport._optional.cache.compilers.interception import Arguments, Keywords
    from fastimport._optional.cache.entries import EntryStorage

PYTEST_VERSIONS = ("7.", "8.", "9.")
REWRITE_TEST_NAMES = """
    os stat importlib util source_hash read_bytes str ast parse rewrite_asserts compile
"""
PYTEST_OPTION = "enable_assertion_pass_hook"  # the only one that the rewriter reads


def reads_other_options(rewriter: type) -> bool:
    for name, method in vars(rewriter).items():
        if type(method) is FunctionType and "config" in method.__code__.co_names:
            words = [word for word in method.__code__.co_consts if type(word) is str]
            if name != "__init__" or words != [PYTEST_OPTION]:
                return True
    return False


class PytestInterceptor(Interceptor):
    def __init__(self, module: ModuleType) -> None:
        Interceptor.__init__(self, module, "_rewrite_test")
        self.module = module
        version = str(getattr(sys.modules.get("_pytest"), "__version__", ""))
        self.rewriter = vars(module).get("AssertionRewriter", object)
        names = self.original.__code__.co_names if type(self.original) is FunctionType else ["?"]
        is_known = version.startswith(PYTEST_VERSIONS) and not reads_other_options(self.rewriter)
        self.size = len(vars(self.rewriter))
        try:
            source = call_unless_refused(
                with_file, str(module.__file__), READ, 0, unpatched.read, 1 << 20
            )
        except CallRefused:
            is_known = False
        if not (is_known and set(REWRITE_TEST_NAMES.split()).issuperset(names)):
            self.unknown = f"{self.name} of pytest {version}"
            return
        self.depend_on(vars(module), "_pytest")
        self.depend_on(vars(self.rewriter), "_pytest")
        self.depend_on(vars(module.ast), "_pytest")
        self.context = key_for(version.encode(), source)
        self.returns_stat = "stat" in names  # Later versions return a hash of the source.

    def patched(self) -> str | None:
        if len(vars(self.rewriter)) != self.size:
            return "AssertionRewriter"
        if not is_stock(self.namespace.get("compile", builtins.__dict__.get("compile")), "compile"):
            return "compile"
        return Interceptor.patched(self)

    def serve(self, storage: "EntryStorage", args: "Arguments", kwargs: "Keywords") -> object:
        if len(args) != 2 or kwargs or args[1] is None:
            return self.pass_on(args, kwargs)
        path, config = args
        try:
            status = self.module.os.stat(path) if self.returns_stat else None
            source = path.read_bytes()
        except OSError:
            source = None
        key = code_key(source, self.context + bytes([bool(config.getini(PYTEST_OPTION))]))
        if key is None:
            return self.pass_on(args, kwargs)
        code = load_code(storage, key, str(path), REWRITTEN)
        if code is not None:
            counters.pytest_hits += 1
            return status or self.module.importlib.util.source_hash(source), code

        counters.pytest_misses += 1
        result, warned = noting_warnings(self.original, args, {})
        try:
            if call_unless_refused(path.read_bytes) == source:  # pytest has read it for itself.
                save_code(storage, key, result[1], REWRITTEN, warned)
        except CallRefused:
            pass
        return result


pytest_modules = CompilerFeature("pytest", {"_pytest.assertion.rewrite": PytestInterceptor})
