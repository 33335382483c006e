"""Compiling source through the cache, with the result and the errors that stock would give."""

from fastimport._core.patching.detection import compiler_parts
from fastimport._core.patching.importlib_names import CodeType
from fastimport._core.patching.loader_internals import relocate
from fastimport._core.patching.module_internals import current_import, file_of
from fastimport._core.stats import counters
from fastimport._core.system.unpatched import FLAGS, CallRefused, call_unless_refused, unpatched
from fastimport._optional.cache.bundles import ModuleBundle, open_bundles
from fastimport._optional.cache.directory import CacheDirectory
from fastimport._optional.cache.entries import SOURCE, WARNED, EntryStorage, key_for
from fastimport._optional.cache.interpreter_identity import build_identity
from fastimport._optional.cache.warning_filters import insists_on, noting_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# As the tokenizer spells them, with "-" for "_". Any other codec could rewrite the source.
PLAIN_ENCODINGS = (b"utf-8", b"utf8", b"ascii", b"us-ascii", b"latin-1", b"latin1", b"iso-8859-1")


class SourceCache(CacheDirectory):
    """The cache as the loader sees it."""

    def code_for(
        self, compiler: "Callable[..., CodeType]", source: bytes, path: str, rest: tuple[str, ...]
    ) -> CodeType:
        key = None if compiler_parts.patched() else code_key(source, b"")
        if key is None:
            counters.compiles += 1
            return compiler(source, path, *rest)
        code = load_code(self, key, path, SOURCE)
        if code is None:
            code, warned = noting_warnings(compiler, (source, path, *rest), {})
            save_code(self, key, code, SOURCE, warned)
        return code


def compiler_identity() -> bytes:
    """Describe all that changes what compile() returns, other than the source."""
    identity = build_identity() + b"%d" % unpatched.get_int_max_str_digits()
    # Only under -b does the compiler warn of bytes, so other entries cannot say if it would.
    return identity + b"-b" if FLAGS.bytes_warning and insists_on(BytesWarning) else identity


def names_a_codec(source: bytes) -> bool:
    """Say whether a coding comment names a codec that could return anything."""
    head = source[: source.find(b"\n", source.find(b"\n") + 1) + 1 or None]
    for line in head.splitlines()[:2]:
        if line.lstrip().startswith(b"#"):
            for declared in line.replace(b"coding=", b"coding:").split(b"coding:")[1:2]:
                words = declared.replace(b";", b" ").replace(b":", b" ").lower().split()
                name = words[0].replace(b"_", b"-") if words else b""
                if name not in PLAIN_ENCODINGS and not name.startswith(b"utf-8-"):
                    return True
    return False


def code_key(source: object, context: bytes) -> bytes | None:
    """Return the key for a source's code, or None if that must not be cached."""
    if type(source) is not bytes or names_a_codec(source):
        return None
    try:
        return key_for(call_unless_refused(compiler_identity) + context, source)
    except CallRefused:
        return None


def load_code(storage: EntryStorage, key: bytes, filename: str, kind: int) -> CodeType | None:
    """Return stored code, or None if the caller must compile. Both are counted."""
    storage.note_origin(key, filename)
    code = code_from(storage.read(key), filename, kind)
    if code is not None:
        counters.cache_hits += 1
    else:
        counters.cache_misses += 1
        counters.compiles += 1
    return code


def code_from(body: memoryview | None, filename: str, kind: int) -> CodeType | None:
    # Only a source file's warnings are allowed to show once, as with a .pyc.
    if body is None or (body[0] & WARNED and (kind != SOURCE or wants_warnings())):
        return None
    try:
        code = call_unless_refused(unpatched.loads, body[1:])
    except CallRefused:
        return None
    relocate(code, filename)
    return code


def wants_warnings() -> bool:
    return insists_on(SyntaxWarning, DeprecationWarning, BytesWarning)


def save_code(storage: EntryStorage, key: bytes, code: CodeType, kind: int, warned: bool) -> bool:
    if not storage.writable or (warned and kind != SOURCE):
        return False
    try:
        body = bytes([kind + WARNED * warned]) + call_unless_refused(unpatched.dumps, code)
    except CallRefused:  # as when the code is nested too deeply
        return False
    return storage.write(key, body, code.co_filename)


def current_bundle(storage: EntryStorage) -> ModuleBundle | None:
    """Return the bundle of the module that this thread is importing. Later text is user data."""
    current = current_import()
    if current is None:
        return None
    module, lock = current
    bundle = open_bundles.get(module)
    if bundle is None or bundle.lock is not lock or bundle.storage is not storage:
        try:
            bundle = open_bundles[module] = ModuleBundle(
                storage, call_unless_refused(compiler_identity), module, lock
            )
        except CallRefused:
            return None
        storage.note_origin(bundle.key, file_of(module))
    return bundle
