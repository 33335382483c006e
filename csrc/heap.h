/* Looking at the process as it ends, without running any of the program's code.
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
PyObject *class_attribute(PyObject *type, PyObject *name);
PyObject *native_attribute(PyObject *instance, PyObject *type, PyObject *name);
PyObject *callback_of(PyObject *reference);
PyObject *type_destructor(PyObject *type);
PyObject *capsule_destructor(PyObject *capsule);
PyObject *state_destructor(PyObject *module);

/* process_linux.c or process_windows.c */
PyObject *executable_path(void);
PyObject *writable_descriptors(void);
PyObject *descriptor_target(int descriptor);
/* Return the file that holds this code, "" for the interpreter's own, or NO_LIBRARY. */
PyObject *library_at(const void *address);
#define NO_LIBRARY "code that is in no library"

#endif
