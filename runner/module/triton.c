#include "module/triton.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "ptx/analysis/extent.h"

enum { LARGEST_METADATA = 16 << 20 };

// Triton fixes the block size. It names its Python source or its shared array, or ends the
// parameters with a pointer that is marked as global.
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
    const PtxParams *params = &kernel->function->params;
    return ptx_find_variable(module, "global_smem") ||
           (params->count && params->items[params->count - 1].pointee_space == PTX_GLOBAL &&
            params->items[params->count - 1].is_pointer);
}

static const char *path_beside(Arena *arena, const char *module_path, const char *extension)
{
    const char *dot = strrchr(path_name(module_path), '.');
    size_t stem = dot ? (size_t)(dot - module_path) : strlen(module_path);
    return arena_printf(arena, "%.*s%s", (int)stem, module_path, extension);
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
static bool read_scratch(const json_t *root, Kernel *kernel, TritonMetadata *metadata, Error *error)
{
    static const char *const KEYS[] = {"global_scratch_size", "profile_scratch_size"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        uint32_t size = 0;
        if (!read_key(root, KEYS[i], metadata, &size, error))
            return false;
        if (json_object_get(root, KEYS[i]))
            metadata->scratch_sizes[kernel->hidden_params++] = size;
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
                kernel->hidden_params <= kernel->param_count;
    for (size_t i = 0; fits && i < kernel->hidden_params; i++)
        fits = kernel->params[kernel->param_count - 1 - i].size == sizeof(uint64_t);
    return fits || INVALID(error, ((Location){metadata->path, 0, 0}),
                           "this metadata, of Triton's kernel '%s', does not belong to '%s' in %s; "
                           "copy both files from the same compilation",
                           name ? name : "?", kernel->name, kernel->file->path);
}

static bool read_metadata(const json_t *root, Kernel *kernel, TritonMetadata *metadata,
                          Error *error)
{
    uint32_t warps = 0;
    if (!read_key(root, "num_warps", metadata, &warps, error) ||
        !read_key(root, "shared", metadata, &metadata->shared, error) ||
        !read_scratch(root, kernel, metadata, error) || !read_cluster(root, metadata, error))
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
    const char *path = path_beside(&store->arena, kernel->file->path, ".json");
    if (!stamps_add(&store->inputs, &store->arena, path) ||
        file_state(path).size > LARGEST_METADATA)
        return true;
    Text text = {0};
    bool read = file_read(path, "metadata", LARGEST_METADATA, &text, error) &&
                parse_metadata(store, kernel, path, &text, error);
    text_free(&text);
    return read;
}

// Triton's IR has no signs, and spells the 8-bit floats in its own way.
static const Type *find_ir_type(const char *name)
{
    static const char *const NAMES[][2] = {
        {"i1", "bool"}, {"f8E4M3FN", "e4m3"}, {"f8E5M2", "e5m2"}};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (string_equals(name, NAMES[i][0]))
            return type_find_builtin(NAMES[i][1]);
    }
    return type_find_builtin(name);
}

// %x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc(...). False where it is not this parameter.
static bool read_ir_param(Arena *arena, const char *text, Param *param)
{
    static const char POINTER[] = "!tt.ptr<";
    static const char PROMISE[] = "tt.divisibility = ";
    const char *type = strstr(text, ": ");
    if (!type)
        return false;
    const char *name = arena_slice(arena, text, (size_t)(type - text));
    bool is_numbered = string_starts_with(name, "arg") && !name[3 + strspn(name + 3, "0123456789")];
    param->source_name = is_numbered ? NULL : name;
    type += strlen(": ");
    bool is_pointer = string_starts_with(type, POINTER);
    type += is_pointer ? strlen(POINTER) : 0;
    const Type *element = find_ir_type(arena_slice(arena, type, strcspn(type, " ,>)\n")));
    const char *promise = strstr(type, PROMISE);
    if (promise)
        param->multiple_of = (uint32_t)strtoul(promise + strlen(PROMISE), NULL, 10);
    if (element)
        param->source_type = arena_printf(arena, "%s%s", is_pointer ? "*" : "", element->name);
    param->is_pointer |= is_pointer;
    *(is_pointer ? &param->pointee : &param->value_type) = element;
    return param->size == (is_pointer ? sizeof(uint64_t) : element ? element->size : 0);
}

// From the line of the .ttir file that declares the kernel, if its parameters are the PTX's.
static void read_ir(Arena *arena, Kernel *kernel, const char *path, const char *text)
{
    const char *at = strstr(text, arena_printf(arena, "tt.func public @%s(", kernel->name));
    if (!at)
        return;
    const char *line = arena_slice(arena, at, strcspn(at, "\n"));
    Param *params = arena_copy(arena, kernel->params, kernel->param_count * sizeof(Param));
    size_t count = 0;
    for (at = strchr(line, '%'); at; at = strchr(at + 1, '%'), count++) {
        if (count == kernel->param_count ||
            !read_ir_param(arena, arena_slice(arena, at + 1, strcspn(at + 1, "%")), &params[count]))
            return;
    }
    size_t hidden = kernel->param_count - count;
    if (kernel->triton ? hidden != kernel->hidden_params : hidden > kernel->hidden_params)
        return;
    kernel->params = params;
    kernel->hidden_params = hidden;
    kernel->triton_ir = path;
}

// Without metadata: those of the last two pointers that the code never loads. Null is right for
// them even if they are the kernel's own.
static size_t count_unused_pointers(const Program *program, const Kernel *kernel)
{
    enum { MOST_HIDDEN = 2 };
    const PtxUsage *usage = kernel_memory_usage(program, kernel);
    size_t count = 0;
    for (; usage && count < MIN_OF(kernel->param_count, MOST_HIDDEN); count++) {
        size_t last = kernel->param_count - 1 - count;
        if (!kernel->params[last].is_pointer || usage->params[last]->is_read ||
            usage->params[last]->escapes)
            break;
    }
    return count;
}

static uint32_t infer_shared(const Program *program, const Kernel *kernel)
{
    // A bound is no exact size, so it counts only within what every GPU has.
    enum { MOST_INFERRED = 48 << 10 };
    PtxGraph graph = {0};
    uint32_t bytes = 0;
    bool is_known = kernel_reach(program, kernel)->uses_dynamic_shared &&
                    kernel_graph(program, kernel, &graph) &&
                    ptx_dynamic_shared_extent(&graph, kernel->bounds.reqntid[0], &bytes);
    ptx_graph_free(&graph);
    return is_known && bytes <= MOST_INFERRED ? bytes : 0;
}

void triton_complete(const Program *program, Kernel *kernel)
{
    ProgramStore *store = program->store;
    if (!kernel->triton) {
        kernel->hidden_params = count_unused_pointers(program, kernel);
        kernel->inferred_shared = infer_shared(program, kernel);
    }
    const char *path = path_beside(&store->arena, kernel->file->path, ".ttir");
    if (!stamps_add(&store->inputs, &store->arena, path))
        return;
    Text text = {0};
    Error *ignored = memory_alloc(1, sizeof *ignored);
    if (file_read(path, "IR", LARGEST_METADATA, &text, ignored))
        read_ir(&store->arena, kernel, path, text_string(&text));
    free(ignored);
    text_free(&text);
}
