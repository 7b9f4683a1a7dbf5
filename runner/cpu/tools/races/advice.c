#include "cpu/tools/races/advice.h"

#include <string.h>

#include "base/file.h"
#include "cpu/tools/races/uses.h"

// NULL where the words depend on the conflict.
static const struct {
    Grade grade;
    const char *text;
} CAUSES[CAUSE_COUNT] = {
    [CAUSE_UNORDERED] = {GRADE_FAULT, NULL},
    [CAUSE_NARROW_ATOMIC] = {GRADE_FAULT,
                             "the scope of one leaves out the other's block: atomicAdd_block, "
                             "thread_scope_block and .cta are atomic only within a block"},
    [CAUSE_UNFENCED] = {GRADE_FAULT,
                        "a flag lies between the two, but nothing releases the earlier "
                        "access: put a __threadfence_block() before the flag is set, "
                        "and another after it is read"},
    [CAUSE_STALE_CACHE] = {GRADE_FAULT, NULL},
    [CAUSE_PENDING] = {GRADE_FAULT, NULL},
    [CAUSE_NO_PROXY_FENCE] = {GRADE_FAULT,
                              "bulk copies and wgmma see an ordinary store only after a proxy "
                              "fence: put a fence.proxy.async after the store, before the barrier"},
    [CAUSE_NO_TENSOR_MAP_FENCE] = {GRADE_FAULT,
                                   "a tensor map that the launch has written must be acquired: put "
                                   "a fence.proxy.tensormap::generic.acquire before the copy"},
    [CAUSE_NON_COHERENT] = {GRADE_FAULT, NULL},

    [CAUSE_UNACQUIRED] = {GRADE_WARNING, NULL},
    [CAUSE_SIBLING] = {GRADE_WARNING,
                       "another lane of the earlier thread's warp has signalled, but that releases "
                       "only its own accesses: put a __syncwarp() before its fence or arrive"},
    [CAUSE_SHUFFLE] = {GRADE_WARNING, "the two lanes have met at a shuffle, a vote or the like, "
                                      "which does not order memory: add a __syncwarp()"},
    [CAUSE_RELAYED] = {GRADE_WARNING,
                       "another lane of the later thread's warp has waited, and a shuffle "
                       "or a vote does not pass that on: put a __syncwarp() after its wait"},
    [CAUSE_VOLATILE_IN_WARP] = {GRADE_WARNING,
                                "volatile does not keep the lanes of a warp in step: put a "
                                "__syncwarp() between the two"},
    [CAUSE_PLAIN_FLAG] = {GRADE_WARNING,
                          "a flag or lock is set by a plain store: use atomicExch, a "
                          "volatile store or cuda::atomic"},
    [CAUSE_EQUAL_BY_CHANCE] = {GRADE_WARNING, NULL},
    [CAUSE_OVERWRITES_NON_COHERENT] = {GRADE_WARNING, NULL},
    [CAUSE_OVERWRITES_ACROSS_PROXY] = {GRADE_WARNING,
                                       "the ordinary store may land after the copy: put a "
                                       "fence.proxy.async after the store, before the barrier"},

    [CAUSE_SAME_VALUE] = {GRADE_HARMLESS, "the value is the same in either order"},
    [CAUSE_GUARD] = {GRADE_HARMLESS, "the read only guards an atomic, which reads again"},
    [CAUSE_MARKING] = {GRADE_HARMLESS,
                       "the read only decides whether to store the same value again"},
    [CAUSE_VOLATILE_AFTER_FLAG] = {GRADE_HARMLESS,
                                   "only a flag lies between the two, without a fence on each "
                                   "side; GPUs keep volatile accesses in that order"},
    [CAUSE_COLLECTIVE] = {GRADE_HARMLESS, "no __syncwarp() lies between the two, but one is made "
                                          "by the whole warp at once"},
    [CAUSE_TRITON_COPY] = {GRADE_HARMLESS, "Triton keeps copies of a value in several threads"},
    [CAUSE_IN_PLACE] = {GRADE_HARMLESS,
                        "the thread overwrites what it read by ld.global.nc, which is meant for "
                        "memory that stays as it is during the launch"},
    [CAUSE_COPY_ACROSS_PROXY] = {GRADE_HARMLESS, "no fence.proxy.async lies between the two"},
};

Grade advice_grade(Cause cause)
{
    return CAUSES[cause].grade;
}

static Channel channel_of(const Record *record)
{
    return MIN_OF(record->agent / WARP_SIZE, CHANNEL_MBARRIERS);
}

const char *advice_summary(Cause cause, const Conflict *conflict)
{
    switch (cause) {
    case CAUSE_PENDING:
        return channel_of(conflict->earlier) == CHANNEL_WGMMA ? "race with a pending wgmma"
                                                              : "race with a pending copy";
    case CAUSE_NO_PROXY_FENCE:
    case CAUSE_NO_TENSOR_MAP_FENCE:
    case CAUSE_OVERWRITES_ACROSS_PROXY:
        return "missing proxy fence";
    case CAUSE_NON_COHERENT:
    case CAUSE_OVERWRITES_NON_COHERENT:
        return "write to memory that is loaded as read-only";
    default:
        return conflict->check->space == PTX_SHARED ? "race in shared memory"
                                                    : "race in global memory";
    }
}

static void write_place(const CallPath *path, Text *out)
{
    Location place = call_path_line(path);
    text_printf(out, "%s:%u", path_name(place.file), place.line);
}

// The first fence or release that follows the access in the text, or follows a call that led to it.
static bool find_next_release(const Sites *sites, const CallPath *path, CallPath *release)
{
    const Code *code = sites->grid->code;
    for (; path; path = path->caller) {
        const Origin *from = path->origin, *best = NULL;
        for (size_t i = 0; i < code->origins.count && from->statement; i++) {
            const Origin *origin = code->origins.items[i];
            if (origin->function == from->function && origin->statement &&
                origin->statement > from->statement &&
                (order_releases(origin->order) || uses_calls(origin->statement, "threadfence")) &&
                (!best || origin->statement < best->statement))
                best = origin;
        }
        if (best) {
            *release = (CallPath){best, path->caller};
            return true;
        }
    }
    return false;
}

static bool has_narrow_scope(const Origin *release)
{
    return release->statement->op == PTX_OP_CALL ? uses_calls(release->statement, "block")
                                                 : release->scope < PTX_SCOPE_GPU;
}

// The later thread's block has tested a flag, which may have been meant to order the two.
static void explain_flag(const Conflict *conflict, Text *out)
{
    const AccessCheck *check = conflict->check;
    const Sites *sites = &check->cluster->detector->sites;
    bool is_same_block = conflict->earlier->block == check->stamp.block;
    CallPath release;
    bool has_release =
        find_next_release(sites, &sites_at(sites, conflict->earlier->site)->path, &release);
    text_add(out, "\nif the flag or lock that ");
    write_place(&check->warp->block->last_flag->path, out);
    text_add(out, " reads is meant to order them, ");
    if (!has_release) {
        text_printf(out, "the earlier thread needs a %s between its access and its signal",
                    is_same_block ? "__threadfence_block() or __threadfence()" : "__threadfence()");
    } else if (!is_same_block && has_narrow_scope(release.origin)) {
        text_add(out, "the scope of the fence or release at ");
        write_place(&release, out);
        text_add(out, " leaves out other blocks: use __threadfence(), or the scope .gpu");
    } else {
        text_add(out,
                 "it is not the one that the earlier thread sets after the fence or release at ");
        write_place(&release, out);
        text_add(out, "; where one thread signals for others, a __syncthreads() must come first");
    }
}

static bool lacks_grid_sync(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    return conflict->earlier->block != check->stamp.block && check->space == PTX_GLOBAL &&
           check->cluster->detector->grid->launch->cooperative;
}

static const char *missing_barrier(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    const Detector *detector = check->cluster->detector;
    if (lacks_grid_sync(conflict))
        return "no grid.sync() lies between the two";
    if (conflict->earlier->block != check->stamp.block)
        return check->space == PTX_SHARED
                   ? "no cluster.sync() or mbarrier orders the two blocks"
                   : "nothing orders the two blocks; use atomics, or a second launch";
    if (detector->sites.kernel.is_triton)
        return "no tl.debug_barrier() lies between the two";
    if (conflict->earlier->agent == check->warp->order->index)
        return "no __syncwarp() or __syncthreads() lies between the two";
    if (check->cluster->order.mbarriers)
        return "no __syncthreads() or mbarrier lies between the two: the earlier thread must "
               "arrive "
               "after its access, and the later one wait for that phase before its own";
    if (detector->sites.kernel.has_partial_barriers)
        return "no __syncthreads() lies between the two, nor a barrier at which the earlier thread "
               "arrives and the later one waits";
    return "no __syncthreads() lies between the two";
}

static void explain_unordered(const Conflict *conflict, Text *out)
{
    text_add(out, missing_barrier(conflict));
    if (conflict->check->traits & conflict->earlier_traits & TRAIT_VOLATILE)
        text_add(out, "; volatile orders nothing");
    if (conflict->check->warp->block->last_flag && !lacks_grid_sync(conflict))
        explain_flag(conflict, out);
}

static void explain_acquire(const Conflict *conflict, Text *out)
{
    const AccessCheck *check = conflict->check;
    text_add(out, "the earlier access is released, but not acquired: put a ");
    text_add(out, conflict->earlier->block == check->stamp.block ? "__threadfence_block()"
                                                                 : "__threadfence()");
    text_add(out, " after the read of the flag");
    if (check->warp->block->last_flag) {
        text_add(out, " at ");
        write_place(&check->warp->block->last_flag->path, out);
    }
    text_add(out, ", or make that read an acquire");
    if (check->space == PTX_GLOBAL && !(check->traits & TRAIT_WRITE))
        text_add(out, "; otherwise the load may come from a stale line of the L1 cache");
}

static void explain_pending(const Conflict *conflict, Text *out)
{
    static const char *const WAITS[] = {
        [CHANNEL_COPY] = "cp.async.wait_group or cp.async.wait_all",
        [CHANNEL_BULK_READ] = "cp.async.bulk.wait_group.read",
        [CHANNEL_BULK_WRITE] = "cp.async.bulk.wait_group, without .read,",
        [CHANNEL_WGMMA] = "wgmma.wait_group",
    };
    const AccessCheck *check = conflict->check;
    const Record *earlier = conflict->earlier;
    Channel channel = channel_of(earlier);
    const char *work = channel == CHANNEL_WGMMA ? "wgmma" : "copy";
    if (channel == CHANNEL_MBARRIERS) {
        text_add(
            out,
            "the copy may still be under way: wait for the phase of its mbarrier first; "
            "or, if this access is meant to come first, the copy must wait for a barrier after it");
        return;
    }
    if (earlier->block == check->stamp.block) {
        const WarpOrder *issuer = &check->warp->block->order.warps[earlier->agent % WARP_SIZE];
        if (order_relation(issuer, conflict->earlier_lane, record_stamp(earlier),
                           conflict->earlier_lane) == RELATION_ORDERED) {
            text_printf(out,
                        "only the thread that started the %s has waited for it: put a "
                        "__syncthreads() or an mbarrier arrive after its wait",
                        work);
            return;
        }
    }
    text_printf(out,
                "the %s may still be under way, and a barrier does not wait for it: the thread "
                "that started it needs a %s that covers its group, before the __syncthreads() or "
                "mbarrier arrive",
                work, WAITS[channel]);
}

static void write_aliases(const AccessCheck *check, Text *out)
{
    const Launch *launch = check->cluster->detector->grid->launch;
    size_t found[2], count = 0;
    for (size_t i = 0; i < launch->kernel->param_count && count < COUNT_OF(found); i++) {
        const Param *param = &launch->kernel->params[i];
        uint64_t address = 0;
        if (param->size == sizeof address)
            memcpy(&address, (const char *)launch->params + param->offset, sizeof address);
        if (window_holds(check->window, address, 1))
            found[count++] = i + 1;
    }
    if (count == COUNT_OF(found))
        text_printf(out, "\nparameters %zu and %zu of the kernel both point into %s", found[0],
                    found[1], check->window->region->name);
}

void advice_write(Cause cause, const Conflict *conflict, Text *out)
{
    switch (cause) {
    case CAUSE_UNORDERED:
        explain_unordered(conflict, out);
        break;
    case CAUSE_EQUAL_BY_CHANCE:
        text_add(out,
                 "with these inputs the store happens to change nothing; with others it would, "
                 "and ");
        explain_unordered(conflict, out);
        break;
    case CAUSE_STALE_CACHE:
    case CAUSE_UNACQUIRED:
        explain_acquire(conflict, out);
        break;
    case CAUSE_PENDING:
        explain_pending(conflict, out);
        break;
    case CAUSE_NON_COHERENT:
    case CAUSE_OVERWRITES_NON_COHERENT:
        text_add(out, "ld.global.nc (__ldg, or a const __restrict__ pointer) and textures may give "
                      "a stale value of whatever the launch writes, barrier or not; use a plain "
                      "load, or separate buffers");
        write_aliases(conflict->check, out);
        break;
    default:
        text_add(out, CAUSES[cause].text);
    }
}
