/* Facts about the interpreter, the process and single objects that Python does not show. */
#include "heap.h"

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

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

static int
append_if_writable(PyObject *found, int descriptor)
{
    struct stat status;
    int flags = fcntl(descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
        return 0;
    }
    int is_inheritable = !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC);
    if ((descriptor <= 2 && is_inheritable) || fstat(descriptor, &status) < 0) {
        return 0;
    }
    PyObject *item = Py_BuildValue("iiKK", descriptor, is_inheritable,
                                   (unsigned long long)status.st_dev, (unsigned long long)status.st_ino);
    int result = item == NULL ? -1 : PyList_Append(found, item);
    Py_XDECREF(item);
    return result;
}

PyObject *
writable_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    if (directory == NULL) {
        Py_RETURN_NONE;
    }
    PyObject *found = PyList_New(0);
    for (struct dirent *entry; found != NULL && (entry = readdir(directory)) != NULL;) {
        if (entry->d_name[0] != '.' && append_if_writable(found, atoi(entry->d_name)) < 0) {
            Py_CLEAR(found);
        }
    }
    closedir(directory);
    return found;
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

typedef struct {
    uintptr_t address;
    const char *file;
} Search;

static int
search_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    Search *search = argument;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        uintptr_t start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
        if (library->dlpi_phdr[i].p_type == PT_LOAD
            && search->address - start < library->dlpi_phdr[i].p_memsz) {
            search->file = library->dlpi_name;
            return 1;
        }
    }
    return 0;
}

/* dladdr() would also search the library's symbols, which takes a hundred times as long. */
static const char *
library_at(const void *address)
{
    Search search = {(uintptr_t)address, "code that is in no library"};
    dl_iterate_phdr(search_library, &search);
    return search.file;
}

static PyObject *
destructor_at(const void *address, const char *name)
{
    const char *file = library_at(address);
    file = file == library_at(PyType_Type.tp_dealloc) ? "" : file;
    return Py_BuildValue("NN", PyUnicode_DecodeUTF8(file, strlen(file), "replace"),
                         PyUnicode_DecodeUTF8(name, strlen(name), "replace"));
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
