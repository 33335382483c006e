cdef dict module_listeners, awaited_modules
