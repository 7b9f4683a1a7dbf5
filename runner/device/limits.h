// How large a launch may be: the limits as data, and the one check that every device applies.
#ifndef PTXRUN_DEVICE_LIMITS_H
#define PTXRUN_DEVICE_LIMITS_H

#include "device/device.h"

typedef struct LaunchLimits {
    const char *owner; // whose they are, in messages: "this GPU", "a GPU"
    Dim3 grid;
    Dim3 block;
    uint32_t threads;   // a block
    uint32_t registers; // a block
    uint32_t shared;    // bytes a block, static plus dynamic, after opting in
    uint32_t cluster;   // blocks; 0 where there are no clusters
} LaunchLimits;

// The most that any GPU allows, which is also what an sm_90 does: for the CPU device and --dry-run.
extern const LaunchLimits WIDEST_LIMITS;

// What the kernel's own PTX does not tell. Without a compiler, give the static size of its
// KernelReach and leave the rest 0.
typedef struct CompiledKernel {
    unsigned registers; // a thread
    unsigned max_block; // threads
    uint64_t static_shared;
} CompiledKernel;

// Reads `kernel`, `grid`, `block`, `cluster` and `shared` of the launch. With `compiled` NULL it
// goes by the PTX alone. What no GPU could run is STATUS_INVALID, and what only these limits forbid
// STATUS_UNAVAILABLE. The message names the limit and the largest block that would fit.
bool limits_check(const LaunchLimits *limits, const Launch *launch, const CompiledKernel *compiled,
                  Error *error);

// The launch's cluster, or else the one that its kernel requires; zero for none.
Dim3 launch_cluster(const Launch *launch);

static inline uint64_t dim3_count(Dim3 size)
{
    return (uint64_t)size.x * size.y * size.z;
}

// "256" or "16 x 16". Returned by value, for use as `dim3_format(size).text`.
typedef struct Dim3Text {
    char text[40];
} Dim3Text;
Dim3Text dim3_format(Dim3 size);

#endif
