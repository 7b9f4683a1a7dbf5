// The GPU's clock, which kernels and events move on.
#include "tests/standin/calls.h"

// In milliseconds, which is what the driver gives; a power of two, so that floats hold sums
// exactly.
static const double EVENT_TIME = 0x1p-10;
static const double HOST_TIME = 0x1p-7;

enum { MOST_EVENTS = 8 };

static double now;
static double stamps[MOST_EVENTS];
static size_t events;

void standin_spend(unsigned blocks)
{
    static unsigned launches;
    long late = ++launches % 2 * standin_setting("STANDIN_JITTER", 0);
    now += (double)(blocks * standin_setting("STANDIN_BLOCK", 250000) + late) / 1e6;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER();
    (void)flags;
    *event = (CUevent)(void *)&stamps[events++ % MOST_EVENTS];
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER();
    (void)stream;
    now += standin_setting("STANDIN_BLOCKING", 0) ? HOST_TIME : EVENT_TIME;
    *(double *)(void *)event = now;
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent stop)
{
    ENTER();
    *milliseconds = (float)(*(double *)(void *)stop - *(double *)(void *)start);
    return CUDA_SUCCESS;
}
