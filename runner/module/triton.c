#include "module/triton.h"

#include <jansson.h>
#include <string.h>

#include "base/file.h"

enum { LARGEST_METADATA = 16 << 20 };

// Triton fixes the block size, and names its shared array or its Python source.
static bool looks_like_triton(const Kernel *kernel)
{
    const PtxModule *module = kernel->file->ptx;
    if (!module || kernel->producer != PRODUCER_OTHER ||
        (!kernel->bounds.reqntid[0] && !kernel->bounds.maxntid[0]))
        return false;
    for (size_t i = 0; i < module->files.count; i++) {
        if (path_has_extension(module->files.items[i].path, ".py"))
            return true;
    }
    return ptx_find_variable(module, "global_smem") != NULL;
}

static const char *metadata_path(Arena *arena, const char *module_path)
{
    const char *dot = strrchr(path_name(module_path), '.');
    size_t stem = dot ? (size_t)(dot - module_path) : strlen(module_path);
    return arena_printf(arena, "%.*s.json", (int)stem, module_path);
}

// Leaves `*number` as it is where the key is absent.
static bool read_number(const json_t *value, const char *key, const char *path, uint32_t *number,
                        Error *error)
{
    if (!value || json_is_null(value))
        return true;
    json_int_t integer = json_is_integer(value) ? json_integer_value(value) : -1;
    if (integer < 0 || integer > INT32_MAX)
        return INVALID(error, ((Location){path, 0, 0}),
                       "\"%s\" in Triton's metadata must be a whole number, not below 0", key);
    *number = (uint32_t)integer;
    return true;
}

static bool read_key(const json_t *root, const char *key, const TritonMetadata *metadata,
                     uint32_t *number, Error *error)
{
    return read_number(json_object_get(root, key), key, metadata->path, number, error);
}

// Each release that added a scratch parameter added its size here.
static bool read_scratch(const json_t *root, TritonMetadata *metadata, Error *error)
{
    static const char *const KEYS[] = {"global_scratch_size", "profile_scratch_size"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        uint32_t size = 0;
        if (!read_key(root, KEYS[i], metadata, &size, error))
            return false;
        if (json_object_get(root, KEYS[i]))
            metadata->scratch_sizes[metadata->hidden_params++] = size;
    }
    return true;
}

static bool read_cluster(const json_t *root, TritonMetadata *metadata, Error *error)
{
    uint32_t cluster[3] = {1, 1, 1};
    if (!read_key(root, "num_ctas", metadata, &cluster[0], error))
        return false;
    if (cluster[0] <= 1)
        return true;
    const json_t *extents = json_object_get(root, "cluster_dims");
    for (size_t axis = 0; axis < 3; axis++) {
        if (!read_number(json_array_get(extents, axis), "cluster_dims", metadata->path,
                         &cluster[axis], error))
            return false;
    }
    memcpy(metadata->cluster, cluster, sizeof cluster);
    return true;
}

static bool check_fit(const Kernel *kernel, const TritonMetadata *metadata, const char *name,
                      Error *error)
{
    bool fits = (!name || string_equals(name, kernel->name)) &&
                metadata->hidden_params <= kernel->param_count;
    for (size_t i = 0; fits && i < metadata->hidden_params; i++)
        fits = kernel->params[kernel->param_count - 1 - i].size == sizeof(uint64_t);
    return fits || INVALID(error, ((Location){metadata->path, 0, 0}),
                           "this metadata, of Triton's kernel '%s', does not belong to '%s' in %s; "
                           "copy both files from the same compilation",
                           name ? name : "?", kernel->name, kernel->file->path);
}

static bool read_metadata(const json_t *root, const Kernel *kernel, TritonMetadata *metadata,
                          Error *error)
{
    uint32_t warps = 0;
    if (!read_key(root, "num_warps", metadata, &warps, error) ||
        !read_key(root, "shared", metadata, &metadata->shared, error) ||
        !read_scratch(root, metadata, error) || !read_cluster(root, metadata, error))
        return false;
    // With warp specialisation the PTX asks for more warps than the metadata counts.
    metadata->block = kernel->bounds.reqntid[0] ? kernel->bounds.reqntid[0]
                                                : MIN_OF(warps, UINT32_MAX / WARP_SIZE) * WARP_SIZE;
    metadata->cooperative = json_is_true(json_object_get(root, "launch_cooperative_grid"));
    return check_fit(kernel, metadata, json_string_value(json_object_get(root, "name")), error);
}

// A JSON file of the same name may well be something else, such as a benchmark's baseline.
static bool parse_metadata(ProgramStore *store, Kernel *kernel, const char *path, const Text *text,
                           Error *error)
{
    if (!strstr(text_string(text), "\"num_warps\""))
        return true;
    json_error_t problem;
    json_t *root = json_loadb(text->bytes, text->length, 0, &problem);
    if (!root)
        return INVALID(error, ((Location){path, (unsigned)MAX_OF(problem.line, 0), 0}),
                       "Triton's metadata is not valid JSON: %s", problem.text);
    bool read = true;
    if (json_object_get(root, "num_warps")) {
        TritonMetadata *metadata = ARENA_NEW(&store->arena, TritonMetadata);
        metadata->path = path;
        kernel->producer = PRODUCER_TRITON;
        kernel->triton = metadata;
        read = read_metadata(root, kernel, metadata, error);
    }
    json_decref(root);
    return read;
}

bool triton_describe(ProgramStore *store, Kernel *kernel, Error *error)
{
    if (kernel->file->is_compiled || string_starts_with(kernel->name, "_Z"))
        return true;
    if (looks_like_triton(kernel))
        kernel->producer = PRODUCER_TRITON;
    const char *path = metadata_path(&store->arena, kernel->file->path);
    if (!stamps_add(&store->inputs, &store->arena, path) ||
        file_state(path).size > LARGEST_METADATA)
        return true;
    Text text = {0};
    bool read = file_read(path, "metadata", LARGEST_METADATA, &text, error) &&
                parse_metadata(store, kernel, path, &text, error);
    text_free(&text);
    return read;
}
