/* An extension whose destructors can be seen: each writes a line to stdout. */
#include <Python.h>
#include <fcntl.h>
#include <unistd.h>

static void say(const char *line) { if (write(1, line, strlen(line)) < 0) abort(); }

static void
owner_dealloc(PyObject *self)
{
    say("native destructor\n");
    Py_TYPE(self)->tp_free(self);
}

static void legacy_del(PyObject *self) { say("tp_del\n"); }
static int loud_clear(PyObject *self) { say("tp_clear\n"); return PyList_Type.tp_clear(self); }

#define TYPE(name, ...) \
    {PyVarObject_HEAD_INIT(NULL, 0) .tp_name = name, .tp_new = PyType_GenericNew, __VA_ARGS__}

static PyTypeObject types[] = {
    TYPE("owner.Owner", .tp_dealloc = owner_dealloc, .tp_flags = Py_TPFLAGS_BASETYPE),
    TYPE("owner.Plain"),
    TYPE("owner.Legacy", .tp_del = legacy_del, .tp_flags = Py_TPFLAGS_BASETYPE),
    TYPE("owner.Cleared", .tp_clear = loud_clear, .tp_flags = Py_TPFLAGS_HAVE_GC),
    TYPE("collections.impostor", .tp_dealloc = owner_dealloc),
};

static void capsule_destructor(PyObject *capsule) { say("capsule destructor\n"); }
static PyObject *capsule(PyObject *self, PyObject *unused) { return PyCapsule_New(types, NULL, capsule_destructor); }

static void free_state(void *module) { say("module state\n"); }
static PyModuleDef with_state = {PyModuleDef_HEAD_INIT, "stateful", NULL, 8, .m_free = free_state};
static PyObject *stateful(PyObject *self, PyObject *unused) { return PyModule_Create(&with_state); }

static PyObject *
zone(PyObject *self, PyObject *tzinfo)
{
    static PyType_Slot slots[] = {{Py_tp_dealloc, owner_dealloc}, {0}};
    static PyType_Spec spec = {"owner.Zone", .slots = slots};
    return PyType_FromSpecWithBases(&spec, tzinfo);
}

static PyObject *
keep_in_thread(PyObject *self, PyObject *object)
{
    return PyDict_SetItemString(PyThreadState_GetDict(), "kept", object) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *
open_in_c(PyObject *self, PyObject *unused)
{
    return PyLong_FromLong(open("from-c", O_WRONLY | O_CREAT, 0600));
}

static void at_python_exit(void) { printf("Py_AtExit\n"); }
static void at_c_exit(void) { printf("atexit in C\n"); }

static PyObject *
arrange_exit(PyObject *self, PyObject *unused)
{
    printf("buffered in C\n");
    return PyLong_FromLong(Py_AtExit(at_python_exit) + atexit(at_c_exit));
}

static PyMethodDef functions[] = {
    {"capsule", capsule, METH_NOARGS},
    {"stateful", stateful, METH_NOARGS},
    {"zone", zone, METH_O},
    {"keep_in_thread", keep_in_thread, METH_O},
    {"open_in_c", open_in_c, METH_NOARGS},
    {"arrange_exit", arrange_exit, METH_NOARGS},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "owner", NULL, -1, functions};

PyMODINIT_FUNC
PyInit_owner(void)
{
    PyObject *module = PyModule_Create(&definition);
    types[3].tp_base = &PyList_Type;
    types[3].tp_traverse = PyList_Type.tp_traverse;
    for (size_t i = 0; module != NULL && i < Py_ARRAY_LENGTH(types); i++) {
        if (PyModule_AddType(module, &types[i]) < 0) {
            Py_CLEAR(module);
        }
    }
    return module;
}
