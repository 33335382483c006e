/* Two changes to the C that Cython generates, for which it has no options. */
#include <Python.h>

/* Give our traceback entries importlib's file name. CPython trims importlib's frames only where
 * they form an unbroken run, so one of ours in the middle would bring them all back. Leaving the
 * entries out is no way round that: Cython's handlers crash on an exception without any. */
#define PyCode_NewEmpty(file, function, line) \
    PyCode_NewEmpty("<frozen importlib._bootstrap_external>", function, line)

/* Refuse to load after Py_Finalize(): the module's C variables belong to the old interpreter. */
static enum { NEW, LOADED, FINALIZED } lifetime;

static void
note_finalization(void)
{
    lifetime = FINALIZED;
}

static PyObject *
init_unless_finalized(PyModuleDef *definition)
{
    if (lifetime == FINALIZED) {
        PyErr_SetString(PyExc_ImportError, "the extension cannot be loaded after Py_Finalize()");
        return NULL;
    }
    if (lifetime == NEW && Py_AtExit(note_finalization) == 0) {
        lifetime = LOADED;
    }
    return PyModuleDef_Init(definition);
}

#define PyModuleDef_Init(definition) init_unless_finalized(definition)
