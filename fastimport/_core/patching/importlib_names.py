"""importlib's modules and classes. importlib_names.pyi says what fastimport expects of them."""

import _frozen_importlib
import _frozen_importlib_external
import sys
import zipimport

bootstrap = _frozen_importlib
external = _frozen_importlib_external

missing_names = []


def private_name(owner, name):
    """Return a name that importlib does not promise. Without it, we never switch on."""
    if not hasattr(owner, name):
        missing_names.append(name)
    return getattr(owner, name, None)


ModuleSpec = bootstrap.ModuleSpec
FileFinder = external.FileFinder
PathFinder = external.PathFinder
ExtensionFileLoader = external.ExtensionFileLoader
SourceLoader = external.SourceLoader
SourceFileLoader = external.SourceFileLoader
NamespacePath = private_name(external, "_NamespacePath")
zipimporter = zipimport.zipimporter
private_name(NamespacePath, "_epoch")
private_name(NamespacePath, "_recalculate")
private_name(external, "_PYCACHE")
private_name(bootstrap, "_module_locks")

MAGIC_NUMBER = external.MAGIC_NUMBER
FOLDS_CASE = sys.platform.startswith(private_name(external, "_CASE_INSENSITIVE_PLATFORMS") or ())

ModuleType = type(sys)
FunctionType = type(zipimporter.get_filename)
FROZEN_CODE = zipimporter.get_filename.__code__
CodeType = type(FROZEN_CODE)

STANDARD_LIBRARY = getattr(sys, "_stdlib_dir", None)
LANDMARK = "os.py"  # by which CPython knows that directory
