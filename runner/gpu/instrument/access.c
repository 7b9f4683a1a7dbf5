#include "gpu/instrument/access.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MATRIX_ROW_BYTES = 16, MATRIX_ROWS = 8, BULK_ALIGNMENT = 16, BARRIER_BYTES = 8 };

// Operand `index`, if it is an address made of one register or variable and an offset.
static const PtxOperand *plain_address(const PtxInstruction *instruction, uint32_t index)
{
    if (index >= instruction->operand_count)
        return NULL;
    const PtxOperand *operand = &instruction->operands[index];
    if (operand->kind != PTX_OPERAND_ADDRESS || operand->count > 1)
        return NULL;
    bool is_plain = operand->count == 0 || operand->items[0].kind == PTX_OPERAND_REGISTER ||
                    operand->items[0].kind == PTX_OPERAND_VARIABLE;
    return is_plain ? operand : NULL;
}

// Adds an aligned access of `bytes` at operand `index`. NULL where that is not a plain address.
static MemoryAccess *add_access(MemoryUse *use, const PtxInstruction *instruction, uint32_t index,
                                const char *verb, uint32_t bytes)
{
    MemoryAccess *access = &use->accesses[use->count];
    *access = (MemoryAccess){
        .address = plain_address(instruction, index),
        .space = ptx_instruction_space(instruction, use->count),
        .verb = verb,
        .element = ptx_instruction_type(instruction, 0),
        .alignment = bytes,
        .bits = 8 * bytes,
    };
    access->in_cluster =
        access->space == PTX_SHARED && ptx_has_modifier(instruction, "shared::cluster");
    use->count++;
    return access->address && bytes > 0 && (bytes & (bytes - 1)) == 0 ? access : NULL;
}

// An instruction either starts with its address, or with what it loads into.
static MemoryAccess *add_only_access(MemoryUse *use, const PtxInstruction *instruction,
                                     const char *verb, uint32_t bytes)
{
    bool has_result =
        instruction->operand_count > 1 && instruction->operands[0].kind != PTX_OPERAND_ADDRESS;
    use->result = has_result ? &instruction->operands[0] : NULL;
    return add_access(use, instruction, has_result, verb, bytes);
}

static bool describe_typed(const PtxInstruction *instruction, const char *verb, MemoryUse *use)
{
    PtxType type = ptx_instruction_type(instruction, 0);
    uint32_t bytes = ptx_type_info(type)->size * ptx_instruction_lanes(instruction);
    use->is_awaited = ptx_has_modifier(instruction, "async");
    return type != PTX_NO_TYPE && add_only_access(use, instruction, verb, bytes);
}

static bool describe_barrier(const PtxInstruction *instruction, const char *verb, MemoryUse *use)
{
    use->is_awaited = true;
    return add_only_access(use, instruction, verb, BARRIER_BYTES);
}

// ldmatrix and stmatrix: each of the first lanes gives the address of one row.
static bool describe_rows(const PtxInstruction *instruction, const char *verb, MemoryUse *use)
{
    MemoryAccess *access = add_only_access(use, instruction, verb, MATRIX_ROW_BYTES);
    if (!access || !ptx_has_modifier(instruction, "m8n8"))
        return false;
    access->lanes = ptx_has_modifier(instruction, "x4")   ? 4 * MATRIX_ROWS
                    : ptx_has_modifier(instruction, "x2") ? 2 * MATRIX_ROWS
                                                          : MATRIX_ROWS;
    use->is_collective = true;
    return true;
}

// Reads "m16n8k4" into sizes[0], sizes[1] and sizes[2].
static bool parse_shape(const char *modifier, uint32_t sizes[3])
{
    enum { LARGEST_SIDE = 256 };
    for (unsigned i = 0; i < 3; i++) {
        if (*modifier != "mnk"[i])
            return false;
        char *end = NULL;
        unsigned long size = strtoul(modifier + 1, &end, 10);
        if (size == 0 || size > LARGEST_SIDE)
            return false;
        sizes[i] = (uint32_t)size;
        modifier = end;
    }
    return true;
}

// wmma.load and wmma.store: from the first element of the tile to its last.
static bool describe_tile(const PtxInstruction *instruction, const char *verb, MemoryUse *use)
{
    enum { M, N, K, WORD_BYTES = 4, STRIDE_OPERAND = 2 };
    uint32_t shape[3] = {0};
    bool has_shape = false;
    for (uint32_t i = 0; i < instruction->modifier_count && !has_shape; i++)
        has_shape = parse_shape(instruction->modifiers[i], shape);
    MemoryAccess *access = add_only_access(use, instruction, verb, WORD_BYTES);
    if (!access || !has_shape || access->element == PTX_NO_TYPE)
        return false;

    uint32_t rows = shape[ptx_has_modifier(instruction, "b") ? K : M];
    uint32_t columns = shape[ptx_has_modifier(instruction, "a") ? K : N];
    bool by_rows = ptx_has_modifier(instruction, "row");
    uint32_t lines = by_rows ? rows : columns;
    access->bits = (by_rows ? columns : rows) * ptx_type_info(access->element)->bits;
    if (instruction->operand_count > STRIDE_OPERAND) {
        access->count = &instruction->operands[STRIDE_OPERAND];
        access->bits_per_count = (lines - 1) * ptx_type_info(access->element)->bits;
    } else {
        access->bits *= lines;
    }
    use->is_collective = true;
    return true;
}

static void take_size_from(MemoryAccess *access, const PtxOperand *bytes)
{
    access->bits = 0;
    access->count = bytes;
    access->bits_per_count = 8;
}

// cp.async [to], [from], size{, bytes to read or a predicate to read none}{, cache policy}
static bool describe_copy(const PtxInstruction *instruction, const char *verb, MemoryUse *use)
{
    enum { SIZE_OPERAND = 2, LARGEST_COPY = 16 };
    uint32_t count = instruction->operand_count;
    const PtxOperand *operands = instruction->operands;
    if (count <= SIZE_OPERAND || operands[SIZE_OPERAND].kind != PTX_OPERAND_CONSTANT ||
        operands[SIZE_OPERAND].constant.bits > LARGEST_COPY)
        return false;
    uint32_t bytes = (uint32_t)operands[SIZE_OPERAND].constant.bits;
    MemoryAccess *source = NULL;
    if (!add_access(use, instruction, 0, verb, bytes) ||
        !(source = add_access(use, instruction, 1, "read", bytes)))
        return false;

    if (count - ptx_has_modifier(instruction, "L2::cache_hint") > SIZE_OPERAND + 1) {
        const PtxOperand *limit = &operands[SIZE_OPERAND + 1];
        if (limit->kind == PTX_OPERAND_REGISTER && limit->reg->type == PTX_PRED)
            source->unless = limit;
        else
            take_size_from(source, limit);
    }
    return true;
}

// cp.async.bulk [to], [from], size, ...
static bool describe_bulk(const PtxInstruction *instruction, const char *verb, MemoryUse *use)
{
    enum { SIZE_OPERAND = 2 };
    if (instruction->operand_count <= SIZE_OPERAND ||
        !add_access(use, instruction, 0, verb, BULK_ALIGNMENT) ||
        !add_access(use, instruction, 1, "read", BULK_ALIGNMENT))
        return false;
    for (unsigned i = 0; i < use->count; i++)
        take_size_from(&use->accesses[i], &instruction->operands[SIZE_OPERAND]);
    use->is_awaited = true;
    return true;
}

static bool describe_harmless(const PtxInstruction *instruction, const char *verb, MemoryUse *use)
{
    (void)instruction, (void)verb, (void)use;
    return true;
}

typedef struct Family {
    const char *start; // of the mnemonic
    const char *verb;
    // False where this form is not understood. NULL where none is.
    bool (*describe)(const PtxInstruction *instruction, const char *verb, MemoryUse *use);
} Family;

// The first row that matches counts.
static const Family FAMILIES[] = {
    {"ld.", "read", describe_typed},
    {"ldu.", "read", describe_typed},
    {"st.", "write", describe_typed},
    {"atom.", "atomic", describe_typed},
    {"red.", "atomic", describe_typed},
    {"ldmatrix.", "read", describe_rows},
    {"stmatrix.", "write", describe_rows},
    {"wmma.load.", "read", describe_tile},
    {"wmma.store.", "write", describe_tile},
    {"mbarrier.pending_count.", NULL, describe_harmless},
    {"mbarrier.", "atomic", describe_barrier},
    {"cp.async.mbarrier.", "atomic", describe_barrier},
    {"cp.async.ca.", "write", describe_copy},
    {"cp.async.cg.", "write", describe_copy},
    {"cp.async.bulk.prefetch.", NULL, describe_harmless},
    {"cp.async.bulk.shared", "write", describe_bulk},
    {"cp.async.bulk.global", "write", describe_bulk},
    {"cp.reduce.async.bulk.shared", "atomic", describe_bulk},
    {"cp.reduce.async.bulk.global", "atomic", describe_bulk},
    {"prefetch", NULL, describe_harmless},
    {"applypriority.", NULL, describe_harmless},
    {"createpolicy.", NULL, describe_harmless},
    {"fence.", NULL, describe_harmless},
    {"txq.", NULL, describe_harmless},
    {"suq.", NULL, describe_harmless},
    // These reach shared memory through descriptors, which do not look like addresses.
    {"wgmma.mma_async.", NULL, NULL},
    {"tcgen05.mma.", NULL, NULL},
};

static bool has_address(const PtxInstruction *instruction)
{
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_OPERAND_ADDRESS)
            return true;
    return false;
}

MemoryUse memory_use_of(const PtxInstruction *instruction)
{
    for (const Family *family = FAMILIES; family < FAMILIES + COUNT_OF(FAMILIES); family++) {
        if (!string_starts_with(instruction->mnemonic, family->start))
            continue;
        MemoryUse use = {0};
        bool is_known = family->describe && family->describe(instruction, family->verb, &use);
        return is_known ? use : (MemoryUse){.is_unknown = true};
    }
    return (MemoryUse){.is_unknown = has_address(instruction)};
}
