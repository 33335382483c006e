/* Changes to the C that Cython generates, for which it has no options. */
#include <Python.h>

/* Cython would name the joined source, by its path in a build directory that is long gone. */
#define PyCode_NewEmpty(file, function, line) PyCode_NewEmpty("<compiled fastimport>", function, line)

static int
has_prefix(PyObject *text, const char *prefix)
{
    return PyUnicode_IS_ASCII(text) && strncmp(PyUnicode_DATA(text), prefix, strlen(prefix)) == 0;
}

/* Would CPython hide importlib's frames, if they came just before these traceback entries? It does
 * for an ImportError, and for a run of them that ends in _call_with_frames_removed(). */
static int
is_hidden_run(PyObject *type, PyTracebackObject *entry)
{
    int hidden = PyErr_GivenExceptionMatches(type, PyExc_ImportError);
    for (int in_run = 1; entry != NULL && in_run && !hidden; entry = entry->tb_next) {
        PyCodeObject *code = PyFrame_GetCode(entry->tb_frame);
        in_run = has_prefix(code->co_filename, "<frozen importlib._bootstrap");
        hidden = in_run && has_prefix(code->co_name, "_call_with_frames_removed");
        Py_DECREF(code);
    }
    return hidden;
}

static PyTracebackObject *
first_foreign_entry(PyTracebackObject *entry)
{
    for (; entry != NULL; entry = entry->tb_next) {
        PyCodeObject *code = PyFrame_GetCode(entry->tb_frame);
        int ours = has_prefix(code->co_name, "fastimport._native");
        Py_DECREF(code);
        if (!ours) {
            break;
        }
    }
    return entry;
}

/* Our functions show in a traceback under their own names, with two exceptions.
 *
 * Where importlib's frames will be hidden, one of ours in their midst would bring them all back, so
 * it is left out. A first entry is always added, since Cython's handlers crash without any.
 *
 * An interceptor stands between two functions of someone else's, so as an exception leaves it, our
 * entries go. Only Python code calls it, so none of Cython's handlers comes next. */
static int
add_traceback_entry(PyFrameObject *frame, const char *function)
{
    PyObject *type, *value, *entries;
    PyErr_Fetch(&type, &value, &entries);
    int left_out = strcmp(function, "fastimport._native_optional.Interceptor.__call__") == 0;
    if (left_out) {
        PyObject *rest = (PyObject *)first_foreign_entry((PyTracebackObject *)entries);
        Py_XSETREF(entries, Py_XNewRef(rest));
    }
    else if (entries != NULL) {
        left_out = is_hidden_run(type, (PyTracebackObject *)entries);
    }
    PyErr_Restore(type, value, entries);
    return left_out ? 0 : PyTraceBack_Here(frame);
}

#define PyTraceBack_Here(frame) add_traceback_entry(frame, funcname)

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

/* The second extension finds the core and its builtins where second_extension.py puts them, and
 * never through __import__, which may be mocked. */
#ifdef SECOND_EXTENSION
#undef __Pyx_BUILTIN_MODULE_NAME
#define __Pyx_BUILTIN_MODULE_NAME "fastimport._builtins"
#define PyImport_ImportModule(name) \
    (strcmp(name, "fastimport._native") == 0 \
         ? PyMapping_GetItemString(PyImport_GetModuleDict(), name) \
         : PyImport_ImportModule(name))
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
