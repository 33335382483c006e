/* The reader: a program of its own, which fetches files into the kernel's caches ahead of a Python
 * program that will want them. It only reads, reports nothing, and gives up at any trouble.
 *
 * csrc/launch.c starts it, with the board as its stdin. docs/formats.md describes a plan.
 */
#define _GNU_SOURCE
#include "board.h"
#include "statx.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define LANES 48
#define IDLE_SECONDS 1
#define BLOCK (128 << 10)
#define LARGEST_READ (1 << 20)
#define LARGEST_PLAN (64 << 20) /* as stored, and with its paths spelled out */
#define MOST_BYTES ((int64_t)2 << 30)
#define MOST_PLANS 256
#define STEP_HEADER 20

enum { STAT = 1, LIST = 2, READ = 4, PIECE = 8, REFRESH = 16 };

typedef struct Step {
    struct Step *next; /* in its lane */
    char *path;
    uint64_t offset;
    uint32_t size;
    int actions;
} Step;

typedef struct {
    uint64_t offset;
    Step *steps;
    uint32_t count;
} Plan;

/* A thread and its queue. Many file systems look up one name at a time in each directory, so the
 * steps for a directory share a lane, and leave the other lanes to other directories. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    Step *first, **last;
    int has_thread;
} Lane;

static Board *board;
static char pack[PATH_MAX], home[PATH_MAX];
static int pack_descriptor;
static Lane lanes[LANES];
static _Atomic int64_t bytes_left = MOST_BYTES, steps_pending;

static _Noreturn void
end(void)
{
    board->has_ended = 1;
    _exit(0);
}

static void *
allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (memory == NULL) {
        end();
    }
    return memory;
}

/* Open a regular file. Opening a FIFO or a device would have effects, so it is looked at first. */
static int
open_regular(const char *path)
{
    struct stat status;
    int descriptor = -1, handle = open(path, O_PATH);
    if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        char link[32];
        snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
        descriptor = open(link, O_RDONLY | O_NONBLOCK); /* without waiting for a lease */
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM); /* Fetch no more than is asked for. */
    }
    close(handle);
    return descriptor;
}

static void
read_part(const char *path, uint64_t offset, uint32_t size)
{
    static char unused[LARGEST_READ]; /* The kernel writes here for all threads, and nobody reads. */
    if (bytes_left > 0) {
        int descriptor = path == pack ? pack_descriptor : open_regular(path);
        bytes_left -= pread(descriptor, unused, size < LARGEST_READ ? size : LARGEST_READ, offset);
        if (path != pack) {
            close(descriptor);
        }
    }
}

/* Ask the server, and not the client's cache, so that the program need not. */
static void
refresh(const char *path)
{
#ifdef SYS_statx
    FreshStatus answer;
    uint64_t hash = hash_of(path, strlen(path), REFRESHED_PATH);
    if (syscall(SYS_statx, AT_FDCWD, path, FORCE_SYNC, BASIC_STATS, &answer) == 0) {
        board->findings[hash % FINDINGS] = hash;
    }
#endif
}

/* Return the hash of a directory's listing, or 0. */
static uint64_t
list(const char *path)
{
    DIR *directory = opendir(path);
    if (directory == NULL) {
        return 0;
    }
    uint64_t hash = hash_of(path, strlen(path), LISTED_PATH);
    for (struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            hash += hash_of(entry->d_name, strlen(entry->d_name), LISTED_NAME);
        }
    }
    closedir(directory);
    return hash;
}

static void
take(const Step *step)
{
    struct stat status;
    if (step->actions & READ) { /* First, since on NFS 4.2 it makes the next stat a round trip. */
        read_part(step->path, step->offset, step->size);
    }
    uint64_t listing = step->actions & LIST ? list(step->path) : 0;
    if (step->actions & REFRESH) {
        refresh(step->path);
    }
    if (step->actions & STAT) {
        stat(step->path, &status);
    }
    if (listing) { /* Last, so that the program finds the directory's attributes cached too. */
        board->findings[listing % FINDINGS] = listing;
    }
}

static void *
work(void *argument)
{
    Lane *lane = argument;
    for (;; steps_pending--, board->steps_taken++) {
        pthread_mutex_lock(&lane->lock);
        while (lane->first == NULL) {
            pthread_cond_wait(&lane->has_work, &lane->lock);
        }
        Step *step = lane->first;
        if ((lane->first = step->next) == NULL) {
            lane->last = &lane->first;
        }
        pthread_mutex_unlock(&lane->lock);
        take(step);
    }
    return NULL;
}

/* If threads are scarce, the program needs them more. */
static void
start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    if (pthread_create(&thread, &attributes, function, argument) != 0) {
        end();
    }
}

/* Say whether this is the first step of its kind in any plan. A rare mistake only costs time. */
static int
is_new(uint64_t hash)
{
    static uint32_t seen[1 << 18];
    uint32_t *slot = &seen[hash % (1 << 18)], before = *slot;
    *slot = hash >> 32 | 1;
    return *slot != before;
}

static void
enqueue(Step step)
{
    size_t length = strlen(step.path);
    uint64_t hash = hash_of(step.path, length, step.offset << 5 | step.actions);
    if (!is_new(hash)) {
        return;
    }
    /* A listing goes ahead of the names in it, since on NFS it brings their attributes along. */
    if (step.actions & LIST) {
        hash = hash_of(step.path, length, 0);
    }
    else if (!(step.actions & READ)) {
        hash = hash_of(step.path, strrchr(step.path, '/') - step.path, 0);
    }
    Lane *lane = &lanes[hash % LANES];
    if (!lane->has_thread) {
        *lane = (Lane){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, &lane->first, 1};
        start_thread(work, lane);
    }
    Step *copy = memcpy(allocate(sizeof step), &step, sizeof step);
    steps_pending++;
    pthread_mutex_lock(&lane->lock);
    *lane->last = copy;
    lane->last = &copy->next;
    pthread_mutex_unlock(&lane->lock);
    pthread_cond_signal(&lane->has_work);
}

static void
schedule(Step *step)
{
    if (step->actions & PIECE) { /* The offset and the size are then those of a piece of the pack. */
        uint64_t first = step->offset / BLOCK, count = (step->offset % BLOCK + step->size) / BLOCK;
        for (uint64_t block = first; block <= first + count && block - first < 64; block++) {
            enqueue((Step){NULL, pack, block * BLOCK, BLOCK, READ});
        }
        step->offset = step->size = 0;
    }
    step->actions &= STAT | LIST | READ | REFRESH;
    if (step->actions && step->path[0] == '/') {
        enqueue(*step);
    }
    step->actions = 0;
}

static uint64_t
number_at(const unsigned char *bytes, int length)
{
    return length == 0 ? 0 : bytes[0] | number_at(bytes + 1, length - 1) << 8;
}

/* Take as many steps from a plan's bytes as make sense. */
static void
parse(Plan *plan, const unsigned char *bytes, size_t size)
{
    char name[PATH_MAX];
    size_t length = 0, room = LARGEST_PLAN;
    plan->steps = allocate((size / STEP_HEADER + 1) * sizeof(Step));
    while (size >= STEP_HEADER && room > 2 * PATH_MAX) {
        size_t shared = number_at(bytes + 4, 2), more = number_at(bytes + 6, 2);
        if (shared > length || shared + more >= PATH_MAX || more > size - STEP_HEADER) {
            break;
        }
        memcpy(name + shared, bytes + STEP_HEADER, more);
        name[length = shared + more] = '\0';
        int is_below_home = strncmp(name, "./", 2) == 0;
        const char *start = is_below_home ? home : "", *rest = is_below_home ? name + 2 : name;
        size_t needed = strlen(start) + strlen(rest) + 1;
        char *path = allocate(needed);
        snprintf(path, needed, "%s%s", start, rest);
        plan->steps[plan->count++] =
            (Step){NULL, path, number_at(bytes + 8, 8), number_at(bytes + 16, 4), bytes[0]};
        room -= needed;
        bytes += STEP_HEADER + more;
        size -= STEP_HEADER + more;
    }
}

static void
load(Plan *plan, uint32_t size)
{
    if (size > LARGEST_PLAN) {
        end();
    }
    unsigned char *bytes = allocate(size + 1);
    ssize_t got = pread(pack_descriptor, bytes, size, plan->offset);
    parse(plan, bytes, got > 0 ? got : 0);
    free(bytes);
}

/* Of a user's processes that start a script together, one reads for all. The socket is only a name
 * that lasts as long as this process, and nothing can connect to it. */
static int
is_first_for_script(void)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "fastimport-%x-%jx", geteuid(),
             (uintmax_t)hash_of(pack, strlen(pack), board->inode + board->script));
    int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    return bind(descriptor, (struct sockaddr *)&address, sizeof address) == 0 || errno != EADDRINUSE;
}

static void
serve(Request request)
{
    static Plan plans[MOST_PLANS];
    Plan *plan = plans;
    while (plan->steps != NULL && plan->offset != request.offset) {
        if (++plan == plans + MOST_PLANS) {
            return;
        }
    }
    if (plan->steps == NULL) {
        plan->offset = request.offset;
        load(plan, request.size);
    }
    for (uint32_t i = request.start; i < request.end && i < plan->count; i++) {
        schedule(&plan->steps[i]);
    }
}

/* A thread of its own, since any other may be waiting for a share that hangs. */
static void *
end_with_program(void *unused)
{
    pid_t program = board->program;
    struct pollfd exited = {-1, POLLIN};
#ifdef SYS_pidfd_open
    exited.fd = syscall(SYS_pidfd_open, program, 0); /* from Linux 5.3 */
#endif
    while ((kill(program, 0) == 0 || errno == EPERM) && poll(&exited, 1, 50) <= 0) {
    }
    end();
}

int
main(void)
{
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
    if (board == MAP_FAILED) {
        fputs("fastimport starts this program by itself, to read ahead for a pack.\n", stderr);
        return 2;
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL); /* It was started with all blocked. */
    memcpy(pack, board->pack, PATH_MAX - 1);
    memcpy(home, board->home, PATH_MAX - 1);
    start_thread(end_with_program, NULL);
    struct stat status;
    int is_first = is_first_for_script();
    if (is_first && (fstat(pack_descriptor = open_regular(pack), &status) < 0 || status.st_ino != board->inode)) {
        end();
    }
    for (uint32_t served = 0;;) {
        uint32_t posted = board->posted;
        served = posted - served > REQUESTS ? posted - REQUESTS : served;
        while (is_first && served != posted) {
            serve(board->requests[served++ % REQUESTS]);
        }
        struct timespec patience = {IDLE_SECONDS};
        if (syscall(SYS_futex, &board->posted, FUTEX_WAIT, posted, &patience) == 0 || errno == EAGAIN
            || errno == EINTR) {
            continue;
        }
        if (errno != ETIMEDOUT || (!atomic_exchange(&board->is_wanted, 0) && steps_pending == 0)) {
            end();
        }
    }
}
