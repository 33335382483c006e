"""The table of harmless things lets them through, and their harmful states and relatives not."""

import os
import re

import pytest

from fastimport._core.shutdown import harmless
from tests.support.endings import needs_walk
from tests.support.platforms import WINDOWS, needs, require

pytestmark = needs_walk

STANDARD_LIBRARY = """
    import array, ast, asyncio, bz2, codecs, collections, contextvars, csv, ctypes, datetime
    import decimal, functools, gzip, hashlib, hmac, io, itertools, json, logging, lzma, mmap
    import multiprocessing.resource_tracker, operator, pickle, queue, random, re, select
    import socket, sqlite3, struct, subprocess, tempfile, threading, time, types
    import typing, unicodedata, weakref, xml.etree.ElementTree as tree, xml.parsers.expat, zipfile
    import zlib, zoneinfo
    if os.name == "posix": import grp, resource, termios
    else: import msvcrt, winreg
    ordered = collections.OrderedDict(a=1)
    containers = [[], (), {}, set(), "", "é", b"", bytearray(), range(1), range(2**70), ordered]
    containers += [{}.keys(), {}.values(), {}.items(), ordered.items(), collections.deque()]
    containers += [array.array("b"), memoryview(b""), frozenset()]
    kept = [*map(iter, containers), reversed([]), reversed(""), enumerate(""), map(id, ""), zip()]
    kept += [1j, slice(1), filter(None, ""), super(int, 1), types.MappingProxyType({}), list[int]]
    kept += [int | str, typing.TypeVar("T"), typing.ParamSpec("P").args, ast.parse("x")]
    kept += [contextvars.ContextVar("v").set(1), contextvars.copy_context(), OSError(), sys.flags]
    kept += [functools.partial(id), functools.cmp_to_key(id), operator.itemgetter(1), time.gmtime()]
    kept += [itertools.chain(), *itertools.tee(""), collections.defaultdict(), queue.SimpleQueue()]
    kept += [random.Random(), struct.Struct("b"), csv.reader([]), json.JSONDecoder()]
    kept += [re.match("", ""), (1).__add__]
    kept += [pickle.Pickler(io.BytesIO()), pickle.Unpickler(io.BytesIO()), io.StringIO()]
    kept += [datetime.datetime.now(datetime.UTC), datetime.time(), decimal.Decimal(1) / 3]
    kept += [tree.Element("a"), *os.scandir(), codecs.getincrementalencoder("shift_jis")()]
    kept += [threading.Lock(), threading.RLock(), in_local(1), logging.StreamHandler()]
    kept += [*map(hashlib.new, hashlib.algorithms_guaranteed), hmac.new(b"", b"", "sha256")]
    kept += [zlib.compressobj(), zlib.decompressobj(), bz2.BZ2Compressor(), lzma.LZMADecompressor()]
    kept += [xml.parsers.expat.ParserCreate()]
    kept += [ctypes.pythonapi.Py_IncRef, (ctypes.c_int * 7)(), ctypes.CFUNCTYPE(None)(print)]
    kept += [weakref.WeakSet([Box]), weakref.WeakKeyDictionary({Box: 1}), ctypes.c_wchar_p("text")]
    kept += [weakref.WeakValueDictionary(a=Box), weakref.WeakMethod((m := Manager()).__exit__)]
"""

LIBRARY = "kernel32" if WINDOWS else "libm.so.6"

# A program that leaves something open, the line that closes it, and the reason until then.
CLOSABLE = {
    "socket": ("import socket; it = socket.socket()", "it.close()", "a socket is open"),
    "sqlite file": (
        "import sqlite3; it = sqlite3.connect('db'); it.execute('pragma journal_mode=wal')\n"
        "cursor = it.execute('create table t(a)')",
        "it.close()",
        "SQLite" if WINDOWS else "is open for writing",
    ),
    "sqlite memory": ("import sqlite3; it = sqlite3.connect(':memory:')", "it.close()", "SQLite"),
    "zip": (
        "import zipfile; it = zipfile.ZipFile(_io.BytesIO(), 'w')",
        "it.close()",
        "ZipFile has",
    ),
    "gzip": ("import gzip; it = gzip.open(_io.BytesIO())", "it.close()", "zip"),
    "gzip text": ("import gzip; it = gzip.open(_io.BytesIO(), 'rt')", "it.close()", "full"),
    "bz2": ("import bz2; it = bz2.open(_io.BytesIO(), 'wt')", "it.close()", "may be open"),
    "lzma": ("import lzma; it = lzma.open(_io.BytesIO(), 'w')", "it.close()", "may be open"),
    "temporary": ("import tempfile; it = tempfile.NamedTemporaryFile()", "it.close()", "writing"),
    "selector": ("import select; it = select.epoll()", "it.close()", "event loop's descriptor"),
    "map": (
        "import mmap\nwith open('map', 'wb+') as file:\n"
        "    file.truncate(8); it = mmap.mmap(file.fileno(), 8); it[0] = 1",
        "it.close()",
        "/map is open for writing",
    ),
    "process": (
        "import subprocess; it = subprocess.Popen([sys.executable, '-Ic', ''])",
        "it.wait(); del it" if WINDOWS else "it.wait()",  # There its handle has a finalizer too.
        "has a finalizer" if WINDOWS else "Popen has",
    ),
    "loop": (
        "import asyncio; it = asyncio.new_event_loop()",
        "it.close()",
        "has a finalizer" if WINDOWS else "is open for writing",
    ),
    "future": (
        "import asyncio\nasync def make(): return asyncio.Future()\n"
        "it = asyncio.run(make()); it.set_exception(ValueError)",
        "it.exception()",
        "nobody retrieved",
    ),
    "directory": ("it = os.scandir()", "del it", f"{os.name}.ScandirIterator"),
    "response": (
        "import http.client, urllib3\n"
        "source = boxed(None); source.makefile = lambda mode: _io.BytesIO()\n"
        "it = urllib3.HTTPResponse(http.client.HTTPResponse(source), preload_content=False)",
        "it.close()",
        "HTTPResponse) may be open",
    ),
    "library": (
        f"import _cffi_backend; it = _cffi_backend.FFI().dlopen({LIBRARY!r})",
        "del it; gc.collect()",
        "cffi would unload",
    ),
    "written back": (
        "import numpy; flags = dict(op_flags=[['readwrite', 'updateifcopy']], casting='unsafe')\n"
        "iterator = numpy.nditer(numpy.zeros(2), op_dtypes=['f4'], **flags)",
        "iterator.close(); del iterator",
        "(",
    ),
}


def test_standard_library(ending):
    assert ending(STANDARD_LIBRARY) == "fast"


def test_ssl(ending):
    pytest.importorskip("ssl")
    program = "import ssl; kept = ssl.MemoryBIO(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)"
    assert ending(program) == "fast"


def test_map_that_stays_open_loses_nothing(ending):
    assert ending(CLOSABLE["map"][0]) and ending.stock[3]["map"][0] == 1


@pytest.mark.parametrize("name", CLOSABLE)
def test_closing_it_brings_the_short_exit(ending, name):
    if name in ("selector", "map"):
        require(needs(not WINDOWS, f"a {name} that is a descriptor"))
    program, closing, reason = CLOSABLE[name]
    assert reason in ending(program)
    assert ending(f"{program}\n{closing}") == "fast"


@pytest.mark.parametrize(
    "change",
    [
        "it.close = say",
        "it.__class__ = type('Sub', (zipfile.ZipFile,), dict(close=Closable.close))",
        "zipfile.ZipFile.close = Closable.close",
    ],
)
def test_known_finalizer_is_not_trusted_once_its_method_is_replaced(ending, change):
    program = f"import zipfile; it = zipfile.ZipFile(_io.BytesIO(), 'w'); it.close(); {change}"
    assert "has a finalizer" in ending.needs_teardown(program)


@pytest.mark.parametrize(
    "holder",
    [
        "numpy.array([[0, {}]])[:, :1].T",
        "numpy.array([(0, {})], 'i4, O')",
        "numpy.array([(0, {})], 'i4, O')[0]",
        "numpy.dtype(([(({}, 'titled'), 'f8')], 2))",
        "numpy.zeros(1, numpy.dtype('f8', metadata=dict(key={})))",
        "(lambda array: array.fill(dict(cycle=array, item={})) or array)(numpy.empty(2, object))",
    ],
)
def test_what_numpy_hides_is_found(ending, holder):
    assert ending(f"import numpy; kept = {holder.format('owner.Owner()')}").startswith("full")
    harmless_ending = ending(f"import numpy; kept = {holder.format('None')}")
    assert harmless_ending == "fast" or "objects in its records" in harmless_ending


@pytest.mark.parametrize("table", ["HARMLESS_TYPES", "HARMLESS_CAPSULES", "HARMLESS_STATES"])
def test_entries_are_well_formed(table):
    """A missing space between two strings would join two names, and a lone * would trust all."""
    source = open(harmless.__file__).read()
    assert not re.findall(r'\S"\n(?: *#.*\n)* +"', source[source.index("HARMLESS_TYPES") :])
    names = " ".join(getattr(harmless, table).values()).split()
    assert [name for name in names if len(name.strip("*")) < 2 or name.count("*") > 2] == []
