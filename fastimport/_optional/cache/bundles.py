"""The small things that one module compiles as it is imported, kept together in one entry.

Each would compile about as fast as a file of its own opens. The text may be a secret that the
program has put together, so each item is scrambled with a hash of it, and the entry is private.
"""

from fastimport._core.patching.module_internals import private_copy
from fastimport._core.system.unpatched import CallRefused, call_unless_refused, unpatched
from fastimport._optional.cache.entries import BUNDLE, EntryStorage, key_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from weakref import ref

REGEX, GENERATED = b"r", b"g"
# Some programs live inside an import. An entry holds about twice this, and counts in 16 bits.
MOST_ITEMS = 4000
MOST_BYTES = 4 << 20
NONCE = 8

open_bundles: "dict[str, ModuleBundle]" = {}  # by the name of the module, until they are saved
exit_hooks: list[object] = []


def scrambled(secret: bytes, data: bytes) -> bytes:
    """Combine *data* with a stream of hashes of *secret*. Doing it again undoes it."""
    size, hash_of = len(data), unpatched.source_hash
    stream = b"".join([hash_of(block, secret) for block in range(size // 8 + 1)])[:size]
    mixed = int.from_bytes(data, "little") ^ int.from_bytes(stream, "little")
    return mixed.to_bytes(size, "little")


class ModuleBundle:
    def __init__(
        self, storage: EntryStorage, identity: bytes, module: str, lock: "ref[object]"
    ) -> None:
        self.storage, self.identity, self.module, self.lock = storage, identity, module, lock
        self.key = key_for(identity + b"bundle", module.encode("utf-8", "surrogatepass"))
        self.saved: dict[bytes, bytes] = {}  # scrambled, by kind and hash
        self.used: dict[bytes, bytes] = {}  # the same, as this import has found or added them
        self.plain: dict[bytes, bytes] = {}  # marshalled, by text
        self.size = 0  # of those two
        self.has_news = False
        body = storage.read(self.key)
        if body is not None:
            self.saved = call_unless_refused(unpatched.loads, body[5:])

    def get(self, kind: bytes, text: bytes) -> object:
        data = self.plain.get(kind + text)
        if data is None:
            secret, name = self.names_for(kind, text)
            item = self.saved.get(name)
            if item is None:
                return None
            data = scrambled(secret + item[:NONCE], item[NONCE:])
            self.remember(name, item, kind + text, data)
        try:
            return call_unless_refused(unpatched.loads, data)
        except CallRefused:
            return None

    def put(self, kind: bytes, text: bytes, value: object) -> None:
        if self.storage.writable and self.has_room():
            try:
                data, nonce = (
                    call_unless_refused(unpatched.dumps, value),
                    call_unless_refused(unpatched.urandom, NONCE),
                )
            except CallRefused:
                return
            secret, name = self.names_for(kind, text)
            self.remember(name, nonce + scrambled(secret + nonce, data), kind + text, data)
            self.has_news = True
            save_at_exit()

    def has_room(self) -> bool:
        return len(self.used) < MOST_ITEMS and self.size < MOST_BYTES

    def remember(self, name: bytes, item: bytes, text: bytes, data: bytes) -> None:
        if self.has_room():
            self.used[name], self.plain[text] = item, data
            self.size += len(data) + len(text)

    def names_for(self, kind: bytes, text: bytes) -> tuple[bytes, bytes]:
        """Return what an item is scrambled with, and what it is filed under."""
        secret = key_for(self.identity + kind, text)
        return secret, kind + unpatched.source_hash(-1, secret)

    def save(self) -> None:
        if not self.has_news:
            return
        # Other programs and versions use other items, but those that differ on each run must go.
        others = [pair for pair in self.saved.items() if pair[0] not in self.used]
        items = dict(others[-len(self.used) - 32 :]) | self.used
        regexes = len([name for name in items if name.startswith(REGEX)])
        counts = regexes.to_bytes(2, "little") + (len(items) - regexes).to_bytes(2, "little")
        try:
            body = bytes([BUNDLE]) + counts + call_unless_refused(unpatched.dumps, items)
        except CallRefused:
            return
        self.storage.write(self.key, body, None)


def save_bundles(ended_only: bool) -> None:
    """Save those whose import has ended. A callback on its lock would swallow Ctrl-C."""
    for module, bundle in open_bundles.copy().items():
        if not (ended_only and bundle.lock()) and open_bundles.pop(module, None) is bundle:
            bundle.save()


def save_at_exit() -> None:
    if not exit_hooks:
        exit_hooks.append(private_copy("atexit").register(save_bundles, False))
