"""What a process tells `fastimport pack create`, which reads the files themselves afterwards."""

import sys

from fastimport._core.finder.fast_finder import listing_of
from fastimport._core.loader.get_code import has_valid_pyc
from fastimport._core.parsing import complain, variable
from fastimport._core.patching.detection import compiler_parts
from fastimport._core.patching.finder_internals import is_absolute, join
from fastimport._core.patching.importlib_names import (
    STANDARD_LIBRARY,
    ExtensionFileLoader,
)
from fastimport._core.patching.module_internals import file_of, is_loading
from fastimport._core.settings import RECORDING_VARIABLE
from fastimport._core.system.files import APPEND, with_file, write_all
from fastimport._core.system.unpatched import (
    FILE_NAME_CODEC,
    SEPARATOR,
    VERSION,
    WINDOWS,
    CallRefused,
    call_unless_refused,
    unpatched,
)
from fastimport._optional.cache.directory import CacheDirectory
from fastimport._optional.cache.entries import EntryStorage
from fastimport._optional.cache.interpreter_identity import PYC_KIND, RELEASE
from fastimport._optional.pack.touches import NOTE_BLOCK, NOTE_STAT, touch_watcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

MODULES_PER_LOOK = 32  # Libraries go on being paged in after they have loaded.
COMPLETE_MARKER = "complete"  # a file that is removed when something goes unrecorded
# A note has a word from here or touches.py, the number of modules running, its text and a NUL.
NOTE_PYTHON = "python"  # the release and the executable
NOTE_PROCESS = "process"
NOTE_BUILD = "build"  # sys.version
NOTE_STDLIB = "stdlib"
NOTE_PREFIX = "prefix"
NOTE_HOME = "home"  # the directory of the script, or the working directory
NOTE_PYC = "pyc"  # how the name of a .pyc file ends
NOTE_PATH_ENTRY = "path"  # a directory on sys.path
NOTE_DIRECTORY = "directory"
NOTE_MODULE = "module"
NOTE_COMPILED = "compiled"  # a module that had no valid .pyc
NOTE_METADATA = "metadata"  # a file that importlib.metadata looked for
NOTE_ENTRY = "entry"  # the key of an entry in the cache
NOTE_ORIGIN = "origin"  # an entry's key, and a file whose text may show in that entry


def pyc_suffix(optimize: int) -> str:
    return f".{sys.implementation.cache_tag}{f'.opt-{optimize}' if optimize else ''}.pyc"


def open_recorder() -> "Recorder | None":
    directory = variable(RECORDING_VARIABLE)
    if not unpatched.access(directory, 0):  # The recording is over.
        return None
    if not unpatched.access(directory, 2):
        complain("cannot record this process, since it runs as another user")
        return None
    return Recorder(directory)


class Recorder:
    """Takes a pack's place. It writes each note at once, since a process may be killed."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.written: set[tuple[str, str]] = set()
        self.modules = 0
        self.script: str | None = None
        self.last_found: ModuleSpec | None = None
        self.running: list[ModuleSpec] = []  # the modules whose code is running
        self.extension_depth = 0  # of the import of one whose libraries have yet to be noted
        self.note(NOTE_PYTHON, f"{RELEASE} {getattr(sys, '_base_executable', sys.executable)}")
        self.note(NOTE_PYC, pyc_suffix(PYC_KIND[1]))
        self.note(NOTE_BUILD, VERSION)
        self.note(NOTE_STDLIB, STANDARD_LIBRARY)
        self.note(NOTE_PREFIX, sys.prefix)
        self.note(NOTE_PREFIX, sys.base_prefix)
        self.note(NOTE_HOME, full_path(""))
        touch_watcher.start(self.note)

    def note(self, word: str, text: object) -> None:
        if type(text) is not str or (word, text) in self.written or "\0" in text:
            return
        self.written.add((word, text))
        self.note(NOTE_PROCESS, str(unpatched.getpid()))  # It changes with each fork.
        try:
            depth = (word == NOTE_BLOCK and self.extension_depth) or self.depth()
            depth += word == NOTE_MODULE
            line = f"{word} {depth} {text}\0".encode(*FILE_NAME_CODEC)
            call_unless_refused(with_file, self.file(), APPEND, 0o600, write_all, line)
        except UnicodeError:
            pass  # No file has such a name.
        except CallRefused as refusal:
            self.report_loss(refusal.cause())

    def file(self) -> str:
        """Writers share a file, except on Windows, where appending is a seek and then a write."""
        writer = f".{unpatched.getpid()}.{unpatched.get_ident()}" if WINDOWS else ""
        return f"{self.directory}{SEPARATOR}{PYC_KIND[0].hex()}-{PYC_KIND[1]}{writer}.notes"

    def depth(self) -> int:
        self.running = list(filter(is_loading, self.running))
        return len(self.running)

    def report_loss(self, cause: str | None) -> None:
        """Keep `pack create` from making a pack of a part. Removing works on a full disk too."""
        try:
            call_unless_refused(unpatched.unlink, join(self.directory, COMPLETE_MARKER))
        except CallRefused as refusal:
            if type(refusal.args[0]) is FileNotFoundError:  # It is known, or the recording is over.
                return
        complain(f"cannot record this process in {self.directory}: {cause}")

    def code(self, path: str) -> None:
        self.modules += 1
        if touch_watcher.has_new_library or not self.modules % MODULES_PER_LOOK:
            touch_watcher.note_libraries()
            self.extension_depth = 0
        if not compiler_parts.patched():
            self.note(NOTE_MODULE, path)
            spec, self.last_found = self.last_found, None
            if spec is not None and spec.origin == path:
                self.running.append(spec)
            if not has_valid_pyc(path):
                self.note(NOTE_COMPILED, path)
                touch_watcher.source_to_skip = path

    def listing(self, path: str, names: set[str] | None) -> None:
        self.note(NOTE_DIRECTORY, path)

    def package_listing(self, path: str) -> None:
        self.note(NOTE_DIRECTORY, path)

    def search_ended(self, fullname: str, path: list[object], spec: "ModuleSpec") -> None:
        self.last_found = spec
        if type(spec.loader) is ExtensionFileLoader:
            self.note(NOTE_STAT, spec.origin)
            touch_watcher.has_new_library, self.extension_depth = True, self.depth()
        if "." not in fullname and type(path) in (list, tuple):
            script = file_of("__main__")
            if type(script) is str and script is not self.script:
                self.script = script
                self.note(NOTE_HOME, full_path(script).rpartition(SEPARATOR)[0])
            for entry in path:
                if type(entry) is str:
                    listing = listing_of(sys.path_importer_cache.get(entry or full_path("")))
                    self.note(NOTE_PATH_ENTRY, None if listing is None else listing.path)

    def storage_behind(self, cache: CacheDirectory) -> EntryStorage:
        return RecordedEntries(self, cache)


def full_path(path: str) -> str:
    """Return an absolute path, or "" if the working directory is gone."""
    try:
        home = "" if is_absolute(path) else call_unless_refused(unpatched.getcwd)
    except CallRefused:
        return ""
    return join(home, path) if home and path else home or path


class RecordedEntries(EntryStorage):
    """The recording's own cache, from which the pack takes its entries."""

    def __init__(self, recorder: Recorder, cache: CacheDirectory) -> None:
        self.recorder, self.cache, self.writable = recorder, cache, True

    def read(self, key: bytes) -> memoryview | None:
        self.recorder.note(NOTE_ENTRY, key.hex())
        return self.cache.read(key)

    def write(self, key: bytes, body: bytes, source: str | None) -> bool:
        is_written = self.cache.write(key, body, source)
        if not is_written:
            self.recorder.report_loss(self.cache.failure)
        return is_written

    def note_origin(self, key: bytes, file: object) -> None:
        if type(file) is str:  # In full, since the program may change its directory.
            self.recorder.note(NOTE_ORIGIN, f"{key.hex()} {full_path(file)}")

    def accepts_pattern(self, key: bytes, pattern: object) -> bool:
        """Accept what a caller's source spells out. Others may read a pack, and guess the rest."""
        try:
            frame = call_unless_refused(unpatched._getframe)  # noqa: SLF001
            while frame is not None:
                code = call_unless_refused(getattr, frame, "f_code")
                literals = [each for each in code.co_consts if type(each) is type(pattern)]
                if pattern in literals and is_absolute(code.co_filename):  # Else it has no file.
                    self.note_origin(key, code.co_filename)
                    return True
                frame = frame.f_back
        except CallRefused:
            pass
        return False
