"""Where stock keeps a .pyc file, and what is in one."""

import _imp
import marshal
import sys

from fastimport._core.patching.importlib_names import CodeType, external
from fastimport._core.system.unpatched import WINDOWS, unpatched


def keeps_bytecode() -> bool:
    return sys.implementation.cache_tag is not None


def pycache_name() -> str:
    return external._PYCACHE


def bytecode_path_for(path: str) -> str:
    """Do cache_from_source(), quickly in the usual case."""
    directory, _, filename = path.rpartition("/")
    if (
        WINDOWS
        or sys.pycache_prefix is not None
        or sys.flags.optimize
        or not directory
        or directory.endswith("/")
        or not filename.endswith(".py")
        or filename == ".py"
    ):
        return external.cache_from_source(path)
    pycache, suffix = external._PYCACHE, external.BYTECODE_SUFFIXES[0]
    return f"{directory}/{pycache}/{filename[:-3]}.{sys.implementation.cache_tag}{suffix}"


def is_current(bytecode: bytes, stamp: bytes) -> bool:
    """Say whether a .pyc is for this interpreter, and for a source with this mtime and size."""
    return bytecode[:16] == external.MAGIC_NUMBER + b"\0\0\0\0" + stamp


def is_hash_based(bytecode: bytes) -> bool:
    return bytecode[:4] == external.MAGIC_NUMBER and bytecode[4:8] != b"\0\0\0\0"


def code_in(bytecode: bytes, fullname: str, bytecode_path: str, source_path: str) -> CodeType:
    code = marshal.loads(memoryview(bytecode)[16:])
    if type(code) is not CodeType:
        message = f"Non-code object in {bytecode_path!r}"
        raise ImportError(message, name=fullname, path=bytecode_path)
    _imp._fix_co_filename(code, source_path)  # type: ignore[attr-defined]
    return code


def relocate(code: CodeType, filename: str) -> None:
    """Give code today's file name, where stock would have compiled it."""
    unpatched._fix_co_filename(code, filename)
