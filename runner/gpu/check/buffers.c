#include "gpu/check/buffers.h"

#include "gpu/driver/memory.h"

enum { BUFFER_ALIGNMENT = 256, BLOCK_MARGIN = 64 << 10 };

static const uint64_t WINDOW = (uint64_t)1 << CHECK_WINDOW_SHIFT;

// Gives physical memory to reserved addresses.
static bool back(const CUmemAllocationProp *properties, CheckExtent extent)
{
    CUmemGenericAllocationHandle memory = 0;
    if (driver.cuMemCreate(&memory, extent.size, properties, 0) != CUDA_SUCCESS)
        return false;
    bool is_mapped = driver.cuMemMap(extent.start, extent.size, 0, memory, 0) == CUDA_SUCCESS;
    // From here on the mapping alone keeps the memory.
    bool is_released = driver.cuMemRelease(memory) == CUDA_SUCCESS;
    CUmemAccessDesc access = {properties->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (is_mapped && is_released &&
        driver.cuMemSetAccess(extent.start, extent.size, &access, 1) == CUDA_SUCCESS)
        return true;
    if (is_mapped)
        (void)driver.cuMemUnmap(extent.start, extent.size);
    return false;
}

static bool take_kept(MappingPool *pool, uint64_t reserved, GuardedBuffer *buffer)
{
    for (size_t i = pool->count; i-- > 0;) {
        GuardedBuffer *kept = &pool->kept[i];
        if (kept->known.place.around.size != reserved)
            continue;
        buffer->backed = kept->backed;
        buffer->known.place.around = kept->known.place.around;
        *kept = pool->kept[--pool->count];
        return true;
    }
    return false;
}

// Leaves `margin` unmapped bytes before the buffer, and at least twice that after it.
static bool map_alone(Gpu *gpu, MappingPool *pool, uint64_t size, uint64_t margin,
                      GuardedBuffer *buffer)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu->handle}};
    if (!pool->page &&
        (driver.cuMemGetAllocationGranularity(&pool->page, &properties,
                                              CU_MEM_ALLOC_GRANULARITY_MINIMUM) != CUDA_SUCCESS ||
         !pool->page))
        return false;
    size_t page = pool->page;
    margin = align_up(margin, page);
    uint64_t backed = align_up(MAX_OF(size, 1), page);
    uint64_t reserved = margin + backed + 2 * margin;
    // An odd count of windows spreads neighbours over all of CheckState.windows.
    if (margin >= WINDOW)
        reserved = align_up(reserved, WINDOW) | WINDOW;
    if (backed > page || !take_kept(pool, reserved, buffer)) {
        CUdeviceptr start = 0;
        if (driver.cuMemAddressReserve(&start, reserved, 0, 0, 0) != CUDA_SUCCESS)
            return false;
        buffer->backed = (CheckExtent){start + margin, backed};
        buffer->known.place.around = (CheckExtent){start, reserved};
        if (!back(&properties, buffer->backed)) {
            RELEASE_CALL(gpu, cuMemAddressFree, start, reserved);
            return false;
        }
    }
    uint64_t end = buffer->backed.start + backed;
    buffer->known.place.extent = (CheckExtent){end - align_up(size, BUFFER_ALIGNMENT), size};
    buffer->is_mapped = true;
    return true;
}

// As far as a signed 32-bit index reaches back; an unsigned one reaches twice that forwards.
static uint64_t index_reach(const Region *region)
{
    enum { SMALLEST_ELEMENT = 4, LARGEST_ELEMENT = 16 };
    size_t element = MAX_OF(region->type.element->size, SMALLEST_ELEMENT);
    return (uint64_t)MIN_OF(element, LARGEST_ELEMENT) << 31;
}

bool guarded_allocate(Gpu *gpu, MappingPool *pool, Region *region, GuardedBuffer *buffer,
                      Error *error)
{
    uint64_t size = array_bytes(&region->type);
    *buffer = (GuardedBuffer){.known = {.buffer = region}};
    if (!gpu_enter(gpu, error))
        return false;
    // Whatever keeps a mapping from being made, the ordinary block either works or tells why not.
    if (!pool || size > gpu->device.info.memory ||
        !(map_alone(gpu, pool, size, index_reach(region), buffer) ||
          map_alone(gpu, pool, size, 1, buffer))) {
        CheckExtent *block = &buffer->backed;
        block->size = size > gpu->device.info.memory ? size : size + 2 * (uint64_t)BLOCK_MARGIN;
        if (!gpu_take_block(gpu, block->size, region->name, &block->start, error))
            return false;
        buffer->known.place = (CheckRegion){*block, {block->start + BLOCK_MARGIN, size}};
    }
    region->address = buffer->known.place.extent.start;
    return true;
}

void guarded_release(Gpu *gpu, MappingPool *pool, const GuardedBuffer *buffer)
{
    CheckExtent around = buffer->known.place.around;
    if (!buffer->is_mapped) {
        gpu_return_block(gpu, around.start, around.size);
    } else if (buffer->backed.size == pool->page && pool->count < MOST_KEPT_MAPPINGS) {
        pool->kept[pool->count++] = *buffer;
    } else if (gpu_can_release(gpu)) {
        RELEASE_CALL(gpu, cuMemUnmap, buffer->backed.start, buffer->backed.size);
        RELEASE_CALL(gpu, cuMemAddressFree, around.start, around.size);
    }
}
