/* The memory that a program shares with its reader: the process that reads ahead for it. */
#ifndef FASTIMPORT_BOARD_H
#define FASTIMPORT_BOARD_H

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

#define REQUESTS 1024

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
    /* Set by the program. The reader waits on the count, as a futex. */
    _Atomic uint32_t posted;
    Request requests[REQUESTS];
    /* Set by the reader. */
    _Atomic uint32_t has_ended, steps_taken;
} Board;

#endif
