/* Starting the reader, and telling it what to read. Linux only.
 *
 * fastimport/_optional/pack/launch.py documents each function.
 */
#ifndef FASTIMPORT_LAUNCH_H
#define FASTIMPORT_LAUNCH_H

#include <Python.h>

#define HAS_READER 1
#define WOULD_BE_NOTICED (-1)

int is_cold(PyObject *path);
int start_reader(PyObject *program, PyObject *pack, unsigned long long inode, PyObject *home,
                 PyObject *script);
int is_reader_running(void);
int was_refreshed(PyObject *path);
int was_listed(PyObject *path, PyObject *names);
void post_request(unsigned long long offset, unsigned size, unsigned start, unsigned end);
unsigned steps_taken(void);

#endif
