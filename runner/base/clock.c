#include "base/clock.h"

#include <time.h>

double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

Deadline deadline_after(double seconds)
{
    return (Deadline){clock_now(), seconds};
}

bool deadline_passed(Deadline deadline)
{
    return deadline.seconds > 0 && clock_now() - deadline.start > deadline.seconds;
}

bool deadline_check(Deadline deadline, const char *doing, Error *error)
{
    if (!deadline_passed(deadline))
        return true;
    return FAIL(error, STATUS_TIMEOUT, NOWHERE,
                "timed out after %g s while %s; if it needs longer, raise --timeout",
                deadline.seconds, doing);
}
