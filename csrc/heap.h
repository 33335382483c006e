/* Looking at the process as it ends, without running any of the program's code. Linux only.
 *
 * fastimport/_core/system/heap.py documents each function.
 */
#ifndef FASTIMPORT_HEAP_H
#define FASTIMPORT_HEAP_H

#include <Python.h>

/* Without a GIL the walk may not allocate, and a debug build reports on its teardown. */
#if defined(Py_GIL_DISABLED) || defined(Py_DEBUG)
#define CAN_WALK_HEAP 0
#else
#define CAN_WALK_HEAP 1
#endif

/* heap.c */
PyObject *walk_heap(PyObject *judge, PyObject *python_class, PyObject *get_objects);

/* introspection.c */
int is_called_by_python(void);
int is_only_thread(void);
int is_audited(void);
int is_traced(void);
PyObject *writable_descriptors(void);
PyObject *class_attribute(PyObject *type, PyObject *name);
PyObject *native_attribute(PyObject *instance, PyObject *type, PyObject *name);
PyObject *callback_of(PyObject *reference);
PyObject *type_destructor(PyObject *type);
PyObject *capsule_destructor(PyObject *capsule);
PyObject *state_destructor(PyObject *module);

#endif
