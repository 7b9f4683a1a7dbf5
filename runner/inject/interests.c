#include "inject/interests.h"

#include <string.h>

#include "base/map.h"

typedef struct KnownKernel {
    const void *handle;
    bool is_for_any_shape;
    // Most kernels keep their shape, so the latest is at hand without hashing.
    Geometry latest_shape;
    Interest latest;
    Map by_shape; // to an Interest
} KnownKernel;

static Arena arena;
static Map kernels;

static KnownKernel *find_kernel(const void *handle)
{
    return map_get_slice(&kernels, (const char *)&handle, sizeof handle);
}

Interest interest_in(const void *handle, const Geometry *geometry)
{
    const KnownKernel *kernel = find_kernel(handle);
    if (!kernel)
        return INTEREST_OFFER;
    if (kernel->is_for_any_shape || memcmp(&kernel->latest_shape, geometry, sizeof *geometry) == 0)
        return kernel->latest;
    const Interest *known =
        map_get_slice(&kernel->by_shape, (const char *)geometry, sizeof *geometry);
    return known ? *known : INTEREST_OFFER;
}

void interest_set(const void *handle, const Geometry *geometry, const Decision *decision)
{
    KnownKernel *kernel = find_kernel(handle);
    if (!kernel) {
        kernel = ARENA_NEW(&arena, KnownKernel);
        kernel->handle = handle;
        map_put_slice(&kernels, &arena, (const char *)&kernel->handle, sizeof handle, kernel);
    }
    kernel->is_for_any_shape = decision->is_for_any_shape;
    kernel->latest_shape = *geometry;
    kernel->latest = decision->interest;
    if (!decision->is_for_any_shape && decision->interest != INTEREST_OFFER)
        map_put_slice(&kernel->by_shape, &arena, arena_copy(&arena, geometry, sizeof *geometry),
                      sizeof *geometry, arena_copy(&arena, &kernel->latest, sizeof(Interest)));
}

void interest_forget(const void *handle)
{
    KnownKernel *kernel = find_kernel(handle);
    if (kernel)
        *kernel = (KnownKernel){.handle = handle, .latest = INTEREST_OFFER};
}

void interest_forget_all(void)
{
    arena_free(&arena);
    kernels = (Map){0};
}
