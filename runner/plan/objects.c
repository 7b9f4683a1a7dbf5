// Reads [texture], [surface] and [tensormap], and fits them to a kernel's parameters.
#include <stdlib.h>

#include "plan/objects.h"
#include "plan/planner.h"

// A key that chooses between two words, of which the first is the default.
static bool read_either(Keys keys, const char *key, const char *no, const char *yes, bool *chosen)
{
    const char *const words[] = {no, yes};
    size_t index = 0;
    bool ok = key_word(keys, key, words, COUNT_OF(words), &index);
    *chosen = index == 1;
    return ok;
}

// "none", or one of three sizes in bytes.
static bool read_size(Keys keys, const char *key, const char *const words[4], unsigned *bytes)
{
    size_t index = 0;
    bool ok = key_word(keys, key, words, 4, &index);
    *bytes = (unsigned)strtoul(words[index], NULL, 10);
    return ok;
}

static bool refuse_axis_count(Keys keys, const char *key, size_t count, const Region *buffer)
{
    unsigned rank = buffer->type.shape.rank;
    return INVALID(keys.error, section_find(keys.section, key)->value_where,
                   "%s has %zu value%s, but %s has %u ax%s; give one for each, in the same order",
                   key, count, plural(count), buffer->name, rank, rank == 1 ? "is" : "es");
}

static bool read_address(Keys keys, DeviceObject *object)
{
    static const char *const MODES[] = {[ADDRESS_CLAMP] = "clamp",
                                        [ADDRESS_WRAP] = "wrap",
                                        [ADDRESS_MIRROR] = "mirror",
                                        [ADDRESS_BORDER] = "border"};
    Strings words = {0};
    if (!key_texts(keys, "address", NULL, &words))
        return false;
    if (words.count > 1 && words.count != object->buffer->type.shape.rank)
        return refuse_axis_count(keys, "address", words.count, object->buffer);
    for (size_t axis = 0; words.count > 0 && axis < TEXTURE_MAX_RANK; axis++) {
        size_t mode = 0;
        if (!match_word(keys, "address", words.items[MIN_OF(axis, words.count - 1)], MODES,
                        COUNT_OF(MODES), &mode))
            return false;
        object->texture.address[axis] = (AddressMode)mode;
    }
    return true;
}

static bool read_texture(Keys keys, DeviceObject *object)
{
    Texture *texture = &object->texture;
    // The GPU reports no error when a kernel reads one kind as the other.
    if (object->buffer->type.shape.rank == 1 && !section_find(keys.section, "memory"))
        return INVALID(keys.error, keys.section->where,
                       "a texture of one axis needs 'memory': linear if the kernel reads it with "
                       "tex1Dfetch, array if with tex1D");
    return read_either(keys, "memory", "array", "linear", &texture->in_linear_memory) &&
           read_either(keys, "filter", "point", "linear", &texture->filters) &&
           read_either(keys, "coordinates", "texels", "normalized",
                       &texture->normalized_coordinates) &&
           read_either(keys, "read", "element", "normalized", &texture->reads_normalized) &&
           read_address(keys, object) && key_real(keys, "border", &texture->border);
}

// One count for each axis of the tensor.
static bool read_axes(Keys keys, const char *key, const DeviceObject *object, uint64_t *counts)
{
    Scope *scope = &keys.names->scope;
    const Source *source = entry_source(scope->arena, section_find(keys.section, key));
    Compiler compiler = compiler_start(scope, source, (Setting){0}, keys.error);
    const Node *list = parse_values(scope->arena, source, keys.error);
    if (!list)
        return false;
    Region tensor = {section_find(keys.section, "view") ? "its view" : object->buffer->name,
                     object->map.view, 0};
    if (node_child_count(list) != tensor.type.shape.rank)
        return refuse_axis_count(keys, key, node_child_count(list), &tensor);
    size_t axis = 0;
    for (const Node *node = list->children; node && axis < TENSOR_MAP_MAX_RANK; node = node->next) {
        if (!compile_count(&compiler, node, &counts[axis++]))
            return false;
    }
    return true;
}

static bool read_view(Keys keys, ArrayType *view)
{
    Scope *scope = &keys.names->scope;
    const Entry *entry = section_find(keys.section, "view");
    if (!entry)
        return true;
    const Source *source = entry_source(scope->arena, entry);
    const Node *node = parse_value(scope->arena, source, keys.error);
    Contents contents = {0};
    bool ok = node && contents_declare(scope, source, node, (Place){0}, &contents, keys.error) &&
              ((contents.kind == CONTENTS_ZERO && contents.type.element) ||
               INVALID(keys.error, entry->value_where,
                       "view takes a type and a shape, such as f16[64, 32]"));
    *view = contents.type;
    contents_close(&contents);
    return ok;
}

static bool read_tensor(Keys keys, DeviceObject *object)
{
    static const uint64_t LARGEST_STRIDE = 1ULL << 40;
    TensorMap *map = &object->map;
    uint64_t box[TENSOR_MAP_MAX_RANK] = {0};
    uint64_t strides[TENSOR_MAP_MAX_RANK] = {0};
    bool has_strides = section_find(keys.section, "strides") != NULL;
    map->view = object->buffer->type;
    if (!read_view(keys, &map->view) || !key_count(keys, "offset", &map->offset) ||
        !read_axes(keys, "box", object, box) ||
        (has_strides && !read_axes(keys, "strides", object, strides)))
        return false;
    if (type_is_packed(map->view.element))
        return INVALID(keys.error, keys.section->where,
                       "a tensor map copies e2m1 as bytes; add `view = u8[...]` with half the last "
                       "extent, and count `box` in bytes too");
    tensor_map_make_dense(map);
    for (size_t axis = 0; axis < TENSOR_MAP_MAX_RANK; axis++) {
        map->box[axis] = (uint32_t)MIN_OF(box[axis], UINT32_MAX);
        if (has_strides)
            map->strides[axis] = MIN_OF(strides[axis], LARGEST_STRIDE) * map->view.element->size;
    }
    return true;
}

static bool read_tensor_map(Keys keys, DeviceObject *object)
{
    static const char *const SWIZZLES[] = {"none", "32", "64", "128"};
    static const char *const PROMOTIONS[] = {"none", "64", "128", "256"};
    TensorMap *map = &object->map;
    return read_tensor(keys, object) && read_size(keys, "swizzle", SWIZZLES, &map->swizzle) &&
           read_size(keys, "promotion", PROMOTIONS, &map->promotion) &&
           read_either(keys, "fill", "zero", "nan", &map->fills_with_nan);
}

static bool read_buffer(Plan *plan, Keys keys, PlannedObject *planned)
{
    Location where = section_find(keys.section, "buffer")->value_where;
    const char *name = NULL;
    if (!key_text(keys, "buffer", &name) ||
        !(planned->buffer = plan_find_variable(plan, name, where, keys.error)))
        return false;
    if (planned->buffer->symbol)
        return INVALID(keys.error, where, "'%s' is a variable of the module; name one of [buffers]",
                       name);
    Region region = {.name = name, .type = planned->buffer->array.type};
    planned->object.buffer = arena_copy(&plan->arena, &region, sizeof region);
    return true;
}

static bool name_object(Plan *plan, const Section *section, ObjectKind kind, Error *error)
{
    Name *name = names_add(&plan->names, NAME_OBJECT, section->name, section->where, error);
    if (!name)
        return false;
    Entry header = {.key = section->name, .where = section->where};
    name->entry = arena_copy(&plan->arena, &header, sizeof header);
    name->stage = STAGE_DONE;
    name->object = ARENA_NEW(&plan->arena, PlannedObject);
    *name->object = (PlannedObject){.section = section, .object.kind = kind};
    return true;
}

bool plan_name_objects(Plan *plan, Error *error)
{
    static const SectionKind SECTIONS[] = {[OBJECT_TEXTURE] = SECTION_TEXTURE,
                                           [OBJECT_SURFACE] = SECTION_SURFACE,
                                           [OBJECT_TENSOR_MAP] = SECTION_TENSORMAP};
    for (size_t i = 0; i < plan->spec->sections.count; i++) {
        const Section *section = &plan->spec->sections.items[i];
        for (size_t kind = 0; kind < COUNT_OF(SECTIONS); kind++) {
            if (section->kind == SECTIONS[kind] &&
                !name_object(plan, section, (ObjectKind)kind, error))
                return false;
        }
    }
    return true;
}

static bool read_object(Plan *plan, PlannedObject *planned, Error *error)
{
    Keys keys = plan_keys(plan, planned->section, error);
    DeviceObject *object = &planned->object;
    return read_buffer(plan, keys, planned) &&
           (object->kind != OBJECT_TEXTURE || read_texture(keys, object)) &&
           (object->kind != OBJECT_TENSOR_MAP || read_tensor_map(keys, object)) &&
           object_check(object, error);
}

bool plan_objects(Plan *plan, Error *error)
{
    for (size_t i = 0; i < plan->names.all.count; i++) {
        PlannedObject *planned = plan->names.all.items[i]->object;
        if (planned && !read_object(plan, planned, error))
            return error_locate(error, planned->section->where);
    }
    return true;
}

// As cuda.h has it since CUDA 13.
static const Type *tensor_map_type(Names *names)
{
    if (!names->tensor_map_type) {
        Arena *arena = names->scope.type_arena;
        Field opaque = {"opaque", type_of_scalar(SCALAR_U64),
                        .shape = {1, {TENSOR_MAP_SIZE / sizeof(uint64_t)}},
                        .alignment = TENSOR_MAP_SIZE};
        Error never;
        names->tensor_map_type = type_make_struct(
            arena, "CUtensorMap", arena_copy(arena, &opaque, sizeof opaque), 1, &never);
    }
    return names->tensor_map_type;
}

const Type *plan_find_object_type(Names *names, const char *name)
{
    return string_equals(name, "CUtensorMap")           ? tensor_map_type(names)
           : string_equals(name, "cudaTextureObject_t") ? type_of_scalar(SCALAR_U64)
                                                        : NULL;
}

bool plan_store_object(Names *names, Name *name, Error *error)
{
    ObjectKind kind = name->object->object.kind;
    // Nothing would tell which launches write it, and so when to copy it back over its buffer.
    if (kind == OBJECT_SURFACE)
        return INVALID(error, NOWHERE,
                       "the surface '%s' can only stand by itself in 'params'; to read its "
                       "elements, name its buffer",
                       name->name);
    if (name->binding.array)
        return true;
    Variable *variable = names_add_variable(names, name->name, name->entry->where);
    variable->object = name->object;
    variable->array.is_handle = kind == OBJECT_TEXTURE;
    variable->array.type.element =
        kind == OBJECT_TEXTURE ? type_of_scalar(SCALAR_U64) : tensor_map_type(names);
    name->binding = (Binding){.kind = BINDING_ARRAY, .array = &variable->array};
    return true;
}

static const PlannedObject *find_object(const Plan *plan, const Node *node)
{
    const Name *name = node->kind == NODE_NAME ? map_get(&plan->names.values, node->name) : NULL;
    return name ? name->object : NULL;
}

bool plan_is_object_param(const Plan *plan, const Param *param, const Node *node)
{
    const PlannedObject *planned = find_object(plan, node);
    // A `const CUtensorMap *` gets the address of the stored map.
    return planned && !(planned->object.kind == OBJECT_TENSOR_MAP && param->is_pointer);
}

static bool takes_object(const Param *param, ObjectKind kind)
{
    bool is_real = param->type && scalar_info(param->type->leaves[0].scalar)->is_real;
    return param->size == object_handle_size(kind) && !param->is_pointer && !is_real;
}

Contents *plan_object_param(Plan *plan, LaunchStep *launch, size_t index, const Source *source,
                            const Node *node, Error *error)
{
    const PlannedObject *planned = find_object(plan, node);
    const Param *param = &launch->kernel->params[index];
    ObjectKind kind = planned->object.kind;
    if (!takes_object(param, kind)) {
        error_set(error, STATUS_INVALID, source_location(source, node->start),
                  "'%s' is a %s, but parameter %zu of %s is %s; it needs a %s", node->name,
                  object_kind_name(kind), index + 1, launch->kernel->source_name,
                  param->source_type ? param->source_type : param->declared,
                  kind == OBJECT_TEXTURE   ? "cudaTextureObject_t"
                  : kind == OBJECT_SURFACE ? "cudaSurfaceObject_t"
                                           : "const __grid_constant__ CUtensorMap");
        if (kind == OBJECT_TENSOR_MAP && param->size == sizeof(uint64_t))
            error_append(error, ", or write &%s for a pointer to one", node->name);
        else if (kind != OBJECT_SURFACE && param->size > object_handle_size(kind))
            error_append(error,
                         "; if it is a struct, declare that in [types], and write %s as a "
                         "field's value",
                         node->name);
        return NULL;
    }
    *LIST_ADD(&plan->arena, &launch->objects) = (ObjectParam){index, planned};
    Contents *contents = plan_new_contents(plan);
    *contents = (Contents){.kind = CONTENTS_ZERO,
                           .type = {type_of_scalar(SCALAR_U8), {1, {param->size}}},
                           .source = source,
                           .node = node,
                           .needs = NEEDS_ADDRESS};
    return contents;
}

static bool points_into(const Contents *contents, const Variable *buffer)
{
    for (size_t i = 0; contents->leaves && i < contents->type.element->leaf_count; i++) {
        const Expr *leaf = contents->leaves[i];
        if (leaf && leaf->kind == EXPR_ADDRESS && leaf->access.array == &buffer->array)
            return true;
    }
    return false;
}

// Another parameter through which the kernel could write the surface's buffer; NULL if none.
static const Contents *find_rival(const LaunchStep *launch, const PlannedObject *surface)
{
    for (size_t i = 0; i < launch->objects.count; i++) {
        const ObjectParam *use = &launch->objects.items[i];
        if (use->planned != surface && use->planned->buffer == surface->buffer &&
            use->planned->object.kind != OBJECT_TEXTURE)
            return launch->params[use->param];
    }
    for (size_t i = 0; i < launch->kernel->param_count; i++) {
        if (points_into(launch->params[i], surface->buffer))
            return launch->params[i];
    }
    return NULL;
}

bool plan_check_surfaces(const LaunchStep *launch, Error *error)
{
    for (size_t i = 0; i < launch->objects.count; i++) {
        const PlannedObject *planned = launch->objects.items[i].planned;
        const Contents *rival =
            planned->object.kind == OBJECT_SURFACE ? find_rival(launch, planned) : NULL;
        if (rival)
            return INVALID(error, contents_location(rival),
                           "'%s' and the surface '%s' both stand for %s, but the surface is a copy "
                           "that replaces it after the launch; give each a buffer of its own",
                           node_excerpt(rival->source, rival->node).text, planned->section->name,
                           planned->buffer->array.name);
    }
    return true;
}
