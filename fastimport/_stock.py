"""What fastimport knows about the stock importer: its private names, and their versions."""

import _frozen_importlib
import _frozen_importlib_external
import builtins
import sys
import zipimport

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

bootstrap: "Any" = _frozen_importlib
external: "Any" = _frozen_importlib_external
system: "Any" = sys.modules["nt" if sys.platform == "win32" else "posix"]

FileFinder: "Any" = external.FileFinder
PathFinder: "Any" = external.PathFinder
SourceLoader: "Any" = external.SourceLoader
SourceFileLoader: "Any" = external.SourceFileLoader
NamespacePath: "Any" = external._NamespacePath
zipimporter = zipimport.zipimporter

WINDOWS = sys.platform == "win32"
SEPARATOR: str = external.path_sep
FOLDS_CASE = sys.platform.startswith(external._CASE_INSENSITIVE_PLATFORMS)
HAS_LEGACY_FINDERS = sys.version_info < (3, 12)
SUPPORTED = sys.implementation.name == "cpython" and (3, 11) <= sys.version_info < (3, 16)

FunctionType = type(bootstrap._call_with_frames_removed)
CodeType = type(bootstrap._call_with_frames_removed.__code__)
BuiltinType = type(len)

# Importer code changes even in patch releases and distributors' builds. These are the names
# that the functions we restate use in 3.11 to 3.15: a new name means a rule we do not know.
KNOWN_NAMES = {
    "FileFinder.find_spec": """
        rpartition _path_stat path _os getcwd st_mtime OSError _path_mtime _fill_cache lower
        _relax_case _relaxed_path_cache _path_cache _path_join _loaders _path_isfile _get_spec
        _path_isdir ValueError _bootstrap _verbose_message ModuleSpec submodule_search_locations
    """,
    "FileFinder.__init__": """
        extend _loaders _os getcwd path _path_isabs _path_abspath _path_join _path_mtime set
        _path_cache _relaxed_path_cache
    """,
    "FileFinder._fill_cache": """
        path _os listdir getcwd FileNotFoundError PermissionError NotADirectoryError sys platform
        startswith set _path_cache partition format lower add _CASE_INSENSITIVE_PLATFORMS
        _relaxed_path_cache
    """,
    "FileFinder._get_spec": "spec_from_file_location",
    "PathFinder._get_spec": """
        isinstance str _path_importer_cache hasattr find_spec _legacy_get_spec loader extend
        submodule_search_locations ImportError _bootstrap ModuleSpec
    """,
    "PathFinder._path_importer_cache": """
        _os getcwd FileNotFoundError PermissionError sys path_importer_cache KeyError _path_hooks
    """,
    "SourceLoader.get_code": """
        get_filename cache_from_source path_stats int get_data _classify_pyc memoryview _imp len
        check_hash_based_pycs source_hash _RAW_MAGIC_NUMBER pyc_magic_number_token EOFError sys
        _validate_hash_pyc _validate_timestamp_pyc _bootstrap _verbose_message _compile_bytecode
        ImportError OSError NotImplementedError source_to_code dont_write_bytecode
        _code_to_hash_pyc _code_to_timestamp_pyc _cache_bytecode
    """,
    "SourceLoader.source_to_code": "_bootstrap _call_with_frames_removed compile",
    "cache_from_source": """
        _warnings warn DeprecationWarning TypeError _os fspath _path_split rpartition sys join
        implementation cache_tag NotImplementedError flags optimize str isalnum ValueError format
        _OPT BYTECODE_SUFFIXES pycache_prefix _path_isabs _path_abspath _path_join getcwd lstrip
        path_separators _PYCACHE
    """,
    "spec_from_file_location": """
        hasattr get_filename ImportError _os fspath _path_abspath _path_isabs _path_join getcwd
        OSError _bootstrap ModuleSpec _set_fileattr _get_supported_file_loaders endswith tuple
        loader _POPULATE is_package submodule_search_locations _path_split append
    """,
}


def join(directory: str, name: str) -> str:
    """Join as importlib does."""
    if WINDOWS:
        return external._path_join(directory, name)
    if directory[-1] == "/":
        directory = directory.rstrip("/")
    return f"{directory}/{name}"


def is_absolute(path: str) -> bool:
    return external._path_isabs(path) if WINDOWS else path.startswith("/")


def bare(value: "Any") -> "Any":
    """Return the function behind a class method or a static method."""
    return value.__func__ if type(value) is classmethod or type(value) is staticmethod else value


def is_stock(value: "Any", name: str) -> bool:
    """Say whether *value* is what CPython itself defines as *name*, in a form that we know."""
    if type(value) is BuiltinType:
        return value.__name__ == name
    if type(value) is not FunctionType:
        return value is system or (type(value) is type(sys) and value is sys.modules.get(name))
    home = value.__globals__
    if home is not external.__dict__ and home is not bootstrap.__dict__:
        return home is zipimport.__dict__ and value.__name__ == name
    known = KNOWN_NAMES.get(value.__qualname__)
    if known is not None:
        for used in value.__code__.co_names:
            if used not in known:  # As a substring: splitting would add a tenth to our start.
                return False
    return value.__name__ == name


def default_hook_details(hook: "Any") -> "tuple[Any, ...] | None":
    """Return the loader details of a hook made by FileFinder.path_hook(), else None."""
    if type(hook) is not FunctionType or not is_stock(hook, "path_hook_for_FileFinder"):
        return None
    finder_class, details = hook.__closure__
    return details.cell_contents if finder_class.cell_contents is FileFinder else None


class Watch:
    """Parts of the importer that some code of ours bypasses, and so must not be patched."""

    def __init__(self, *groups: "tuple[Any, str]") -> None:
        self.groups = groups  # each an owner and its attributes' names
        self.own: list[tuple[Any, str, object]] = []
        self.expected: list[tuple[Any, str, object]] = []
        self.inherited: list[tuple[Any, str]] = []  # Nobody may define these on the way.

    def also_expect(self, owner: "Any", name: str) -> None:
        """Watch an attribute of our own, which others can patch just as well."""
        self.own.append((vars(owner), name, vars(owner)[name]))

    def start(self) -> None:
        expected, inherited = self.own[:], []
        for owner, names in self.groups:
            scopes = owner.__mro__ if type(owner) is type else (owner, builtins)
            namespaces = [scope.__dict__ for scope in scopes]
            for name in map(sys.intern, names.split()):  # Interned names are looked up sooner.
                for namespace in namespaces:
                    if name in namespace:
                        break
                    inherited.append((namespace, name))
                # No attribute is ever the watch itself, so a part patched by now stays patched.
                value = namespace.get(name)
                expected.append((namespace, name, value if is_stock(bare(value), name) else self))
        self.expected[:], self.inherited[:] = expected, inherited

    def patched(self) -> str | None:
        """Name a part that is not stock now, if there is one."""
        try:
            for namespace, name, value in self.expected:
                if namespace[name] is not value:
                    return name
        except KeyError:
            return name
        for namespace, name in self.inherited:
            if name in namespace:
                return name
        return None


finder_parts = Watch(
    (FileFinder, "find_spec _get_spec _fill_cache"),
    (PathFinder, "_path_importer_cache"),
    (external, "_os _path_stat _path_isfile _path_isdir _path_is_mode_type _path_join"),
    (external, "_relax_case spec_from_file_location"),
    (bootstrap, "_verbose_message"),
    (system, "stat listdir"),
)
hook_parts = Watch((PathFinder, "_path_hooks"), (zipimporter, "__init__"), (FileFinder, "__init__"))
loader_parts = Watch(
    (SourceFileLoader, "get_filename get_data path_stats"),
    (external, "_os _io _imp marshal cache_from_source _path_stat _path_join _path_split"),
    (external, "_classify_pyc _validate_timestamp_pyc _compile_bytecode"),
    (bootstrap, "_verbose_message"),
    (system, "stat"),
)
compiler_parts = Watch(
    (SourceFileLoader, "source_to_code"),
    (bootstrap, "_call_with_frames_removed"),
    (external, "compile"),
)
