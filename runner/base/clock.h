// Monotonic time and deadlines.
#ifndef PTXRUN_BASE_CLOCK_H
#define PTXRUN_BASE_CLOCK_H

#include "base/error.h"

// Seconds since some fixed moment.
double clock_now(void);

// Zeroed, it never passes.
typedef struct Deadline {
    double start;
    double seconds;
} Deadline;

Deadline deadline_after(double seconds);
bool deadline_passed(Deadline deadline);

// Fails with STATUS_TIMEOUT once the deadline has passed. `doing` completes "while ...".
bool deadline_check(Deadline deadline, const char *doing, Error *error);

// From here on every deadline has passed, a zeroed one too, and deadline_check says "interrupted".
// Safe in a signal handler, as is the next.
void deadlines_interrupt(void);
// Whether the process has seen a deadline pass, and so is winding up, since the last call.
bool deadlines_take_notice(void);

#endif
