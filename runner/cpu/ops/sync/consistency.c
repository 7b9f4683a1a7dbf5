// Fences, and the instructions that only tune performance.
#include "cpu/ops/sync/consistency.h"

#include "cpu/decode/moves.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/warp.h"
#include "cpu/ops/opcodes.h"

Consistency take_consistency(Decoder *decoder)
{
    enum { WEAK, VOLATILE, RELAXED, ACQUIRE, RELEASE, BOTH };
    int semantics = take_choice(decoder, "weak volatile relaxed acquire release acq_rel sc");
    take_modifier(decoder, "mmio");
    int scope = take_choice(decoder, "cta cluster gpu sys");
    return (Consistency){.is_strong = semantics > WEAK,
                         .acquires = semantics == ACQUIRE || semantics >= BOTH,
                         .releases = semantics >= RELEASE,
                         .is_block_scope = scope == 0 || scope == 1};
}

bool take_cache_hints(Decoder *decoder)
{
    bool has_policy = take_modifier(decoder, "L2::cache_hint");
    take_prefixed(decoder, "L1::evict_");
    take_prefixed(decoder, "L2::evict_");
    take_modifier(decoder, "L1::no_allocate");
    take_choice(decoder, "L2::64B L2::128B L2::256B");
    if (has_policy && operand_count(decoder) > 0)
        source_part(decoder, operand_count(decoder) - 1, 0, PTX_B64);
    return has_policy;
}

HANDLER(fence)
{
    (void)warp, (void)instruction, (void)lanes;
    atomic_thread_fence(memory_order_seq_cst);
}

HANDLER(acquire_fence)
{
    (void)warp, (void)instruction, (void)lanes;
    atomic_thread_fence(memory_order_acquire);
}

// A block runs on one host thread, so its own scope needs no fence.
void emit_release(Decoder *decoder, Consistency consistency)
{
    if (consistency.releases && !consistency.is_block_scope)
        emit_with(decoder, fence, 0, NULL, 0);
}

void emit_acquire(Decoder *decoder, Consistency consistency)
{
    if (consistency.acquires && !consistency.is_block_scope)
        emit_with(decoder, acquire_fence, 0, NULL, 0);
}

HANDLER(tell_fence)
{
    NOTIFY(warp->block->grid, fence, warp, instruction, lanes);
}

// fence and membar
void decode_fence(Decoder *decoder)
{
    // There is one view of memory here, whatever the proxy.
    if (take_modifier(decoder, "proxy")) {
        take_prefixed(decoder, "");
        if (operand_count(decoder) > 0) { // a tensor map, and its size
            add_address(decoder, 0, PTX_GENERIC);
            use_operand(decoder, 1);
        }
        emit(decoder, tell_fence, 0);
        return;
    }
    emit_with(decoder, tell_fence, 0, NULL, 0);
    take_prefixed(decoder, "sync_restrict");
    take_choice(decoder, "gl mbarrier_init");
    Consistency consistency = take_consistency(decoder);
    consistency.releases |= !consistency.is_strong;
    emit_release(decoder, consistency);
    emit_acquire(decoder, consistency);
    finish_instruction(decoder);
}

// What changes only timing, or the use of resources that this device has no end of: prefetches,
// which never fault, and pmevent. Also griddepcontrol, since launches never overlap.
void decode_hint(Decoder *decoder)
{
    take_prefixed(decoder, "");
    for (unsigned i = 0; i < operand_count(decoder); i++)
        use_operand(decoder, i);
    finish_instruction(decoder);
}

// A policy is opaque, and only ever a hint.
void decode_createpolicy(Decoder *decoder)
{
    take_choice(decoder, "fractional range cvt");
    take_space(decoder);
    take_prefixed(decoder, "L2");
    for (unsigned i = 1; i < operand_count(decoder); i++)
        use_operand(decoder, i);
    Register policy = result_part(decoder, 0, 0, take_type(decoder));
    emit_copy(decoder, policy, constant_register(decoder, 0, register_width(decoder, policy)));
    finish_instruction(decoder);
}

// The ISA allows a sleep of no time. But a thread that sleeps in a loop is waiting.
HANDLER(sleep_briefly)
{
    (void)instruction, (void)lanes;
    warp_note_wait(warp, 0);
}

void decode_nanosleep(Decoder *decoder)
{
    add_source(decoder, 0, take_type(decoder));
    emit(decoder, sleep_briefly, 0);
}
