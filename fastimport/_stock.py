"""What fastimport knows about the stock importer: its private names, and their versions."""

import _frozen_importlib
import _frozen_importlib_external
import builtins
import sys
import zipimport

from fastimport._system import WINDOWS, BuiltinType, posix, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

bootstrap: "Any" = _frozen_importlib
external: "Any" = _frozen_importlib_external

missing: list[str] = []  # names that this importer lacks


def private(owner: object, name: str) -> "Any":
    """Return a name that importlib does not promise. Without it, we never switch on."""
    if not hasattr(owner, name):
        missing.append(name)
    return getattr(owner, name, None)


FileFinder: "Any" = external.FileFinder
PathFinder: "Any" = external.PathFinder
SourceLoader: "Any" = external.SourceLoader
SourceFileLoader: "Any" = external.SourceFileLoader
NamespacePath = private(external, "_NamespacePath")
zipimporter = zipimport.zipimporter
private(NamespacePath, "_epoch")
private(NamespacePath, "_recalculate")
private(external, "_PYCACHE")

FOLDS_CASE = sys.platform.startswith(private(external, "_CASE_INSENSITIVE_PLATFORMS") or ())
HAS_LEGACY_FINDERS = sys.version_info < (3, 12)
SUPPORTED = sys.implementation.name == "cpython" and (3, 11) <= sys.version_info < (3, 16)

FunctionType = type(zipimporter.get_filename)
CodeType = type(zipimporter.get_filename.__code__)

# Importer code changes even in patch releases and distributors' builds. These are all the
# functions that we restate or bypass, with the names that they use in 3.11 to 3.15. A new name
# means a rule that we do not know.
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
    "path_hook_for_FileFinder": "_path_isdir ImportError",
    "PathFinder._get_spec": """
        isinstance str _path_importer_cache hasattr find_spec _legacy_get_spec loader extend
        submodule_search_locations ImportError _bootstrap ModuleSpec
    """,
    "PathFinder._path_hooks": "sys path_hooks _warnings warn ImportWarning ImportError",
    "PathFinder._path_importer_cache": """
        _os getcwd FileNotFoundError PermissionError sys path_importer_cache KeyError _path_hooks
    """,
    "PathFinder.find_distributions": "importlib.metadata MetadataPathFinder find_distributions",
    "zipimporter.__init__": """
        isinstance str TypeError type ZipImportError alt_path_sep replace path_sep _path_stat
        _bootstrap_external st_mode OSError ValueError _path_split append _zip_directory_cache
        _read_directory archive _path_join prefix KeyError _files
    """,
    "spec_from_file_location": """
        hasattr get_filename ImportError _os fspath _path_abspath _path_isabs _path_join getcwd
        OSError _bootstrap ModuleSpec _set_fileattr _get_supported_file_loaders endswith tuple
        loader _POPULATE is_package submodule_search_locations _path_split append
    """,
    "SourceLoader.get_code": """
        get_filename cache_from_source path_stats int get_data _classify_pyc memoryview _imp len
        check_hash_based_pycs source_hash _RAW_MAGIC_NUMBER pyc_magic_number_token EOFError sys
        _validate_hash_pyc _validate_timestamp_pyc _bootstrap _verbose_message _compile_bytecode
        ImportError OSError NotImplementedError source_to_code dont_write_bytecode
        _code_to_hash_pyc _code_to_timestamp_pyc _cache_bytecode
    """,
    "SourceLoader.source_to_code": "_bootstrap _call_with_frames_removed compile",
    "FileLoader.get_filename": "name ImportError",  # those of the wrapper around it
    "FileLoader.get_data": """
        isinstance SourceLoader SourcelessFileLoader ExtensionFileLoader _io open_code str read
        FileIO
    """,
    "SourceFileLoader.path_stats": "_path_stat st_mtime st_size",
    "cache_from_source": """
        _warnings warn DeprecationWarning TypeError _os fspath _path_split rpartition sys join
        implementation cache_tag NotImplementedError flags optimize str isalnum ValueError format
        _OPT BYTECODE_SUFFIXES pycache_prefix _path_isabs _path_abspath _path_join getcwd lstrip
        path_separators _PYCACHE
    """,
    "_get_cached": """
        endswith tuple SOURCE_SUFFIXES cache_from_source NotImplementedError BYTECODE_SUFFIXES
    """,
    "_classify_pyc": """
        MAGIC_NUMBER _bootstrap _verbose_message ImportError len EOFError _unpack_uint32
    """,
    "_validate_timestamp_pyc": "_unpack_uint32 _bootstrap _verbose_message ImportError",
    "_compile_bytecode": """
        marshal loads isinstance _code_type _bootstrap _verbose_message _imp _fix_co_filename
        ImportError format
    """,
    "_path_stat": "_os stat",
    "_path_isfile": "_path_is_mode_type",
    "_path_isdir": "_os getcwd _path_is_mode_type",
    "_path_is_mode_type": "_path_stat OSError st_mode",
    "_path_join": "path_sep join rstrip path_separators",
    "_path_split": "max path_separators",
    "_relax_case": "",
    "_verbose_message": "sys flags verbose startswith print format stderr",
    "_call_with_frames_removed": "",
}
if WINDOWS:  # We call it there.
    KNOWN_NAMES["_path_join"] += """
        len map _os _path_splitroot startswith endswith path_sep_tuple casefold append
    """
if FOLDS_CASE:
    KNOWN_NAMES["_relax_case"] = "sys flags ignore_environment _os environ"


def join(directory: str, name: str) -> str:
    """Join as importlib does."""
    if WINDOWS:
        return external._path_join(directory, name)
    if directory[-1] == "/":
        directory = directory.rstrip("/")
    return f"{directory}/{name}"


def is_absolute(path: str) -> bool:
    return external._path_isabs(path) if WINDOWS else path.startswith("/")


class Method:
    """Makes a compiled function pass for a Python one, which mock's autospec needs to bind it."""

    def __init__(self, function: "Any") -> None:
        self.function = function

    def __get__(self, instance: object, owner: object) -> "Any":
        return self if instance is None else self.function.__get__(instance, owner)

    def __call__(self, *args: object, **kwargs: object) -> "Any":
        return self.function(*args, **kwargs)

    def __getattribute__(self, name: str) -> "Any":
        if name == "__class__":
            return FunctionType
        return (
            object.__getattribute__(self, name)
            if name == "function"
            else getattr(self.function, name)
        )


def bare(value: "Any") -> "Any":
    """Return the function behind a class method or a static method."""
    return value.__func__ if type(value) is classmethod or type(value) is staticmethod else value


def is_stock(value: "Any", name: str) -> bool:
    """Say whether *value* is what CPython itself defines as *name*, in a form that we know."""
    if type(value) is BuiltinType:
        return value.__name__ == name
    if type(value) is not FunctionType:
        return value is posix or (type(value) is type(sys) and value is sys.modules.get(name))
    home = value.__globals__
    known = KNOWN_NAMES.get(value.__qualname__.rpartition(">.")[2])
    return (
        (home is external.__dict__ or home is bootstrap.__dict__ or home is zipimport.__dict__)
        and value.__name__ == name
        and known is not None
        and set(known.split()).issuperset(value.__code__.co_names)
    )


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
        self.expected: list[tuple[Any, str, object]] = []
        self.inherited: list[tuple[Any, str]] = []  # Nobody may define these on the way.
        self.early: list[tuple[Any, str, object]] = []  # a patch that came before we looked
        self.started = False

    def also_expect(self, owner: "Any", name: str) -> None:
        """Watch an attribute of our own, which others can patch just as well."""
        self.expected.append((vars(owner), name, vars(owner)[name]))

    def start(self) -> str | None:
        """Note the originals, or name a part that is not one."""
        for namespace, name, value in self.early[:]:
            if namespace.get(name) is value and not is_stock(bare(value), name):
                return name
        expected, inherited = [], []
        for owner, names in self.groups:
            scopes = owner.__mro__ if type(owner) is type else (owner, builtins)
            for name in map(system.intern, names.split()):  # Interned names are looked up sooner.
                for scope in scopes:
                    namespace = scope.__dict__
                    if name in namespace:
                        break
                    inherited.append((namespace, name))
                value = namespace.get(name)
                if not is_stock(bare(value), name):
                    self.early[:] = [(namespace, name, value)]
                    return name
                expected.append((namespace, name, value))
        self.expected.extend(expected)
        self.inherited.extend(inherited)
        self.started = True
        return None

    def patched(self) -> str | None:
        """Name a part that is not stock now, if there is one."""
        if not self.started:
            return self.start()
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
    (posix, "stat listdir"),
)
hook_parts = Watch((PathFinder, "_path_hooks"), (zipimporter, "__init__"), (FileFinder, "__init__"))
loader_parts = Watch(
    (SourceFileLoader, "get_filename get_data path_stats"),
    (external, "_os _io _imp marshal cache_from_source _path_stat _path_join _path_split"),
    (external, "_classify_pyc _validate_timestamp_pyc _compile_bytecode"),
    (bootstrap, "_verbose_message"),
    (posix, "stat"),
)
compiler_parts = Watch(
    (SourceFileLoader, "source_to_code"),
    (bootstrap, "_call_with_frames_removed"),
    (external, "compile"),
)
