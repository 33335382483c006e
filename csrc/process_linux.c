/* What a process has open and has loaded, on Linux. */
#include "heap.h"

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

static PyObject *
target_of(const char *link)
{
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target);
    return length < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyUnicode_DecodeFSDefaultAndSize(target, length);
}

PyObject *
executable_path(void)
{
    return target_of("/proc/self/exe");
}

PyObject *
descriptor_target(int descriptor)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return target_of(link);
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
file_at(const void *address)
{
    Search search = {(uintptr_t)address, NO_LIBRARY};
    dl_iterate_phdr(search_library, &search);
    return search.file;
}

PyObject *
library_at(const void *address)
{
    const char *file = file_at(address);
    file = file == file_at(PyType_Type.tp_dealloc) ? "" : file;
    return PyUnicode_DecodeUTF8(file, strlen(file), "replace");
}
