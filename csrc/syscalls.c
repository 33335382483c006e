/* Reading order: encoding paths, one stat, checking many directories, listing.
 * No descriptor outlives the call that opened it. Buffers are on the heap, since a thread's
 * stack can be as small as 32 kB. */
#include "syscalls.h"
#include "statx.h"

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Most of a stat is the walk down the path. Opening a directory and working below it saves
 * walks, and repays its own cost once it saves about this many path components. */
#define COMPONENTS_PER_OPEN 40

#define LISTING_BUFFER 32768

/* A path as the kernel takes it. `owner` keeps `text` alive where that is a copy. */
typedef struct {
    const char *text;
    size_t length;
    PyObject *owner;
} Path;

/* A name that no file can have becomes "", which every system call refuses. */
static int
encode(PyObject *name, Path *path)
{
    path->owner = NULL;
    if (PyUnicode_IS_ASCII(name)) {
        path->text = PyUnicode_DATA(name);
        path->length = PyUnicode_GET_LENGTH(name);
    }
    else if ((path->owner = PyUnicode_EncodeFSDefault(name)) != NULL) {
        path->text = PyBytes_AS_STRING(path->owner);
        path->length = PyBytes_GET_SIZE(path->owner);
    }
    else if (PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) {
        PyErr_Clear();
        *path = (Path){"", 0, NULL};
    }
    else {
        return -1;
    }
    if (strlen(path->text) != path->length) {
        path->text = "";
        path->length = 0;
    }
    return 0;
}

static void
release(Path *paths, Py_ssize_t count)
{
    while (count > 0) {
        Py_XDECREF(paths[--count].owner);
    }
}

/* Encode the first item of each tuple in a list. */
static int
encode_firsts(PyObject *pairs, Path *paths, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        if (encode(PyTuple_GET_ITEM(PyList_GET_ITEM(pairs, i), 0), &paths[i]) < 0) {
            release(paths, i);
            return -1;
        }
    }
    return 0;
}

static int
repays_opening(const char *directory, size_t length, Py_ssize_t walks_saved)
{
    Py_ssize_t components = 0;
    for (size_t i = 0; i < length; i++) {
        components += directory[i] == '/';
    }
    return components * walks_saved >= COMPONENTS_PER_OPEN;
}

/* Computed as os.stat() computes it, so that the two compare equal. */
static double
seconds(struct timespec time)
{
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double
mtime_below(int parent, const char *name)
{
    struct stat status;
    int error = name == NULL ? fstat(parent, &status) : fstatat(parent, name, &status, 0);
    return error ? UNREACHABLE : seconds(status.st_mtim);
}

/* Return 1 if the file can be reached, 0 if not, -1 on an exception. */
static int
stat_by_name(PyObject *name, struct stat *status)
{
    Path path;
    int error;
    if (encode(name, &path) < 0) {
        return -1;
    }
    Py_BEGIN_ALLOW_THREADS
    error = stat(path.text, status);
    Py_END_ALLOW_THREADS
    release(&path, 1);
    return !error;
}

double
mtime_of(PyObject *name)
{
    struct stat status;
    return stat_by_name(name, &status) > 0 ? seconds(status.st_mtim) : UNREACHABLE;
}

int
is_file(PyObject *name)
{
    struct stat status;
    int found = stat_by_name(name, &status);
    return found > 0 ? S_ISREG(status.st_mode) : found;
}

double
directory_mtime(PyObject *name)
{
    struct stat status;
    int is_directory = stat_by_name(name, &status) > 0 && S_ISDIR(status.st_mode);
    return is_directory ? seconds(status.st_mtim) : UNREACHABLE;
}

PyObject *
source_stamp(PyObject *name)
{
    struct stat status;
    int found = stat_by_name(name, &status);
    if (found <= 0) {
        return found < 0 ? NULL : Py_NewRef(Py_None);
    }
    uint32_t stamp[] = {htole32((int64_t)seconds(status.st_mtim)), htole32(status.st_size)};
    return PyBytes_FromStringAndSize((char *)stamp, sizeof stamp);
}

/* Do stat(), but have a network file system ask its server. */
static int
stat_afresh(const char *path, struct stat *status)
{
#ifdef SYS_statx
    FreshStatus fresh;
    if (syscall(SYS_statx, AT_FDCWD, path, FORCE_SYNC, BASIC_STATS, &fresh) == 0) {
        status->st_size = fresh.size;
        status->st_mtim = (struct timespec){.tv_sec = fresh.mtime.seconds, .tv_nsec = fresh.mtime.nanoseconds};
        status->st_ctim = (struct timespec){.tv_sec = fresh.ctime.seconds, .tv_nsec = fresh.ctime.nanoseconds};
        status->st_ino = fresh.inode;
        return 0;
    }
#endif
    /* Old kernels and some sandboxes lack statx(). Opening costs NFS 4 one request more. */
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        return -1;
    }
    int error = fstat(descriptor, status);
    close(descriptor);
    return error;
}

/* A time after the year 2262 wraps around, and then matches no recorded one. */
static long long
nanoseconds(struct timespec time)
{
    return (long long)(time.tv_sec * 1000000000ULL + time.tv_nsec);
}

PyObject *
file_stamp(PyObject *name, int afresh)
{
    Path path;
    struct stat status;
    int error;
    if (encode(name, &path) < 0) {
        return NULL;
    }
    Py_BEGIN_ALLOW_THREADS
    error = afresh ? stat_afresh(path.text, &status) : stat(path.text, &status);
    Py_END_ALLOW_THREADS
    release(&path, 1);
    if (error) {
        Py_RETURN_NONE;
    }
    return Py_BuildValue("LLLK", (long long)status.st_size, nanoseconds(status.st_mtim),
                         nanoseconds(status.st_ctim), (unsigned long long)status.st_ino);
}

/* Is `path` something below the first `length` bytes of `model`, which end in a slash? */
static int
is_below(const Path *path, const Path *model, size_t length)
{
    return path->length > length && path->text[length] != '/'
           && memcmp(path->text, model->text, length) == 0;
}

/* Open the deepest parent of the first two paths, if enough of the next ones share it.
 * Return its descriptor or -1. On success, set the parent's length and the group's size. */
static int
open_shared_parent(const Path *paths, Py_ssize_t count, size_t *length, Py_ssize_t *size)
{
    size_t shared = 0;
    Py_ssize_t members = 0;

    if (count < 2) {
        return -1;
    }
    for (size_t i = 0; i < paths[0].length && paths[0].text[i] == paths[1].text[i]; i++) {
        if (paths[0].text[i] == '/' && paths[0].text[i + 1] && paths[1].text[i + 1]) {
            shared = i + 1;
        }
    }
    while (members < count && is_below(&paths[members], &paths[0], shared)) {
        members++;
    }
    if (members < 2 || !repays_opening(paths[0].text + 1, shared ? shared - 1 : 0, members - 1)) {
        return -1;
    }
    char *parent = strndup(paths[0].text, shared);
    int descriptor = parent == NULL ? -1 : open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(parent);
    if (descriptor >= 0) {
        *length = shared;
        *size = members;
    }
    return descriptor;
}

static Py_ssize_t
first_change(const Path *paths, const double *mtimes, Py_ssize_t count)
{
    Py_ssize_t done = 0;
    while (done < count) {
        size_t skip = 0;
        Py_ssize_t size = 1;
        int parent = open_shared_parent(paths + done, count - done, &skip, &size);
        Py_ssize_t end = done + size;
        while (done < end
               && mtime_below(parent < 0 ? AT_FDCWD : parent, paths[done].text + skip)
                      == mtimes[done]) {
            done++;
        }
        if (parent >= 0) {
            close(parent);
        }
        if (done < end) {
            break;
        }
    }
    return done;
}

Py_ssize_t
count_unchanged(PyObject *directories)
{
    Py_ssize_t count = PyList_GET_SIZE(directories), unchanged = -1;
    Path *paths = PyMem_New(Path, count);
    double *mtimes = PyMem_New(double, count);

    if (paths == NULL || mtimes == NULL) {
        PyErr_NoMemory();
    }
    else if (encode_firsts(directories, paths, count) == 0) {
        for (Py_ssize_t i = 0; i < count; i++) {
            mtimes[i] = PyFloat_AS_DOUBLE(PyTuple_GET_ITEM(PyList_GET_ITEM(directories, i), 1));
        }
        Py_BEGIN_ALLOW_THREADS
        unchanged = first_change(paths, mtimes, count);
        Py_END_ALLOW_THREADS
        release(paths, count);
    }
    PyMem_Free(paths);
    PyMem_Free(mtimes);
    return unchanged;
}

/* What getdents64(2) fills its buffer with. readdir() would cost a call more per directory,
 * and a release of the GIL per name. */
typedef struct {
    uint64_t inode;
    int64_t offset;
    unsigned short size;
    unsigned char type;
    char name[];
} Entry;

/* Return 1 once the directory is read to its end, 0 on an I/O error, -1 on an exception. */
static int
read_entries(int descriptor, char *buffer, PyObject *names, PyObject *not_files)
{
    for (;;) {
        long filled;
        Py_BEGIN_ALLOW_THREADS
        filled = syscall(SYS_getdents64, descriptor, buffer, LISTING_BUFFER);
        Py_END_ALLOW_THREADS
        if (filled <= 0) {
            return filled == 0;
        }
        for (long at = 0; at < filled; at += ((Entry *)(buffer + at))->size) {
            const Entry *entry = (Entry *)(buffer + at);
            if (strcmp(entry->name, ".") == 0 || strcmp(entry->name, "..") == 0) {
                continue;
            }
            PyObject *name = PyUnicode_DecodeFSDefault(entry->name);
            int failed = name == NULL || PySet_Add(names, name) < 0
                         || (not_files != Py_None && entry->type != DT_REG
                             && PySet_Add(not_files, name) < 0);
            Py_XDECREF(name);
            if (failed) {
                return -1;
            }
        }
    }
}

double
read_directory(PyObject *name, PyObject *names, PyObject *not_files)
{
    Path path;
    int descriptor, outcome = 0;
    double mtime = UNREACHABLE;

    if (encode(name, &path) < 0) {
        return -1;
    }
    Py_BEGIN_ALLOW_THREADS
    descriptor = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        /* Unlike fstat(), the dot needs the search permission that the files need too. */
        mtime = mtime_below(descriptor, not_files == Py_None ? NULL : ".");
    }
    Py_END_ALLOW_THREADS
    release(&path, 1);

    if (mtime != UNREACHABLE) {
        char *buffer = PyMem_Malloc(LISTING_BUFFER);
        outcome = buffer == NULL ? 0 : read_entries(descriptor, buffer, names, not_files);
        PyMem_Free(buffer);
    }
    if (descriptor >= 0) {
        Py_BEGIN_ALLOW_THREADS
        close(descriptor);
        Py_END_ALLOW_THREADS
    }
    return outcome > 0 ? mtime : UNREACHABLE;
}
