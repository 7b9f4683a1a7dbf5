#include "gpu/driver/objects.h"

#include <stdlib.h>
#include <string.h>

#include "device/object.h"

enum { FIRST_ARCH_WITH_TMA = 90, TENSOR_MAP_ALIGNMENT = 128 };

// A texture or surface that exists on the GPU.
typedef struct LiveObject {
    const DeviceObject *object;
    unsigned long long handle;
    CUarray array; // NULL for a texture in linear memory
    struct LiveObject *next;
} LiveObject;

static const CUarray_format TEXEL_FORMATS[SCALAR_COUNT] = {
    [SCALAR_I8] = CU_AD_FORMAT_SIGNED_INT8,   [SCALAR_U8] = CU_AD_FORMAT_UNSIGNED_INT8,
    [SCALAR_I16] = CU_AD_FORMAT_SIGNED_INT16, [SCALAR_U16] = CU_AD_FORMAT_UNSIGNED_INT16,
    [SCALAR_I32] = CU_AD_FORMAT_SIGNED_INT32, [SCALAR_U32] = CU_AD_FORMAT_UNSIGNED_INT32,
    [SCALAR_F16] = CU_AD_FORMAT_HALF,         [SCALAR_F32] = CU_AD_FORMAT_FLOAT,
};

static const CUaddress_mode ADDRESS_MODES[] = {
    [ADDRESS_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
    [ADDRESS_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
    [ADDRESS_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR,
    [ADDRESS_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
};

// A type that TMA does not know moves as the unsigned one of its size; those of one byte are left
// 0.
static const CUtensorMapDataType TENSOR_TYPES[SCALAR_COUNT] = {
    [SCALAR_U8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
    [SCALAR_I16] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
    [SCALAR_U16] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
    [SCALAR_I32] = CU_TENSOR_MAP_DATA_TYPE_INT32,
    [SCALAR_U32] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
    [SCALAR_I64] = CU_TENSOR_MAP_DATA_TYPE_INT64,
    [SCALAR_U64] = CU_TENSOR_MAP_DATA_TYPE_UINT64,
    [SCALAR_F16] = CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
    [SCALAR_BF16] = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
    [SCALAR_F32] = CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
    [SCALAR_F64] = CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
    [SCALAR_PTR] = CU_TENSOR_MAP_DATA_TYPE_UINT64,
};

static Scalar lane_of(const DeviceObject *object)
{
    return object->buffer->type.element->leaves[0].scalar;
}

// The driver counts axes from the innermost. 0 for an axis that the buffer lacks.
static size_t inner_extent(const DeviceObject *object, unsigned axis)
{
    const Shape *shape = &object->buffer->type.shape;
    return axis < shape->rank ? shape->extents[shape->rank - 1 - axis] : 0;
}

static bool copy_array(const LiveObject *live, bool to_buffer, Error *error)
{
    const DeviceObject *object = live->object;
    size_t row = inner_extent(object, 0) * object->buffer->type.element->size;
    size_t height = MAX_OF(inner_extent(object, 1), 1);
    // Each side uses only the members for its kind of memory.
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = to_buffer ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
        .srcDevice = object->buffer->address,
        .srcArray = live->array,
        .srcPitch = row,
        .srcHeight = height,
        .dstMemoryType = to_buffer ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_ARRAY,
        .dstDevice = object->buffer->address,
        .dstArray = live->array,
        .dstPitch = row,
        .dstHeight = height,
        .WidthInBytes = row,
        .Height = height,
        .Depth = MAX_OF(inner_extent(object, 2), 1),
    };
    return DRIVER_CALL(error, cuMemcpy3DAsync, &copy, STREAM) &&
           DRIVER_CALL(error, cuStreamSynchronize, STREAM);
}

bool gpu_store_surfaces(Gpu *gpu, Error *error)
{
    for (const LiveObject *live = gpu->objects; live; live = live->next)
        if (live->object->kind == OBJECT_SURFACE && !copy_array(live, true, error))
            return false;
    return true;
}

static bool make_resource(LiveObject *live, CUDA_RESOURCE_DESC *resource, Error *error)
{
    const DeviceObject *object = live->object;
    CUarray_format format = TEXEL_FORMATS[lane_of(object)];
    unsigned lanes = (unsigned)object->buffer->type.element->leaf_count;
    if (object->kind == OBJECT_TEXTURE && object->texture.in_linear_memory) {
        resource->resType = CU_RESOURCE_TYPE_LINEAR;
        resource->res.linear.devPtr = object->buffer->address;
        resource->res.linear.format = format;
        resource->res.linear.numChannels = lanes;
        resource->res.linear.sizeInBytes = array_bytes(&object->buffer->type);
        return true;
    }
    CUDA_ARRAY3D_DESCRIPTOR shape = {inner_extent(object, 0),
                                     inner_extent(object, 1),
                                     inner_extent(object, 2),
                                     format,
                                     lanes,
                                     object->kind == OBJECT_SURFACE ? CUDA_ARRAY3D_SURFACE_LDST
                                                                    : 0};
    if (!DRIVER_CALL(error, cuArray3DCreate, &live->array, &shape)) {
        live->array = NULL;
        error_append(error, "\nan axis may be longer than this GPU allows");
        return false;
    }
    resource->resType = CU_RESOURCE_TYPE_ARRAY;
    resource->res.array.hArray = live->array;
    return copy_array(live, false, error);
}

static CUDA_TEXTURE_DESC describe_sampling(const DeviceObject *object)
{
    const Texture *texture = &object->texture;
    bool as_integer = !scalar_info(lane_of(object))->is_real && !texture->reads_normalized;
    CUDA_TEXTURE_DESC sampling = {
        .filterMode = texture->filters ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
        .flags = (as_integer ? CU_TRSF_READ_AS_INTEGER : 0U) |
                 (texture->normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0U),
    };
    unsigned rank = object->buffer->type.shape.rank;
    for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++)
        sampling.addressMode[axis] =
            ADDRESS_MODES[axis < rank ? texture->address[rank - 1 - axis] : ADDRESS_CLAMP];
    // For a texture of integers, the floats hold an integer's bits.
    float border = (float)texture->border;
    if (as_integer)
        memcpy(&border, &(uint32_t){(uint32_t)(int64_t)texture->border}, sizeof border);
    for (size_t i = 0; i < COUNT_OF(sampling.borderColor); i++)
        memcpy(&sampling.borderColor[i], &border, sizeof border);
    return sampling;
}

static bool make_handle(LiveObject *live, Error *error)
{
    CUDA_RESOURCE_DESC resource = {0};
    if (!make_resource(live, &resource, error))
        return false;
    if (live->object->kind == OBJECT_SURFACE)
        return DRIVER_CALL(error, cuSurfObjectCreate, &live->handle, &resource);
    CUDA_TEXTURE_DESC sampling = describe_sampling(live->object);
    return DRIVER_CALL(error, cuTexObjectCreate, &live->handle, &resource, &sampling, NULL);
}

static void free_live(Gpu *gpu, LiveObject *live)
{
    if (live->array && gpu_can_release(gpu))
        RELEASE_CALL(gpu, cuArrayDestroy, live->array);
    free(live);
}

// Both of the driver's lists run from none through sizes that double.
static unsigned doublings_from(unsigned smallest, unsigned bytes)
{
    unsigned position = 0;
    for (; bytes >= smallest; bytes /= 2)
        position++;
    return position;
}

static bool encode_tensor_map(const Gpu *gpu, const DeviceObject *object, void *handle,
                              Error *error)
{
    const DeviceInfo *info = &gpu->device.info;
    if (info->arch < FIRST_ARCH_WITH_TMA)
        return UNAVAILABLE(error, NOWHERE, "tensor maps need sm_%d or later, and %s (%s) is sm_%u",
                           FIRST_ARCH_WITH_TMA, info->id, info->name, info->arch);
    const TensorMap *map = &object->map;
    unsigned rank = map->view.shape.rank;
    cuuint64_t extents[TENSOR_MAP_MAX_RANK] = {0};
    cuuint64_t strides[TENSOR_MAP_MAX_RANK] = {0}; // bytes, from the second axis on
    cuuint32_t box[TENSOR_MAP_MAX_RANK] = {0};
    static const cuuint32_t STEPS[TENSOR_MAP_MAX_RANK] = {1, 1, 1, 1, 1};
    for (unsigned axis = 0; axis < rank; axis++) {
        extents[axis] = map->view.shape.extents[rank - 1 - axis];
        strides[axis] = axis + 1 < rank ? map->strides[rank - 2 - axis] : 0;
        box[axis] = map->box[rank - 1 - axis];
    }
    _Alignas(TENSOR_MAP_ALIGNMENT) char encoded[TENSOR_MAP_SIZE] = {0};
    if (!DRIVER_CALL(error, cuTensorMapEncodeTiled, (CUtensorMap *)encoded,
                     TENSOR_TYPES[map->view.element->leaves[0].scalar], rank,
                     (void *)(uintptr_t)(object->buffer->address + map->offset), extents, strides,
                     box, STEPS, CU_TENSOR_MAP_INTERLEAVE_NONE,
                     (CUtensorMapSwizzle)doublings_from(32, map->swizzle),
                     (CUtensorMapL2promotion)doublings_from(64, map->promotion),
                     map->fills_with_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                         : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
        return false;
    memcpy(handle, encoded, sizeof encoded);
    return true;
}

bool gpu_create_object(Device *device, const DeviceObject *object, void *handle, Error *error)
{
    Gpu *gpu = gpu_of(device);
    if (!gpu_enter(gpu, error))
        return false;
    if (object->kind == OBJECT_TENSOR_MAP)
        return encode_tensor_map(gpu, object, handle, error);
    LiveObject *live = memory_alloc(1, sizeof *live);
    *live = (LiveObject){.object = object, .next = gpu->objects};
    if (!make_handle(live, error)) {
        free_live(gpu, live);
        return false;
    }
    gpu->objects = live;
    memcpy(handle, &live->handle, sizeof live->handle);
    return true;
}

// The link that points to it; to NULL for a tensor map, which is only its bytes.
static LiveObject **find_live(Gpu *gpu, const DeviceObject *object, const void *handle)
{
    LiveObject **link = &gpu->objects;
    while (*link && ((*link)->object != object ||
                     memcmp(&(*link)->handle, handle, sizeof(*link)->handle) != 0))
        link = &(*link)->next;
    return link;
}

bool gpu_refresh_texture(Device *device, const DeviceObject *object, const void *handle,
                         Error *error)
{
    Gpu *gpu = gpu_of(device);
    const LiveObject *live = *find_live(gpu, object, handle);
    return !live || (gpu_enter(gpu, error) && copy_array(live, false, error));
}

void gpu_destroy_object(Device *device, const DeviceObject *object, const void *handle)
{
    Gpu *gpu = gpu_of(device);
    LiveObject **link = find_live(gpu, object, handle);
    LiveObject *live = *link;
    if (!live)
        return;
    *link = live->next;
    if (object->kind == OBJECT_SURFACE && gpu_can_release(gpu))
        RELEASE_CALL(gpu, cuSurfObjectDestroy, live->handle);
    if (object->kind == OBJECT_TEXTURE && gpu_can_release(gpu))
        RELEASE_CALL(gpu, cuTexObjectDestroy, live->handle);
    free_live(gpu, live);
}
