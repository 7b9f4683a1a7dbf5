// Tensor maps, in the 128 bytes that an sm_90 reads. NVIDIA does not publish the layout. It was
// worked out from what ptxas makes of tensormap.replace and from what the driver encodes, so a map
// that a driver made serves here once its address, the first 8 bytes, is replaced.
#ifndef PTXRUN_CPU_OPS_MEMORY_TENSORMAP_H
#define PTXRUN_CPU_OPS_MEMORY_TENSORMAP_H

#include "device/object.h"
#include "ptx/parse/types.h"

// A map, unpacked. Axis 0 is the innermost.
typedef struct TensorLayout {
    uint64_t address;
    bool is_im2col;
    unsigned rank;
    PtxType type; // PTX_NO_TYPE for a code that an sm_90 lacks
    bool flushes; // subnormals, in sums
    bool rounds_to_tf32;
    bool fills_with_nan;
    unsigned interleave; // these two in bytes; 0 for none
    unsigned swizzle;
    uint64_t sizes[TENSOR_MAP_MAX_RANK];   // in elements
    uint64_t strides[TENSOR_MAP_MAX_RANK]; // in bytes
    uint32_t box[TENSOR_MAP_MAX_RANK];     // for im2col only the first: the channels of a pixel
    uint32_t steps[TENSOR_MAP_MAX_RANK];   // the element strides

    // For im2col. The corners of the bounding box are relative to those of the image.
    uint32_t pixels;
    int32_t lower[TENSOR_MAP_MAX_RANK];
    int32_t upper[TENSOR_MAP_MAX_RANK];
} TensorLayout;

TensorLayout tensor_map_unpack(const uint8_t *map);
void tensor_map_encode(const DeviceObject *object, uint8_t *map);

#endif
