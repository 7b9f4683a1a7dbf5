// A readers-writer lock of two record locks, which the kernel frees when a process dies. Every turn
// holds ROOM, shared or alone. One that wants it alone first shuts DOOR, so that a stream of short
// runs cannot keep it out for ever.
#include "worker/turns.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "worker/backstop.h"

enum { DOOR, ROOM };

// Seconds. A run in the room may be waiting, through a pipe, for one at the door. So after this
// long that one goes in regardless, unless the benchmark is in by then.
static const double PATIENCE = 2;

static bool try_lock(int file, off_t byte, short type)
{
    return fcntl(file, F_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) == 0;
}

// Gives up after so many seconds, or with 0 never.
static bool await_lock(int file, off_t byte, short type, double seconds)
{
    for (double start = clock_now(); !try_lock(file, byte, type);) {
        if (interrupt_signal() || (seconds > 0 && clock_now() - start > seconds))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return true;
}

void turn_take(int file, bool is_alone)
{
    if (file < 0)
        return;
    if (!is_alone) {
        await_lock(file, DOOR, F_RDLCK, PATIENCE);
        try_lock(file, DOOR, F_UNLCK);
        await_lock(file, ROOM, F_RDLCK, 0);
        return;
    }
    await_lock(file, DOOR, F_WRLCK, 0);
    if (await_lock(file, ROOM, F_WRLCK, 2 * PATIENCE) || interrupt_signal())
        return;
    fputs("ptxrun: note: bench waits for another run under this `ptxrun warm` to end\n", stderr);
    await_lock(file, ROOM, F_WRLCK, 0);
}

void turn_end(int file)
{
    if (file >= 0)
        fcntl(file, F_SETLK, &(struct flock){.l_type = F_UNLCK});
}
