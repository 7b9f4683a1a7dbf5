#include "cpu/tools/explain/causes.h"

#include <stdlib.h>
#include <string.h>

// The table costs memory only as far as it is used.
enum { MOST_CAUSES = 1 << 20, MOST_SINGLE_CAUSES = MOST_CAUSES / 2 };

typedef struct WindowShadow {
    uint64_t size;
    CauseShadow *causes;
    uint64_t base;
} WindowShadow;

struct Provenance {
    Arena arena;
    Cause *causes;
    atomic_uint_fast64_t count;
    LIST(WindowShadow *) shadows;
    Map shadows_by_base;
};

static RealClass class_of_bits(uint64_t bits, unsigned size, unsigned fraction)
{
    uint64_t sign = UINT64_C(1) << (size - 1);
    uint64_t magnitude = bits & (sign - 1), infinity = (sign - 1) >> fraction << fraction;
    return magnitude < infinity ? REAL_FINITE : magnitude == infinity ? REAL_INFINITE : REAL_NAN;
}

static RealClass graver_half(PtxType half, uint64_t bits)
{
    RealClass low = real_class(half, bits);
    RealClass high = real_class(half, bits >> ptx_type_info(half)->bits);
    return MAX_OF(low, high);
}

RealClass real_class(PtxType type, uint64_t bits)
{
    switch (type) {
    case PTX_F32:
    case PTX_TF32:
        return class_of_bits(bits, 32, 23);
    case PTX_F64:
        return class_of_bits(bits, 64, 52);
    case PTX_F16:
        return class_of_bits(bits, 16, 10);
    case PTX_BF16:
        return class_of_bits(bits, 16, 7);
    case PTX_E5M2:
        return class_of_bits(bits, 8, 2);
    case PTX_E4M3:
        return (bits & 0x7F) == 0x7F ? REAL_NAN : REAL_FINITE;
    case PTX_F16X2:
        return graver_half(PTX_F16, bits);
    case PTX_BF16X2:
        return graver_half(PTX_BF16, bits);
    case PTX_E5M2X2:
        return graver_half(PTX_E5M2, bits);
    case PTX_E4M3X2:
        return graver_half(PTX_E4M3, bits);
    default:
        return REAL_FINITE;
    }
}

static uint64_t shadow_bytes(uint64_t count)
{
    return sizeof(CauseShadow) + count * sizeof(CauseId);
}

CauseShadow *cause_shadow_create(const Window *window)
{
    uint64_t count = window->size / SHADOW_GRAIN + 1;
    CauseShadow *shadow = pages_allocate(shadow_bytes(count));
    if (!shadow)
        return NULL;
    shadow->count = count;
    const Type *element = window->region ? window->region->type.element : NULL;
    const ScalarInfo *scalar = element ? scalar_info(element->leaves[0].scalar) : NULL;
    if (scalar && scalar->is_real && type_is_uniform(element))
        shadow->real_type = ptx_type_find(scalar->name);
    return shadow;
}

void cause_shadow_free(CauseShadow *shadow)
{
    if (shadow)
        pages_free(shadow, shadow_bytes(shadow->count));
}

void cause_shadow_clear(CauseShadow *shadow)
{
    if (shadow->is_used)
        memset(shadow->ids, 0, shadow->count * sizeof(CauseId));
    shadow->is_used = false;
}

static uint64_t end_of(ShadowRange range)
{
    return (range.offset + range.size - 1) / SHADOW_GRAIN + 1;
}

CauseId shadow_range_read(ShadowRange range)
{
    CauseId id = 0;
    uint64_t end = shadow_is_used(range.shadow) ? end_of(range) : 0;
    for (uint64_t at = range.offset / SHADOW_GRAIN; !id && at < end; at++)
        id = __atomic_load_n(&range.shadow->ids[at], __ATOMIC_RELAXED);
    return id;
}

// Pages that are only read cost nothing.
void shadow_range_write(ShadowRange range, CauseId id)
{
    if (id && !shadow_is_used(range.shadow))
        __atomic_store_n(&range.shadow->is_used, true, __ATOMIC_RELAXED);
    uint64_t end = shadow_is_used(range.shadow) ? end_of(range) : 0;
    for (uint64_t at = range.offset / SHADOW_GRAIN; at < end; at++) {
        if (__atomic_load_n(&range.shadow->ids[at], __ATOMIC_RELAXED) != id)
            __atomic_store_n(&range.shadow->ids[at], id, __ATOMIC_RELAXED);
    }
}

static void provenance_free(Provenance *provenance)
{
    for (size_t i = 0; i < provenance->shadows.count; i++)
        cause_shadow_free(provenance->shadows.items[i]->causes);
    pages_free(provenance->causes, MOST_CAUSES * sizeof(Cause));
    arena_free(&provenance->arena);
    free(provenance);
}

Provenance *provenance_of(StoreWatch *watch)
{
    if (!watch->provenance) {
        watch->provenance = memory_alloc(1, sizeof(Provenance));
        watch->provenance->causes = pages_allocate(MOST_CAUSES * sizeof(Cause));
        watch->release = provenance_free;
    }
    return watch->provenance->causes ? watch->provenance : NULL;
}

CauseShadow *provenance_shadow(Provenance *provenance, const Window *window)
{
    WindowShadow *shadow = map_get_slice(&provenance->shadows_by_base, (const char *)&window->base,
                                         sizeof window->base);
    if (shadow && shadow->size == window->size)
        return shadow->causes;
    shadow = ARENA_NEW(&provenance->arena, WindowShadow);
    *shadow = (WindowShadow){window->size, cause_shadow_create(window), window->base};
    *LIST_ADD(&provenance->arena, &provenance->shadows) = shadow;
    map_put_slice(&provenance->shadows_by_base, &provenance->arena, (const char *)&shadow->base,
                  sizeof shadow->base, shadow);
    return shadow->causes;
}

CauseId provenance_add(Provenance *provenance, const Cause *cause, _Atomic CauseId *shared)
{
    bool is_single = atomic_load(&provenance->count) < MOST_SINGLE_CAUSES;
    if (!is_single && atomic_load(shared))
        return atomic_load(shared);
    uint64_t id = atomic_fetch_add(&provenance->count, 1) + 1;
    if (id >= MOST_CAUSES)
        return 0;
    provenance->causes[id] = *cause;
    provenance->causes[id].has_thread = is_single;
    if (!is_single)
        atomic_store(shared, (CauseId)id);
    return (CauseId)id;
}

const Cause *provenance_cause(const Provenance *provenance, CauseId id)
{
    assert(id > 0 && id < MOST_CAUSES);
    return &provenance->causes[id];
}

// NULL where a spec has no such type.
static const char *format_operands(Arena *arena, const Cause *cause)
{
    const Type *type = type_find_builtin(ptx_type_info(cause->operand_type)->name);
    if (!type || cause->operand_count == 0 || !cause->has_thread)
        return NULL;
    Text text = {0};
    for (unsigned i = 0; i < cause->operand_count; i++) {
        text_add(&text, i == 0 ? "" : i + 1 < cause->operand_count ? ", " : " and ");
        type_format_element(type, &cause->operands[i], &text);
    }
    return text_finish(&text, arena);
}

static const char *format_element(Arena *arena, const Cause *cause)
{
    const Region *region = cause->region;
    if (!cause->has_thread)
        return arena_string(arena, region->name);
    return fault_target(arena, "global", region->address + cause->offset, 0, region).element;
}

void provenance_describe(const Provenance *provenance, CauseId id, StoreWatch *watch)
{
    for (watch->step_count = 0; id && watch->step_count < COUNT_OF(watch->steps);) {
        const Cause *cause = provenance_cause(provenance, id);
        NonFiniteStep *step = &watch->steps[watch->step_count++];
        *step = (NonFiniteStep){cause->made == REAL_NAN, cause->launch,
                                footprint_site(&watch->arena, &cause->maker),
                                cause->region ? format_element(&watch->arena, cause) : NULL,
                                format_operands(&watch->arena, cause)};
        step->site.has_thread = cause->has_thread;
        id = cause->parent;
    }
}
