// The order of instructions is ignored: a register's origin is the join of all that is ever written
// to it. Compilers write most registers once, so little is lost.
#include "gpu/instrument/origin.h"

#include <string.h>

#include "base/text.h"

// A chain that runs against the order of the text takes a pass for each link. Past this many,
// nothing is traced, which keeps the time linear.
enum { MOST_PASSES = 16 };

typedef enum OriginKind {
    ORIGIN_UNSET,
    ORIGIN_NUMBER, // or an address that came from memory or a parameter
    ORIGIN_VARIABLE,
    ORIGIN_MIXED,
} OriginKind;

typedef struct Origin {
    OriginKind kind;
    Trace trace;
} Origin;

static const Origin NUMBER = {ORIGIN_NUMBER, {0}};
static const Origin MIXED = {ORIGIN_MIXED, {0}};

typedef struct Tracer {
    const PtxBody *body;
    Origin *origins;
    Map inner_names;    // of what a nested scope may declare
    uint32_t outer_end; // variables declared before this place belong to the whole body
    bool changed;
} Tracer;

static bool is_nameable(const Tracer *tracer, const PtxVariable *variable)
{
    if (map_get(&tracer->inner_names, variable->name))
        return false;
    if (variable->space == PTX_PARAM)
        return variable->owner == PTX_OF_PARAMS && tracer->body->function->is_entry;
    return variable->owner == PTX_OF_MODULE || variable->span.start < tracer->outer_end;
}

// Still within reach of its variable, but no longer at a known place.
static Origin loosen(Origin origin)
{
    origin.trace = (Trace){.variable = origin.trace.variable};
    return origin;
}

static Origin join(Origin a, Origin b)
{
    if (a.kind == ORIGIN_UNSET || b.kind == ORIGIN_UNSET)
        return a.kind == ORIGIN_UNSET ? b : a;
    if (a.kind != b.kind || a.trace.variable != b.trace.variable)
        return MIXED;
    bool is_same_place = b.trace.is_fixed && a.trace.offset == b.trace.offset &&
                         a.trace.is_generic == b.trace.is_generic;
    return is_same_place ? a : loosen(a);
}

static Origin add(Origin a, Origin b)
{
    if (a.kind == ORIGIN_UNSET || b.kind == ORIGIN_NUMBER)
        return loosen(a);
    return b.kind == ORIGIN_UNSET || a.kind == ORIGIN_NUMBER ? loosen(b) : MIXED;
}

// After an operation that no address survives.
static Origin scramble(Origin origin)
{
    return origin.kind == ORIGIN_VARIABLE ? MIXED : origin;
}

static Origin subtract(Origin a, Origin b)
{
    bool is_distance = a.kind == ORIGIN_VARIABLE && a.trace.variable == b.trace.variable;
    return is_distance ? NUMBER : add(a, scramble(b));
}

static Origin origin_of(const Tracer *tracer, const PtxOperand *operand)
{
    Origin origin = NUMBER;
    if (operand->kind == PTX_OPERAND_REGISTER && operand->reg->type != PTX_PRED) {
        origin = tracer->origins[operand->reg->index];
        return operand->offset ? loosen(origin) : origin;
    }
    if (operand->kind == PTX_OPERAND_VARIABLE) {
        Trace trace = {operand->variable, true, operand->generic, (uint64_t)operand->offset};
        return is_nameable(tracer, operand->variable) ? (Origin){ORIGIN_VARIABLE, trace} : MIXED;
    }
    if (operand->kind == PTX_OPERAND_ELEMENT)
        return loosen(origin_of(tracer, &operand->items[0]));
    for (uint32_t i = 0; operand->kind == PTX_OPERAND_VECTOR && i < operand->count; i++)
        origin = add(origin, scramble(origin_of(tracer, &operand->items[i])));
    return origin;
}

// Whether `and` with this only rounds an address down.
static bool is_alignment_mask(const PtxOperand *operand)
{
    const uint32_t high_bits = 0xFFFFF000;
    return operand->kind == PTX_OPERAND_CONSTANT &&
           (operand->constant.bits & high_bits) == high_bits;
}

static bool is_one_of(const char *opcode, const char *a, const char *b, const char *c)
{
    return string_equals(opcode, a) || string_equals(opcode, b) || string_equals(opcode, c);
}

// Through cvta, which keeps the place only between the variable's own space and generic addresses.
static Origin convert(const PtxInstruction *instruction, Origin origin)
{
    Trace *trace = &origin.trace;
    if (!trace->is_fixed || trace->variable->space != ptx_instruction_space(instruction, 0) ||
        trace->is_generic != ptx_has_modifier(instruction, "to"))
        return loosen(origin);
    trace->is_generic = !trace->is_generic;
    return origin;
}

static Origin result_of(const Tracer *tracer, const PtxInstruction *instruction)
{
    const char *opcode = instruction->opcode;
    uint32_t count = instruction->operand_count - 1;
    const PtxOperand *sources = instruction->operands + 1;
    Origin first[3] = {NUMBER, NUMBER, NUMBER};
    Origin scrambled = NUMBER;
    for (uint32_t i = 0; i < count; i++) {
        if (sources[i].kind == PTX_OPERAND_ADDRESS)
            return NUMBER;
        Origin origin = origin_of(tracer, &sources[i]);
        scrambled = add(scrambled, scramble(origin));
        if (i < COUNT_OF(first))
            first[i] = origin;
    }

    if (count == 1 && string_equals(opcode, "cvta"))
        return convert(instruction, first[0]);
    if (count == 1 && string_equals(opcode, "cvt"))
        return loosen(first[0]);
    if (count == 1 && string_equals(opcode, "mov"))
        return first[0];
    if (count == 2 && string_equals(opcode, "add") && first[0].trace.is_fixed &&
        sources[1].kind == PTX_OPERAND_CONSTANT) {
        first[0].trace.offset += sources[1].constant.bits;
        return first[0];
    }
    if (count == 2 && is_one_of(opcode, "add", "or", "xor"))
        return add(first[0], first[1]);
    if (count == 2 && string_equals(opcode, "sub"))
        return subtract(first[0], first[1]);
    if (count == 2 && string_equals(opcode, "and") && is_alignment_mask(&sources[1]))
        return loosen(first[0]);
    if (count == 3 && string_equals(opcode, "mad"))
        return add(scramble(add(first[0], first[1])), first[2]);
    if (count == 3 && string_equals(opcode, "selp"))
        return join(first[0], first[1]);
    return scrambled;
}

static void assign(Tracer *tracer, const PtxOperand *target, Origin origin)
{
    if (target->kind == PTX_OPERAND_REGISTER) {
        Origin *old = &tracer->origins[target->reg->index];
        Origin joined = join(*old, target->reg->lanes > 1 ? scramble(origin) : origin);
        tracer->changed |= joined.kind != old->kind || joined.trace.is_fixed != old->trace.is_fixed;
        *old = joined;
    } else if (target->kind == PTX_OPERAND_VECTOR || target->kind == PTX_OPERAND_PAIR ||
               target->kind == PTX_OPERAND_LIST) {
        for (uint32_t i = 0; i < target->count; i++)
            assign(tracer, &target->items[i], scramble(origin));
    }
}

static void find_inner_names(Tracer *tracer, Arena *arena)
{
    const PtxBody *body = tracer->body;
    const char *text = body->module->text;
    uint32_t start = body->function->body.start + 1;
    uint32_t end = body->instructions.count ? body->instructions.items[0].span.start : start;
    const char *brace = memchr(text + start, '{', end - start);
    tracer->outer_end = brace ? (uint32_t)(brace - text) : end;

    for (size_t i = 0; i < body->registers.count; i++)
        map_put(&tracer->inner_names, arena, body->registers.items[i]->name, tracer);
    for (size_t i = 0; i < body->variables.count; i++)
        if (body->variables.items[i]->span.start >= tracer->outer_end)
            map_put(&tracer->inner_names, arena, body->variables.items[i]->name, tracer);
}

const Trace *origins_trace(Arena *arena, const PtxBody *body)
{
    size_t count = body->registers.count;
    Tracer tracer = {.body = body, .origins = ARENA_ARRAY(arena, Origin, count), .changed = true};
    find_inner_names(&tracer, arena);
    for (size_t i = 0; i < count; i++)
        if (body->registers.items[i]->param)
            tracer.origins[i] = NUMBER;

    for (unsigned pass = 0; tracer.changed && pass < MOST_PASSES; pass++) {
        tracer.changed = false;
        for (size_t i = 0; i < body->instructions.count; i++) {
            const PtxInstruction *instruction = &body->instructions.items[i];
            // Where the first operand is not written, taking it for written only loses a trace.
            if (instruction->operand_count > 0)
                assign(&tracer, &instruction->operands[0], result_of(&tracer, instruction));
        }
    }

    Trace *traces = ARENA_ARRAY(arena, Trace, count);
    for (size_t i = 0; i < count && !tracer.changed; i++)
        traces[i] = tracer.origins[i].trace;
    return traces;
}
