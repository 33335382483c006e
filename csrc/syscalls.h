/* The system calls of a lookup, made with the GIL released. Linux only.
 *
 * fastimport/_syscalls.py is the portable twin, and documents each function.
 */
#ifndef FASTIMPORT_SYSCALLS_H
#define FASTIMPORT_SYSCALLS_H

#include <Python.h>

#define UNCHECKED (-1)
#define CHANGED (-1)

double directory_mtime(PyObject *path);
PyObject *source_stamp(PyObject *path);
Py_ssize_t first_present(PyObject *directory, double mtime, PyObject *candidates);
Py_ssize_t count_unchanged(PyObject *stamps);
double read_directory(PyObject *path, PyObject *names, PyObject *files);

#endif
