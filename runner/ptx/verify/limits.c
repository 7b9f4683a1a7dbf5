// The limits on a module's constant memory and on each kernel's static shared memory.
#include "base/text.h"
#include "ptx/verify/verifier.h"

enum { CONSTANT_LIMIT = 64 << 10 };

static bool check_constants(Verifier *verifier)
{
    const PtxModule *module = verifier->module;
    uint64_t size = 0;
    unsigned line = 0; // of the first variable that does not fit
    for (size_t i = 0; i < module->variables.count; i++) {
        const PtxVariable *variable = module->variables.items[i];
        if (variable->space == PTX_CONST && variable->linkage != PTX_EXTERN)
            size = align_up(size, variable->alignment) + variable->size;
        if (size > CONSTANT_LIMIT && !line)
            line = variable->line;
    }
    for (size_t i = 0; i < module->functions.count; i++) {
        size += module->functions.items[i]->const_size;
        if (size > CONSTANT_LIMIT && !line)
            line = module->functions.items[i]->line;
    }
    return !line || REFUSE_AT(verifier, line,
                              "the module has %llu bytes of constant memory, and the limit is %d; "
                              "move some of it to global memory",
                              (unsigned long long)size, CONSTANT_LIMIT);
}

// A walk from one kernel over all that it names, directly or not.
typedef struct LimitsWalk {
    const PtxFunction *kernel;
    const PtxFunction **function_seen_by; // by index: the latest kernel to reach each
    const PtxFunction **variable_seen_by;
    LIST(PtxUse) waiting;
    Arena *arena;
} LimitsWalk;

static void reach(LimitsWalk *walk, const PtxVariable *variable, const PtxFunction *function)
{
    const PtxFunction **seen_by = variable ? &walk->variable_seen_by[variable->index]
                                           : &walk->function_seen_by[function->index];
    // Naming another kernel launches it, with shared memory of its own.
    if (*seen_by == walk->kernel || (function && function->is_entry && function != walk->kernel))
        return;
    *seen_by = walk->kernel;
    *LIST_ADD(walk->arena, &walk->waiting) = (PtxUse){.variable = variable, .function = function};
}

static uint64_t shared_size_of(LimitsWalk *walk, const PtxFunction *kernel)
{
    uint64_t size = 0;
    walk->kernel = kernel;
    reach(walk, NULL, kernel);
    while (walk->waiting.count) {
        PtxUse use = walk->waiting.items[--walk->waiting.count];
        if (use.variable) {
            size += use.variable->space == PTX_SHARED ? use.variable->size : 0;
            continue;
        }
        const PtxFunction *function = use.function;
        size += function->shared_size;
        if (function->alias_of)
            reach(walk, NULL, function->alias_of);
        for (size_t i = 0; i < function->uses.count; i++)
            reach(walk, function->uses.items[i].variable, function->uses.items[i].function);
    }
    return size;
}

static bool check_shared(Verifier *verifier)
{
    const PtxModule *module = verifier->module;
    unsigned limit = ptx_target_shared_limit(verifier->target);
    if (!ptx_target_version(verifier->target))
        return true;
    // What any kernel might reach. Only those that this could take over the limit need a walk.
    uint64_t common = 0;
    for (size_t i = 0; i < module->variables.count; i++) {
        const PtxVariable *variable = module->variables.items[i];
        common += variable->space == PTX_SHARED ? variable->size : 0;
    }
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        common += function->is_entry ? 0 : function->shared_size;
    }

    Arena *arena = &verifier->arena;
    LimitsWalk walk = {
        .function_seen_by = ARENA_ARRAY(arena, const PtxFunction *, module->functions.count),
        .variable_seen_by = ARENA_ARRAY(arena, const PtxFunction *, module->variables.count),
        .arena = arena};
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *kernel = module->functions.items[i];
        bool may_exceed = kernel->is_entry && kernel->shared_size + common > limit;
        uint64_t size = may_exceed ? shared_size_of(&walk, kernel) : 0;
        if (size > limit)
            return REFUSE_AT(
                verifier, kernel->line,
                "'%s' has %llu bytes (%s) of static shared memory, and the limit for %s "
                "is %u (%s); use dynamic shared memory for more",
                kernel->name, (unsigned long long)size, byte_size(size).text, module->target, limit,
                byte_size(limit).text);
    }
    return true;
}

bool verify_limits(Verifier *verifier)
{
    return check_constants(verifier) && check_shared(verifier);
}
