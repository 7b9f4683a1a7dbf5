#include "device/watch.h"

void store_watch_free(StoreWatch *watch)
{
    if (watch->provenance)
        watch->release(watch->provenance);
    arena_free(&watch->arena);
}

size_t trace_head(const Trace *trace)
{
    return trace->limit / 2;
}

static size_t place_of(const Trace *trace, uint64_t step)
{
    size_t head = trace_head(trace);
    return step < head ? step : head + (step - head) % (trace->limit - head);
}

TraceStep *trace_add(Trace *trace)
{
    if (trace->kept.count < trace->limit)
        LIST_ADD(&trace->arena, &trace->kept)->line = NOWHERE;
    TraceStep *step = &trace->kept.items[place_of(trace, trace->step_count++)];
    *step = (TraceStep){.launch = trace->launch};
    return step;
}

const TraceStep *trace_step(const Trace *trace, size_t nth)
{
    uint64_t left_out = nth < trace_head(trace) ? 0 : trace->step_count - trace->kept.count;
    return &trace->kept.items[place_of(trace, nth + left_out)];
}

bool shared_variable_is_called(Arena *arena, const PtxVariable *variable, const char *name)
{
    return string_equals(variable->name, name) ||
           string_equals(fault_variable_region(arena, variable, 0, PTX_NO_TYPE).name, name);
}
