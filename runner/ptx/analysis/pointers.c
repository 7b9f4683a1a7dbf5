// Finds each value's base and offset, by propagating them along the graph's edges until nothing
// changes. A value's facts only ever widen: it gains bases, and the stride of its offset becomes a
// divisor of what it was (Granger, "Static Analysis of Arithmetical Congruences", 1989).
//
// An access at a fixed place in a stack variable is joined to a merge node for that place, a slot,
// as soon as its address is known. A slot that may also be reached some other way (at a variable
// offset, with another size, or by code that got the variable's address) is spoiled: it may hold
// anything, and the addresses that were stored in it escape.
#include <stdlib.h>

#include "ptx/analysis/builder.h"

enum { LARGEST_STRIDE = 1 << 30, MOST_ROUNDS = 64, MOST_VISITS_PER_VALUE = 64 };

static const PtxOffset ANY_OFFSET = {0, 1, 1};
static const PtxPointer ANY_NUMBER = {.is_reached = true, .offset = {0, 1, 1}};

typedef struct StackSlot {
    struct {
        PtxValue *variable;
        int64_t offset;
        uint64_t size;
    } key;
    PtxValue *merge;
    bool is_spoiled;
} StackSlot;

typedef struct Tracer {
    PtxGraph *graph;
    LIST(PtxValue *) queue;
    size_t visits;
    Map slots_by_place;
    LIST(StackSlot *) slots;
} Tracer;

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static uint64_t gcd(uint64_t a, uint64_t b)
{
    return b ? gcd(b, a % b) : a;
}

uint64_t ptx_offset_divisor(PtxOffset offset)
{
    return gcd(magnitude(offset.constant), offset.stride);
}

static PtxOffset multiples_of(uint64_t stride)
{
    return stride && stride <= LARGEST_STRIDE ? (PtxOffset){0, stride, stride} : ANY_OFFSET;
}

// The power of two that divides all of its numbers.
static uint64_t alignment_of(PtxOffset offset)
{
    uint64_t bits = (uint64_t)offset.constant | offset.stride | LARGEST_STRIDE;
    return bits & -bits;
}

static PtxOffset add_offsets(PtxOffset a, PtxOffset b)
{
    return (PtxOffset){(int64_t)((uint64_t)a.constant + (uint64_t)b.constant),
                       gcd(a.stride, b.stride), MAX_OF(a.largest_stride, b.largest_stride)};
}

static PtxOffset join_offsets(PtxOffset a, PtxOffset b)
{
    uint64_t distance = magnitude((int64_t)((uint64_t)a.constant - (uint64_t)b.constant));
    return (PtxOffset){a.constant, gcd(gcd(a.stride, b.stride), distance),
                       MAX_OF(MAX_OF(a.largest_stride, b.largest_stride), distance)};
}

static PtxOffset multiply_offsets(PtxOffset a, PtxOffset b)
{
    if (a.stride && b.stride)
        return multiples_of(alignment_of(a) * alignment_of(b));
    uint64_t stride = a.stride | b.stride;
    uint64_t factor = magnitude(a.stride ? b.constant : a.constant);
    if (stride && (stride > LARGEST_STRIDE || factor > LARGEST_STRIDE))
        return ANY_OFFSET;
    return (PtxOffset){(int64_t)((uint64_t)a.constant * (uint64_t)b.constant), stride * factor,
                       stride * factor};
}

// or and xor, which add where one operand lies within the low zeros of the other.
static PtxOffset combine_offsets(PtxOffset a, PtxOffset b)
{
    if (!b.stride && (uint64_t)b.constant < alignment_of(a))
        return add_offsets(a, b);
    return multiples_of(MIN_OF(alignment_of(a), alignment_of(b)));
}

static PtxPointer number(PtxOffset offset)
{
    return (PtxPointer){.is_reached = true, .offset = offset};
}

static PtxOffset as_number(const PtxPointer *pointer)
{
    return pointer->base_count ? ANY_OFFSET : pointer->offset;
}

static void add_bases(PtxPointer *to, const PtxPointer *from)
{
    for (unsigned i = 0; i < from->base_count; i++) {
        unsigned place = 0;
        while (place < to->base_count && to->bases[place] != from->bases[i])
            place++;
        if (place == PTX_MAX_BASES)
            to->has_other = from->bases[i]->escapes = true;
        else if (place == to->base_count)
            to->bases[to->base_count++] = from->bases[i];
    }
    to->is_address |= from->is_address;
    to->has_other |= from->has_other;
    to->is_vague |= from->is_vague;
}

// Either of two values.
static PtxPointer join(PtxPointer a, const PtxPointer *b)
{
    if (!a.is_reached || !b->is_reached)
        return a.is_reached ? a : *b;
    if (!a.base_count != !b->base_count) {
        PtxPointer based = a.base_count ? a : *b;
        based.has_other = true;
        return based;
    }
    a.offset = join_offsets(a.offset, a.is_generic == b->is_generic ? b->offset : ANY_OFFSET);
    add_bases(&a, b);
    return a;
}

// After an operation that no address survives, with `offset` as its result for a number.
static PtxPointer scramble(PtxPointer pointer, PtxOffset offset)
{
    if (!pointer.base_count || !pointer.is_address)
        return number(offset);
    pointer.is_vague = true;
    pointer.offset = ANY_OFFSET;
    return pointer;
}

// The base of a sum is that of the term that is more surely an address.
static PtxPointer add(PtxPointer a, PtxPointer b, PtxOffset (*operation)(PtxOffset, PtxOffset))
{
    int a_rank = a.base_count ? 1 + a.is_address : 0;
    int b_rank = b.base_count ? 1 + b.is_address : 0;
    if (a_rank < b_rank)
        return add(b, a, operation);
    if (a_rank && a_rank == b_rank) {
        add_bases(&a, &b);
        a.is_vague = true;
    }
    a.offset = operation(a.offset, as_number(&b));
    return a;
}

// Setting the low bits of an address adds them only as far as its variable is aligned.
static PtxPointer combine(PtxPointer a, PtxPointer b)
{
    PtxPointer result = add(a, b, combine_offsets);
    if (result.base_count)
        result.offset = multiples_of(alignment_of(result.offset));
    return result;
}

static PtxPointer subtract(PtxPointer a, PtxPointer b)
{
    if (a.is_address && b.is_address && ptx_pointer_base(&a) &&
        ptx_pointer_base(&a) == ptx_pointer_base(&b))
        return ANY_NUMBER;
    PtxOffset negated = multiply_offsets(as_number(&b), (PtxOffset){.constant = -1});
    return add(a, scramble(b, negated), add_offsets);
}

static PtxPointer multiply(PtxPointer a, PtxPointer b)
{
    PtxOffset product = multiply_offsets(as_number(&a), as_number(&b));
    return add(scramble(a, product), scramble(b, (PtxOffset){0}), add_offsets);
}

static PtxPointer mask(PtxPointer a, const PtxPointer *b)
{
    const uint32_t high_bits = 0xFFFFF000;
    PtxOffset bits = as_number(b);
    if (a.base_count && !bits.stride && ((uint64_t)bits.constant & high_bits) == high_bits) {
        a.offset = ANY_OFFSET; // an address, rounded down
        return a;
    }
    PtxOffset result = multiples_of(MAX_OF(alignment_of(as_number(&a)), alignment_of(bits)));
    return add(scramble(a, result), scramble(*b, (PtxOffset){0}), add_offsets);
}

static PtxPointer convert_space(const PtxInstruction *cvta, PtxPointer pointer)
{
    pointer.is_address = pointer.base_count > 0;
    if (!pointer.base_count || pointer.bases[0]->kind != PTX_VALUE_VARIABLE)
        return pointer;
    // A function's parameter is in local memory once its address is taken.
    PtxSpace space = pointer.bases[0]->variable->space;
    if ((space != ptx_instruction_space(cvta, 0) && !pointer.bases[0]->is_stack) ||
        pointer.is_generic != ptx_has_modifier(cvta, "to"))
        pointer.offset = join_offsets(pointer.offset, ANY_OFFSET);
    pointer.is_generic = !ptx_has_modifier(cvta, "to");
    return pointer;
}

// A narrow constant is held sign-extended. `type` says how an instruction reads it.
static PtxPointer read_as(PtxPointer pointer, PtxType type)
{
    const PtxTypeInfo *info = ptx_type_info(type);
    if (info->bits == 32 && !pointer.offset.stride)
        pointer.offset.constant = info->kind == PTX_CLASS_UNSIGNED && !pointer.base_count
                                      ? (int64_t)(uint32_t)pointer.offset.constant
                                      : (int32_t)pointer.offset.constant;
    return pointer;
}

static bool is_wide_integer(PtxType type)
{
    const PtxTypeInfo *info = ptx_type_info(type);
    return info->kind != PTX_CLASS_FLOAT && info->elements == 1 &&
           (info->bits == 32 || info->bits == 64);
}

// Only addresses in shared memory fit into 32 bits.
static PtxPointer convert_width(const PtxInstruction *cvt, PtxPointer pointer)
{
    if (!pointer.base_count)
        return read_as(read_as(pointer, ptx_instruction_type(cvt, 1)),
                       ptx_instruction_type(cvt, 0));
    if (!pointer.is_address)
        return ANY_NUMBER;
    pointer.offset = multiples_of(alignment_of(pointer.offset));
    return pointer;
}

// False for an instruction that computes no address or index that is followed.
static bool compute(const PtxValue *value, PtxPointer *result)
{
    const PtxInstruction *instruction = value->instruction;
    PtxType type = ptx_instruction_type(instruction, 0);
    PtxPointer in[3] = {ANY_NUMBER, ANY_NUMBER, ANY_NUMBER};
    if (!is_wide_integer(type) || ptx_has_modifier(instruction, "hi") ||
        ptx_has_modifier(instruction, "sat"))
        return false;
    for (size_t i = 0; i < MIN_OF(value->inputs.count, COUNT_OF(in)); i++) {
        in[i] = value->inputs.items[i]->pointer;
        if (instruction->op != PTX_OP_CVT && (i < 2 || !ptx_has_modifier(instruction, "wide")))
            in[i] = read_as(in[i], type);
    }
    switch (instruction->op) {
    case PTX_OP_MOV:
    case PTX_OP_SHFL:
        *result = in[0];
        return true;
    case PTX_OP_CVTA:
        *result = convert_space(instruction, in[0]);
        return true;
    case PTX_OP_CVT:
        *result = convert_width(instruction, in[0]);
        return is_wide_integer(ptx_instruction_type(instruction, 1));
    case PTX_OP_ADD:
        *result = add(in[0], in[1], add_offsets);
        return true;
    case PTX_OP_SUB:
        *result = subtract(in[0], in[1]);
        return true;
    case PTX_OP_OR:
    case PTX_OP_XOR:
        *result = combine(in[0], in[1]);
        return true;
    case PTX_OP_AND:
        *result = mask(in[0], &in[1]);
        return true;
    case PTX_OP_SHL:
        if (as_number(&in[1]).stride || (uint64_t)in[1].offset.constant >= 31)
            return false;
        *result = multiply(in[0], number((PtxOffset){.constant = 1 << in[1].offset.constant}));
        return true;
    case PTX_OP_MUL:
        *result = multiply(in[0], in[1]);
        return true;
    case PTX_OP_MAD:
        *result = add(multiply(in[0], in[1]), in[2], add_offsets);
        return true;
    case PTX_OP_SELP:
    case PTX_OP_MIN:
    case PTX_OP_MAX:
        *result = join(in[0], &in[1]);
        return true;
    default:
        return false;
    }
}

PtxPointer ptx_access_address(const PtxValue *access)
{
    PtxPointer address = access->inputs.items[0]->pointer;
    address.offset = add_offsets(address.offset, (PtxOffset){.constant = access->offset});
    return address;
}

bool ptx_constant_input(const PtxValue *value, size_t input, int64_t *constant)
{
    *constant = 0;
    if (input >= value->inputs.count)
        return false;
    const PtxPointer *known = &value->inputs.items[input]->pointer;
    *constant = known->offset.constant;
    return known->is_reached && !known->base_count && !known->offset.stride;
}

const PtxValue *ptx_shared_variable(const PtxValue *value)
{
    bool is_access = value->kind == PTX_VALUE_LOAD || value->kind == PTX_VALUE_STORE;
    const PtxValue *base = is_access ? value->inputs.items[0]->pointer.bases[0] : NULL;
    bool is_shared =
        base && base->kind == PTX_VALUE_VARIABLE && base->variable->space == PTX_SHARED;
    return is_shared ? base : NULL;
}

static void enqueue(Tracer *tracer, PtxValue *value)
{
    if (!value->is_queued)
        *LIST_ADD(&tracer->graph->arena, &tracer->queue) = value;
    value->is_queued = true;
}

static PtxValue *find_slot(Tracer *tracer, PtxValue *variable, int64_t offset, uint32_t size)
{
    Arena *arena = &tracer->graph->arena;
    StackSlot wanted = {.key = {variable, offset, size}};
    StackSlot *slot =
        map_get_slice(&tracer->slots_by_place, (const char *)&wanted.key, sizeof wanted.key);
    if (!slot) {
        slot = arena_copy(arena, &wanted, sizeof wanted);
        slot->merge = ptx_graph_add(tracer->graph, PTX_VALUE_MERGE, 1);
        map_put_slice(&tracer->slots_by_place, arena, (const char *)&slot->key, sizeof slot->key,
                      slot);
        *LIST_ADD(arena, &tracer->slots) = slot;
    }
    return slot->merge;
}

// Joins an access to its slot, the first time that it has one. Whether it has no other place.
static bool access_stack(Tracer *tracer, PtxValue *access)
{
    PtxPointer address = ptx_access_address(access);
    bool is_plain = access->instruction->op == PTX_OP_LD || access->instruction->op == PTX_OP_ST;
    bool is_fixed = address.base_count == 1 && address.bases[0]->is_stack && !address.is_vague &&
                    !address.offset.stride && access->size && is_plain;
    for (unsigned i = 0; !is_fixed && i < address.base_count; i++)
        address.bases[i]->escapes |= address.bases[i]->is_stack;
    bool is_joined = access->is_stack;
    access->is_stack = is_fixed;
    if (!is_fixed || is_joined)
        return is_fixed;
    PtxValue *slot = find_slot(tracer, address.bases[0], address.offset.constant, access->size);
    if (access->kind == PTX_VALUE_LOAD) {
        ptx_graph_connect(tracer->graph, access, slot);
    } else {
        ptx_graph_connect(tracer->graph, slot, access->inputs.items[1]);
        enqueue(tracer, slot);
    }
    return true;
}

static PtxPointer load(Tracer *tracer, PtxValue *value)
{
    if (access_stack(tracer, value)) {
        PtxPointer held = value->inputs.items[value->inputs.count - 1]->pointer;
        // A narrow load extends the slot's bits, with or without a sign.
        bool is_kept = value->size == sizeof(uint64_t) || !held.is_reached ||
                       (value->size == sizeof(uint32_t) && held.offset.constant >= 0);
        return is_kept ? held : scramble(held, ANY_OFFSET);
    }
    if (value->size != sizeof(uint64_t) ||
        ptx_type_info(ptx_instruction_type(value->instruction, 0))->kind == PTX_CLASS_FLOAT)
        return ANY_NUMBER;
    const PtxVariable *from = ptx_pointer_variable(&value->inputs.items[0]->pointer);
    return (PtxPointer){.bases = {value},
                        .base_count = 1,
                        .is_reached = true,
                        .is_address = from && from->is_pointer};
}

static PtxPointer evaluate(Tracer *tracer, PtxValue *value)
{
    PtxValue *const *inputs = value->inputs.items;
    PtxPointer result = {0};
    if (value->kind == PTX_VALUE_MERGE) {
        tracer->visits += value->inputs.count / 8;
        for (size_t i = 0; i < value->inputs.count; i++)
            result = join(result, &inputs[i]->pointer);
        return result;
    }
    bool is_access = value->kind == PTX_VALUE_LOAD || value->kind == PTX_VALUE_STORE;
    bool is_computed =
        value->kind == PTX_VALUE_OFFSET ||
        (value->kind == PTX_VALUE_RESULT && ptx_kind(value->instruction) == PTX_KIND_COMPUTE &&
         value->instruction->op != PTX_OP_SELP);
    size_t awaited = is_access ? 1 : is_computed ? value->inputs.count : 0;
    for (size_t i = 0; i < awaited; i++) {
        if (!inputs[i]->pointer.is_reached)
            return result;
    }
    switch (value->kind) {
    case PTX_VALUE_CONSTANT:
        return number((PtxOffset){.constant = (int64_t)value->operand->constant.bits});
    case PTX_VALUE_VARIABLE:
        return (PtxPointer){
            .bases = {value}, .base_count = 1, .is_reached = true, .is_address = true};
    case PTX_VALUE_OFFSET:
        result = inputs[0]->pointer;
        result.is_generic |= value->operand && value->operand->generic;
        result.offset = add_offsets(
            result.offset, value->operand ? (PtxOffset){.constant = value->offset} : ANY_OFFSET);
        return result;
    case PTX_VALUE_LOAD:
        return load(tracer, value);
    case PTX_VALUE_STORE:
        access_stack(tracer, value);
        return ANY_NUMBER;
    default:
        break;
    }
    if (value->kind == PTX_VALUE_RESULT && compute(value, &result))
        return result;
    result = ANY_NUMBER;
    bool is_test = value->kind == PTX_VALUE_RESULT && (value->instruction->op == PTX_OP_SETP ||
                                                       value->instruction->op == PTX_OP_ISSPACEP);
    for (size_t i = 0; !is_test && i < value->inputs.count; i++)
        result = add(result, scramble(inputs[i]->pointer, ANY_OFFSET), add_offsets);
    return result;
}

static bool differ(const PtxPointer *a, const PtxPointer *b)
{
    return a->is_reached != b->is_reached || a->base_count != b->base_count ||
           a->is_address != b->is_address || a->has_other != b->has_other ||
           a->is_vague != b->is_vague || a->offset.stride != b->offset.stride ||
           a->offset.largest_stride != b->offset.largest_stride;
}

static bool propagate(Tracer *tracer)
{
    for (size_t i = 0; i < tracer->queue.count; i++) {
        PtxValue *value = tracer->queue.items[i];
        value->is_queued = false;
        if (++tracer->visits > MOST_VISITS_PER_VALUE * tracer->graph->values.count)
            return false;
        PtxPointer computed = evaluate(tracer, value);
        PtxPointer widened = join(value->pointer, &computed);
        if (!differ(&widened, &value->pointer))
            continue;
        value->pointer = widened;
        for (const PtxUser *user = value->users; user; user = user->next)
            enqueue(tracer, user->value);
    }
    tracer->queue.count = 0;
    return true;
}

static void let_escape(const PtxPointer *pointer)
{
    for (unsigned i = 0; i < pointer->base_count; i++)
        pointer->bases[i]->escapes = true;
}

// Addresses that are stored, or handed to something that may use them as such.
static void find_escapes(const PtxGraph *graph)
{
    for (size_t i = 0; i < graph->values.count; i++) {
        const PtxValue *value = graph->values.items[i];
        if (value->kind == PTX_VALUE_STORE && !value->is_stack)
            let_escape(&value->inputs.items[1]->pointer);
        if (value->kind != PTX_VALUE_RESULT)
            continue;
        PtxOpcodeKind kind = ptx_kind(value->instruction);
        if (kind != PTX_KIND_CALL && kind != PTX_KIND_UNKNOWN && kind != PTX_KIND_ASYNC)
            continue;
        for (size_t j = 0; j < value->inputs.count; j++)
            let_escape(&value->inputs.items[j]->pointer);
    }
}

static int compare_slots(const void *left, const void *right)
{
    const StackSlot *a = *(StackSlot *const *)left;
    const StackSlot *b = *(StackSlot *const *)right;
    if (a->key.variable != b->key.variable)
        return a->key.variable->index < b->key.variable->index ? -1 : 1;
    return (a->key.offset > b->key.offset) - (a->key.offset < b->key.offset);
}

static bool overlap(const StackSlot *earlier, const StackSlot *later)
{
    return earlier->key.variable == later->key.variable &&
           (uint64_t)later->key.offset - (uint64_t)earlier->key.offset < earlier->key.size;
}

static void spoil(Tracer *tracer, StackSlot *slot)
{
    let_escape(&slot->merge->pointer);
    if (slot->is_spoiled)
        return;
    slot->is_spoiled = slot->merge->escapes = true;
    ptx_graph_connect(tracer->graph, slot->merge, tracer->graph->unknown);
    enqueue(tracer, slot->merge);
}

static void spoil_slots(Tracer *tracer)
{
    StackSlot **slots = tracer->slots.items;
    if (slots)
        qsort(slots, tracer->slots.count, sizeof(StackSlot *), compare_slots);
    for (size_t i = 0; i < tracer->slots.count; i++) {
        if (slots[i]->is_spoiled || slots[i]->key.variable->escapes ||
            !slots[i]->merge->inputs.count)
            spoil(tracer, slots[i]);
        for (size_t j = i + 1; j < tracer->slots.count && overlap(slots[i], slots[j]); j++) {
            spoil(tracer, slots[i]);
            spoil(tracer, slots[j]);
        }
    }
}

bool ptx_graph_trace_pointers(PtxGraph *graph)
{
    Tracer tracer = {.graph = graph};
    for (size_t i = 0; i < graph->values.count; i++)
        enqueue(&tracer, graph->values.items[i]);
    // Spoiling one slot may let another variable escape, which takes a further round to see.
    for (unsigned round = 0, quiet = 0; round < MOST_ROUNDS && propagate(&tracer); round++) {
        find_escapes(graph);
        spoil_slots(&tracer);
        quiet = tracer.queue.count ? 0 : quiet + 1;
        if (quiet == 2 || !tracer.slots.count)
            return true;
    }
    return false;
}
