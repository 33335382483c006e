"""Where stock keeps a .pyc file, and what is in one."""

import _imp
import marshal
import sys

from fastimport._core.patching.importlib_names import CodeType, external
from fastimport._core.system.unpatched import SEPARATOR, WINDOWS, unpatched


def keeps_bytecode() -> bool:
    return sys.implementation.cache_tag is not None


def pycache_name() -> str:
    return external._PYCACHE


def bytecode_path_for(path: str) -> str:
    """Do cache_from_source(), quickly in the usual case."""
    directory, _, filename = path.rpartition(SEPARATOR)
    if (
        (WINDOWS and not is_below_drive(directory, filename))
        or sys.pycache_prefix is not None
        or sys.flags.optimize
        or not directory
        or directory.endswith(SEPARATOR)
        or not filename.endswith(".py")
        or filename == ".py"
    ):
        return external.cache_from_source(path)
    pycache, suffix = external._PYCACHE, external.BYTECODE_SUFFIXES[0]
    name = f"{filename[:-3]}.{sys.implementation.cache_tag}{suffix}"
    return f"{directory}{SEPARATOR}{pycache}{SEPARATOR}{name}"


def is_below_drive(directory: str, filename: str) -> bool:
    """Say whether stock would keep a Windows path's spelling as it takes it apart and joins it."""
    is_plain = "/" not in directory and "/" not in filename and ":" not in filename
    return is_plain and directory[1:3] == ":\\"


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
