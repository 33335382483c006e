"""Compiling source through the cache, with the result and the errors that stock would give."""

import sys

from fastimport._core.counters import counters
from fastimport._core.loading.warning_filters import insists_on, noting_warnings
from fastimport._core.state import active
from fastimport._core.stock.modules import current_import, file_of
from fastimport._core.stock.names import CodeType, SourceFileLoader
from fastimport._core.stock.pyc import relocate
from fastimport._core.stock.watch import compiler_parts
from fastimport._core.stores.bundles import Bundle, open_bundles
from fastimport._core.stores.directory import Cache
from fastimport._core.stores.entries import SOURCE, WARNED, Store, key_for
from fastimport._core.stores.identity import build_identity, python_name
from fastimport._core.stores.journal import journal
from fastimport._core.system.borrowed import Refused, attempt, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# As the tokenizer spells them, with "-" for "_". Any other codec could rewrite the source.
PLAIN_ENCODINGS = (b"utf-8", b"utf8", b"ascii", b"us-ascii", b"latin-1", b"latin1", b"iso-8859-1")

WARNS_OF_BYTES = sys.flags.bytes_warning


def compile_source(
    compiler: "Callable[..., CodeType]", source: bytes, path: str, rest: tuple[str, ...]
) -> CodeType:
    """Return compiler(source, path, *rest), from the cache if there is one."""
    cache = active.cache
    key = None if cache is None or compiler_parts.patched() else code_key(source, b"")
    if cache is None or key is None:
        counters.compiles += 1
        return compiler(source, path, *rest)
    code = load_code(cache, key, path, SOURCE)
    if code is None:
        code, warned = noting_warnings(compiler, (source, path, *rest), {})
        store_code(cache, key, code, SOURCE, warned)
    return code


def warm(cache: Cache, source: bytes, path: str) -> str:
    """Store a file's code ahead of its import, and return what came of it."""
    if compiler_parts.patched():
        return "patched"
    key = code_key(source, b"")
    if key is None:
        return "other codec"
    if load_code(cache, key, path, SOURCE) is not None:
        cache.leave_mark()  # The first release left none.
        return "already cached"
    code, warned = noting_warnings(SourceFileLoader("", path).source_to_code, (source, path), {})
    return "compiled" if store_code(cache, key, code, SOURCE, warned) else "not stored"


def compiler_identity() -> bytes:
    """Describe all that changes what compile() returns, other than the source."""
    identity = build_identity() + b"%d" % system.get_int_max_str_digits()
    # Only under -b does the compiler warn of bytes, so other entries cannot say if it would.
    return identity + b"-b" if WARNS_OF_BYTES and insists_on(BytesWarning) else identity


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
        return key_for(attempt(compiler_identity) + context, source)
    except Refused:
        return None


def load_code(store: Store, key: bytes, filename: str, kind: int) -> CodeType | None:
    """Return stored code, or None if the caller must compile. Both are counted."""
    if kind != SOURCE:
        journal.note_origin(key, filename)
    code = code_from(store.read(key), filename, kind)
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
        code = attempt(system.loads, body[1:])
    except Refused:
        return None
    relocate(code, filename)
    return code


def wants_warnings() -> bool:
    return insists_on(SyntaxWarning, DeprecationWarning, BytesWarning)


def store_code(store: Store, key: bytes, code: CodeType, kind: int, warned: bool) -> bool:
    if not store.writable or (warned and kind != SOURCE):
        return False
    try:
        body = bytes([kind + WARNED * warned]) + attempt(system.dumps, code)
    except Refused:  # as when the code is nested too deeply
        return False
    return store.write(key, body, code.co_filename)


def current_bundle(store: Store) -> Bundle | None:
    """Return the bundle of the module that this thread is importing. Later text is user data."""
    current = current_import()
    if current is None:
        return None
    module, lock = current
    bundle = open_bundles.get(module)
    if bundle is None or bundle.lock is not lock or bundle.home is not store:
        try:
            bundle = open_bundles[module] = Bundle(store, attempt(compiler_identity), module, lock)
        except Refused:
            return None
        journal.note_origin(bundle.key, file_of(module))
    return bundle


def other_pythons(cache: Cache) -> str | None:
    """Say so if only other interpreters have stored entries."""
    pythons = cache.pythons()
    if not pythons or python_name() in pythons:
        return None
    return f"its entries are for another Python ({', '.join(pythons)}), not for {python_name()}"


def idle_reason(cache: Cache) -> str | None:
    """Say why a cache that cannot be filled does not serve."""
    if cache.denied and not cache.writable:
        return "some of its entries are private to its owner, who can share them by chmod -R a+rX"
    if cache.writable or counters.cache_hits or counters.regex_hits or counters.generated_hits:
        return None
    if counters.cache_misses and not cache.pythons():
        return "it is read-only and has served nothing: it is empty, or for another Python"
    return other_pythons(cache)
