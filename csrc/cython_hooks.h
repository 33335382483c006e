/* Four changes to the C that Cython generates, for which it has no options. */
#include <Python.h>

/* Give our traceback entries importlib's file name. CPython trims importlib's frames only where
 * they form an unbroken run, so one of ours in the middle would bring them all back. Leaving the
 * entries out is no way round that: Cython's handlers crash on an exception without any. */
#define PyCode_NewEmpty(file, function, line) \
    PyCode_NewEmpty("<frozen importlib._bootstrap_external>", function, line)

/* An interceptor stands between two functions of someone else's, so as an exception leaves it,
 * our entries go. Only Python code calls it, so none of Cython's handlers comes next. */
static int
add_or_drop_entries(PyFrameObject *frame, const char *function)
{
    if (strcmp(function, "fastimport._native.Interceptor.__call__") != 0) {
        return PyTraceBack_Here(frame);
    }
    PyObject *type, *value, *entries;
    PyErr_Fetch(&type, &value, &entries);
    PyTracebackObject *first = (PyTracebackObject *)entries;
    for (; first != NULL; first = first->tb_next) {
        PyCodeObject *code = PyFrame_GetCode(first->tb_frame);
        int ours = PyUnicode_IS_ASCII(code->co_name)
                   && strncmp(PyUnicode_DATA(code->co_name), "fastimport._native.", 19) == 0;
        Py_DECREF(code);
        if (!ours) {
            break;
        }
    }
    Py_XINCREF(first);
    Py_XDECREF(entries);
    PyErr_Restore(type, value, (PyObject *)first);
    return 0;
}

#define PyTraceBack_Here(frame) add_or_drop_entries(frame, funcname)

/* Cython's dict.get() borrows the value before it takes a reference, and without a GIL another
 * thread can free it in between. setup.py sends the calls here. */
#ifdef Py_GIL_DISABLED
static PyObject *
dict_get(PyObject *dict, PyObject *key, PyObject *otherwise)
{
    PyObject *value;
    return PyDict_GetItemRef(dict, key, &value) == 0 ? Py_NewRef(otherwise) : value;
}
#else
#define dict_get __Pyx_PyDict_GetItemDefault
#endif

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
