/* The floor for a warm miss: the system calls alone.
 * Usage: bare_loop REPEATS PARENT NAME...   Prints the seconds that one pass takes. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

int
main(int count, char **arguments)
{
    struct timespec start, end;
    struct stat status;
    int repeats = atoi(arguments[1]);

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int pass = 0; pass < repeats; pass++) {
        int parent = open(arguments[2], O_PATH | O_DIRECTORY | O_CLOEXEC);
        for (int i = 3; i < count; i++) {
            if (fstatat(parent, arguments[i], &status, 0) != 0) {
                perror(arguments[i]);
                return 1;
            }
        }
        close(parent);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.9f\n", (end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec)) / repeats);
    return 0;
}
