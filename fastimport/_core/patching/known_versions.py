"""The versions of the importer that fastimport knows."""

import sys
import zipimport

from fastimport._core.patching.importlib_names import (
    FOLDS_CASE,
    FileFinder,
    FunctionType,
    bootstrap,
    external,
)
from fastimport._core.system.unpatched import (
    WINDOWS,
    BuiltinType,
    CallRefused,
    call_unless_refused,
    posix,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastimport._core.patching.importlib_names import LoaderDetails

SUPPORTED = sys.implementation.name == "cpython" and (3, 11) <= sys.version_info < (3, 16)

# Importer code changes even in patch releases and distributors' builds. These are all the
# functions that we restate or bypass, with the names that they use in 3.11 to 3.15. A new name
# means a rule that we do not know.
KNOWN_NAMES = {
    "_init_module_attrs": """
        getattr name __name__ AttributeError loader submodule_search_locations _bootstrap_external
        NotImplementedError NamespaceLoader __new__ _path __file__ __loader__ parent __package__
        __spec__ __path__ has_location origin cached __cached__
    """,
    "PathFinder.invalidate_caches": """
        list sys path_importer_cache items _path_isabs hasattr invalidate_caches _NamespacePath
        NamespacePath _epoch importlib.metadata MetadataPathFinder
    """,
    "_path_isabs": "startswith path_separators",
    "FileFinder.invalidate_caches": "_path_mtime",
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
    KNOWN_NAMES["_path_isabs"] += " _os _path_splitroot replace len endswith"
if FOLDS_CASE:
    KNOWN_NAMES["_relax_case"] = "sys flags ignore_environment _os environ"


def underlying_function(value: object) -> object:
    """Return the function behind a class method, a static method or a property."""
    if type(value) is classmethod or type(value) is staticmethod:
        return value.__func__
    return value.fget if type(value) is property else value


def is_stock(value: object, name: str) -> bool:
    """Say whether *value* is what CPython itself defines as *name*, in a form that we know."""
    if type(value) is BuiltinType:
        return value.__name__ == name
    if type(value) is not FunctionType:
        return value is posix or (type(value) is type(sys) and value is sys.modules.get(name))
    home = value.__globals__
    known = KNOWN_NAMES.get(value.__qualname__.rpartition(">.")[2])
    if (
        home is not external.__dict__
        and home is not bootstrap.__dict__
        and home is not vars(zipimport)
    ):
        return False
    if value.__name__ != name or known is None:
        return False
    try:
        names = call_unless_refused(getattr, value, "__code__").co_names
    except CallRefused:  # by an audit hook
        return False
    return set(known.split()).issuperset(names)


def default_hook_details(hook: object) -> "LoaderDetails | None":
    """Return the loader details of a hook made by FileFinder.path_hook(), else None."""
    if type(hook) is not FunctionType or not is_stock(hook, "path_hook_for_FileFinder"):
        return None
    finder_class, details = hook.__closure__ or ()
    return details.cell_contents if finder_class.cell_contents is FileFinder else None


def patch_obstacle(name: str | None) -> str | None:
    """Word the obstacle for a part that is not stock, if there is one."""
    return name and f"the importer's {name} is patched, or not a version that fastimport knows"
