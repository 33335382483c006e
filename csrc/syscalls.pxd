cdef extern from "syscalls.h":
    enum: UNCHECKED, CHANGED
    double directory_mtime(str path) except? -1
    bytes source_stamp(str path)
    Py_ssize_t first_present(str directory, double mtime, list candidates) except -2
    Py_ssize_t count_unchanged(list stamps) except -1
    double read_directory(str path, set names, dict files) except? -1
