#include "compile/stamp.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

static const uint64_t SECOND = 1000000000;

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

FileState file_state(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || S_ISDIR(status.st_mode))
        return (FileState){0};
    return (FileState){status.st_dev, status.st_ino, (uint64_t)status.st_size,
                       nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

bool stamps_add(Stamps *stamps, Arena *arena, const char *path)
{
    Stamp *stamp = LIST_ADD(arena, stamps);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    FileState state = file_state(path);
    // Some file systems keep whole seconds, or even every other one.
    uint64_t tick = state.changed % SECOND == 0 ? 2 * SECOND : 0;
    *stamp = (Stamp){arena_string(arena, path), state, state.changed + tick >= nanoseconds(now)};
    return stamp->state.inode != 0;
}

bool stamps_are_current(const Stamps *stamps)
{
    for (size_t i = 0; i < stamps->count; i++) {
        FileState now = file_state(stamps->items[i].path);
        if (memcmp(&now, &stamps->items[i].state, sizeof now) != 0)
            return false;
    }
    return true;
}
