/* Preloaded into bindfs, this makes a round trip of each call that a file server would answer. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <time.h>

#define ROUND_TRIP_NS 500000

/* No function here has more than four arguments, and each one fits a long. */
#define DELAYED(name) \
    long name(long a, long b, long c, long d) \
    { \
        static long (*real)(long, long, long, long); \
        if (real == NULL) { \
            real = dlsym(RTLD_NEXT, #name); \
        } \
        nanosleep(&(struct timespec){0, ROUND_TRIP_NS}, NULL); \
        return real(a, b, c, d); \
    }

/* Builds of bindfs differ in which of these they call. */
DELAYED(lstat64)
DELAYED(__lxstat64)
DELAYED(open64)
DELAYED(__open64_2)
DELAYED(opendir)
DELAYED(pread64)
