/* The program must not notice its reader, so that is neither a thread nor a child of its own.
 *
 * A go-between is cloned, drops all that it has of the program's, starts the reader and ends. It has
 * no exit signal, so it raises no SIGCHLD and no plain wait() returns it. Until the reader's exec,
 * both run in the program's memory, as after vfork(), so they make only system calls.
 */
#include "launch.h"

#include "board.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define ROUND_TRIP_NS 150000
#define STACK 65536
#define AS_VFORK (CLONE_VM | CLONE_VFORK)
/* With room for fewer processes and threads than this, the reader's might be missed. */
#define AMPLE_TASKS 1024

/* Each reader gets a new board. An old one stays mapped, since another thread may be using it. */
static Board *_Atomic board;
static _Atomic unsigned earlier_steps;

static long
waits_so_far(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* On a busy machine a call can take long too, but the thread does not go to sleep of its own. */
static int
is_round_trip(const char *path)
{
    struct stat status;
    struct timespec start, end;
    long waits = waits_so_far();
    clock_gettime(CLOCK_MONOTONIC, &start);
    stat(path, &status);
    clock_gettime(CLOCK_MONOTONIC, &end);
    long long elapsed = (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec;
    return elapsed > ROUND_TRIP_NS && waits_so_far() > waits;
}

int
is_cold(PyObject *path)
{
    int answer;
    Py_BEGIN_ALLOW_THREADS
    answer = is_round_trip(PyBytes_AS_STRING(path)) && !is_round_trip(PyBytes_AS_STRING(path));
    Py_END_ALLOW_THREADS
    return answer;
}

typedef struct {
    char *program;
    int memory; /* the board's descriptor */
    char *stacks;
    int error;
} Launch;

static int
become_reader(void *argument)
{
    Launch *launch = argument;
    execve(launch->program, (char *[]){launch->program, NULL}, (char *[]){NULL});
    launch->error = errno;
    return 1;
}

/* Close every descriptor but stdin. */
static int
close_others(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 1, ~0U, 0) == 0) { /* from Linux 5.9 */
        return 0;
    }
#endif
    struct {
        uint64_t inode, offset;
        unsigned short length;
        char type, name[29];
    } entry;
    int directory = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY);
    /* The buffer is too small for two entries. */
    while (syscall(SYS_getdents64, directory, &entry, sizeof entry - 1) > 0) {
        int descriptor = atoi(entry.name);
        if (descriptor > 0 && descriptor != directory) {
            syscall(SYS_close, descriptor);
        }
    }
    return syscall(SYS_close, directory);
}

static int
go_between(void *argument)
{
    Launch *launch = argument;
    launch->error = 0;
    if (dup2(launch->memory, 0) < 0 || fcntl(0, F_SETFD, 0) < 0 || close_others() < 0
        || chdir("/") < 0 || setsid() < 0) {
        launch->error = errno;
        return 1;
    }
    pid_t reader = clone(become_reader, launch->stacks + STACK, AS_VFORK | SIGCHLD, launch);
    if (reader < 0) {
        launch->error = errno;
    }
    else if (launch->error) {
        syscall(SYS_wait4, reader, NULL, 0, NULL);
    }
    return 0;
}

static int
run_go_between(Launch *launch)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* The program's handlers must not run there. */
    launch->error = ENOSYS; /* It stays so under an emulator that makes a fork of this clone. */
    pid_t child = clone(go_between, launch->stacks + 2 * STACK, AS_VFORK, launch);
    if (child < 0) {
        launch->error = errno;
    }
    else {
        waitpid(child, NULL, __WCLONE);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return launch->error;
}

static int
is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* The reader is an orphan. It must not be adopted by the program, nor by a process 1 that is
 * Python, and so may be its main process. Nor may the go-between begin a new PID namespace. */
static int
would_be_noticed(void)
{
    int is_subreaper = 0;
    struct stat link;
    const char *for_children = "/proc/thread-self/ns/pid_for_children"; /* from Linux 4.12 */
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1 || is_same_file("/proc/1/exe", "/proc/self/exe")
           || (lstat(for_children, &link) == 0 && !is_same_file(for_children, "/proc/self/ns/pid"));
}

static int
has_room_for_tasks(void)
{
    char text[32] = "max";
    struct rlimit limit;
    int descriptor = open("/sys/fs/cgroup/pids.max", O_RDONLY | O_CLOEXEC); /* a container's */
    if (descriptor >= 0) {
        text[Py_MAX(0, read(descriptor, text, sizeof text - 1))] = '\0';
        close(descriptor);
    }
    return (text[0] == 'm' || atol(text) >= AMPLE_TASKS) && getrlimit(RLIMIT_NPROC, &limit) == 0
           && limit.rlim_cur >= AMPLE_TASKS;
}

/* Make a board, or return NULL. */
static Board *
new_board(int memory)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(Board)) {
        errno = EFBIG; /* ftruncate() would also raise a signal. */
        return NULL;
    }
    void *mapped = memory < 0 || ftruncate(memory, sizeof(Board)) < 0
                       ? MAP_FAILED
                       : mmap(NULL, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

int
start_reader(PyObject *program, PyObject *pack, unsigned long long inode, PyObject *home,
             PyObject *script)
{
    if (would_be_noticed()) {
        return WOULD_BE_NOTICED;
    }
    if (!has_room_for_tasks()) {
        return EAGAIN;
    }
    Launch launch = {PyBytes_AS_STRING(program), .stacks = PyMem_RawMalloc(2 * STACK)};
    launch.memory = syscall(SYS_memfd_create, "fastimport", 1 /* MFD_CLOEXEC */);
    Board *fresh = launch.stacks == NULL ? NULL : new_board(launch.memory);
    int error = errno;
    if (fresh != NULL) {
        fresh->program = getpid();
        fresh->inode = inode;
        fresh->script = hash_of(PyBytes_AS_STRING(script), PyBytes_GET_SIZE(script), 1);
        strncpy(fresh->pack, PyBytes_AS_STRING(pack), PATH_MAX - 1);
        strncpy(fresh->home, PyBytes_AS_STRING(home), PATH_MAX - 1);
        if ((error = run_go_between(&launch)) == 0) {
            earlier_steps = steps_taken();
            board = fresh;
        }
    }
    close(launch.memory);
    PyMem_RawFree(launch.stacks);
    return error;
}

int
is_reader_running(void)
{
    Board *current = board;
    if (current == NULL || current->has_ended) {
        return 0;
    }
    atomic_store_explicit(&current->is_wanted, 1, memory_order_relaxed);
    return 1;
}

static int
was_found(uint64_t hash)
{
    return is_reader_running() && board->findings[hash % FINDINGS] == hash;
}

int
was_refreshed(PyObject *path)
{
    return was_found(hash_of(PyBytes_AS_STRING(path), PyBytes_GET_SIZE(path), REFRESHED_PATH));
}

int
was_listed(PyObject *path, PyObject *names)
{
    uint64_t hash = hash_of(PyBytes_AS_STRING(path), PyBytes_GET_SIZE(path), LISTED_PATH);
    for (const char *name = PyBytes_AS_STRING(names); *name != '\0'; name += *name == '/') {
        size_t length = strcspn(name, "/");
        hash += hash_of(name, length, LISTED_NAME);
        name += length;
    }
    return was_found(hash);
}

/* Threads and forked children may overwrite each other's requests, which only costs time. */
void
post_request(unsigned long long offset, unsigned size, unsigned start, unsigned end)
{
    Board *current = board;
    current->requests[current->posted % REQUESTS] = (Request){offset, size, start, end};
    current->posted++;
    syscall(SYS_futex, &current->posted, FUTEX_WAKE, 1);
}

unsigned
steps_taken(void)
{
    Board *current = board;
    return earlier_steps + (current != NULL ? current->steps_taken : 0);
}
