/* What syscall(SYS_statx, ...) takes. musl before 1.2.5 and glibc before 2.28 declare none of it. */
#include <stdint.h>

#define FORCE_SYNC 0x2000
#define BASIC_STATS 0x7ff

typedef struct {
    uint64_t unused[4], inode, size, more_unused[2];
    struct {
        int64_t seconds;
        uint32_t nanoseconds, unused;
    } atime, btime, ctime, mtime;
    uint64_t rest[16];
} FreshStatus;
