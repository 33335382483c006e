cdef frozenset BYPASSED_METHODS
cdef bint HAS_LEGACY_FINDERS

cdef str join(str directory, str name)
cdef bint is_absolute(path) except -1
cdef bint ignores_case() except -1
cdef long long invalidations() except? -1
cdef ask_finder(finder, str fullname, target)
@cython.locals(attributes=dict)
cdef new_finder(finder_class, str path, tuple details)
@cython.locals(attributes=dict)
cdef set_listed(finder, set names, mtime)
cdef file_spec(loader_class, str fullname, str location, list search_locations)
cdef namespace_spec(str fullname, list portions)
@cython.locals(attributes=dict)
cdef set_not_listed(finder)
