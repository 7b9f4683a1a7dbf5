#include "ptx/parse/effect.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

unsigned ptx_operand_role(const PtxInstruction *instruction, uint32_t index)
{
    PtxOperandKind kind = instruction->operands[index].kind;
    if (kind == PTX_OPERAND_ADDRESS)
        return PTX_ROLE_READ | PTX_ROLE_ADDRESS;
    if (instruction->op == PTX_OP_UNKNOWN || (instruction->op == PTX_OP_WGMMA_MMA_ASYNC && !index))
        return PTX_ROLE_READ | PTX_ROLE_WRITE;
    // A call without results starts with its callee.
    if (instruction->op == PTX_OP_CALL && kind != PTX_OPERAND_LIST)
        return PTX_ROLE_READ;
    return index < ptx_opcode_info(instruction->op)->results ? PTX_ROLE_WRITE : PTX_ROLE_READ;
}

static void visit_operand(const PtxOperand *operand, unsigned role, PtxRegisterVisitor *visit,
                          void *context)
{
    if (operand->kind == PTX_OPERAND_REGISTER) {
        bool is_part = operand->reg->lanes > 1 && operand->selector;
        visit(context, operand->reg, is_part ? role | PTX_ROLE_READ : role);
    } else if (ptx_operand_has_items(operand)) {
        for (uint32_t i = 0; i < operand->count; i++)
            visit_operand(&operand->items[i], role, visit, context);
    }
}

void ptx_visit_registers(const PtxInstruction *instruction, PtxRegisterVisitor *visit,
                         void *context)
{
    if (instruction->guard)
        visit(context, instruction->guard, PTX_ROLE_READ);
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        visit_operand(&instruction->operands[i], ptx_operand_role(instruction, i), visit, context);
}

bool ptx_ends_block(const PtxInstruction *instruction)
{
    PtxOpcodeKind kind = ptx_kind(instruction);
    return kind == PTX_KIND_BRANCH || kind == PTX_KIND_RETURN || kind == PTX_KIND_STOP;
}

uint32_t ptx_branch_targets(const PtxInstruction *instruction, const PtxOperand **targets)
{
    *targets = instruction->operands;
    if (instruction->op == PTX_OP_BRA)
        return instruction->operand_count == 1;
    if (instruction->op != PTX_OP_BRX_IDX || instruction->operand_count != 2)
        return 0;
    const PtxOperand *table = &instruction->operands[1];
    if (table->kind != PTX_OPERAND_LABEL || table->label->kind != PTX_LABEL_BRANCH_TARGETS)
        return 0;
    *targets = table->label->targets;
    return table->label->target_count;
}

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

bool ptx_instruction_shape(const PtxInstruction *instruction, uint32_t sizes[3])
{
    for (uint32_t i = 0; i < instruction->modifier_count; i++) {
        if (parse_shape(instruction->modifiers[i], sizes))
            return true;
    }
    return false;
}

static const PtxOperand *operand_or_null(const PtxInstruction *instruction, uint32_t index)
{
    return index < instruction->operand_count ? &instruction->operands[index] : NULL;
}

static bool set_bytes(PtxAccess *access, uint64_t bytes)
{
    enum { LARGEST_ACCESS = 128 };
    if (bytes == 0 || bytes > LARGEST_ACCESS || (bytes & (bytes - 1)))
        return false;
    access->alignment = (uint32_t)bytes;
    access->bits = 8 * access->alignment;
    return true;
}

static bool set_byte_count(PtxAccess *access, const PtxOperand *bytes, uint32_t alignment)
{
    access->alignment = alignment;
    access->bits = 0;
    access->count = bytes;
    access->bits_per_count = 8;
    return bytes != NULL;
}

// From the first element of the tile to its last.
static bool measure_tile(const PtxInstruction *instruction, PtxAccess *access)
{
    enum { M, N, K, WORD_BYTES = 4, STRIDE_OPERAND = 2 };
    uint32_t shape[3];
    uint32_t element_bits = ptx_type_info(ptx_instruction_type(instruction, 0))->bits;
    if (!ptx_instruction_shape(instruction, shape) || !element_bits)
        return false;
    uint32_t rows = shape[ptx_has_modifier(instruction, "b") ? K : M];
    uint32_t columns = shape[ptx_has_modifier(instruction, "a") ? K : N];
    bool by_rows = ptx_has_modifier(instruction, "row");
    uint32_t lines = by_rows ? rows : columns;
    access->alignment = WORD_BYTES;
    access->bits = (by_rows ? columns : rows) * element_bits;
    access->count = operand_or_null(instruction, STRIDE_OPERAND);
    if (access->count)
        access->bits_per_count = (lines - 1) * element_bits;
    else
        access->bits *= lines;
    return true;
}

// cp.async [to], [from], size{, bytes to read or a predicate to read none}{, cache policy}
static bool measure_copy(const PtxInstruction *instruction, PtxAccess *access)
{
    enum { SIZE_OPERAND = 2, LIMIT_OPERAND = 3 };
    const PtxOperand *size = operand_or_null(instruction, SIZE_OPERAND);
    if (!size || size->kind != PTX_OPERAND_CONSTANT || !set_bytes(access, size->constant.bits))
        return false;
    uint32_t count = instruction->operand_count - ptx_has_modifier(instruction, "L2::cache_hint");
    if (access->kind != PTX_ACCESS_READ || count <= LIMIT_OPERAND)
        return true;
    const PtxOperand *limit = &instruction->operands[LIMIT_OPERAND];
    if (limit->kind != PTX_OPERAND_REGISTER || limit->reg->type != PTX_PRED)
        return set_byte_count(access, limit, access->alignment);
    access->unless = limit;
    return true;
}

// False where the instruction does not say which bytes the access covers.
static bool measure(const PtxInstruction *instruction, PtxAccess *access)
{
    enum { MBARRIER_BYTES = 8, ROW_BYTES = 16, ROWS = 8, LINE_BYTES = 128 };
    enum { BULK_ALIGNMENT = 16, FILL_ALIGNMENT = 8 };
    if (access->kind == PTX_ACCESS_MBARRIER)
        return set_bytes(access, MBARRIER_BYTES);
    switch (ptx_opcode_info(instruction->op)->extent) {
    case PTX_EXTENT_TYPE:
        return set_bytes(access, (uint64_t)ptx_instruction_lanes(instruction) *
                                     ptx_type_info(ptx_instruction_type(instruction, 0))->size);
    case PTX_EXTENT_ROWS:
        access->lanes = ptx_has_modifier(instruction, "x4")   ? 4 * ROWS
                        : ptx_has_modifier(instruction, "x2") ? 2 * ROWS
                                                              : ROWS;
        return ptx_has_modifier(instruction, "m8n8") && set_bytes(access, ROW_BYTES);
    case PTX_EXTENT_TILE:
        return measure_tile(instruction, access);
    case PTX_EXTENT_COPY:
        return measure_copy(instruction, access);
    case PTX_EXTENT_BULK:
        return set_byte_count(access, operand_or_null(instruction, 2), BULK_ALIGNMENT);
    case PTX_EXTENT_FILL:
        return set_byte_count(access, operand_or_null(instruction, 1), FILL_ALIGNMENT);
    case PTX_EXTENT_LINE:
        return set_bytes(access, LINE_BYTES);
    default:
        return false;
    }
}

// A copy names the space of its destination and then of its source. An mbarrier that follows them
// lies in the destination's space.
static void find_space(const PtxInstruction *instruction, unsigned nth, PtxAccess *access)
{
    if (access->kind == PTX_ACCESS_MBARRIER)
        nth = 0;
    for (uint32_t i = 0; i < instruction->modifier_count; i++) {
        PtxSpace space = ptx_space_find(instruction->modifiers[i]);
        if (space != PTX_GENERIC && nth-- == 0) {
            access->space = space;
            access->in_cluster = string_equals(instruction->modifiers[i], "shared::cluster");
            return;
        }
    }
}

PtxSpace ptx_address_space(const PtxInstruction *instruction, unsigned nth)
{
    PtxAccess access = {.kind = ptx_opcode_access(instruction->op, nth)};
    find_space(instruction, nth, &access);
    return access.space;
}

static void find_accesses(const PtxInstruction *instruction, PtxMemoryEffect *effect)
{
    unsigned nth = 0;
    for (uint32_t i = 0; i < instruction->operand_count && nth < PTX_MAX_ACCESSES - 1; i++) {
        const PtxOperand *address = &instruction->operands[i];
        if (address->kind != PTX_OPERAND_ADDRESS)
            continue;
        PtxAccess access = {.address = address, .kind = ptx_opcode_access(instruction->op, nth)};
        find_space(instruction, nth++, &access);
        if (access.kind == PTX_ACCESS_NONE || access.kind == PTX_ACCESS_DESCRIPTOR)
            continue;
        PtxAccess measured = access;
        access.is_opaque = address->count > 1 || !measure(instruction, &measured);
        effect->accesses[effect->count++] = access.is_opaque ? access : measured;
    }
    const char *addresses = ptx_opcode_info(instruction->op)->addresses;
    if (addresses && strchr(addresses, PTX_ACCESS_DESCRIPTOR))
        effect->accesses[effect->count++] =
            (PtxAccess){.kind = PTX_ACCESS_DESCRIPTOR, .space = PTX_SHARED, .is_opaque = true};
}

static PtxProxy proxy_of(const PtxInstruction *instruction)
{
    switch (instruction->op) {
    case PTX_OP_CP_ASYNC_BULK:
    case PTX_OP_CP_ASYNC_BULK_TENSOR:
    case PTX_OP_CP_REDUCE_ASYNC_BULK:
    case PTX_OP_CP_REDUCE_ASYNC_BULK_TENSOR:
    case PTX_OP_CLUSTERLAUNCHCONTROL_TRY_CANCEL:
    case PTX_OP_WGMMA_MMA_ASYNC:
    case PTX_OP_TCGEN05_CP:
    case PTX_OP_TCGEN05_MMA:
        return PTX_PROXY_ASYNC;
    case PTX_OP_TEX:
    case PTX_OP_TLD4:
    case PTX_OP_SULD:
    case PTX_OP_SUST:
    case PTX_OP_SURED:
        return PTX_PROXY_TEXTURE;
    case PTX_OP_TENSORMAP_CP_FENCEPROXY:
        return PTX_PROXY_TENSORMAP;
    case PTX_OP_FENCE_PROXY:
    case PTX_OP_MEMBAR_PROXY:
        if (ptx_has_modifier(instruction, "alias"))
            return PTX_PROXY_ALIAS;
        return ptx_has_modifier(instruction, "tensormap::generic") ? PTX_PROXY_TENSORMAP
                                                                   : PTX_PROXY_ASYNC;
    default:
        return PTX_PROXY_GENERIC;
    }
}

static void find_ordering(const PtxInstruction *instruction, PtxMemoryEffect *effect)
{
    static const char *const ORDERS[] = {"weak",    "volatile", "relaxed", "acquire",
                                         "release", "acq_rel",  "sc"};
    static const char *const SCOPES[] = {"", "cta", "cluster", "gpu", "sys"};
    for (uint32_t i = 0; i < instruction->modifier_count; i++) {
        const char *word = instruction->modifiers[i];
        for (PtxOrder order = PTX_ORDER_WEAK; order <= PTX_ORDER_SC; order++) {
            if (string_equals(word, ORDERS[order]))
                effect->order = order;
        }
        for (PtxScope scope = PTX_SCOPE_CTA; scope <= PTX_SCOPE_SYS; scope++) {
            if (string_equals(word, SCOPES[scope]))
                effect->scope = scope;
        }
    }
    if (instruction->op == PTX_OP_MEMBAR && ptx_has_modifier(instruction, "gl"))
        effect->scope = PTX_SCOPE_GPU;
    if (effect->order == PTX_ORDER_VOLATILE)
        effect->scope = PTX_SCOPE_SYS;
}

PtxMemoryEffect ptx_memory_effect(const PtxInstruction *instruction)
{
    const PtxOpcodeInfo *info = ptx_opcode_info(instruction->op);
    PtxMemoryEffect effect = {.order = info->order, .scope = info->scope};
    if (info->kind == PTX_KIND_COMPUTE)
        return effect;
    find_accesses(instruction, &effect);
    find_ordering(instruction, &effect);
    effect.proxy = proxy_of(instruction);
    effect.is_non_coherent = instruction->op == PTX_OP_LDU ||
                             (instruction->op == PTX_OP_LD && ptx_has_modifier(instruction, "nc"));
    return effect;
}
