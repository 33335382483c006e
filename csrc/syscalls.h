/* The system calls of a lookup, made with the GIL released. Linux only.
 *
 * fastimport/_core/system/calls.py is the portable twin, and documents each function.
 */
#ifndef FASTIMPORT_SYSCALLS_H
#define FASTIMPORT_SYSCALLS_H

#include <Python.h>

#define UNREACHABLE (-1.0)

double mtime_of(PyObject *path);
int is_file(PyObject *path);
double directory_mtime(PyObject *path);
PyObject *source_stamp(PyObject *path);
PyObject *file_stamp(PyObject *path, int afresh);
Py_ssize_t count_unchanged(PyObject *directories);
double read_directory(PyObject *path, PyObject *names, PyObject *not_files);

#endif
