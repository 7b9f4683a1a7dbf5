#include "device/limits.h"

#include <inttypes.h>
#include <stdio.h>

const LaunchLimits WIDEST_LIMITS = {
    .owner = "a GPU",
    .grid = {INT32_MAX, 65535, 65535},
    .block = {1024, 1024, 64},
    .threads = 1024,
    .registers = 65536,
    .shared = 227 << 10,
    .cluster = 16,
};

static const char AXES[] = "xyz";

static uint32_t axis(Dim3 size, unsigned index)
{
    return index == 0 ? size.x : index == 1 ? size.y : size.z;
}

static Dim3 dim3_of(const uint32_t sizes[3])
{
    return (Dim3){sizes[0], sizes[1], sizes[2]};
}

static bool dim3_equals(Dim3 a, Dim3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

Dim3Text dim3_format(Dim3 size)
{
    Dim3Text out;
    if (size.z != 1)
        snprintf(out.text, sizeof out.text, "%u x %u x %u", size.x, size.y, size.z);
    else if (size.y != 1)
        snprintf(out.text, sizeof out.text, "%u x %u", size.x, size.y);
    else
        snprintf(out.text, sizeof out.text, "%u", size.x);
    return out;
}

// Too much for this device alone is the machine's lack; too much for any is the spec's mistake.
static Status status_above(uint64_t asked, uint64_t widest)
{
    return asked > widest ? STATUS_INVALID : STATUS_UNAVAILABLE;
}

// Shrinks the outer axes first, so that rows stay whole and warps stay coalesced.
static Dim3 fit_block(Dim3 block, uint32_t threads)
{
    block.x = MAX_OF(1, MIN_OF(block.x, threads));
    block.y = MAX_OF(1, MIN_OF(block.y, threads / block.x));
    block.z = MAX_OF(1, MIN_OF(block.z, threads / block.x / block.y));
    return block;
}

// The most threads that a block of this kernel may have, by every limit together.
static uint32_t most_threads(const LaunchLimits *limits, const Kernel *kernel,
                             const CompiledKernel *compiled)
{
    uint64_t most = limits->threads;
    if (kernel->bounds.maxntid[0])
        most = MIN_OF(most, dim3_count(dim3_of(kernel->bounds.maxntid)));
    if (compiled && compiled->max_block)
        most = MIN_OF(most, compiled->max_block);
    return (uint32_t)most;
}

static bool append_largest_block(const LaunchLimits *limits, Dim3 block, uint32_t threads,
                                 Error *error)
{
    block.z = MIN_OF(block.z, limits->block.z);
    error_append(error, "; the largest block that fits is %s",
                 dim3_format(fit_block(block, threads)).text);
    return false;
}

static bool check_grid(const LaunchLimits *limits, const Launch *launch, Error *error)
{
    for (unsigned i = 0; i < 3; i++) {
        uint32_t blocks = axis(launch->grid, i);
        if (blocks == 0 || axis(launch->block, i) == 0)
            return INVALID(
                error, NOWHERE,
                "a grid of %s blocks of %s threads is empty; each size must be at least 1",
                dim3_format(launch->grid).text, dim3_format(launch->block).text);
        if (blocks > axis(limits->grid, i))
            return FAIL(error, status_above(blocks, axis(WIDEST_LIMITS.grid, i)), NOWHERE,
                        "the grid has %u blocks along %c, and the limit of %s is %u%s", blocks,
                        AXES[i], limits->owner, axis(limits->grid, i),
                        i > 0 ? "; only x takes more" : "");
    }
    return true;
}

static bool check_required_block(const Launch *launch, Error *error)
{
    const Kernel *kernel = launch->kernel;
    Dim3 required = dim3_of(kernel->bounds.reqntid);
    if (!required.x || dim3_equals(launch->block, required))
        return true;
    return INVALID(error, NOWHERE,
                   "%s requires a block of exactly %s threads (.reqntid), not %s; leave `block` "
                   "out to use that",
                   kernel->source_name, dim3_format(required).text,
                   dim3_format(launch->block).text);
}

static bool check_block(const LaunchLimits *limits, const Launch *launch,
                        const CompiledKernel *compiled, Error *error)
{
    const Kernel *kernel = launch->kernel;
    uint32_t most = most_threads(limits, kernel, compiled);
    Dim3 block = launch->block;
    // Three 32-bit sizes can overflow 64 bits, so the product is only trusted for small ones.
    bool is_small = (block.x | block.y | block.z) <= UINT16_MAX;
    uint64_t threads = is_small ? dim3_count(block) : UINT64_MAX;
    if (threads <= most && block.z <= limits->block.z)
        return true;

    error_set(error, STATUS_INVALID, NOWHERE,
              "a block of %s threads is too large: ", dim3_format(block).text);
    if (threads <= most)
        error_append(error, "the limit of %s is %u along z", limits->owner, limits->block.z);
    else if (most == limits->threads)
        error_append(error, "the limit of %s is %u threads a block", limits->owner, most);
    else if (!compiled || most == most_threads(limits, kernel, NULL))
        error_append(error, "%s is limited to %u (__launch_bounds__, .maxntid)",
                     kernel->source_name, most);
    else {
        error->status = status_above(threads, most_threads(limits, kernel, NULL));
        error_append(error, "%s takes %u registers a thread, and %s has %u for a block",
                     kernel->source_name, compiled->registers, limits->owner, limits->registers);
        append_largest_block(limits, block, most, error);
        error_append(error, "\n`maxregs` in [module] makes the kernel take fewer");
        return false;
    }
    return append_largest_block(limits, block, most, error);
}

// Dynamic shared memory usually grows with the block, so a smaller block is the likely cure.
static void append_block_for_shared(const Launch *launch, uint64_t room, Error *error)
{
    uint64_t threads = dim3_count(launch->block) * room / launch->shared;
    if (threads > WARP_SIZE)
        threads -= threads % WARP_SIZE;
    if (threads > 0 && !launch->kernel->bounds.reqntid[0])
        error_append(error, "\nat the same bytes a thread, the largest block that fits is %s",
                     dim3_format(fit_block(launch->block, (uint32_t)threads)).text);
}

static bool check_shared(const LaunchLimits *limits, const Launch *launch, uint64_t static_shared,
                         Error *error)
{
    uint64_t total = static_shared + launch->shared;
    if (total <= limits->shared)
        return true;
    error_set(error, status_above(total, WIDEST_LIMITS.shared), NOWHERE,
              "a block needs %" PRIu64 " bytes of shared memory (%" PRIu64
              " static and %u dynamic), and the limit of %s is %u",
              total, static_shared, launch->shared, limits->owner, limits->shared);
    if (static_shared < limits->shared) {
        uint64_t room = limits->shared - static_shared;
        error_append(error, "; `shared` can be at most %" PRIu64, room);
        append_block_for_shared(launch, room, error);
    }
    return false;
}

Dim3 launch_cluster(const Launch *launch)
{
    return launch->cluster.x ? launch->cluster : dim3_of(launch->kernel->bounds.cluster);
}

static bool check_cluster_bounds(const Launch *launch, Dim3 cluster, Error *error)
{
    const Kernel *kernel = launch->kernel;
    Dim3 required = dim3_of(kernel->bounds.cluster);
    if (required.x && !dim3_equals(cluster, required))
        return INVALID(error, NOWHERE,
                       "%s requires a cluster of exactly %s blocks (__cluster_dims__), not %s; "
                       "leave `cluster` out to use that",
                       kernel->source_name, dim3_format(required).text, dim3_format(cluster).text);
    if (kernel->bounds.maxclusterrank && dim3_count(cluster) > kernel->bounds.maxclusterrank)
        return INVALID(error, NOWHERE,
                       "a cluster of %s blocks is too large: %s is limited to %u (.maxclusterrank)",
                       dim3_format(cluster).text, kernel->source_name,
                       kernel->bounds.maxclusterrank);
    for (unsigned i = 0; i < 3; i++)
        if (axis(cluster, i) == 0 || axis(launch->grid, i) % axis(cluster, i) != 0)
            return INVALID(error, NOWHERE,
                           "a grid of %s blocks does not divide into clusters of %s; round the "
                           "grid up along %c",
                           dim3_format(launch->grid).text, dim3_format(cluster).text, AXES[i]);
    return true;
}

static bool check_cluster(const LaunchLimits *limits, const Launch *launch, Error *error)
{
    Dim3 cluster = launch_cluster(launch);
    if (!cluster.x)
        return !launch->kernel->bounds.explicit_cluster ||
               INVALID(error, NOWHERE,
                       "%s must be launched in clusters; give their size as `cluster`",
                       launch->kernel->source_name);
    if (!check_cluster_bounds(launch, cluster, error))
        return false;
    if (limits->cluster == 0)
        return UNAVAILABLE(error, NOWHERE, "%s has no clusters; they need sm_90 or later",
                           limits->owner);
    uint64_t blocks = dim3_count(cluster);
    return blocks <= limits->cluster ||
           FAIL(error, status_above(blocks, WIDEST_LIMITS.cluster), NOWHERE,
                "a cluster of %s blocks is too large: the limit of %s is %u",
                dim3_format(cluster).text, limits->owner, limits->cluster);
}

bool limits_check(const LaunchLimits *limits, const Launch *launch, const CompiledKernel *compiled,
                  Error *error)
{
    const PtxFunction *function = launch->kernel->function;
    uint64_t static_shared = compiled   ? compiled->static_shared
                             : function ? function->shared_size
                                        : 0;
    return check_grid(limits, launch, error) && check_required_block(launch, error) &&
           check_block(limits, launch, compiled, error) &&
           check_shared(limits, launch, static_shared, error) &&
           check_cluster(limits, launch, error);
}
