// Two passes to a fixed point. How a value is made flows forward and how it is used flows backward,
// both through the instructions that only move bits.
#include "ptx/analysis/typing.h"

#include "base/text.h"

// A constant or a shift beyond these works on a float's fields sooner than on a count.
enum { LARGEST_PLAIN_CONSTANT = 1 << 14, LARGEST_PLAIN_SHIFT = 6 };

static const PtxTyping AS_BITS = {.how = PTX_AS_BITS};

typedef struct Typer {
    PtxGraph *graph;
    PtxTypings typings;
    LIST(PtxValue *) queue;
} Typer;

uint32_t ptx_real_bit(PtxType type)
{
    static const uint32_t BITS[PTX_TYPE_COUNT] = {
        [PTX_F16] = 1U << SCALAR_F16,   [PTX_F16X2] = 1U << SCALAR_F16,
        [PTX_BF16] = 1U << SCALAR_BF16, [PTX_BF16X2] = 1U << SCALAR_BF16,
        [PTX_F32] = 1U << SCALAR_F32,   [PTX_F32X2] = 1U << SCALAR_F32,
        [PTX_TF32] = 1U << SCALAR_F32,  [PTX_F64] = 1U << SCALAR_F64,
        [PTX_E4M3] = 1U << SCALAR_E4M3, [PTX_E4M3X2] = 1U << SCALAR_E4M3,
        [PTX_E5M2] = 1U << SCALAR_E5M2, [PTX_E5M2X2] = 1U << SCALAR_E5M2};
    return BITS[type];
}

const Type *ptx_narrowest_real(uint32_t reals)
{
    const Type *narrowest = NULL;
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++) {
        if (reals & 1U << scalar && (!narrowest || scalar_info(scalar)->size < narrowest->size))
            narrowest = type_of_scalar(scalar);
    }
    return narrowest;
}

const Type *integer_of_size(size_t size, bool is_signed)
{
    static const Scalar INTEGERS[2][4] = {{SCALAR_U8, SCALAR_U16, SCALAR_U32, SCALAR_U64},
                                          {SCALAR_I8, SCALAR_I16, SCALAR_I32, SCALAR_I64}};
    return type_of_scalar(INTEGERS[is_signed][size >= 8 ? 3 : size >= 4 ? 2 : size >= 2]);
}

static uint32_t real_of(const PtxInstruction *instruction, unsigned nth)
{
    return ptx_real_bit(ptx_instruction_type(instruction, nth));
}

static PtxTyping unite(PtxTyping a, PtxTyping b)
{
    return (PtxTyping){a.reals | b.reals, a.how | b.how};
}

// Whether the result is that input, bit for bit.
static bool copies(const PtxValue *value, size_t input)
{
    if (value->kind != PTX_VALUE_RESULT)
        return value->kind == PTX_VALUE_MERGE || (value->kind == PTX_VALUE_LOAD && input > 0);
    PtxOpcode op = value->instruction->op;
    return op == PTX_OP_SELP ? input < 2
                             : input == 0 && (op == PTX_OP_MOV || op == PTX_OP_SHFL ||
                                              op == PTX_OP_CVTA || op == PTX_OP_MOVMATRIX);
}

static bool is_plain_shift(const PtxValue *value)
{
    int64_t count;
    return value->instruction->op == PTX_OP_SHL && ptx_constant_input(value, 1, &count) &&
           (uint64_t)count <= LARGEST_PLAIN_SHIFT;
}

// PTX_AS_INTEGER, with PTX_AS_COUNT for some; 0 for what is not integer arithmetic.
static uint32_t integer_operation(const Typer *typer, const PtxValue *value)
{
    const PtxTyping *made = typer->typings.made;
    PtxValue *const *inputs = value->inputs.items;
    switch (value->instruction->op) {
    case PTX_OP_ADD: // a step to the next float adds a constant
        return value->inputs.count == 2 && made[inputs[0]->index].how && made[inputs[1]->index].how
                   ? PTX_AS_INTEGER | PTX_AS_COUNT
                   : PTX_AS_INTEGER;
    case PTX_OP_MUL:
    case PTX_OP_MAD:
    case PTX_OP_MUL24:
    case PTX_OP_MAD24:
    case PTX_OP_DIV:
    case PTX_OP_REM:
        return PTX_AS_INTEGER | PTX_AS_COUNT;
    case PTX_OP_SUB:
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_NEG:
    case PTX_OP_ABS:
    case PTX_OP_SETP:
    case PTX_OP_SET:
    case PTX_OP_REDUX:
        return PTX_AS_INTEGER;
    default:
        return is_plain_shift(value) ? PTX_AS_INTEGER | PTX_AS_COUNT : 0;
    }
}

// Of a piece of a value, or of a value that holds it, only a floating-point format carries over.
static PtxTyping as_piece(PtxTyping typing)
{
    return (PtxTyping){typing.reals, (typing.how & PTX_AS_SHARED) | (typing.how ? PTX_AS_BITS : 0)};
}

static PtxTyping made_by_result(const Typer *typer, const PtxValue *value, PtxTyping inputs)
{
    const PtxInstruction *instruction = value->instruction;
    bool converts = instruction->op == PTX_OP_CVT;
    if (converts && ptx_instruction_type(instruction, 1) == PTX_NO_TYPE)
        return AS_BITS; // from or to a type that the parser does not know
    if (real_of(instruction, 0) && instruction->op != PTX_OP_SLCT)
        return (PtxTyping){.reals = real_of(instruction, 0)};
    uint32_t how = converts ? 0 : integer_operation(typer, value);
    if (converts && real_of(instruction, 1))
        return (PtxTyping){.how = PTX_AS_INTEGER};
    if (converts)
        return inputs;
    uint32_t kept = inputs.how & (PTX_AS_BITS | PTX_AS_COUNT | PTX_AS_THREAD);
    return (PtxTyping){.how = kept | (how && !inputs.reals ? how : PTX_AS_BITS)};
}

static PtxTyping made_by(const Typer *typer, const PtxValue *value)
{
    PtxTyping copied = {0};
    PtxTyping inputs = {0};
    bool is_copy = false;
    for (size_t i = 0; i < value->inputs.count; i++) {
        PtxTyping input = typer->typings.made[value->inputs.items[i]->index];
        inputs = unite(inputs, input);
        copied = copies(value, i) ? unite(copied, input) : copied;
        is_copy |= copies(value, i);
    }
    int64_t constant = value->pointer.offset.constant;
    switch (value->kind) {
    case PTX_VALUE_CONSTANT:
        return constant > LARGEST_PLAIN_CONSTANT || constant < -LARGEST_PLAIN_CONSTANT
                   ? AS_BITS
                   : (PtxTyping){0};
    case PTX_VALUE_SPECIAL:
        return (PtxTyping){.how =
                               PTX_AS_INTEGER | PTX_AS_COUNT |
                               (string_equals(value->operand->name, "%tid") ? PTX_AS_THREAD : 0)};
    case PTX_VALUE_LOAD:
        if (value->is_stack)
            return copied;
        return (PtxTyping){.how = PTX_AS_COPY | (ptx_shared_variable(value) ? PTX_AS_SHARED : 0)};
    case PTX_VALUE_VECTOR:
    case PTX_VALUE_PART:
        return as_piece(inputs);
    case PTX_VALUE_MERGE:
        return copied;
    case PTX_VALUE_RESULT:
        return is_copy ? copied : made_by_result(typer, value, inputs);
    default:
        return AS_BITS;
    }
}

// A narrow float is widened by putting it above zeros: bf16 gives f32, and e5m2 gives f16.
static PtxTyping use_above_zeros(PtxTyping wide, int64_t zeros)
{
    if (zeros == 16 && wide.reals & 1U << SCALAR_F32)
        return (PtxTyping){.reals = 1U << SCALAR_BF16};
    if (zeros == 8 && wide.reals & 1U << SCALAR_F16)
        return (PtxTyping){.reals = 1U << SCALAR_E5M2};
    return (PtxTyping){0};
}

static PtxTyping use_by_atomic(const PtxInstruction *instruction)
{
    if (real_of(instruction, 0))
        return (PtxTyping){.reals = real_of(instruction, 0)};
    if (ptx_has_modifier(instruction, "add") || ptx_has_modifier(instruction, "inc") ||
        ptx_has_modifier(instruction, "dec"))
        return (PtxTyping){.how = PTX_AS_INTEGER | PTX_AS_COUNT};
    bool compares = ptx_has_modifier(instruction, "min") || ptx_has_modifier(instruction, "max");
    return (PtxTyping){.how = compares ? PTX_AS_INTEGER : PTX_AS_BITS};
}

static bool is_atomic(const PtxValue *access)
{
    return access->instruction->op == PTX_OP_ATOM || access->instruction->op == PTX_OP_RED;
}

static uint32_t sign_of(PtxType type)
{
    PtxClass kind = ptx_type_info(type)->kind;
    return kind == PTX_CLASS_SIGNED     ? PTX_AS_SIGNED
           : kind == PTX_CLASS_UNSIGNED ? PTX_AS_UNSIGNED
                                        : 0;
}

static PtxTyping use_by_conversion(const PtxInstruction *cvt, PtxTyping result)
{
    PtxType to = ptx_instruction_type(cvt, 0);
    PtxType from = ptx_instruction_type(cvt, 1);
    if (from == PTX_NO_TYPE)
        return AS_BITS;
    if (ptx_real_bit(from))
        return (PtxTyping){.reals = ptx_real_bit(from)};
    if (ptx_real_bit(to))
        return (PtxTyping){.how = PTX_AS_INTEGER | PTX_AS_COUNT | sign_of(from)};
    if (ptx_type_info(to)->bits < ptx_type_info(from)->bits)
        return as_piece(result);
    result.how &= ~(uint32_t)(PTX_AS_SIGNED | PTX_AS_UNSIGNED);
    result.how |= sign_of(from);
    return result;
}

// Whether a comparison sets that input against a thread's index.
static bool is_bound_of_index(const Typer *typer, const PtxValue *comparison, size_t input)
{
    if (input > 1 || comparison->inputs.count < 2)
        return false;
    uint32_t other = typer->typings.made[comparison->inputs.items[!input]->index].how;
    return (other & (PTX_AS_THREAD | PTX_AS_BITS)) == PTX_AS_THREAD;
}

static PtxTyping use_by_integer_result(const Typer *typer, const PtxValue *value, size_t input)
{
    const PtxInstruction *instruction = value->instruction;
    PtxTyping result = typer->typings.used[value->index];
    PtxOpcode op = instruction->op;
    int64_t constant = 0;
    bool has_constant = input == 0 && ptx_constant_input(value, 1, &constant);
    if (op == PTX_OP_SHL && has_constant && use_above_zeros(result, constant).reals)
        return use_above_zeros(result, constant);
    if (op == PTX_OP_AND && has_constant && (constant == UINT8_MAX || constant == UINT16_MAX))
        return unite(as_piece(result), AS_BITS);
    if (op == PTX_OP_SHR && has_constant &&
        constant == ptx_type_info(ptx_instruction_type(instruction, 0))->bits / 2)
        return (PtxTyping){.how = PTX_AS_BITS | PTX_AS_TOP_HALF};
    uint32_t how = integer_operation(typer, value);
    if (!how)
        return AS_BITS;
    bool orders = op == PTX_OP_SETP && !ptx_has_modifier(instruction, "eq") &&
                  !ptx_has_modifier(instruction, "ne");
    if (orders || op == PTX_OP_MIN || op == PTX_OP_MAX || op == PTX_OP_DIV || op == PTX_OP_REM ||
        ptx_has_modifier(instruction, "wide"))
        how |= sign_of(ptx_instruction_type(instruction, 0));
    if (op == PTX_OP_SETP)
        return (PtxTyping){.how =
                               how | (is_bound_of_index(typer, value, input) ? PTX_AS_COUNT : 0)};
    // Arithmetic whose result is taken for a float, or whose other operand is bits, is a trick.
    bool is_trick =
        result.reals || (result.how | typer->typings.made[value->index].how) & PTX_AS_BITS;
    return (PtxTyping){.how = how | (is_trick ? PTX_AS_BITS : 0)};
}

static PtxTyping use_by_result(const Typer *typer, const PtxValue *value, size_t input)
{
    const PtxInstruction *instruction = value->instruction;
    PtxOpcode op = instruction->op;
    if (op == PTX_OP_SELP || ptx_instruction_type(instruction, 0) == PTX_PRED)
        return (PtxTyping){0};
    if (op == PTX_OP_CVT)
        return use_by_conversion(instruction, typer->typings.used[value->index]);
    // The types are those of D, A, B and C. wgmma reads its D; mma does not.
    if (op == PTX_OP_MMA || op == PTX_OP_WGMMA_MMA_ASYNC) {
        uint32_t real = real_of(instruction, (unsigned)input + (op == PTX_OP_MMA));
        return real ? (PtxTyping){.reals = real} : AS_BITS;
    }
    if (op == PTX_OP_SLCT || (ptx_kind(instruction) != PTX_KIND_COMPUTE && op != PTX_OP_REDUX))
        return AS_BITS;
    uint32_t reals = (op == PTX_OP_SET ? 0 : real_of(instruction, 0)) | real_of(instruction, 1);
    return reals ? (PtxTyping){.reals = reals} : use_by_integer_result(typer, value, input);
}

// What `value` takes its input for.
static PtxTyping use_by(const Typer *typer, const PtxValue *value, size_t input)
{
    PtxTyping own = typer->typings.used[value->index];
    int64_t low = 0;
    if (copies(value, input))
        return value->escapes && value->kind == PTX_VALUE_MERGE
                   ? unite(own, (PtxTyping){.how = PTX_AS_COPY})
                   : own;
    switch (value->kind) {
    case PTX_VALUE_RESULT:
        return use_by_result(typer, value, input);
    case PTX_VALUE_VECTOR:
        if (input == 1 && ptx_constant_input(value, 0, &low) && !low &&
            use_above_zeros(own, 16).reals)
            return use_above_zeros(own, 16);
        return as_piece(own);
    case PTX_VALUE_PART: // the top half of an f32 is a bf16
        return value->offset && own.reals == 1U << SCALAR_BF16 ? AS_BITS : as_piece(own);
    case PTX_VALUE_STORE:
        if (input == 1 && is_atomic(value))
            return use_by_atomic(value->instruction);
        if (input == 1 && ptx_shared_variable(value))
            return own.reals || own.how ? own : (PtxTyping){.how = PTX_AS_COPY | PTX_AS_SHARED};
        if (input == 1)
            return (PtxTyping){.how = value->is_stack ? 0 : PTX_AS_COPY};
        // fall through
    default:
        return (PtxTyping){.how = PTX_AS_INTEGER | PTX_AS_COUNT};
    }
}

static void enqueue(Typer *typer, PtxValue *value)
{
    if (!value->is_queued)
        *LIST_ADD(&typer->graph->arena, &typer->queue) = value;
    value->is_queued = true;
}

static bool widen(PtxTyping *typing, PtxTyping more)
{
    PtxTyping before = *typing;
    *typing = unite(before, more);
    return typing->reals != before.reals || typing->how != before.how;
}

static void find_made(Typer *typer)
{
    for (size_t i = 0; i < typer->graph->values.count; i++)
        enqueue(typer, typer->graph->values.items[i]);
    for (size_t i = 0; i < typer->queue.count; i++) {
        PtxValue *value = typer->queue.items[i];
        value->is_queued = false;
        if (!widen(&typer->typings.made[value->index], made_by(typer, value)))
            continue;
        for (const PtxUser *user = value->users; user; user = user->next)
            enqueue(typer, user->value);
    }
    typer->queue.count = 0;
}

static void find_used(Typer *typer)
{
    for (size_t i = 0; i < typer->queue.count; i++) {
        PtxValue *value = typer->queue.items[i];
        value->is_queued = false;
        for (size_t k = 0; k < value->inputs.count; k++) {
            PtxValue *input = value->inputs.items[k];
            if (widen(&typer->typings.used[input->index], use_by(typer, value, k)))
                enqueue(typer, input);
        }
    }
    typer->queue.count = 0;
}

// What the code does with one shared variable.
typedef struct SharedUse {
    uint32_t sizes;          // of its accesses, which are powers of two
    PtxTyping loaded;        // what its loads are used as, together
    bool has_other_load;     // some load is used as no float
    bool has_stored_real;    // some store is of a float
    bool starts_with_counts; // the array at its start is summed, multiplied or the like
} SharedUse;

static void note_shared_access(const Typer *typer, const PtxValue *access, SharedUse *use)
{
    uint32_t named = real_of(access->instruction, 0);
    use->sizes |= access->size;
    if (access->kind == PTX_VALUE_STORE) {
        use->has_stored_real |= named || ptx_access_typing(&typer->typings, access).reals;
        return;
    }
    PtxTyping typing = unite(typer->typings.used[access->index], (PtxTyping){.reals = named});
    use->loaded = unite(use->loaded, typing);
    use->has_other_load |= !typing.reals;
    use->starts_with_counts |=
        typing.how & PTX_AS_COUNT && ptx_access_address(access).offset.constant == 0;
}

// The bit of the one float that all of a kernel's tensor-core instructions multiply, or 0.
static uint32_t find_factor(const PtxGraph *graph)
{
    uint32_t factors = 0;
    for (size_t i = 0; i < graph->values.count; i++) {
        const PtxInstruction *instruction = graph->values.items[i]->instruction;
        if (!instruction ||
            (instruction->op != PTX_OP_MMA && instruction->op != PTX_OP_WGMMA_MMA_ASYNC))
            continue;
        for (unsigned operand = 1; operand <= 2; operand++)
            factors |= real_of(instruction, operand) ? real_of(instruction, operand) : UINT32_MAX;
    }
    return graph->is_complete && __builtin_popcount(factors) == 1 ? factors : 0;
}

// The parts of a variable are not told apart, so one that holds several types says nothing.
static PtxTyping use_of_stored(const SharedUse *use, const PtxValue *store, uint32_t factor)
{
    PtxTyping loaded = use->loaded;
    // A matrix product stages its factors, and may pass its result out through the same memory.
    bool only_multiplies = factor && !(loaded.reals & ~factor) &&
                           !(loaded.how & (PTX_AS_BITS | PTX_AS_INTEGER)) &&
                           ptx_shared_variable(store)->variable->is_unsized;
    if (only_multiplies)
        return (PtxTyping){.reals = factor};
    if (ptx_shared_variable(store)->escapes)
        return (PtxTyping){0};
    if (!use->has_other_load && __builtin_popcount(loaded.reals) == 1)
        return (PtxTyping){.reals = loaded.reals};
    bool holds_counts = use->starts_with_counts && !loaded.reals && !use->has_stored_real &&
                        !(loaded.how & PTX_AS_BITS) && use->sizes == store->size &&
                        ptx_access_address(store).offset.constant == 0;
    return (PtxTyping){.how = holds_counts ? PTX_AS_INTEGER | PTX_AS_COUNT : 0};
}

// What is stored in shared memory is used as what is loaded from there.
static void pass_through_shared(Typer *typer)
{
    PtxGraph *graph = typer->graph;
    SharedUse *uses = ARENA_ARRAY(&graph->arena, SharedUse, graph->values.count);
    for (size_t i = 0; i < graph->values.count; i++) {
        const PtxValue *variable = ptx_shared_variable(graph->values.items[i]);
        if (variable)
            note_shared_access(typer, graph->values.items[i], &uses[variable->index]);
    }
    uint32_t factor = find_factor(graph);
    for (size_t i = 0; i < graph->values.count; i++) {
        PtxValue *store = graph->values.items[i];
        const PtxValue *variable =
            store->kind == PTX_VALUE_STORE ? ptx_shared_variable(store) : NULL;
        if (variable &&
            widen(&typer->typings.used[i], use_of_stored(&uses[variable->index], store, factor)))
            enqueue(typer, store);
    }
}

PtxTypings ptx_graph_typings(PtxGraph *graph)
{
    size_t count = graph->values.count;
    Typer typer = {.graph = graph,
                   .typings = {ARENA_ARRAY(&graph->arena, PtxTyping, count),
                               ARENA_ARRAY(&graph->arena, PtxTyping, count)}};
    find_made(&typer);
    for (size_t i = count; i-- > 0;)
        enqueue(&typer, graph->values.items[i]);
    find_used(&typer);
    pass_through_shared(&typer);
    find_used(&typer);
    return typer.typings;
}

PtxTyping ptx_access_typing(const PtxTypings *typings, const PtxValue *access)
{
    const PtxInstruction *instruction = access->instruction;
    if (is_atomic(access))
        return use_by_atomic(instruction);
    if (instruction->op == PTX_OP_WMMA_LOAD || instruction->op == PTX_OP_WMMA_STORE)
        return (PtxTyping){real_of(instruction, 0), PTX_AS_COPY};
    if (!access->size && access->kind == PTX_VALUE_STORE)
        return (PtxTyping){.how = PTX_AS_COPY};
    PtxTyping typing = access->kind == PTX_VALUE_LOAD
                           ? typings->used[access->index]
                           : typings->made[access->inputs.items[1]->index];
    // A piece of a wider float is just bits.
    for (Scalar scalar = 0; access->size && scalar < SCALAR_COUNT; scalar++) {
        if (typing.reals & 1U << scalar && scalar_info(scalar)->size > access->size)
            typing = (PtxTyping){typing.reals & ~(1U << scalar), typing.how | PTX_AS_BITS};
    }
    // The maths library takes the top half of an f64 for an f32, to see how large it is.
    if (typing.reals & 1U << SCALAR_F64)
        typing.reals &= ~(1U << SCALAR_F32);
    return typing;
}
