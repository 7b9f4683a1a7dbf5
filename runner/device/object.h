// Textures, surfaces and tensor maps: views of a buffer that a kernel uses through a handle.
//
// A texture or surface may hold a copy of its buffer, taken when it is made. A launch ends by
// copying each surface back, so a surface is made for one launch and destroyed after it.
#ifndef PTXRUN_DEVICE_OBJECT_H
#define PTXRUN_DEVICE_OBJECT_H

#include "device/device.h"

typedef enum ObjectKind { OBJECT_TEXTURE, OBJECT_SURFACE, OBJECT_TENSOR_MAP } ObjectKind;

enum { TEXTURE_MAX_RANK = 3, TENSOR_MAP_MAX_RANK = 5, TENSOR_MAP_SIZE = 128 };

// What a coordinate outside the texture reads.
typedef enum AddressMode {
    ADDRESS_CLAMP,
    ADDRESS_WRAP,
    ADDRESS_MIRROR,
    ADDRESS_BORDER
} AddressMode;

// Here and in TensorMap, axes are in the buffer's order: the last is the hardware's x.
typedef struct Texture {
    bool in_linear_memory; // for tex1Dfetch, rather than in a CUDA array
    bool filters;
    bool normalized_coordinates;
    bool reads_normalized; // integers as floats from 0, or -1, to 1
    AddressMode address[TEXTURE_MAX_RANK];
    double border; // of every lane
} Texture;

typedef struct TensorMap {
    // The tensor: the whole buffer, unless the spec makes it a part of that.
    ArrayType view;
    uint64_t offset;                       // bytes
    uint64_t strides[TENSOR_MAP_MAX_RANK]; // bytes
    uint32_t box[TENSOR_MAP_MAX_RANK];     // elements
    unsigned swizzle;                      // 32, 64 or 128 bytes; 0 for none
    unsigned promotion;                    // into the L2 cache: 64, 128 or 256 bytes; 0 for none
    bool fills_with_nan;                   // outside the buffer, rather than with zeros
} TensorMap;

struct DeviceObject {
    ObjectKind kind;
    const Region *buffer;
    Texture texture;
    TensorMap map;
};

// Whether it is a texture that holds a copy of its buffer.
static inline bool object_is_array_texture(const DeviceObject *object)
{
    return object->kind == OBJECT_TEXTURE && !object->texture.in_linear_memory;
}

// "texture", "surface" or "tensor map".
const char *object_kind_name(ObjectKind kind);
// The bytes that it takes as a parameter.
size_t object_handle_size(ObjectKind kind);

// Fills in `strides` for a view without gaps.
void tensor_map_make_dense(TensorMap *map);

// Refuses what no GPU can make, or would quietly treat as something else. Needs no address yet.
bool object_check(const DeviceObject *object, Error *error);

#endif
