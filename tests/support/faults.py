"""Making system calls fail for the rest of a process's life, with a seccomp filter."""

import ctypes
import os
import platform
import struct
from pathlib import Path

NUMBERS = {
    "x86_64": {"stat": (4, 5, 6, 262, 332), "open": (2, 257), "list": (217,), "access": (21, 269)},
    "aarch64": {"stat": (79, 80, 291), "open": (56,), "list": (61,), "access": (48,)},
}
AVAILABLE = platform.system() == "Linux" and platform.machine() in NUMBERS
AVAILABLE &= "QEMU_LD_PREFIX" not in os.environ  # qemu-user takes no filter.
# Lets a child process import this package, without shadowing the installed fastimport.
IMPORTABLE = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})\n"
KILL = 0x80000000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 22, 38


def fail(*kinds, error=None):
    """Have these kinds of call return *error*, or without one, kill the process."""
    load_number, skip_unless, give, allow = 0x20, 0x15, 0x06, 0x7FFF0000
    program = [(load_number, 0, 0, 0)]
    for kind in kinds:
        for number in NUMBERS[platform.machine()][kind]:
            program += [
                (skip_unless, 0, 1, number),
                (give, 0, 0, 0x50000 | error if error else KILL),
            ]
    program.append((give, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    assert prctl(PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0)) == 0
    assert prctl(PR_SET_SECCOMP, word(2), header) == 0
