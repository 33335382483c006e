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
    options = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else ["-fPIC"]
    if sys.platform == "win32":
        library = Path(sys.base_prefix, f"python{sys.winver.replace('.', '')}.dll")
        options = ["-DMS_WIN64", library] + ["-DPy_GIL_DISABLED"] * sys.winver.endswith("t")
    return compile_c(source, f"{stem}{EXTENSION_SUFFIXES[0]}", "-shared", *options)


def compile_embedder(text, output):
    source = output.with_suffix(".c")
    source.write_text(text)
    return compile_c(source, output, LIBPYTHON, f"-Wl,-rpath,{LIBPYTHON.parent}")
