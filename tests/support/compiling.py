"""Building small C programs and extensions against this Python."""

import os
import shutil
import sys
import sysconfig
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

from tests.support.venvs import run

LIBPYTHON = Path(sys.base_prefix, f"lib/libpython{sysconfig.get_config_var('LDVERSION')}.so")
needs_libpython = pytest.mark.skipif(not LIBPYTHON.exists(), reason="needs a shared libpython")


def compile_c(source, output, *options):
    compiler = os.environ.get("CC", "cc")
    if not shutil.which(compiler):
        pytest.skip("needs a C compiler")
    run(compiler, f"-I{sysconfig.get_path('include')}", source, "-o", output, *options)
    return output


def compile_extension(source, stem):
    options = {
        "win32": ["-DMS_WIN64", Path(sys.base_prefix, "python{}{}.dll".format(*sys.version_info))],
        "darwin": ["-undefined", "dynamic_lookup"],
    }.get(sys.platform, ["-fPIC"])
    return compile_c(source, f"{stem}{EXTENSION_SUFFIXES[0]}", "-shared", *options)


def compile_embedder(text, output):
    source = output.with_suffix(".c")
    source.write_text(text)
    return compile_c(source, output, LIBPYTHON, f"-Wl,-rpath,{LIBPYTHON.parent}")
