#include "gpu/check/buffers.h"

#include "gpu/driver/memory.h"

enum { BUFFER_ALIGNMENT = 256, BLOCK_MARGIN = 64 << 10, PAINTED_BYTES = 4096, PAINT = 0xA5 };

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

// Leaves `margin` unmapped bytes before the buffer, and at least twice that after it.
static bool map_alone(Gpu *gpu, uint64_t size, uint64_t margin, GuardedBuffer *buffer)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu->handle}};
    size_t page = 0;
    if (driver.cuMemGetAllocationGranularity(&page, &properties,
                                             CU_MEM_ALLOC_GRANULARITY_MINIMUM) != CUDA_SUCCESS ||
        page == 0)
        return false;
    margin = align_up(margin, page);
    uint64_t backed = align_up(MAX_OF(size, 1), page);
    uint64_t reserved = margin + backed + 2 * margin;
    // An odd count of windows spreads neighbours over all of CheckState.windows.
    if (margin >= WINDOW)
        reserved = align_up(reserved, WINDOW) | WINDOW;
    CUdeviceptr start = 0;
    if (driver.cuMemAddressReserve(&start, reserved, 0, 0, 0) != CUDA_SUCCESS)
        return false;
    buffer->backed = (CheckExtent){start + margin, backed};
    buffer->known.place = (CheckRegion){
        {start, reserved}, {start + margin + backed - align_up(size, BUFFER_ALIGNMENT), size}};
    buffer->is_mapped = back(&properties, buffer->backed);
    if (!buffer->is_mapped)
        RELEASE_CALL(gpu, cuMemAddressFree, start, reserved);
    return buffer->is_mapped;
}

// As far as a signed 32-bit index reaches back; an unsigned one reaches twice that forwards.
static uint64_t index_reach(const Region *region)
{
    enum { SMALLEST_ELEMENT = 4, LARGEST_ELEMENT = 16 };
    size_t element = MAX_OF(region->type.element->size, SMALLEST_ELEMENT);
    return (uint64_t)MIN_OF(element, LARGEST_ELEMENT) << 31;
}

bool guarded_allocate(Gpu *gpu, Region *region, bool crowded, GuardedBuffer *buffer, Error *error)
{
    uint64_t size = array_bytes(&region->type);
    *buffer = (GuardedBuffer){.known = {.buffer = region}};
    if (!gpu_enter(gpu, error))
        return false;
    // Whatever keeps a mapping from being made, the ordinary block either works or tells why not.
    if (crowded || size > gpu->device.info.memory ||
        !(map_alone(gpu, size, index_reach(region), buffer) || map_alone(gpu, size, 1, buffer))) {
        CheckExtent *block = &buffer->backed;
        block->size = size > gpu->device.info.memory ? size : size + 2 * (uint64_t)BLOCK_MARGIN;
        if (!gpu_take_block(gpu, block->size, region->name, &block->start, error))
            return false;
        buffer->known.place = (CheckRegion){*block, {block->start + BLOCK_MARGIN, size}};
    }
    region->address = buffer->known.place.extent.start;
    return true;
}

void guarded_release(Gpu *gpu, const GuardedBuffer *buffer)
{
    CheckExtent around = buffer->known.place.around;
    if (!buffer->is_mapped) {
        gpu_return_block(gpu, around.start, around.size);
    } else if (gpu_can_release(gpu)) {
        RELEASE_CALL(gpu, cuMemUnmap, buffer->backed.start, buffer->backed.size);
        RELEASE_CALL(gpu, cuMemAddressFree, around.start, around.size);
    }
}

static CheckExtent painted_side(const GuardedBuffer *buffer, bool after)
{
    CheckExtent extent = buffer->known.place.extent;
    uint64_t end = extent.start + extent.size;
    uint64_t room = after ? buffer->backed.start + buffer->backed.size - end
                          : extent.start - buffer->backed.start;
    uint64_t size = MIN_OF(room, PAINTED_BYTES);
    return (CheckExtent){after ? end : extent.start - size, size};
}

bool guarded_paint(const GuardedBuffer *buffer, Error *error)
{
    for (int after = 0; after <= 1; after++) {
        CheckExtent side = painted_side(buffer, after);
        if (side.size > 0 &&
            !DRIVER_CALL(error, cuMemsetD8Async, side.start, PAINT, side.size, STREAM))
            return false;
    }
    return true;
}

static void report_write(const GuardedBuffer *buffer, uint64_t address, const Launch *launch,
                         Faults *faults)
{
    Arena arena = {0};
    const Region *region = buffer->known.buffer;
    // A write may have left the first bytes of its element as they were.
    uint64_t element = region->type.element->size;
    uint64_t first = region->address - align_up(PAINTED_BYTES, element);
    address -= (address - first) % element;
    faults_add(faults, &(Fault){.kind = FAULT_OUT_OF_BOUNDS,
                                .summary = "out-of-bounds write",
                                .kernel = launch->kernel->source_name,
                                .target = fault_target(&arena, "global", address, 0, region),
                                .detail = "the launch has changed memory beside the buffer"});
    arena_free(&arena);
}

bool guarded_inspect(Gpu *gpu, const GuardedBuffer *buffer, const Launch *launch, Faults *faults,
                     Error *error)
{
    for (int after = 0; after <= 1; after++) {
        CheckExtent side = painted_side(buffer, after);
        unsigned char bytes[PAINTED_BYTES];
        if (side.size > 0 && !gpu_read(&gpu->device, bytes, side.start, side.size, error))
            return false;
        for (size_t distance = 0; distance < side.size; distance++) {
            size_t at = after ? distance : side.size - 1 - distance;
            if (bytes[at] != PAINT) {
                report_write(buffer, side.start + at, launch, faults);
                break;
            }
        }
    }
    return true;
}
