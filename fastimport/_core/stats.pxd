@cython.final
cdef class Counters:
    cdef readonly long long lookups, deferred, listings, pyc_reads, compiles
    cdef readonly long long cache_hits, cache_misses, promotions, pack_hits, pack_misses
    cdef readonly long long pack_listings
    cdef readonly long long zip_hits, zip_misses, pytest_hits, pytest_misses
    cdef readonly long long regex_hits, regex_misses, generated_hits, generated_misses

cdef Counters counters
