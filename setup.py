"""Build fastimport._native from the modules that also serve as the Python fallback.

FASTIMPORT_BUILD takes any of these words, separated by commas:
  strict    fail if the extension does not build
  sanitize  build with AddressSanitizer and UndefinedBehaviorSanitizer
  portable  leave out csrc/syscalls.c, as on systems other than Linux
"""

import os
import re
import sys
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

from distutils.command.install_data import install_data  # isort: skip (setuptools provides it)

# In order of dependence. They become one extension, since each file costs time at start-up.
HOT_PATH = [
    *("_system", "_stock", "_syscalls", "_state", "_listing", "_finder", "_search", "_cache"),
    *("_compiling", "_loading", "_metadata", "_activation", "_settings", "_api"),
]
IMPORT_WITHIN_HOT_PATH = re.compile(
    rf"^from fastimport\.({'|'.join(HOT_PATH)}) import (\([^)]*\)|.*)$", re.MULTILINE
)
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # Annotations are for mypy; the C types are in the .pxd.
    "auto_pickle": False,
    "cdivision": True,
    "freethreading_compatible": True,
}

OPTIONS = set(os.environ.get("FASTIMPORT_BUILD", "").lower().replace(",", " ").split())
if unknown := OPTIONS - {"strict", "sanitize", "portable"}:
    sys.exit(f"FASTIMPORT_BUILD: unknown word {min(unknown)!r}; use strict, sanitize or portable")
USE_C_SYSCALLS = sys.platform == "linux" and "portable" not in OPTIONS


def write_unit(directory):
    """Join the hot path into one source file with its .pxd, and return its path."""
    modules = [name for name in HOT_PATH if not (name == "_syscalls" and USE_C_SYSCALLS)]
    source = "\n".join(Path(f"fastimport/{name}.py").read_text("utf-8") for name in modules)
    types = Path("fastimport/_native.pxd").read_text("utf-8")
    types += 'cdef extern from "cython_hooks.h":\n    pass\n'
    if USE_C_SYSCALLS:
        types += Path("csrc/syscalls.pxd").read_text("utf-8")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "__init__.py").touch()
    (directory / "_native.pxd").write_text(types, "utf-8")
    (directory / "_native.py").write_text(IMPORT_WITHIN_HOT_PATH.sub("", source), "utf-8")
    return directory / "_native.py"


class BuildHotPath(build_ext):
    def build_extension(self, extension):
        from Cython.Build import cythonize

        unit = write_unit(Path(self.build_temp, "fastimport"))
        [translated] = cythonize(
            Extension(extension.name, [str(unit)]),
            compiler_directives=DIRECTIVES,
            include_path=[self.build_temp],
            force=True,
        )
        extension.sources = translated.sources + ["csrc/syscalls.c"] * USE_C_SYSCALLS
        super().build_extension(extension)


class InstallBesidePackage(install_data):
    """Put the .pth file where site reads it."""

    def finalize_options(self):
        self.set_undefined_options("install", ("install_lib", "install_dir"))
        super().finalize_options()


class DistributionWithData(Distribution):
    has_data = Distribution.has_data_files  # the name that editable installs look for


if "sanitize" in OPTIONS:
    FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-fno-wrapv", "-g"]
else:
    FLAGS = [] if sys.platform == "win32" else ["-O2", "-g0", "-fvisibility=hidden"]

setup(
    ext_modules=[
        Extension(
            "fastimport._native",
            sources=[],
            include_dirs=["csrc"],
            # Compressed strings would import zlib.
            define_macros=[("CYTHON_COMPRESS_STRINGS", "0"), ("CYTHON_CLINE_IN_TRACEBACK", "0")],
            extra_compile_args=FLAGS,
            extra_link_args=FLAGS,
            optional="strict" not in OPTIONS,
        )
    ],
    distclass=DistributionWithData,
    data_files=["fastimport.pth"],
    cmdclass={"build_ext": BuildHotPath, "install_data": InstallBesidePackage},
)
