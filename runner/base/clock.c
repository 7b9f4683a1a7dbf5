#include "base/clock.h"

#include <stdatomic.h>
#include <time.h>

static atomic_bool interrupted, noticed;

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

void deadlines_interrupt(void)
{
    interrupted = true;
}

bool deadlines_take_notice(void)
{
    return atomic_exchange(&noticed, false);
}

bool deadline_passed(Deadline deadline)
{
    bool passed =
        interrupted || (deadline.seconds > 0 && clock_now() - deadline.start > deadline.seconds);
    if (passed)
        noticed = true;
    return passed;
}

bool deadline_check(Deadline deadline, const char *doing, Error *error)
{
    if (!deadline_passed(deadline))
        return true;
    if (interrupted)
        return FAIL(error, STATUS_TIMEOUT, NOWHERE, "interrupted while %s", doing);
    return FAIL(error, STATUS_TIMEOUT, NOWHERE,
                "timed out after %g s while %s; if it needs longer, raise --timeout",
                deadline.seconds, doing);
}
