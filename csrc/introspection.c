/* Facts about the interpreter and single objects that Python does not show. */
#include "heap.h"

int
is_called_by_python(void)
{
    return PyEval_GetGlobals() != NULL;
}

int
is_only_thread(void)
{
    PyInterpreterState *first = PyInterpreterState_Head();
    return PyInterpreterState_Next(first) == NULL
           && PyThreadState_Next(PyInterpreterState_ThreadHead(first)) == NULL;
}

static PyObject *
refuse_to_build(void *unused)
{
    return PyErr_NoMemory();
}

/* An event's arguments are built only if there is a hook, and if that fails, no hook is called. */
int
is_audited(void)
{
    int failed = PySys_Audit("fastimport", "O&", refuse_to_build, NULL) < 0;
    PyErr_Clear();
    return failed;
}

int
is_traced(void)
{
    PyThreadState *thread = PyThreadState_Get();
    return thread->c_tracefunc != NULL || thread->c_profilefunc != NULL;
}

PyObject *
class_attribute(PyObject *type, PyObject *name)
{
    PyObject *value = _PyType_Lookup((PyTypeObject *)type, name);
    return Py_NewRef(value != NULL ? value : Py_None);
}

PyObject *
native_attribute(PyObject *instance, PyObject *type, PyObject *name)
{
    PyObject *descriptor = _PyType_Lookup((PyTypeObject *)type, name);
    if (descriptor == NULL || Py_TYPE(descriptor)->tp_descr_get == NULL) {
        PyErr_SetObject(PyExc_AttributeError, name);
        return NULL;
    }
    return Py_TYPE(descriptor)->tp_descr_get(descriptor, instance, NULL);
}

PyObject *
callback_of(PyObject *reference)
{
    PyWeakReference *weak = (PyWeakReference *)reference;
    int is_due = weak->wr_callback != NULL && weak->wr_object != Py_None;
    return Py_NewRef(is_due ? weak->wr_callback : Py_None);
}

static PyObject *
destructor_at(const void *address, const char *name)
{
    return Py_BuildValue("NN", library_at(address), PyUnicode_DecodeUTF8(name, strlen(name), "replace"));
}

PyObject *
type_destructor(PyObject *type)
{
    return destructor_at(((PyTypeObject *)type)->tp_dealloc, ((PyTypeObject *)type)->tp_name);
}

PyObject *
capsule_destructor(PyObject *capsule)
{
    PyCapsule_Destructor destructor = PyCapsule_GetDestructor(capsule);
    if (destructor == NULL) {
        Py_RETURN_NONE;
    }
    const char *name = PyCapsule_GetName(capsule);
    return destructor_at(destructor, name != NULL ? name : "unnamed");
}

PyObject *
state_destructor(PyObject *module)
{
    PyModuleDef *definition = PyModule_GetDef(module);
    if (definition != NULL && (definition->m_free != NULL || definition->m_clear != NULL)) {
        return destructor_at(definition, definition->m_name != NULL ? definition->m_name : "unnamed");
    }
#if PY_VERSION_HEX >= 0x030F0000
    /* A module that was made from slots does not show whether it has a destructor. */
    void *token = NULL;
    Py_ssize_t size = 0;
    if (definition == NULL && PyModule_GetToken(module, &token) == 0
        && PyModule_GetStateSize(module, &size) == 0 && (token != NULL || size > 0)) {
        const char *name = PyModule_GetName(module);
        return name == NULL ? NULL : destructor_at(token, name);
    }
#endif
    Py_RETURN_NONE;
}
