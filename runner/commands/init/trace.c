#include "commands/init/trace.h"

#include <string.h>

static int how_telling(PtxType type)
{
    static const int RANKS[] = {[PTX_CLASS_BITS] = 1,
                                [PTX_CLASS_UNSIGNED] = 2,
                                [PTX_CLASS_SIGNED] = 3,
                                [PTX_CLASS_FLOAT] = 4,
                                [PTX_CLASS_OPAQUE] = 0};
    return RANKS[ptx_type_info(type)->kind];
}

void origin_note_type(Origin *origin, PtxType type)
{
    bool is_float = ptx_type_info(type)->kind == PTX_CLASS_FLOAT;
    bool fits = is_float ? ptx_type_info(type)->size <= origin->size || !origin->size
                         : ptx_type_info(type)->size == origin->size;
    if (fits && how_telling(type) > how_telling(origin->type))
        origin->type = type;
}

Step step_widest(Step a, Step b)
{
    return (Step){MAX_OF(a.fixed, b.fixed), MAX_OF(a.per_thread, b.per_thread)};
}

Trace trace_of_origin(Origin *origin)
{
    Trace trace = {.origin = origin, .is_exact = true};
    if (origin->size == sizeof(uint64_t) || origin->is_pointer)
        trace.bases[0] = origin;
    return trace;
}

static void add_bases(Trace *to, const Trace *from)
{
    for (size_t i = 0; i < MOST_BASES && from->bases[i]; i++) {
        size_t place = 0;
        while (place < MOST_BASES - 1 && to->bases[place] && to->bases[place] != from->bases[i])
            place++;
        if (!to->bases[place] || from->bases[i]->is_pointer)
            to->bases[place] = from->bases[i];
    }
}

Trace trace_merge(Trace a, const Trace *b)
{
    add_bases(&a, b);
    a.axes |= b->axes;
    a.step = step_widest(a.step, b->step);
    a.block_sizes = MAX_OF(a.block_sizes, b->block_sizes);
    a.is_constant = a.is_constant && b->is_constant && a.constant == b->constant;
    if (how_telling(b->type) > how_telling(a.type))
        a.type = b->type;
    if (!a.origin) {
        a.origin = b->origin;
        a.is_exact = b->is_exact;
    }
    return a;
}

static Trace add(Trace a, const Trace *b)
{
    add_bases(&a, b);
    a.axes |= b->axes;
    a.step = (Step){a.step.fixed + b->step.fixed, a.step.per_thread + b->step.per_thread};
    a.thread_steps[0] += b->thread_steps[0];
    a.thread_steps[1] += b->thread_steps[1];
    a.block_sizes += b->block_sizes;
    a.tile_size = MAX_OF(a.tile_size, b->tile_size);
    // A signed division adds a part of the value to itself, in order to round.
    bool keeps_origin = b->is_constant || a.origin == b->origin;
    a.origin = keeps_origin ? a.origin : a.is_constant ? b->origin : NULL;
    a.stride = a.stride.origin ? a.stride : b->stride;
    a.slot = b->is_constant ? a.slot : NULL;
    a.is_exact = false;
    a.is_constant &= b->is_constant;
    a.constant = (int64_t)((uint64_t)a.constant + (uint64_t)b->constant);
    return a;
}

static Trace scale(const Trace *a, uint32_t times, uint32_t over)
{
    return (Trace){
        .origin = a->origin,
        .stride = {a->stride.origin, a->stride.times * times / over},
        .axes = a->axes,
        .step = {a->step.fixed * times / over, a->step.per_thread * times / over},
        .thread_steps = {a->thread_steps[0] * times / over, a->thread_steps[1] * times / over},
        .block_sizes = a->block_sizes * times / over};
}

static Trace multiply(const Trace *a, const Trace *b)
{
    if (a->is_constant || b->is_constant)
        return a->is_constant ? scale(b, (uint32_t)a->constant, 1)
                              : scale(a, (uint32_t)b->constant, 1);
    Origin *stride = a->origin && b->axes ? a->origin : a->axes ? b->origin : NULL;
    if (stride)
        stride->is_stride = true;
    return (Trace){.stride = {stride, 1},
                   .axes = a->axes | b->axes,
                   .step.per_thread =
                       a->step.fixed * b->block_sizes + b->step.fixed * a->block_sizes};
}

static void note_comparison(const Trace *limit, const Trace *index)
{
    if (!limit->origin || index->is_constant)
        return;
    limit->origin->is_compared = true;
    limit->origin->is_bound |= index->axes != 0;
    if (!step_length(limit->origin->step, 1))
        limit->origin->step = index->step;
}

static bool is_one_of(const char *opcode, const char *list)
{
    size_t length = strlen(opcode);
    for (const char *at = strstr(list, opcode); at; at = strstr(at + 1, opcode)) {
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    }
    return false;
}

static Trace compute_integer(const char *opcode, const Trace *inputs)
{
    const Trace *a = &inputs[0];
    const Trace *b = &inputs[1];
    if (is_one_of(opcode, "add or"))
        return add(*a, b);
    if (is_one_of(opcode, "sub"))
        return add(*a, &(Trace){.axes = b->axes});
    if (is_one_of(opcode, "mul mul24"))
        return multiply(a, b);
    if (is_one_of(opcode, "mad mad24"))
        return add(multiply(a, b), &inputs[2]);
    if (is_one_of(opcode, "shl") && b->is_constant)
        return scale(a, 1U << (b->constant & 31), 1);
    if (is_one_of(opcode, "shr") && b->is_constant)
        return scale(a, 1, 1U << (b->constant & 31));
    if (is_one_of(opcode, "div") && b->is_constant && (uint32_t)b->constant)
        return scale(a, 1, (uint32_t)b->constant);
    if (is_one_of(opcode, "setp min max")) {
        note_comparison(a, b);
        note_comparison(b, a);
    }
    if (is_one_of(opcode, "min max and cvt")) {
        Trace result = trace_merge(*a, b);
        result.is_exact = false;
        return result;
    }
    return (Trace){.axes = a->axes | b->axes | inputs[2].axes};
}

Trace trace_compute(const PtxInstruction *instruction, const Trace inputs[MOST_INPUTS])
{
    const char *opcode = instruction->opcode;
    PtxType result_type = ptx_instruction_type(instruction, 0);
    if (is_one_of(opcode, "cvta") && ptx_has_modifier(instruction, "global") && inputs[0].origin)
        inputs[0].origin->is_pointer = true;
    if (is_one_of(opcode, "mov cvta selp shfl")) {
        Trace result = is_one_of(opcode, "selp") ? trace_merge(inputs[0], &inputs[1]) : inputs[0];
        result.type =
            how_telling(result_type) > how_telling(result.type) ? result_type : result.type;
        return result;
    }
    PtxType second_type = ptx_instruction_type(instruction, 1);
    PtxType input_type = second_type != PTX_NO_TYPE ? second_type : result_type;
    for (size_t i = 0; i < MOST_INPUTS; i++) {
        if (inputs[i].is_exact && inputs[i].origin)
            origin_note_type(inputs[i].origin, input_type);
    }
    bool is_real = ptx_type_info(result_type)->kind == PTX_CLASS_FLOAT ||
                   ptx_type_info(input_type)->kind == PTX_CLASS_FLOAT;
    Trace result = is_real ? (Trace){0} : compute_integer(opcode, inputs);
    result.type = result_type;
    return result;
}
