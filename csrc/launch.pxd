cdef extern from "launch.h":
    const bint HAS_READER
    const int WOULD_BE_NOTICED
    bint is_cold(bytes path)
    int start_reader(bytes program, bytes pack, unsigned long long inode, bytes home, bytes script)
    bint is_reader_running()
    bint was_refreshed(bytes path)
    bint was_listed(bytes path, bytes names)
    void post_request(unsigned long long offset, unsigned size, unsigned start, unsigned end)
    unsigned steps_taken()
