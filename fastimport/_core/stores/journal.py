"""What a process tells `fastimport pack create`, which reads the files themselves afterwards."""

import sys

from fastimport._core.parsing import complain
from fastimport._core.stock.finders import is_absolute, join
from fastimport._core.stock.modules import file_of
from fastimport._core.stock.names import STANDARD_LIBRARY
from fastimport._core.stores.identity import PYC_KIND, RELEASE, VERSION
from fastimport._core.system.borrowed import FILE_NAME_CODEC, SEPARATOR, Refused, attempt, system
from fastimport._core.system.files import APPEND, with_file, write_all

RECORDING_VARIABLE = "FASTIMPORT_RECORDING"
WHOLE_MARK = "whole"  # a file that is removed when something goes unrecorded
# A note is one of these words, a space, its text and a NUL.
NOTE_PYTHON = "python"  # the release and the executable
NOTE_PROCESS = "process"
NOTE_BUILD = "build"  # sys.version
NOTE_STDLIB = "stdlib"
NOTE_PYC = "pyc"  # how the name of a .pyc file ends
NOTE_PATH_ENTRY = "path"  # a directory on sys.path
NOTE_DIRECTORY = "directory"
NOTE_MODULE = "module"
NOTE_METADATA = "metadata"  # a file that importlib.metadata looked for
NOTE_ENTRY = "entry"  # the key of an entry in the cache
NOTE_ORIGIN = "origin"  # an entry's key, and a file whose text may show in that entry
NOTE_MISSING = "missing"  # a name that was not found
NOTE_SCRIPT = "script"  # the file of __main__


class Journal:
    """Each note is written at once, since a process may be killed, or leave through exec."""

    def __init__(self) -> None:
        self.on = False
        self.files: list[str] = []
        self.written: set[tuple[str, str]] = set()

    def open(self, directory: str) -> None:
        """Write to the file for this kind of interpreter."""
        self.files.append(f"{directory}{SEPARATOR}{PYC_KIND[0].hex()}-{PYC_KIND[1]}.journal")
        self.on = True
        self.note(NOTE_PYTHON, f"{RELEASE} {getattr(sys, '_base_executable', sys.executable)}")
        level = f".opt-{PYC_KIND[1]}" if PYC_KIND[1] else ""
        self.note(NOTE_PYC, f".{sys.implementation.cache_tag}{level}.pyc")
        self.note(NOTE_BUILD, VERSION)
        self.note(NOTE_STDLIB, STANDARD_LIBRARY)

    def note(self, word: str, text: object) -> None:
        if self.on and type(text) is str and "\0" not in text:
            self.write(NOTE_PROCESS, str(system.getpid()))  # It changes with each fork.
            self.write(word, text)

    def write(self, word: str, text: str) -> None:
        if (word, text) not in self.written:
            self.written.add((word, text))
            try:
                line = f"{word} {text}\0".encode(*FILE_NAME_CODEC)
                attempt(with_file, self.files[0], APPEND, 0o600, write_all, line)
            except UnicodeError:
                pass  # No file has such a name.
            except Refused as refusal:
                self.report_loss(refusal)

    def report_loss(self, refusal: Refused) -> None:
        """Keep `pack create` from making a pack of a part. Removing works on a full disk too."""
        if self.on and type(refusal.args[0]) is not FileNotFoundError:  # Or the recording is over.
            directory = self.files[0].rpartition(SEPARATOR)[0]
            complain(f"cannot record this process in {directory}: {refusal.cause()}")
            try:
                attempt(system.unlink, join(directory, WHOLE_MARK))
            except Refused:
                pass

    def note_origin(self, key: bytes, file: object) -> None:
        if self.on and type(file) is str:
            try:  # The program may change its directory.
                path = file if is_absolute(file) else join(attempt(system.getcwd), file)
            except Refused:
                path = ""
            self.note(NOTE_ORIGIN, f"{key.hex()} {path}")

    def note_missing(self, name: str) -> None:
        if self.on:
            self.note(NOTE_MISSING, name)
            self.note(NOTE_SCRIPT, file_of("__main__"))


journal = Journal()
