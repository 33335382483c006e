# C types for the extension, which setup.py builds from the modules named in its HOT_PATH.
cimport cython

# _stock.py
cdef object sys, bootstrap, external, system, posix
cdef object FileFinder, PathFinder, NamespacePath, zipimporter
cdef object SourceLoader, SourceFileLoader, CodeType
cdef str SEPARATOR
cdef bint WINDOWS, FOLDS_CASE, HAS_LEGACY_FINDERS

cdef str join(str directory, str name)
cdef bint is_absolute(str path) except -1
cdef bare(value)
cdef bint is_stock(value, str name) except -1
cdef default_hook_details(hook)

@cython.final
cdef class Watch:
    cdef tuple groups
    cdef list expected, inherited, early
    cdef bint started
    cdef also_expect(self, owner, str name)
    cdef str start(self)
    cdef str patched(self)

cdef Watch finder_parts, hook_parts, loader_parts, compiler_parts

# _state.py
@cython.final
cdef class State:
    cdef bint enabled, freeze_stores
    cdef dict settings, replaced
    cdef long long generation, startup_generation, epoch
    cdef long long lookups, deferred, listings, pyc_reads, compiles, cache_hits, cache_misses

cdef State state

# _listing.py
cdef unsigned int SKETCH_BITS
cdef int SKETCH_LIMIT
cdef bytes FULL_SKETCH
cdef set sealed_directories

cdef unsigned int sketch_step(unsigned int key, unsigned int code_point) noexcept
@cython.locals(key=cython.uint, character=Py_UCS4)
cdef unsigned int sketch_key(str name) except? 0
cdef bint is_sealed(str path) except -1
cdef bint is_promised(str path) except -1
cdef bint is_frozen(str path) except -1
cdef forget_listings()

@cython.final
cdef class Listing:
    cdef long long generation
    cdef bint frozen, sketched, typed
    cdef tuple stamp
    cdef unsigned char sketch[128]
    cdef double mtime
    cdef str path
    cdef set names
    cdef dict files, packages

    @cython.locals(key=cython.uint, character=Py_UCS4, name=str, bits=bytearray)
    cdef draw_sketch(self)
    @cython.locals(index=Py_ssize_t)
    cdef Py_ssize_t first_known(self, list candidates) except -1
    @cython.locals(package=Listing)
    cdef bint holds(self, str name) except -1
    @cython.locals(listing=Listing)
    cdef Listing package(self, str name)

@cython.locals(listing=Listing, mtime=double)
cdef Listing read_listing(str path, bint frozen)

# _finder.py
cdef frozenset BYPASSED_METHODS
cdef object fast_finder
cdef list usual_loaders

cdef adopt(finder)
@cython.locals(attributes=dict)
cdef new_finder(str path, tuple loader_details)
cdef release(finder)
@cython.locals(epoch=cython.longlong)
cdef bint serving() except -1
@cython.locals(listing=Listing)
cdef Listing listing_of(finder)
@cython.locals(listing=Listing)
cdef Listing probed_listing(str path)
cdef Listing audited(Listing listing)
cdef detach(finder)
@cython.locals(attributes=dict)
cdef Listing attach(finder, Listing listing)
@cython.locals(listing=Listing, mtime=double)
cdef Listing refresh(finder)
cdef Listing list_as_stock(finder, double mtime)
@cython.locals(filename=str)
cdef list candidates_for(finder, Listing listing, str tail)
@cython.locals(listing=Listing, index=Py_ssize_t, mtime=double, name=str)
cdef find(finder, str fullname, str tail, target, Listing fresh)
cdef file_spec(loader_class, str fullname, str location, list search_locations)
cdef namespace_spec(str fullname, list portions)

# _search.py
cdef int LONG_RUN, STAMP_BATCH

@cython.locals(index=Py_ssize_t, key=int, skip=bint, listings=cython.longlong, tail=str)
cdef search(str fullname, list entries, target)
@cython.locals(
    listing=Listing, byte=cython.uint, bit=cython.uint,
    unchanged=Py_ssize_t, finders=dict,
)
cdef Py_ssize_t skip_misses(list entries, Py_ssize_t index, str tail, unsigned int key) except -1
@cython.locals(listing=Listing, mtime=double, finders=dict)
cdef search_entry(entry, str fullname, str tail, target)
cdef bint hooks_are_stock() except -1

# _loading.py
cdef bint is_plain(loader, fullname) except -1
cdef str bytecode_path_for(str path)
@cython.locals(listing=Listing)
cdef bint lacks_pycache(str path) except -1
cdef bint is_writable(str directory) except -1

@cython.final
cdef class Replay:
    cdef object loader, bytecode, stamp
    cdef str bytecode_path
    cdef readonly object get_filename, _cache_bytecode
    cdef bint is_unwritable(self) except -1

# _metadata.py
cdef bint is_plain_query(context, metadata) except -1
cdef str squash(str name)
@cython.locals(listing=Listing, lowered=str, name=str)
cdef bint may_hold(entry, str wanted) except -1

# _activation.py
cdef str unknown(str name)
cdef str finder_obstacle()
cdef current_obstacles()
cdef install_hook()

# _settings.py
cdef complain(str message)
cdef raw_variable(str name)
cdef variable(str name)
cdef switch(str name)
cdef size_variable(str name)
cdef vetoed()
cdef directory_argument(value, str argument)
cdef is_stray_word(str text)
cdef frozen_argument(value, str argument)
cdef frozen_variable(default)
cdef cache_variable(default)

@cython.final
cdef class Trees:
    cdef tuple roots

cdef coverage(frozen)
