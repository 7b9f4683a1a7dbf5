// A sample is queued whole behind a gate kernel, which the host then opens:
//
//     [flush, rehearsal] gate | start event, kernel, stop event, tare event
//
// so the GPU never waits for the host between the events. Recording one takes a GPU over a
// microsecond, which the last two show with nothing between them, and which is taken off.
#include "gpu/driver/timing.h"

#include <stdlib.h>

#include "gpu/driver/launch.h"
#include "gpu/driver/memory.h"
#include "gpu/driver/throttle.h"

// The gate gives up after 100 ms, in case the host cannot get to open it, and says so. The flush
// reads rather than writes: dirty lines would be written back during the timed kernel, at its cost.
static const char HELPERS[] = ".version 6.0\n"
                              ".target sm_50\n"
                              ".address_size 64\n"
                              ".visible .entry ptxrun_gate(.param .u64 flags)\n"
                              "{\n"
                              "    .reg .pred %done;\n"
                              "    .reg .u32 %open;\n"
                              "    .reg .u64 %flags, %now, %limit;\n"
                              "    ld.param.u64 %flags, [flags];\n"
                              "    mov.u64 %now, %globaltimer;\n"
                              "    add.u64 %limit, %now, 100000000;\n"
                              "WAIT:\n"
                              "    ld.volatile.global.u32 %open, [%flags];\n"
                              "    setp.ne.u32 %done, %open, 0;\n"
                              "    @%done ret;\n"
                              "    mov.u64 %now, %globaltimer;\n"
                              "    setp.ge.u64 %done, %now, %limit;\n"
                              "    @!%done bra WAIT;\n"
                              "    st.volatile.global.u32 [%flags+4], 1;\n"
                              "    ret;\n"
                              "}\n"
                              ".visible .entry ptxrun_idle(.param .u64 unused) { ret; }\n"
                              ".visible .entry ptxrun_flush(.param .u64 scratch)\n"
                              "{\n"
                              "    .reg .u32 %block, %thread, %size, %index;\n"
                              "    .reg .u64 %at, %low, %high;\n"
                              "    ld.param.u64 %at, [scratch];\n"
                              "    mov.u32 %block, %ctaid.x;\n"
                              "    mov.u32 %thread, %tid.x;\n"
                              "    mov.u32 %size, %ntid.x;\n"
                              "    mad.lo.u32 %index, %block, %size, %thread;\n"
                              "    mad.wide.u32 %at, %index, 16, %at;\n"
                              "    ld.volatile.global.v2.u64 {%low, %high}, [%at];\n"
                              "    ret;\n"
                              "}\n";

enum {
    FLUSH_BLOCK = 512,
    FLUSH_BLOCK_BYTES = FLUSH_BLOCK * 16,
    FLUSH_CACHE_SIZES = 3, // the cache does not always evict its oldest line
    MOST_EXPIRIES = 3,     // in a row, after which the gate is given up
    SETTLING_RECORDS = 8192,
};

// In host memory that the GPU can reach.
typedef struct GateFlags {
    volatile uint32_t open;
    volatile uint32_t expired;
} GateFlags;

struct Stopwatch {
    CUfunction gate;
    CUfunction flush;
    CUfunction idle;
    CUevent start;
    CUevent stop;
    CUevent tare;
    GateFlags *flags;
    unsigned expiries;
    uint64_t scratch; // 0 until a sample is cold
    ThrottleWatch throttle;
};

void stopwatch_free(Stopwatch *stopwatch)
{
    free(stopwatch);
}

// Asking for a function also loads it. A lazy load behind the gate would wait for the gate.
static bool equip(Stopwatch *watch, Error *error)
{
    CUmodule module = NULL;
    void *flags = NULL;
    if (!DRIVER_CALL(error, cuModuleLoadDataEx, &module, HELPERS, 0, NULL, NULL) ||
        !DRIVER_CALL(error, cuModuleGetFunction, &watch->gate, module, "ptxrun_gate") ||
        !DRIVER_CALL(error, cuModuleGetFunction, &watch->flush, module, "ptxrun_flush") ||
        !DRIVER_CALL(error, cuModuleGetFunction, &watch->idle, module, "ptxrun_idle") ||
        !DRIVER_CALL(error, cuEventCreate, &watch->start, 0) ||
        !DRIVER_CALL(error, cuEventCreate, &watch->stop, 0) ||
        !DRIVER_CALL(error, cuEventCreate, &watch->tare, 0) ||
        !DRIVER_CALL(error, cuMemHostAlloc, &flags, sizeof(GateFlags), CU_MEMHOSTALLOC_DEVICEMAP))
        return false;
    watch->flags = flags;
    return true;
}

// Times wander by some 50 ns until about 4,096 events have been recorded anew while still pending,
// as a rehearsal's are. Presumably the driver has then been through a pool of places for them.
static bool settle_events(const Stopwatch *watch, Error *error)
{
    for (int i = 0; i < SETTLING_RECORDS; i++) {
        if (!DRIVER_CALL(error, cuEventRecord, watch->start, STREAM))
            return false;
    }
    return DRIVER_CALL(error, cuStreamSynchronize, STREAM);
}

static Stopwatch *get_stopwatch(Gpu *gpu, Timing timing, Error *error)
{
    if (gpu->stopwatch)
        return gpu->stopwatch;
    Stopwatch watch = {0};
    if (!gpu_enter(gpu, error) || !equip(&watch, error) ||
        (!timing.no_gate && !settle_events(&watch, error)))
        return NULL;
    if (!throttle_watch_start(&watch.throttle, gpu->handle))
        notes_add(gpu->settings.notes, NOTE_INFO, NOWHERE,
                  "NVML (libnvidia-ml.so.1) is not available, so throttled clocks go unnoticed");
    gpu->stopwatch = memory_alloc(1, sizeof watch);
    *gpu->stopwatch = watch;
    return gpu->stopwatch;
}

static bool queue_helper(CUfunction function, unsigned grid, unsigned block, uint64_t address,
                         Error *error)
{
    void *params[] = {&address};
    return DRIVER_CALL(error, cuLaunchKernel, function, grid, 1, 1, block, 1, 1, 0, STREAM, params,
                       NULL);
}

static bool queue_flush(Gpu *gpu, Stopwatch *watch, Error *error)
{
    uint64_t blocks = FLUSH_CACHE_SIZES * gpu->l2_size / FLUSH_BLOCK_BYTES + 1;
    return (watch->scratch || gpu_take_block(gpu, blocks * FLUSH_BLOCK_BYTES, "flushing the cache",
                                             &watch->scratch, error)) &&
           queue_helper(watch->flush, (unsigned)blocks, FLUSH_BLOCK, watch->scratch, error);
}

static bool queue_stop(const Stopwatch *watch, Error *error)
{
    return DRIVER_CALL(error, cuEventRecord, watch->stop, STREAM) &&
           DRIVER_CALL(error, cuEventRecord, watch->tare, STREAM);
}

// The flush also evicts what launching and timing use themselves, which would add to the spread.
static bool queue_rehearsal(const Stopwatch *watch, Error *error)
{
    return DRIVER_CALL(error, cuEventRecord, watch->start, STREAM) &&
           queue_helper(watch->idle, 1, 1, 0, error) && queue_stop(watch, error);
}

static bool is_gated(const Stopwatch *watch, Timing timing)
{
    return !timing.no_gate && watch->expiries < MOST_EXPIRIES;
}

static bool queue_sample(Flight *flight, Stopwatch *watch, Timing timing, Error *error)
{
    bool gated = is_gated(watch, timing);
    watch->flags->open = 0;
    watch->flags->expired = 0;
    // With unified addressing, which every 64-bit process has, the GPU uses the host's address.
    bool queued = (!timing.cold ||
                   (queue_flush(flight->gpu, watch, error) && queue_rehearsal(watch, error))) &&
                  (!gated || queue_helper(watch->gate, 1, 1, (uintptr_t)watch->flags, error)) &&
                  DRIVER_CALL(error, cuEventRecord, watch->start, STREAM) &&
                  flight_queue(flight, error) && queue_stop(watch, error);
    watch->flags->open = 1;
    return queued;
}

// Unless the gate has held, the last two events show the pace of the host instead.
static bool read_seconds(const Stopwatch *watch, Timing timing, double *seconds, Error *error)
{
    bool has_held = is_gated(watch, timing) && !watch->flags->expired;
    float gross = 0;
    float tare = 0;
    bool ok =
        DRIVER_CALL(error, cuEventElapsedTime, &gross, watch->start, watch->stop) &&
        (!has_held || DRIVER_CALL(error, cuEventElapsedTime, &tare, watch->stop, watch->tare));
    *seconds = ((double)gross - tare) * 1e-3;
    return ok;
}

static void count_expiry(const Gpu *gpu, Stopwatch *watch)
{
    if (watch->expiries == MOST_EXPIRIES)
        return;
    watch->expiries = watch->flags->expired ? watch->expiries + 1 : 0;
    if (watch->expiries == MOST_EXPIRIES)
        notes_add(gpu->settings.notes, NOTE_WARNING, NOWHERE,
                  "launches wait for each other here, as under a profiler or CUDA_LAUNCH_BLOCKING, "
                  "so the times include launch overhead");
}

bool gpu_time(Device *device, const Launch *launch, const LaunchOutput *output, Timing timing,
              Sample *sample, Error *error)
{
    Gpu *gpu = gpu_of(device);
    Stopwatch *watch = get_stopwatch(gpu, timing, error);
    Flight flight;
    if (!watch || !flight_prepare(&flight, gpu, launch, error) ||
        !flight_land(&flight, queue_sample(&flight, watch, timing, error), output, error) ||
        !read_seconds(watch, timing, &sample->seconds, error))
        return false;
    count_expiry(gpu, watch);
    sample->throttled = throttle_watch_check(&watch->throttle);
    return true;
}
