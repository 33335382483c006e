from importlib import machinery
from importlib.abc import Loader
from types import CodeType as CodeType
from types import FunctionType as FunctionType
from types import ModuleType as ModuleType
from typing import Any, ClassVar, TypeAlias
from weakref import ref
from zipimport import zipimporter as zipimporter

LoaderClass: TypeAlias = type[machinery.SourceFileLoader]
LoaderDetails: TypeAlias = tuple[tuple[LoaderClass, list[str]], ...]

class ModuleSpec(machinery.ModuleSpec):
    _set_fileattr: bool

class FileFinder(machinery.FileFinder):
    _loaders: list[tuple[str, LoaderClass]]
    _path_cache: set[str]
    _path_mtime: float
    def _fill_cache(self) -> None: ...

class PathFinder(machinery.PathFinder):
    @classmethod
    def _path_importer_cache(cls, path: str) -> Any: ...
    @classmethod
    def _legacy_get_spec(cls, fullname: str, finder: object) -> machinery.ModuleSpec: ...

class NamespacePath:
    _epoch: ClassVar[int]
    def _recalculate(self) -> list[str]: ...

ExtensionFileLoader = machinery.ExtensionFileLoader
SourceLoader: type[Loader]
SourceFileLoader = machinery.SourceFileLoader

class _Bootstrap(ModuleType):
    ModuleSpec: type[ModuleSpec]
    _module_locks: dict[str, ref[Any]]

class _External(ModuleType):
    SourcelessFileLoader: type
    MAGIC_NUMBER: bytes
    BYTECODE_SUFFIXES: list[str]
    _PYCACHE: str
    def cache_from_source(self, path: str) -> str: ...
    def _path_join(self, *parts: str) -> str: ...
    def _path_isabs(self, path: str) -> bool: ...
    def _relax_case(self) -> bool: ...

bootstrap: _Bootstrap
external: _External
missing_names: list[str]
MAGIC_NUMBER: bytes
FOLDS_CASE: bool
FROZEN_CODE: CodeType
STANDARD_LIBRARY: str | None
LANDMARK: str
