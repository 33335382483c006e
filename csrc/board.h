/* The memory that a program shares with its reader: the process that reads ahead for it. */
#ifndef FASTIMPORT_BOARD_H
#define FASTIMPORT_BOARD_H

#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define REQUESTS 1024
#define FINDINGS 32768

/* "Take these steps of the plan that lies at this place in the pack." */
typedef struct {
    uint64_t offset;
    uint32_t size, start, end;
} Request;

typedef struct {
    /* Set before the reader starts. */
    int32_t program;
    uint64_t inode; /* of the pack */
    char pack[PATH_MAX], home[PATH_MAX];
    uint64_t script; /* a hash of its name */
    /* Set by the program. The reader waits on the count, as a futex. */
    _Atomic uint32_t posted;
    Request requests[REQUESTS];
    _Atomic uint32_t is_wanted; /* at each import. The reader clears it now and then. */
    /* Set by the reader. */
    _Atomic uint32_t has_ended, steps_taken;
    /* Hashes of what it has learnt from the server, each at the place that it gives: of a path that
     * it has refreshed, or the sum of those of a directory's path and of the names in it. */
    _Atomic uint64_t findings[FINDINGS];
} Board;

enum { REFRESHED_PATH = 1, LISTED_PATH, LISTED_NAME }; /* the seeds of those hashes */

static inline uint64_t
hash_of(const char *text, size_t length, uint64_t seed)
{
    uint64_t hash = seed * 0x9E3779B97F4A7C15u;
    while (length-- > 0) {
        hash = (hash ^ (unsigned char)*text++) * 0x100000001B3u + 1;
    }
    return hash ^ hash >> 29;
}

#endif
