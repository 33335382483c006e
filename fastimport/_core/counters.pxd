@cython.final
cdef class Counters:
    cdef readonly long long lookups, deferred, listings, pyc_reads, compiles
    cdef readonly long long cache_hits, cache_misses, modules, promotions

cdef Counters counters
