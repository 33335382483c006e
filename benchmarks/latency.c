/* Preloaded into bindfs, this makes a round trip of each call that a file server would answer. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

long syscall(long number, ...); /* unistd.h would declare the functions below otherwise. */

/* SHARE_STATE names a file of two numbers, which mounts.py sets and reads. */
static struct {
    long round_trip_ns;
    _Atomic long requests;
} *state;

__attribute__((constructor)) static void
map_state(void)
{
    int descriptor = syscall(SYS_openat, AT_FDCWD, getenv("SHARE_STATE"), O_RDWR);
    state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
}

/* No function here has more than four arguments, and each one fits a long. */
#define DELAYED(name) \
    long name(long a, long b, long c, long d) \
    { \
        static long (*real)(long, long, long, long); \
        if (real == NULL) { \
            real = dlsym(RTLD_NEXT, #name); \
        } \
        state->requests++; \
        nanosleep(&(struct timespec){0, state->round_trip_ns}, NULL); \
        return real(a, b, c, d); \
    }

/* Builds of bindfs differ in which of these they call. */
DELAYED(lstat64)
DELAYED(__lxstat64)
DELAYED(open64)
DELAYED(__open64_2)
DELAYED(opendir)
DELAYED(pread64)
