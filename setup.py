"""Build the two extensions from the modules that also serve as the Python fallback.

FASTIMPORT_BUILD takes any of these words, separated by commas:
  strict    fail if the extension does not build
  sanitize  build with AddressSanitizer and UndefinedBehaviorSanitizer
  quick     do not optimise, which builds several times as fast
  portable  leave out the C of csrc/, as on systems other than Linux and Windows
"""

import contextlib
import copy
import io
import os
import re
import shutil
import sys
import threading
from pathlib import Path
from unittest import mock

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

from distutils.command.install_data import install_data  # isort: skip (setuptools provides it)

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))  # Build frontends leave it out.
from join import Joiner, JoinError

ROOTS = {
    "fastimport._native": "fastimport._core.exports",
    "fastimport._native_optional": "fastimport._optional.exports",
}
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # Annotations are for mypy; the C types are in the .pxd.
    "auto_pickle": False,
    "cdivision": True,
    "freethreading_compatible": True,
}

OPTIONS = set(os.environ.get("FASTIMPORT_BUILD", "").lower().replace(",", " ").split())
WORDS = ("strict", "sanitize", "quick", "portable")
if unknown := OPTIONS.difference(WORDS):
    sys.exit(f"FASTIMPORT_BUILD: unknown word {min(unknown)!r}; use {', '.join(WORDS)}")
# A cross build names its target by the suffix.
FOR_WINDOWS = sys.platform == "win32" or os.getenv("SETUPTOOLS_EXT_SUFFIX", "").endswith(".pyd")
C_TWINS = {}  # the modules whose place C takes
C_FILES = {name: [] for name in ROOTS}
if "portable" not in OPTIONS and (FOR_WINDOWS or sys.platform == "linux"):
    C_TWINS["fastimport._core.system.heap"] = "csrc/heap.pxd"
    C_FILES["fastimport._native"] += ["heap.c", "introspection.c"]
    if FOR_WINDOWS:
        C_FILES["fastimport._native"] += ["process_windows.c"]
    else:
        C_TWINS["fastimport._core.system.calls"] = "csrc/syscalls.pxd"
        C_TWINS["fastimport._optional.pack.launch"] = "csrc/launch.pxd"
        C_FILES["fastimport._native"] += ["process_linux.c", "syscalls.c"]
        C_FILES["fastimport._native_optional"] += ["syscalls.c", "launch.c"]
HAS_READER = "fastimport._optional.pack.launch" in C_TWINS
READER = "fastimport._reader"  # a program, which is built and installed as an extension would be


def sharing_only(names):
    """Cython would share all that a .pxd declares between the extensions, which slows a start."""
    from Cython.Compiler.ModuleNode import ModuleNode

    def narrowed(generate):
        def generate_fewer(self, scope, *rest):
            scope = copy.copy(scope)
            scope.var_entries = [each for each in scope.var_entries if each.name in names]
            scope.cfunc_entries = [each for each in scope.cfunc_entries if each.name in names]
            return generate(self, scope, *rest)

        return generate_fewer

    steps = ("function_export_code", "variable_export_code", "variable_import_code_for_module")
    methods = [f"generate_c_{step}" for step in steps]
    return mock.patch.multiple(
        ModuleNode, **{each: narrowed(getattr(ModuleNode, each)) for each in methods}
    )


def use_safe_dict_get(c_file):
    """csrc/cython_hooks.h says why. Each call in our code must be replaced, whatever its form."""
    text = c_file.read_bytes()
    safe = text.replace(b"= __Pyx_PyDict_GetItemDefault(", b"= dict_get(")
    if safe == text or re.search(rb"__Pyx_PyDict_GetItemDefault\w*\((?!PyObject)", safe):
        raise CompileError("this Cython writes dict.get() in a way that setup.py does not know")
    c_file.write_bytes(safe)


class BuildJoined(build_ext):
    one_cython = threading.Lock()

    def build_extensions(self):
        try:
            self.units = Joiner(".", ROOTS, C_TWINS).units
        except JoinError as error:
            sys.exit(f"cannot join the source: {error}")
        Path(self.build_temp, "fastimport").mkdir(parents=True, exist_ok=True)
        Path(self.build_temp, "fastimport/__init__.py").touch()
        for name, unit in self.units.items():
            unit.types.add("setup.py", ['cdef extern from "cython_hooks.h":', "    pass"])
            unit.write(self.joined_path(name))
        self.parallel = len(ROOTS)
        super().build_extensions()

    def joined_path(self, name):
        return Path(self.build_temp, *name.split(".")).with_suffix(".py")

    def get_ext_filename(self, name):
        is_reader = name in (READER, READER.rpartition(".")[2])
        return os.path.join(*name.split(".")) if is_reader else super().get_ext_filename(name)

    def build_reader(self):
        flags = [*FLAGS, "-pthread"]
        objects = self.compiler.compile(["csrc/reader.c"], self.build_temp, extra_postargs=flags)
        self.compiler.link_executable(objects, self.get_ext_fullpath(READER), extra_postargs=flags)

    def build_extension(self, extension):
        if extension.name == READER:
            return self.build_reader()
        with self.one_cython:
            c_file = self.translate(extension.name)
        use_safe_dict_get(c_file)
        extension.sources = [str(c_file)]
        for name in C_FILES[extension.name]:
            # A copy, since both builds would write the same object file.
            copied = shutil.copy(f"csrc/{name}", c_file.with_suffix(f".{name}"))
            extension.sources.append(str(copied))
        super().build_extension(extension)

    def translate(self, name):
        from Cython.Build import cythonize

        path, messages = self.joined_path(name), io.StringIO()
        shared = {name for unit in self.units.values() for name in unit.taken}
        try:
            with contextlib.redirect_stderr(messages), sharing_only(shared):
                [translated] = cythonize(
                    Extension(name, [str(path)]),
                    compiler_directives=DIRECTIVES,
                    include_path=[self.build_temp],
                    force=True,
                )
        finally:
            text = messages.getvalue()
            for each, unit in self.units.items():
                text = unit.with_real_places(text, self.joined_path(each))
            sys.stderr.write(text)
        return Path(translated.sources[0])


class InstallBesidePackage(install_data):
    """Put the .pth file where site reads it."""

    def finalize_options(self):
        self.set_undefined_options("install", ("install_lib", "install_dir"))
        super().finalize_options()


class DistributionWithData(Distribution):
    has_data = Distribution.has_data_files  # the name that editable installs look for


if "sanitize" in OPTIONS:
    FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-fno-wrapv", "-g"]
elif sys.platform == "win32":
    FLAGS = []
else:
    FLAGS = ["-O0" if "quick" in OPTIONS else "-O2", "-g0", "-fvisibility=hidden"]

setup(
    ext_modules=[
        Extension(
            name,
            sources=[],
            include_dirs=["csrc"],
            # Compressed strings would import zlib.
            define_macros=[("CYTHON_COMPRESS_STRINGS", "0"), ("CYTHON_CLINE_IN_TRACEBACK", "0")]
            + [("SECOND_EXTENSION", "1")] * name.endswith("_optional"),
            libraries=["ntdll"] * FOR_WINDOWS,
            extra_compile_args=FLAGS,
            extra_link_args=FLAGS,
            optional="strict" not in OPTIONS,
        )
        for name in [*ROOTS, *[READER] * HAS_READER]
    ],
    distclass=DistributionWithData,
    data_files=["fastimport.pth"],
    cmdclass={"build_ext": BuildJoined, "install_data": InstallBesidePackage},
)
