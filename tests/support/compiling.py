"""Building small C programs and extensions against this Python."""

import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.venvs import run

LIBPYTHON = Path(sys.base_prefix, f"lib/libpython{sysconfig.get_config_var('LDVERSION')}.so")
needs_libpython = pytest.mark.skipif(not LIBPYTHON.exists(), reason="needs a shared libpython")


def compile_c(source, output, *options):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    run("cc", f"-I{sysconfig.get_path('include')}", source, "-o", output, *options)
    return output


def compile_embedder(text, output):
    source = output.with_suffix(".c")
    source.write_text(text)
    return compile_c(source, output, LIBPYTHON, f"-Wl,-rpath,{LIBPYTHON.parent}")
