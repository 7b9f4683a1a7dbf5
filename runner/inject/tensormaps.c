#include "inject/tensormaps.h"

#include <string.h>

#include "base/memory.h"

enum { MOST_KEPT = 1024, WORDS = TENSOR_MAP_BYTES / sizeof(uint64_t) };

// Triton and CUTLASS clear this bit of the second word after encoding, to avoid a fault of some
// drivers with small tensors.
static const uint64_t PATCHED_BIT = 1 << 21;

typedef struct EncodedMap {
    uint64_t words[WORDS];
    TensorMapRecord record;
} EncodedMap;

static EncodedMap ring[MOST_KEPT];
static size_t added;

static void read_words(const void *map, uint64_t *words)
{
    memcpy(words, map, TENSOR_MAP_BYTES);
    words[1] &= ~PATCHED_BIT;
}

void tensor_maps_add(const cuTensorMapEncodeTiled_params *call)
{
    EncodedMap *map = &ring[added++ % MOST_KEPT];
    read_words(call->tensorMap, map->words);
    map->record = (TensorMapRecord){.address = (uintptr_t)call->globalAddress,
                                    .data_type = call->tensorDataType,
                                    .rank = MIN_OF(call->tensorRank, TENSOR_MAP_AXES),
                                    .interleave = call->interleave,
                                    .swizzle = call->swizzle,
                                    .promotion = call->l2Promotion,
                                    .fill = call->oobFill};
    for (size_t axis = 0; axis < map->record.rank; axis++) {
        map->record.extents[axis] = call->globalDim[axis];
        map->record.strides[axis] = axis ? call->globalStrides[axis - 1] : 0;
        map->record.box[axis] = call->boxDim[axis];
        map->record.steps[axis] = call->elementStrides[axis];
    }
}

const TensorMapRecord *tensor_maps_find(const void *map)
{
    uint64_t words[WORDS];
    read_words(map, words);
    for (size_t i = 0; i < MIN_OF(added, MOST_KEPT); i++) {
        if (memcmp(ring[i].words, words, sizeof words) == 0)
            return &ring[i].record;
    }
    return NULL;
}
