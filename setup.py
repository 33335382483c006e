"""Build fastimport._native from the modules that also serve as the Python fallback.

FASTIMPORT_BUILD takes any of these words, separated by commas:
  strict    fail if the extension does not build
  sanitize  build with AddressSanitizer and UndefinedBehaviorSanitizer
  portable  leave out csrc/syscalls.c, as on systems other than Linux
"""

import contextlib
import io
import os
import re
import sys
from pathlib import Path
from unittest import mock

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

from distutils.command.install_data import install_data  # isort: skip (setuptools provides it)

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))  # Build frontends leave it out.
from join import JoinError, Unit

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


def without_exports():
    """Cython would offer all that a .pxd declares to other modules, at a cost on each start."""
    from Cython.Compiler.ModuleNode import ModuleNode

    names = ("generate_c_function_export_code", "generate_c_variable_export_code")
    return mock.patch.multiple(ModuleNode, **dict.fromkeys(names, mock.DEFAULT))


def use_safe_dict_get(c_file):
    """csrc/cython_hooks.h says why. Each call in our code must be replaced, whatever its form."""
    text = c_file.read_bytes()
    safe = text.replace(b"= __Pyx_PyDict_GetItemDefault(", b"= dict_get(")
    if safe == text or re.search(rb"__Pyx_PyDict_GetItemDefault\w*\((?!PyObject)", safe):
        raise CompileError("this Cython writes dict.get() in a way that setup.py does not know")
    c_file.write_bytes(safe)


class BuildCore(build_ext):
    def build_extension(self, extension):
        from Cython.Build import cythonize

        in_c = {"fastimport._core.system.calls": "csrc/syscalls.pxd"} if USE_C_SYSCALLS else {}
        try:
            unit = Unit(".", "fastimport._core", in_c)
        except JoinError as error:
            sys.exit(f"cannot join the core: {error}")
        unit.types.add("setup.py", ['cdef extern from "cython_hooks.h":', "    pass"])
        path = Path(self.build_temp, "fastimport/_native.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("__init__.py").touch()
        unit.write(path)
        messages = io.StringIO()
        try:
            with contextlib.redirect_stderr(messages), without_exports():
                [translated] = cythonize(
                    Extension(extension.name, [str(path)]),
                    compiler_directives=DIRECTIVES,
                    include_path=[self.build_temp],
                    force=True,
                )
        finally:
            sys.stderr.write(unit.with_real_places(messages.getvalue(), path))
        use_safe_dict_get(Path(translated.sources[0]))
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
    cmdclass={"build_ext": BuildCore, "install_data": InstallBesidePackage},
)
