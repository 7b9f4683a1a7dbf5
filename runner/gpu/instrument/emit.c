// Scratch registers come in both widths: %__a is the address, %__b the base of what it should lie
// in, %__l the length of that, %__n the size of the access, and %__t anything.
#include "gpu/instrument/emit.h"

#include <inttypes.h>

#include "gpu/instrument/runtime.h"

#define EMIT(...) text_printf(emitter->out, __VA_ARGS__)

// One access while its check is written.
typedef struct BoundsCheck {
    const PtxAccess *access;
    SizedVariable origin;
    PtxSpace space;
    unsigned width; // of the arithmetic, in bits
    uint32_t site;
} BoundsCheck;

void emit_registers(const Emitter *emitter)
{
    text_add(emitter->out, " .reg .pred %__bad, %__any; .reg .b32 %__a32, %__b32, %__l32, %__n32, "
                           "%__t32; .reg .b64 %__a64, %__b64, %__l64, %__n64, %__t64;");
}

void emit_opening(const Emitter *emitter, const PtxInstruction *instruction, uint32_t first_site)
{
    if (instruction->guard)
        EMIT("@%s%s bra __ptxrun_done%u; ", instruction->guard_negated ? "" : "!",
             instruction->guard->name, first_site);
}

void emit_closing(const Emitter *emitter, uint32_t first_site)
{
    EMIT(" __ptxrun_done%u:", first_site);
}

static const char *text_of(const Emitter *emitter, const PtxOperand *operand)
{
    if (operand->kind != PTX_OPERAND_REGISTER)
        return ptx_span_text(emitter->module, operand->span, emitter->arena);
    return arena_printf(emitter->arena, "%s%s%s", operand->reg->name, operand->selector ? "." : "",
                        operand->selector ? operand->selector : "");
}

static unsigned register_bits(const PtxOperand *operand)
{
    return ptx_type_info(operand->reg->type)->bits;
}

// The windows of the small spaces are 32 bits wide, and an address wraps around in them.
static unsigned choose_width(const PtxAccess *access, PtxSpace space)
{
    const PtxOperand *base = access_base(access);
    bool is_short = base && base->kind == PTX_OPERAND_REGISTER && register_bits(base) < 64;
    return space == PTX_SHARED || (is_short && space != PTX_GLOBAL && space != PTX_GENERIC) ? 32
                                                                                            : 64;
}

static void emit_address(const Emitter *emitter, const BoundsCheck *check)
{
    const PtxOperand *base = access_base(check->access);
    unsigned w = check->width;
    if (!base)
        EMIT("mov.u%u %%__a%u, 0; ", w, w);
    else if (base->kind == PTX_OPERAND_VARIABLE)
        EMIT("mov.u%u %%__a%u, %s; ", w, w, base->variable->name);
    else if (register_bits(base) == w)
        EMIT("mov.b%u %%__a%u, %s; ", w, w, text_of(emitter, base));
    else
        EMIT("cvt.u%u.u%u %%__a%u, %s; ", w, register_bits(base), w, text_of(emitter, base));
    uint64_t offset = (uint64_t)check->access->address->offset & (UINT64_MAX >> (64 - w));
    if (offset != 0)
        EMIT("add.u%u %%__a%u, %%__a%u, 0x%" PRIx64 "; ", w, w, w, offset);
}

static void emit_size(const Emitter *emitter, const PtxAccess *access)
{
    if (!access->count) {
        EMIT("mov.u32 %%__n32, %u; mov.u64 %%__n64, %u; ", access->bits / 8, access->bits / 8);
        return;
    }
    EMIT("mov.b32 %%__n32, %s; mad.wide.u32 %%__n64, %%__n32, %u, %u; ",
         text_of(emitter, access->count), access->bits_per_count, access->bits);
    EMIT("shr.u64 %%__n64, %%__n64, 3; min.u64 %%__n64, %%__n64, 0xFFFFFFFF; "
         "cvt.u32.u64 %%__n32, %%__n64; ");
}

// Sets %__bad unless the access lies within the %__l bytes at %__b.
static void emit_range_test(const Emitter *emitter, unsigned w)
{
    EMIT("sub.u%u %%__t%u, %%__a%u, %%__b%u; setp.gt.u%u %%__bad, %%__t%u, %%__l%u; ", w, w, w, w,
         w, w, w);
    EMIT("sub.u%u %%__t%u, %%__l%u, %%__t%u; setp.lt.or.u%u %%__bad, %%__t%u, %%__n%u, %%__bad; ",
         w, w, w, w, w, w, w);
}

static void emit_variable_test(const Emitter *emitter, const BoundsCheck *check)
{
    const PtxVariable *variable = check->origin.declared;
    unsigned w = check->width;
    EMIT("mov.u%u %%__b%u, %s; ", w, w, variable->name);
    if (check->space == PTX_GENERIC)
        EMIT("cvta.%s.u64 %%__b64, %%__b64; ", ptx_space_name(variable->space));

    uint32_t bytes = check->access->bits / 8;
    if (!check->origin.is_dynamic && !check->access->count && bytes <= check->origin.size) {
        EMIT("sub.u%u %%__t%u, %%__a%u, %%__b%u; setp.gt.u%u %%__bad, %%__t%u, %" PRIu64 "; ", w, w,
             w, w, w, w, check->origin.size - bytes);
        return;
    }
    if (check->origin.is_dynamic)
        EMIT("mov.u32 %%__l32, %%dynamic_smem_size; cvt.u64.u32 %%__l64, %%__l32; ");
    else
        EMIT("mov.u%u %%__l%u, %" PRIu64 "; ", w, w, check->origin.size);
    emit_range_test(emitter, w);
}

static void emit_window_test(const Emitter *emitter)
{
    EMIT("shr.u64 %%__t64, %%__a64, %d; cvt.u32.u64 %%__t32, %%__t64; "
         "and.b32 %%__t32, %%__t32, %d; mov.u64 %%__t64, " CHECK_STATE_NAME "; ",
         CHECK_WINDOW_SHIFT, CHECK_WINDOW_COUNT - 1);
    EMIT("mad.wide.u32 %%__t64, %%__t32, %zu, %%__t64; "
         "ld.global.nc.v2.u64 {%%__b64, %%__l64}, [%%__t64+%zu]; ",
         sizeof(CheckExtent), offsetof(CheckState, windows));
    emit_range_test(emitter, 64);
}

// Sets %__bad where the access is bad, or for an untraced one, where it takes a search to tell.
static void emit_quick_test(const Emitter *emitter, const BoundsCheck *check)
{
    const PtxAccess *access = check->access;
    unsigned w = check->width;
    if (check->origin.declared)
        emit_variable_test(emitter, check);
    else if (check->space != PTX_SHARED)
        emit_window_test(emitter);
    else
        EMIT("setp.eq.u32 %%__bad, %%__a32, %%__a32; ");

    if (access->alignment > 1)
        EMIT("and.b%u %%__t%u, %%__a%u, %u; setp.ne.or.u%u %%__bad, %%__t%u, 0, %%__bad; ", w, w, w,
             access->alignment - 1, w, w);
    if (access->count)
        EMIT("setp.ne.and.u32 %%__bad, %%__n32, 0, %%__bad; ");
    if (access->unless)
        EMIT("@%s%s setp.ne.u32 %%__bad, %%__n32, %%__n32; ", access->unless->negated ? "!" : "",
             access->unless->reg->name);
    if (access->lanes)
        EMIT("mov.u32 %%__t32, %%laneid; setp.lt.and.u32 %%__bad, %%__t32, %u, %%__bad; ",
             access->lanes);
}

// Records a bad access, and leaves %__bad set only for one. `guard` is "" where only threads that
// failed the quick test come here: the driver takes markedly longer over a call that has one.
static void emit_verdict(const Emitter *emitter, const BoundsCheck *check, const char *guard)
{
    if (check->width == 32)
        EMIT("cvt.u64.u32 %%__a64, %%__a32; ");
    if (!check->origin.declared) {
        EMIT("%scall (%%__t32), __ptxrun_check_%u, (%u, %%__a64, %%__n32, %u, %d); ", guard,
             emitter->file, check->site, check->access->alignment - 1, (int)check->space);
        EMIT("%ssetp.ne.u32 %%__bad, %%__t32, 0; ", guard);
        return;
    }
    if (check->width == 32)
        EMIT("sub.u32 %%__t32, %%__a32, %%__b32; cvt.s64.s32 %%__t64, %%__t32; "
             "sub.u64 %%__b64, %%__a64, %%__t64; ");
    EMIT("%scall __ptxrun_record_%u, (%u, %%__a64, %%__b64, %%__n32, %d); ", guard, emitter->file,
         check->site, (int)check->origin.declared->space);
}

static void emit_zero_register(const Emitter *emitter, const char *name, unsigned bits)
{
    if (bits == 8)
        EMIT("mov.u32 %%__t32, 0; cvt.u8.u32 %s, %%__t32; ", name);
    else if (bits == 128)
        EMIT("mov.u64 %%__t64, 0; mov.b128 %s, {%%__t64, %%__t64}; ", name);
    else if (bits > 8)
        EMIT("mov.b%u %s, 0; ", bits, name);
}

static void emit_zero(const Emitter *emitter, const PtxOperand *result)
{
    enum { NAMED_LANES = 4 };
    for (uint32_t i = 0; result->kind == PTX_OPERAND_VECTOR && i < result->count; i++)
        emit_zero(emitter, &result->items[i]);
    if (result->kind != PTX_OPERAND_REGISTER)
        return;
    const PtxRegister *reg = result->reg;
    if (reg->lanes == 1 || result->selector) {
        emit_zero_register(emitter, text_of(emitter, result), register_bits(result));
        return;
    }
    for (unsigned i = 0; i < MIN_OF(reg->lanes, NAMED_LANES); i++)
        emit_zero_register(emitter, arena_printf(emitter->arena, "%s.%c", reg->name, "xyzw"[i]),
                           register_bits(result));
}

// Whether threads wait for the instruction's effect, so that leaving it out could hang them.
static bool is_awaited(const PtxInstruction *instruction)
{
    PtxOpcodeKind kind = ptx_kind(instruction);
    return kind == PTX_KIND_SYNC || (kind == PTX_KIND_ASYNC && instruction->op != PTX_OP_CP_ASYNC);
}

// A whole warp must run a collective instruction, or none of it.
static void emit_skip_if_good(const Emitter *emitter, const PtxInstruction *instruction,
                              uint32_t site)
{
    bool is_collective = ptx_kind(instruction) == PTX_KIND_COLLECTIVE;
    if (is_collective)
        EMIT("vote.sync.any.pred %%__any, %%__bad, 0xFFFFFFFF; ");
    EMIT("@!%s bra __ptxrun_good%u; ", is_collective ? "%__any" : "%__bad", site);
}

void emit_check(const Emitter *emitter, const PtxInstruction *instruction, const PtxAccess *access,
                SizedVariable origin, uint32_t site, uint32_t first_site)
{
    const PtxOperand *base = access_base(access);
    bool is_direct = base && base->kind == PTX_OPERAND_VARIABLE;
    PtxSpace space = is_direct ? base->variable->space : access->space;
    BoundsCheck check = {access, origin, space, choose_width(access, space), site};
    emit_address(emitter, &check);
    emit_size(emitter, access);
    emit_quick_test(emitter, &check);
    emit_skip_if_good(emitter, instruction, site);

    emit_verdict(emitter, &check, ptx_kind(instruction) == PTX_KIND_COLLECTIVE ? "@%__bad " : "");
    if (!origin.declared)
        emit_skip_if_good(emitter, instruction, site);
    if (is_awaited(instruction))
        EMIT("call __ptxrun_fatal_%u, (%u); trap; ", emitter->file, site);
    else if (ptx_operand_role(instruction, 0) & PTX_ROLE_WRITE)
        emit_zero(emitter, &instruction->operands[0]);
    EMIT("bra __ptxrun_done%u; __ptxrun_good%u: ", first_site, site);
}

void emit_fatal(const Emitter *emitter, uint32_t site)
{
    EMIT("mov.u64 %%__a64, 0; call __ptxrun_record_%u, (%u, %%__a64, %%__a64, 0, 0); "
         "call __ptxrun_fatal_%u, (%u); ",
         emitter->file, site, emitter->file, site);
}

// Stores %__a64 and %__l32. Looking first spares the memory a store from every thread.
static void emit_publish(const Emitter *emitter, uint32_t slot, uint32_t number)
{
    size_t offset = offsetof(CheckState, slots) + slot * sizeof(CheckSlot);
    EMIT("mov.u32 %%__t32, %u; mov.b64 %%__l64, {%%__l32, %%__t32}; "
         "ld.global.v2.u64 {%%__b64, %%__t64}, [" CHECK_STATE_NAME "+%zu]; ",
         number, offset);
    EMIT(
        "setp.ne.u64 %%__bad, %%__b64, %%__a64; setp.ne.or.u64 %%__bad, %%__t64, %%__l64, %%__bad; "
        "@%%__bad st.global.v2.u64 [" CHECK_STATE_NAME "+%zu], {%%__a64, %%__l64}; ",
        offset);
}

static void emit_shared_key(const Emitter *emitter, const char *address)
{
    EMIT("mov.u32 %%__a32, %s; and.b32 %%__a32, %%__a32, %d; cvt.u64.u32 %%__a64, %%__a32; "
         "or.b64 %%__a64, %%__a64, 0x%" PRIx64 "; ",
         address, (1 << CHECK_SHARED_BITS) - 1, CHECK_SHARED_TAG);
}

void emit_publish_variable(const Emitter *emitter, uint32_t slot, SizedVariable variable,
                           uint32_t number)
{
    if (variable.declared->space == PTX_SHARED)
        emit_shared_key(emitter, variable.declared->name);
    else
        EMIT("mov.u64 %%__a64, %s; ", variable.declared->name);
    if (variable.is_dynamic)
        EMIT("mov.u32 %%__l32, %%dynamic_smem_size; ");
    else
        EMIT("mov.u32 %%__l32, %" PRIu64 "; ", MIN_OF(variable.size, UINT32_MAX));
    emit_publish(emitter, slot, number);
}

void emit_publish_reserved_shared(const Emitter *emitter, uint32_t slot)
{
    emit_shared_key(emitter, "%reserved_smem_offset_begin");
    EMIT("mov.u32 %%__l32, %%reserved_smem_offset_cap; ");
    emit_publish(emitter, slot, 0);
}

// Where cooperative groups keep the barrier of a grid.
void emit_publish_grid_workspace(const Emitter *emitter, uint32_t slot)
{
    enum { WORKSPACE_BYTES = 256 };
    EMIT("mov.u32 %%__a32, %%envreg2; mov.u32 %%__b32, %%envreg1; "
         "mov.b64 %%__a64, {%%__a32, %%__b32}; setp.eq.u64 %%__bad, %%__a64, 0; "
         "selp.u32 %%__l32, 0, %d, %%__bad; ",
         WORKSPACE_BYTES);
    emit_publish(emitter, slot, 0);
}
