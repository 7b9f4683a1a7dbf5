#include "data/archive.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unzip.h>

enum { LISTED_NAMES = 8, LONGEST_NAME = UINT16_MAX, EXTRACT_STEP = 1 << 20 };

// Goes by the names in an archive, to find the wanted one or to say what is there instead.
typedef struct MemberSearch {
    Arena arena;
    Suggestion suggestion;
    Strings names;
} MemberSearch;

static bool search_offer(MemberSearch *search, const char *name)
{
    const char *kept = *LIST_ADD(&search->arena, &search->names) =
        arena_string(&search->arena, name);
    if (!search->suggestion.typed)
        return true;
    suggestion_offer(&search->suggestion, kept);
    return string_equals(name, search->suggestion.typed);
}

static bool search_explain(const MemberSearch *search, const char *path, Error *error)
{
    const Strings *names = &search->names;
    if (names->count == 0)
        return INVALID(error, NOWHERE, "it holds no arrays; save it again");
    if (search->suggestion.typed)
        error_set(error, STATUS_INVALID, NOWHERE, "it has no array '%s'", search->suggestion.typed);
    else
        error_set(error, STATUS_INVALID, NOWHERE,
                  "it holds %zu arrays; name one, as in file(\"%s\", \"%s\")", names->count, path,
                  names->items[0]);
    suggestion_append(&search->suggestion, error);
    for (size_t i = 0; i < MIN_OF(names->count, LISTED_NAMES); i++)
        error_append(error, "%s%s", i ? ", " : "\nit has ", names->items[i]);
    if (names->count > LISTED_NAMES)
        error_append(error, " and %zu more", names->count - LISTED_NAMES);
    return false;
}

static bool search_finish(MemberSearch *search, bool is_found, const char *path, Error *error)
{
    bool ok = search->suggestion.typed ? is_found : search->names.count == 1;
    if (!ok)
        search_explain(search, path, error);
    arena_free(&search->arena);
    return ok;
}

static bool refuse_damaged(const char *what, Error *error)
{
    return INVALID(error, NOWHERE, "%s; save or download it again", what);
}

static bool go_to_member(unzFile zip, const char *path, const char *name, Error *error)
{
    static const char SUFFIX[] = ".npy";
    MemberSearch search = {.suggestion.typed = name};
    char *member = arena_alloc(&search.arena, 1, LONGEST_NAME + 1);
    unz64_file_pos found = {0};
    bool is_found = false;
    for (int state = unzGoToFirstFile(zip); state == UNZ_OK; state = unzGoToNextFile(zip)) {
        if (unzGetCurrentFileInfo64(zip, NULL, member, LONGEST_NAME + 1, NULL, 0, NULL, 0) !=
                UNZ_OK ||
            !string_ends_with(member, SUFFIX))
            continue;
        member[strlen(member) - strlen(SUFFIX)] = '\0';
        if (search_offer(&search, member))
            is_found = unzGetFilePos64(zip, &found) == UNZ_OK;
    }
    return search_finish(&search, is_found, path, error) &&
           (unzGoToFilePos64(zip, &found) == UNZ_OK ||
            refuse_damaged("its list of arrays is damaged", error));
}

static bool extract_member(unzFile zip, uint64_t limit, InFile *member, Error *error)
{
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(zip, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
        unzOpenCurrentFile(zip) != UNZ_OK)
        return refuse_damaged("the array is damaged, or not compressed as by NumPy", error);
    if (info.uncompressed_size > limit)
        return INVALID(error, NOWHERE,
                       "the array takes %s, far more than is declared; make the two agree",
                       byte_size(info.uncompressed_size).text);
    char *block = memory_alloc(EXTRACT_STEP, 1);
    bool ok = true;
    int count = 0;
    while (ok && (count = unzReadCurrentFile(zip, block, EXTRACT_STEP)) > 0)
        ok = infile_append(member, block, (size_t)count, error);
    free(block);
    return ok && ((count == 0 && unzCloseCurrentFile(zip) == UNZ_OK) ||
                  refuse_damaged("the array does not match its checksum", error));
}

bool npz_extract(InFile *file, const char *name, uint64_t limit, Error *error)
{
    // By its descriptor, since it may have come from a pipe.
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file->descriptor);
    unzFile zip = unzOpen64(path);
    if (!zip)
        return refuse_damaged("it is not a zip archive, as np.savez writes, or it was cut short",
                              error);
    InFile member = {.name = file->name, .descriptor = -1};
    bool ok = go_to_member(zip, file->name, name, error) && infile_open_temporary(&member, error) &&
              extract_member(zip, limit, &member, error);
    unzClose(zip);
    infile_close(file);
    *file = member;
    return ok;
}

// A .safetensors file is the length of a JSON header, that header, and the tensors' bytes.
enum { LARGEST_SAFETENSORS_HEADER = 100000000 };

static const struct {
    const char *dtype;
    const char *type;
} SAFETENSORS_TYPES[] = {
    {"BOOL", "bool"},    {"I8", "i8"},        {"U8", "u8"},      {"I16", "i16"}, {"U16", "u16"},
    {"I32", "i32"},      {"U32", "u32"},      {"I64", "i64"},    {"U64", "u64"}, {"F16", "f16"},
    {"BF16", "bf16"},    {"F32", "f32"},      {"F64", "f64"},    {"F4", "e2m1"}, {"C64", "float2"},
    {"F8_E4M3", "e4m3"}, {"F8_E5M2", "e5m2"}, {"F8_E8M0", "u8"},
};

static json_t *read_header(const InFile *file, uint64_t *data_start, Error *error)
{
    uint64_t length = 0;
    if (file->size < sizeof length || !infile_read(file, 0, &length, sizeof length, error) ||
        length > MIN_OF(file->size - sizeof length, LARGEST_SAFETENSORS_HEADER)) {
        refuse_damaged("it does not start as a .safetensors file does (a Git LFS pointer needs "
                       "`git lfs pull`)",
                       error);
        return NULL;
    }
    *data_start = sizeof length + length;
    char *text = memory_alloc(length + 1, 1);
    json_t *header = infile_read(file, sizeof length, text, length, error)
                         ? json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL)
                         : NULL;
    free(text);
    if (json_is_object(header))
        return header;
    json_decref(header);
    refuse_damaged("its header is damaged", error);
    return NULL;
}

static bool read_shape(const json_t *extents, Shape *shape, Error *error)
{
    if (json_array_size(extents) > MAX_RANK)
        return INVALID(error, NOWHERE, "the array has more than %d axes; reshape it", MAX_RANK);
    uint64_t count = 1;
    bool ok = json_is_array(extents);
    for (; ok && shape->rank < json_array_size(extents); shape->rank++) {
        const json_t *extent = json_array_get(extents, shape->rank);
        shape->extents[shape->rank] = (uint64_t)json_integer_value(extent);
        ok = json_is_integer(extent) &&
             !__builtin_mul_overflow(count, MAX_OF(shape->extents[shape->rank], 1), &count) &&
             count >> 52 == 0;
    }
    return ok || refuse_damaged("the array's shape is damaged", error);
}

static bool read_tensor(const InFile *file, json_t *entry, StoredTensor *tensor, Error *error)
{
    static const NpyPlace LANES[] = {{.offset = 0}, {.offset = sizeof(float)}};
    const char *dtype = NULL;
    json_t *extents = NULL;
    json_int_t start = 0;
    json_int_t end = 0;
    if (json_unpack(entry, "{s:s, s:o, s:[II]}", "dtype", &dtype, "shape", &extents, "data_offsets",
                    &start, &end) != 0)
        return refuse_damaged("the array's entry in the header is damaged", error);
    ArrayType type = {0};
    for (size_t i = 0; i < COUNT_OF(SAFETENSORS_TYPES); i++) {
        if (string_equals(dtype, SAFETENSORS_TYPES[i].dtype))
            type.element = type_find_builtin(SAFETENSORS_TYPES[i].type);
    }
    if (!type.element)
        return INVALID(error, NOWHERE,
                       "the array's type is %.40s, which ptxrun lacks; save it as F32 or U8",
                       dtype);
    if (!read_shape(extents, &type.shape, error))
        return false;
    if (start < 0 || end < start || (uint64_t)(end - start) != array_bytes(&type))
        return refuse_damaged("the array's bytes do not match its shape", error);
    if ((uint64_t)end > file->size - tensor->data_start)
        return refuse_damaged("it was cut short", error);

    tensor->data_start += (uint64_t)start;
    if (type_is_packed(type.element)) {
        tensor->packed_shape = type.shape;
        type = (ArrayType){type_of_scalar(SCALAR_U8), {1, {array_bytes(&type)}}};
    }
    tensor->header =
        (NpyHeader){{type.element->size, type.element, LANES, false}, type.shape, false};
    return true;
}

bool safetensors_find(const InFile *file, const char *name, StoredTensor *tensor, Error *error)
{
    *tensor = (StoredTensor){0};
    json_t *header = read_header(file, &tensor->data_start, error);
    if (!header)
        return false;
    json_object_del(header, "__metadata__");
    MemberSearch search = {.suggestion.typed = name};
    json_t *found = NULL;
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        if (search_offer(&search, json_object_iter_key(at)))
            found = json_object_iter_value(at);
    }
    bool ok = search_finish(&search, found != NULL, file->name, error) &&
              read_tensor(file, found, tensor, error);
    json_decref(header);
    return ok;
}
