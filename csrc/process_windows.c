/* What a process has open and has loaded, on Windows.
 *
 * Descriptors are those of the C runtime, which Python and its extensions share.
 */
#include "heap.h"

#include <io.h>
#include <windows.h>
#include <winternl.h>

#define MOST_DESCRIPTORS 8192 /* the runtime's limit */
#define LONGEST_PATH 1024     /* A longer one is cut short, and then matches nothing. */

static PyObject *
path_of(HMODULE library)
{
    wchar_t path[LONGEST_PATH];
    return PyUnicode_FromWideChar(path, GetModuleFileNameW(library, path, LONGEST_PATH));
}

PyObject *
executable_path(void)
{
    return path_of(NULL);
}

static void
ignore(const wchar_t *expression, const wchar_t *function, const wchar_t *file, unsigned line, uintptr_t unused)
{
}

/* Return NULL for a descriptor that is not open. By default the runtime would end the process. */
static HANDLE
handle_of(int descriptor)
{
    _invalid_parameter_handler usual = _set_thread_local_invalid_parameter_handler(ignore);
    intptr_t handle = _get_osfhandle(descriptor);
    _set_thread_local_invalid_parameter_handler(usual);
    return handle < 0 ? NULL : (HANDLE)handle;
}

PyObject *
descriptor_target(int descriptor)
{
    wchar_t path[LONGEST_PATH];
    HANDLE handle = handle_of(descriptor);
    DWORD length = 0;
    if (handle != NULL && GetFileType(handle) == FILE_TYPE_DISK) {
        length = GetFinalPathNameByHandleW(handle, path, LONGEST_PATH, 0);
    }
    if (length == 0 || length >= LONGEST_PATH) {
        return PyUnicode_FromFormat("descriptor %d", descriptor);
    }
    int prefix = length > 5 && path[5] == L':' ? 4 : 0; /* People know a drive without its \\?\ */
    return PyUnicode_FromWideChar(path + prefix, length - prefix);
}

static int
append_if_writable(PyObject *found, int descriptor)
{
    PUBLIC_OBJECT_BASIC_INFORMATION object;
    DWORD flags;
    HANDLE handle = handle_of(descriptor);
    if (handle == NULL || !GetHandleInformation(handle, &flags)) {
        return 0;
    }
    int is_known = NtQueryObject(handle, ObjectBasicInformation, &object, sizeof object, NULL) >= 0;
    if (is_known && !(object.GrantedAccess & (FILE_WRITE_DATA | FILE_APPEND_DATA))) {
        return 0;
    }
    /* A parent need not make the standard streams inheritable, so a file alone can be the program's. */
    int is_inheritable = (flags & HANDLE_FLAG_INHERIT) != 0;
    if (descriptor <= 2 && (is_inheritable || GetFileType(handle) != FILE_TYPE_DISK)) {
        return 0;
    }
    PyObject *item = Py_BuildValue("iiin", descriptor, is_inheritable, 0, (Py_ssize_t)handle);
    int result = item == NULL ? -1 : PyList_Append(found, item);
    Py_XDECREF(item);
    return result;
}

PyObject *
writable_descriptors(void)
{
    PyObject *found = PyList_New(0);
    for (int descriptor = 0; found != NULL && descriptor < MOST_DESCRIPTORS; descriptor++) {
        if (append_if_writable(found, descriptor) < 0) {
            Py_CLEAR(found);
        }
    }
    return found;
}

static HMODULE
module_at(const void *address)
{
    HMODULE library;
    DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    return GetModuleHandleExW(flags, address, &library) ? library : NULL;
}

PyObject *
library_at(const void *address)
{
    HMODULE library = module_at(address);
    if (library == NULL) {
        return PyUnicode_FromString(NO_LIBRARY);
    }
    return library == module_at(&PyType_Type) ? PyUnicode_FromString("") : path_of(library);
}
