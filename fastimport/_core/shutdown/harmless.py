"""What is known to do nothing but free memory when it is destroyed.

Each group gives what its destructors were read to do. They also drop references, to objects that
are judged by themselves. A * stands for any text. CONTRIBUTING.md says how to add an entry.
"""

from fastimport._core.system.unpatched import VERSION_INFO

# Types, by the package whose library holds the destructor. A subclass that adds no destructor
# goes with its base. A type that has a finalizer must also pass a check of that.
HARMLESS_TYPES = {
    "python": (
        # Values and containers. Exceptions and struct sequences are known by their kind.
        "object type NoneType NotImplementedType ellipsis bool int float complex str bytes "
        "bytearray range slice tuple list dict frozendict set frozenset dict_* odict_* "
        "mappingproxy *iterator enumerate reversed filter map zip sentinel types.* "
        "string.templatelib.* EncodingMap "
        # They release a buffer, whose exporter is judged by itself.
        "memoryview managedbuffer "
        # Code, and the state of its calls.
        "function code cell frame traceback generator coroutine async_generator module "
        "builtin_function_or_method builtin_method method method-wrapper instancemethod "
        "*_descriptor classmethod staticmethod property super lazy_import PyCapsule weakref.* "
        "typing.* _typing._ConstEvaluator NoDefaultType ast.AST _abc._abc_data "
        "_contextvars.* Token.MISSING hamt hamt_*_node "
        # Containers and callables of the standard library.
        "collections.* _collections.* functools.* operator.* itertools.* array.array "
        "_queue.SimpleQueue _random.Random _struct.Struct _csv.* _json.* re.* _sre.SRE_* "
        "_pickle.Pickler _pickle.Unpickler _pickle.Pdata datetime.* zoneinfo.ZoneInfo decimal.* "
        "unicodedata.UCD xml.etree.ElementTree.Element posix.DirEntry nt.DirEntry sqlite3.Row "
        "_multibytecodec.* _io.IncrementalNewlineDecoder _RunningLoopHolder select.poll "
        # They unmap memory and close a descriptor, which the end of the process does too.
        "mmap.mmap select.epoll "
        # They free a lock, or detach a thread that has ended.
        "_thread.lock _thread.RLock _thread._local _thread._localdummy _thread._ThreadHandle "
        # They free the context of a C library, and neither flush nor send.
        "_hashlib.* _blake2.* _md5.* _sha1.* _sha2.* _sha3.* _hmac.HMAC zlib.* _bz2.* _lzma.* "
        "compression.zstd.* pyexpat.xmlparser _ssl.MemoryBIO _ssl.SSLSession "
        # Its key log is an open descriptor.
        "_ssl._SSLContext "
        # They free their buffer or closure. ctypes never unloads a library.
        "_ctypes.* ctypes.CField StgDict "
        # They have checks of their own, which find them closed or finished.
        "_io.*IOBase _io.*IO _io.Buffered* _io.TextIOWrapper _socket.socket _asyncio.Future "
        "_asyncio.Task sqlite3.Connection "
        # It resets its statement if it has one, and statements are not listed.
        "sqlite3.Cursor "
        # pybind11 makes this one from property.
        "pybind11_static_property"
    ),
    # Whichever library has them: Cython's functions with their closures and default arguments,
    # and pybind11's classes, which leave its registry. No user code goes into their destructors.
    "": (
        "*cython_function_or_method *fused_cython_function *.__pyx_defaults* *.__pyx_scope_struct* "
        "pybind11_type "
        # Our own classes have no __dealloc__.
        "fastimport._native*"
    ),
    # The classes that mypyc makes for closures. Its other classes are known by their kind.
    "mypyc": "*_obj *_env",
    "numpy": (
        # They free their data. Arrays and dtypes have checks of their own.
        "numpy.ndarray numpy.dtype numpy.generic numpy.str_ numpy.void numpy.ufunc "
        "numpy._ArrayFunctionDispatcher numpy._ArrayMethod "
        # Cython classes. None has a __dealloc__.
        "numpy.random.*"
    ),
    "pandas": (
        # Cython classes. Only the hash tables have a __dealloc__, which frees the table. Their keys
        # are hidden from the collector, but are those of an index's array.
        "pandas._libs.arrays.* pandas._libs.hashtable.* pandas._libs.index.* "
        "pandas._libs.internals.* pandas._libs.missing.* pandas._libs.properties.* "
        "pandas._libs.tslibs.* "
        # Cython's memory views release a buffer, and their Enum holds a name.
        "_cyutility.Enum _cyutility.memoryview _cyutility._memoryviewslice"
    ),
    "scipy": (
        # f2py's routines hold a dict, uarray's functions hold callables, and pybind11's records
        # hold a function's signature and default arguments.
        "fortran uarray._Function *pybind11_detail_function_record* _cyutility.Enum "
        "_cyutility.memoryview _cyutility._memoryviewslice"
    ),
    "sklearn": (
        # A tree frees its nodes, and the losses have no __dealloc__.
        "sklearn.tree._tree.Tree sklearn._loss._loss.* _cyutility.Enum _cyutility.memoryview "
        "_cyutility._memoryviewslice"
    ),
    # The renderer frees its pixels. A font frees its face, and closes a file that it has read.
    "matplotlib": "*.RendererAgg *.FT2Font *pybind11_detail_function_record*",
    "kiwisolver": "kiwisolver.Strength",  # It has no fields.
    # Cython classes without a __dealloc__.
    "sqlalchemy": "sqlalchemy.*_cy.*",
    "charset_normalizer": "charset_normalizer.md.CharInfo",
    # Rust structs. The crate implements Drop only for guards on the stack.
    "pydantic_core": "*.SchemaValidator *.SchemaSerializer *.PydanticUndefinedType *.TzInfo *Url",
    # Enums and an identifier in Rust, and a handle that releases OpenSSL's providers.
    "cryptography": (
        "*.ObjectIdentifier *._Reasons *.hpke.AEAD *.hpke.KDF *.hpke.KEM *.Criticality "
        "cryptography.hazmat.primitives._serialization.* *._rust.LoadedProviders"
    ),
    # Types, and pointers that own nothing. A library has a check of its own.
    "_cffi_backend": "*.CType *.FFI *._CDataBase *.Lib",
    # protobuf frees its arenas, and removes objects from its own caches.
    "google._upb._message": "google._upb._message.*",
}

# What these types hold out of the collector's sight, and must be judged too.
HIDDEN_ATTRIBUTES = {
    "datetime.datetime": "tzinfo",
    "datetime.time": "tzinfo",
    "numpy.void": "base",
}

# Capsules whose destructor frees a table of functions, or a few settings.
HARMLESS_CAPSULES = {
    "python": "*CAPI _curses._C_API _ctypes/cfield.c* multibytecodec.codec",
    "numpy": "numpy.ufunc.extobj",
    "pandas": "pandas._pandas_*_CAPI",
    "matplotlib": "unnamed",  # pybind11's own storage. matplotlib makes none with a destructor.
}

# Modules whose state holds only references, caches and tables.
HARMLESS_STATES = {
    "python": (
        "_abc _asyncio _bisect _blake2 _bz2 _codecs_* _collections _csv _ctypes _curses _datetime "
        "_elementtree _functools _hashlib _hmac _interpreters _json _locale _lsprof _lzma _md5 "
        "_multibytecodec _operator _pickle _posixsubprocess _queue _random _sha1 _sha2 _sha256 "
        "_sha3 _sha512 _signal _socket _sqlite3 _sre _ssl _struct _thread _tokenize _zoneinfo "
        "_zstd array audioop binascii decimal grp io itertools math mmap nis posix pwd pyexpat "
        "readline resource select spwd termios time unicodedata zlib _winapi nt winreg"
    ),
    "numpy": "_multiarray_umath",
    "pandas": "pandas._libs._ujson",
    "scipy": "uarray._uarray",
    "google._upb._message": "google._upb._message",
    # PyO3 gives a module no state, but from 3.15 that cannot be seen.
    "pydantic_core": "pydantic_core._pydantic_core",
    "cryptography": "cryptography.hazmat.bindings._rust",
    "bcrypt": "bcrypt._bcrypt",
}

# Weak references' callbacks that only remove an entry from a container, or mark it as dead.
HARMLESS_CALLBACKS = {
    "python": "*ReferenceType._destroy *._localdummy_destroyed *.clear_locals _ctypes.DictRemover",
    "matplotlib": "*pybind11_detail_function_record*",  # Only pybind11 itself makes them there.
}
HARMLESS_PYTHON_CALLBACKS = {
    "_weakrefset:WeakSet.__init__.<locals>._remove",
    "weakref:WeakKeyDictionary.__init__.<locals>.remove",
    "weakref:WeakValueDictionary.__init__.<locals>.remove",
    "importlib._bootstrap:_get_module_lock.<locals>.cb",
    "_frozen_importlib:_get_module_lock.<locals>.cb",
    "logging:_removeHandlerRef",
    "django.dispatch.dispatcher:Signal._flag_dead_receivers",
    "matplotlib.cbook:CallbackRegistry._remove_proxy",
    "matplotlib.transforms:TransformNode.set_children.<locals>.<lambda>",
    "sqlalchemy.event.registry:_collection_gced",
    "sqlalchemy.orm.clsregistry:_MultipleClassMarker._remove_item",
    "sqlalchemy.orm.state:InstanceState._cleanup",
    "sqlalchemy.util._collections:WeakSequence.__init__.<locals>._remove",
}

NOT_NONE = object()
ORIGINAL = object()  # a method that the code calls, which must not have been replaced
CONNECTED = {"connection": NOT_NONE}
NEVER_STARTED = {"_fd": None, "_stop": ORIGINAL, "_stop_locked": ORIGINAL}

# Python code that finalizers run, and the attributes with which it does nothing.
IDLE_STATES: dict[str, dict[str, object]] = {
    "asyncio.base_events:BaseEventLoop.__del__": {"_closed": True, "is_closed": ORIGINAL},
    "asyncio.unix_events:_ThreadedChildWatcher.__del__": {"_threads": {}},
    "asyncio.windows_events:IocpProactor.__del__": {"_iocp": None, "close": ORIGINAL},
    "bz2:BZ2File.closed": {"_fp": None},
    "gzip:GzipFile.__del__": {"fileobj": None, "closed": ORIGINAL},
    "gzip:GzipFile.closed": {"fileobj": None},
    "lzma:LZMAFile.closed": {"_fp": None},
    "multiprocessing.resource_tracker:ResourceTracker.__del__": NEVER_STARTED,
    "joblib.externals.loky.backend.stdlib_py314_resource_tracker:ResourceTracker.__del__": (
        NEVER_STARTED
    ),
    "subprocess:Popen.__del__": {"returncode": NOT_NONE, "_internal_poll": ORIGINAL},
    "tempfile:_TemporaryFileCloser.__del__": (
        {"close_called": True, "cleanup_called": True, "cleanup": ORIGINAL}
        if VERSION_INFO >= (3, 12)
        else {"close_called": True, "close": ORIGINAL}
    ),
    "urllib3.response:HTTPResponse.closed": {"auto_close": True, "_fp.fp": None},
    "zipfile:ZipFile.__del__": {"fp": None, "close": ORIGINAL},
    # Django's only drop references.
    "django.db.backends.base.client:BaseDatabaseClient.__del__": CONNECTED,
    "django.db.backends.base.creation:BaseDatabaseCreation.__del__": CONNECTED,
    "django.db.backends.base.features:BaseDatabaseFeatures.__del__": CONNECTED,
    "django.db.backends.base.introspection:BaseDatabaseIntrospection.__del__": CONNECTED,
    "django.db.backends.base.operations:BaseDatabaseOperations.__del__": CONNECTED,
    "django.db.backends.base.validation:BaseDatabaseValidation.__del__": CONNECTED,
    "django.db.models.base:ModelState.__del__": {},
    "django.db.utils:DatabaseErrorWrapper.__del__": {"wrapper": NOT_NONE},
}
