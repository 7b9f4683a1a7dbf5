// Every format is seen as a stream of little-endian items in row-major order, of which each element
// takes `stride` bytes. Those are the element as they stand, or are converted leaf by leaf.
#include "data/datafile.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/file.h"
#include "data/archive.h"
#include "data/csv.h"
#include "data/infile.h"
#include "data/npy.h"
#include "value/convert.h"
#include "value/packed.h"

enum { SCRATCH_BYTES = 96 << 10, LARGEST_CSV = 1 << 30 };

struct DataFile {
    Arena arena;
    InFile input;
    ArrayType type;
    char *loaded;       // the elements of a CSV file, which then needs nothing below
    const char *remark; // as in CsvTable
    uint64_t data_start;
    NpyHeader stored;
    bool has_big_endian;
    size_t stride;
    Leaf *sources; // where each leaf of the element comes from; NULL where nothing is converted
    // Where the elements are e2m1 and the file has their bits: how many lie in each of its bytes.
    unsigned numbers_per_byte;
};

static bool refuse_file(const DataFile *file, Error *error)
{
    error_prepend(error, "cannot use '%s': ", file->input.name);
    return false;
}

#define REFUSE(file, error, ...)                                                                   \
    (error_set(error, STATUS_INVALID, NOWHERE, __VA_ARGS__), refuse_file(file, error))

static const char *shape_text(DataFile *file, const Shape *shape)
{
    Text text = {0};
    shape_format(shape, &text);
    return shape->rank ? text_finish(&text, &file->arena) : (text_free(&text), "[]");
}

// Takes axes that hold `group` items together off the end. A flat file is simply cut into groups.
static bool fold_last_axes(Shape *shape, uint64_t group)
{
    assert(group > 0);
    if (shape->rank == 1 && shape->extents[0] % group == 0) {
        shape->extents[0] /= group;
        return true;
    }
    Shape folded = *shape;
    uint64_t taken = 1;
    while (taken < group && folded.rank > 0)
        taken *= folded.extents[--folded.rank];
    if (taken == group)
        *shape = folded;
    return taken == group;
}

static bool fold_into_elements(DataFile *file, uint64_t group, Error *error)
{
    return fold_last_axes(&file->type.shape, group) ||
           REFUSE(file, error,
                  "its shape is %s, but each %s takes %" PRIu64 " numbers; give it a last axis, or "
                  "a row, of that length",
                  shape_text(file, &file->type.shape), file->type.element->name, group);
}

static int compare_extents(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static Shape without_ones(const Shape *shape)
{
    Shape result = {0};
    for (unsigned axis = 0; axis < shape->rank; axis++) {
        if (shape->extents[axis] != 1)
            result.extents[result.rank++] = shape->extents[axis];
    }
    return result;
}

static bool is_transposed(const Shape *one, const Shape *other)
{
    Shape a = without_ones(one);
    Shape b = without_ones(other);
    if (memcmp(a.extents, b.extents, sizeof a.extents) == 0)
        return false;
    qsort(a.extents, a.rank, sizeof a.extents[0], compare_extents);
    qsort(b.extents, b.rank, sizeof b.extents[0], compare_extents);
    return memcmp(a.extents, b.extents, sizeof a.extents) == 0;
}

static bool adopt_declared_shape(DataFile *file, const Shape *declared, Error *error)
{
    const Shape *found = &file->type.shape;
    const char *name = file->type.element->name;
    uint64_t count = shape_count(found);
    if (!declared)
        return count > 0 || REFUSE(file, error, "it holds no elements");
    if (count != shape_count(declared))
        return REFUSE(file, error,
                      "it holds %" PRIu64 " element%s (%s%s), but %s%s has %" PRIu64
                      "; make the two agree%s%s",
                      count, plural(count), name, shape_text(file, found), name,
                      declared->rank ? shape_text(file, declared) : "", shape_count(declared),
                      file->remark ? "\n" : "", file->remark ? file->remark : "");
    if (is_transposed(found, declared))
        return REFUSE(file, error,
                      "its shape is %s, but %s is declared: the same axes in another order; "
                      "transpose the data, or declare the file's shape",
                      shape_text(file, found), shape_text(file, declared));
    file->type.shape = *declared;
    return true;
}

static bool need_element(const DataFile *file, Error *error)
{
    return file->type.element ||
           REFUSE(file, error,
                  "this format does not tell its type; state one, as in f32[]: file(...)");
}

static bool cut_bytes_into_elements(DataFile *file, uint64_t bytes, Error *error)
{
    const Type *element = file->type.element;
    file->type.shape = (Shape){1, {bytes / element->size}};
    return bytes % element->size == 0 ||
           REFUSE(file, error,
                  "its %" PRIu64 " bytes are no whole number of %s, which has %zu; check the type",
                  bytes, element->name, element->size);
}

static bool starts_as_npy(const DataFile *file)
{
    char prefix[NPY_PREFIX_SIZE];
    Error ignored;
    return infile_read(&file->input, 0, prefix, sizeof prefix, &ignored) &&
           npy_has_magic(prefix, sizeof prefix);
}

// Makes an array of bytes, each two e2m1 numbers, one of those numbers.
static void unpack_shape(DataFile *file, const Shape *declared)
{
    Shape *shape = &file->type.shape;
    if (shape->rank == 0)
        *shape = (Shape){1, {1}};
    shape->extents[shape->rank - 1] *= 2;
    if (declared && shape_count(declared) + 1 == shape_count(shape))
        *shape = *declared;
    file->numbers_per_byte = 2;
}

static bool open_raw(DataFile *file, const DataRequest *request, Error *error)
{
    if (!request->format && starts_as_npy(file))
        return REFUSE(
            file, error,
            "it is a .npy file, whatever its name; rename it, or write file(..., \"npy\")");
    if (!need_element(file, error))
        return false;
    file->stride = file->type.element->size;
    if (!cut_bytes_into_elements(file, file->input.size, error))
        return false;
    if (type_is_packed(file->type.element))
        unpack_shape(file, request->shape);
    return true;
}

static bool load_text(DataFile *file, Text *text, Error *error)
{
    if (file->input.size > LARGEST_CSV)
        return REFUSE(file, error, "it is larger than the limit of %s for CSV; save it as .npy",
                      byte_size(LARGEST_CSV).text);
    return (file->input.size == 0 || infile_map(&file->input, error)) &&
           encoding_decode(file->input.name, file->input.mapping, file->input.size, text, error);
}

static bool open_csv(DataFile *file, const DataRequest *request, Error *error)
{
    const char *format = request->format ? request->format : "";
    int decimal_mark = strcasecmp(format, "csv-decimal-point") == 0   ? '.'
                       : strcasecmp(format, "csv-decimal-comma") == 0 ? ','
                                                                      : 0;
    if (request->reinterpret)
        return REFUSE(file, error, "a CSV file holds numbers, not bits; read it with file(...)");
    if (!need_element(file, error))
        return false;
    const Type *element = file->type.element;
    CsvRequest csv = {file->input.name, element, (char)decimal_mark,
                      request->shape ? shape_count(request->shape) * element->leaf_count : 0};
    Text text = {0};
    CsvTable table = {0};
    bool ok =
        load_text(file, &text, error) && csv_read_table(&csv, text_string(&text), &table, error);
    text_free(&text);
    file->loaded = table.elements;
    file->remark = table.remark;
    file->type.shape = table.rows == 1 || table.columns == 1
                           ? (Shape){1, {table.rows * table.columns}}
                           : (Shape){2, {table.rows, table.columns}};
    return ok && fold_into_elements(file, element->leaf_count, error);
}

static bool read_npy_header(DataFile *file, Arena *types, Error *error)
{
    char prefix[NPY_PREFIX_SIZE + 1] = {0};
    size_t text_start = 0;
    size_t data_start = 0;
    if (!infile_read(&file->input, 0, prefix, MIN_OF(file->input.size, NPY_PREFIX_SIZE), error))
        return false;
    if (!npy_parse_prefix(prefix, &text_start, &data_start, error))
        return refuse_file(file, error);
    char *text = arena_alloc(&file->arena, 1, data_start - text_start);
    if (!infile_read(&file->input, text_start, text, data_start - text_start, error))
        return false;
    if (!npy_parse_header(types, text, data_start - text_start, &file->stored, error))
        return refuse_file(file, error);

    file->data_start = data_start;
    uint64_t promised = shape_count(&file->stored.shape) * file->stored.item.size;
    uint64_t present = file->input.size - data_start;
    return promised == present ||
           REFUSE(file, error,
                  "its header promises %" PRIu64 " bytes of data, but %" PRIu64 " follow; %s",
                  promised, present,
                  present < promised ? "it was cut short, so save it again"
                                     : "save one array to a file");
}

// Elements and items must correspond, or an f32 file would pass for twice as many bf16.
static bool plan_reinterpretation(DataFile *file, const Shape *declared, Error *error)
{
    const Type *element = file->type.element;
    size_t item_size = file->stored.item.size;
    file->stride = element->size;
    if (type_is_packed(element) && item_size == 1) {
        // The ml_dtypes package gives each number an untyped byte of its own.
        file->numbers_per_byte = 1;
        if (file->stored.item.type)
            unpack_shape(file, declared);
        return true;
    }
    if (element->size % item_size == 0 &&
        fold_last_axes(&file->type.shape, element->size / item_size) &&
        (item_size == 1 || element->size == item_size || file->stored.shape.rank > 1 ||
         item_size == scalar_info(element->leaves[0].scalar)->size))
        return true;
    if (element == type_of_scalar(SCALAR_U8) || element == type_of_scalar(SCALAR_I8))
        return cut_bytes_into_elements(file, shape_count(&file->stored.shape) * item_size, error);
    return REFUSE(file, error,
                  "its elements have %zu byte%s, but %s has %zu; use file(...) to convert them",
                  item_size, plural(item_size), element->name, element->size);
}

static Leaf stored_leaf(const NpyItem *item, size_t index)
{
    Leaf leaf = item->type->leaves[index];
    leaf.offset = item->places[index].offset;
    return leaf;
}

static bool route_fields(DataFile *file, Error *error)
{
    const NpyItem *item = &file->stored.item;
    size_t count = item->type->leaf_count;
    const char **names = ARENA_ARRAY(&file->arena, const char *, count);
    size_t *order = ARENA_ARRAY(&file->arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        names[i] = item->has_names ? item->type->leaves[i].path + 1 : "";
    if (!convert_match_names(names, file->type.element, order, error))
        return refuse_file(file, error);
    for (size_t i = 0; i < count; i++)
        file->sources[order[i]] = stored_leaf(item, i);
    file->stride = item->size;
    return true;
}

// Plain numbers fill the leaves of vectors and structs in turn. The parts of complex numbers count
// as plain only against a declared shape, which shows that it is meant.
static bool route_numbers(DataFile *file, bool has_declared_shape, Error *error)
{
    const NpyItem *item = &file->stored.item;
    const Type *element = file->type.element;
    Shape *shape = &file->type.shape;
    size_t parts = item->type->leaf_count;
    if (parts > 1 && (!has_declared_shape || !type_is_uniform(item->type) ||
                      item->size != item->type->size || shape->rank == MAX_RANK))
        return REFUSE(file, error,
                      "each of its elements (%s) has %zu numbers, but %s has %zu; declare a type "
                      "with as many",
                      item->has_names ? "a record" : "complex", parts, element->name,
                      element->leaf_count);
    if (parts > 1)
        shape->extents[shape->rank++] = parts;
    size_t size = item->size / parts;
    for (size_t i = 0; i < element->leaf_count; i++)
        file->sources[i] =
            (Leaf){"", item->type->leaves[0].scalar, i * size + item->places[0].offset};
    file->stride = element->leaf_count * size;
    return fold_into_elements(file, element->leaf_count, error);
}

static bool refuse_untyped(const DataFile *file, Error *error)
{
    return REFUSE(
        file, error,
        "it holds untyped bytes, as NumPy saves bfloat16, fp8 and 128-bit integers; state "
        "their type, as in bf16[]: bits(...)");
}

// Drops the routes where they would only copy.
static bool check_routes(DataFile *file, Error *error)
{
    const Type *element = file->type.element;
    bool is_copy = file->stride == element->size;
    for (size_t i = 0; i < element->leaf_count; i++) {
        Leaf *source = &file->sources[i];
        if (scalar_is_wide(source->scalar) && !scalar_is_wide(element->leaves[i].scalar))
            return refuse_untyped(file, error);
        if (scalar_is_wide(source->scalar))
            source->scalar = element->leaves[i].scalar;
        const ScalarInfo *from = scalar_info(source->scalar);
        const ScalarInfo *to = scalar_info(element->leaves[i].scalar);
        if (to->is_real && !from->is_real && source->scalar != SCALAR_BOOL)
            return REFUSE(file, error,
                          "it holds integers (%s), but %s%s is floating-point; save it with "
                          "astype(np.float32), or write bits(...) if they are bit patterns",
                          from->name, element->name, element->leaves[i].path);
        is_copy &= from == to && source->offset == element->leaves[i].offset;
    }
    if (is_copy)
        file->sources = NULL;
    return true;
}

// For a file that describes its items, once `stored` holds that description.
static bool route_stored(DataFile *file, const DataRequest *request, Error *error)
{
    const NpyItem *item = &file->stored.item;
    file->type.shape = file->stored.shape;
    for (size_t i = 0; item->type && i < item->type->leaf_count; i++)
        file->has_big_endian |= item->places[i].big_endian;
    file->stored.fortran_order &= without_ones(&file->stored.shape).rank > 1;
    if (file->stored.fortran_order && !infile_map(&file->input, error))
        return false;

    if (request->reinterpret && request->element)
        return plan_reinterpretation(file, request->shape, error);
    // The file does not tell whether 128 bits are signed.
    bool tells_type = item->type != NULL;
    for (size_t i = 0; tells_type && !request->element && i < item->type->leaf_count; i++)
        tells_type = !scalar_is_wide(item->type->leaves[i].scalar);
    if (!tells_type)
        return refuse_untyped(file, error);
    const Type *element = file->type.element = request->element ? request->element : item->type;
    file->sources = ARENA_ARRAY(&file->arena, Leaf, element->leaf_count);
    if (item->type->leaf_count == element->leaf_count)
        return route_fields(file, error) && check_routes(file, error);
    return route_numbers(file, request->shape != NULL, error) && check_routes(file, error);
}

// So that neither an endless pipe nor a compressed array can fill the disk. No format takes so many
// bytes for a number.
static uint64_t spool_limit(const DataRequest *request)
{
    enum { HEADER_BYTES = 16 << 20, NUMBER_BYTES = 256 };
    bool is_csv = request->format && string_starts_with(request->format, "csv");
    Integer limit = is_csv ? LARGEST_CSV : UINT64_MAX;
    if (request->shape && request->element) {
        Integer numbers = (Integer)shape_count(request->shape) * request->element->leaf_count;
        limit = MIN_OF(limit, HEADER_BYTES + numbers * NUMBER_BYTES);
    }
    return (uint64_t)limit;
}

static bool open_npy(DataFile *file, const DataRequest *request, Error *error)
{
    bool lends_type = request->type_arena && !request->element;
    return read_npy_header(file, lends_type ? request->type_arena : &file->arena, error) &&
           route_stored(file, request, error);
}

static bool open_npz(DataFile *file, const DataRequest *request, Error *error)
{
    if (!npz_extract(&file->input, request->name, spool_limit(request), error))
        return refuse_file(file, error);
    return open_npy(file, request, error);
}

static bool open_safetensors(DataFile *file, const DataRequest *request, Error *error)
{
    StoredTensor tensor;
    if (!safetensors_find(&file->input, request->name, &tensor, error))
        return refuse_file(file, error);
    file->stored = tensor.header;
    file->data_start = tensor.data_start;
    bool wants_packed = !request->element || type_is_packed(request->element);
    if (tensor.packed_shape.rank == 0 || (request->reinterpret && !wants_packed))
        return route_stored(file, request, error);
    file->type = (ArrayType){type_of_scalar(SCALAR_E2M1), tensor.packed_shape};
    file->numbers_per_byte = 2;
    return wants_packed ||
           REFUSE(file, error, "the array is fp4; read it as e2m1[], and convert by a formula");
}

// Each name serves as an extension too.
static const struct Format {
    const char *name;
    bool (*open)(DataFile *file, const DataRequest *request, Error *error);
    bool is_archive;
} FORMATS[] = {
    {"npy", open_npy, false},
    {"npz", open_npz, true},
    {"safetensors", open_safetensors, true},
    {"bin", open_raw, false},
    {"raw", open_raw, false},
    {"csv", open_csv, false},
    {"tsv", open_csv, false},
    {"txt", open_csv, false},
    {"csv-decimal-point", open_csv, false},
    {"csv-decimal-comma", open_csv, false},
};

static const struct Format *find_format(const char *path, const char *name)
{
    const char *dot = strrchr(path_name(path), '.');
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        if (strcasecmp(name ? name : dot ? dot + 1 : "", FORMATS[i].name) == 0)
            return &FORMATS[i];
    }
    return NULL;
}

bool datafile_is_archive(const char *path)
{
    const struct Format *format = find_format(path, NULL);
    return format && format->is_archive;
}

static bool open_by_format(DataFile *file, const DataRequest *request, Error *error)
{
    const struct Format *format = find_format(request->path, request->format);
    if (format && request->name && !format->is_archive)
        return REFUSE(file, error, "the format \"%s\" holds one array; leave out the name \"%s\"",
                      format->name, request->name);
    if (format)
        return format->open(file, request, error);
    if (request->format)
        return REFUSE(file, error,
                      "the format \"%s\" is unknown; use \"npy\", \"bin\" or \"csv\", or name an "
                      "array as in file(PATH, \"npz\", NAME) or file(PATH, \"safetensors\", NAME)",
                      request->format);
    if (starts_as_npy(file))
        return open_npy(file, request, error);
    return REFUSE(file, error,
                  "its name does not tell its format; add \"bin\" or \"csv\", as in "
                  "file(\"%s\", \"bin\")",
                  request->path);
}

DataFile *datafile_open(const DataRequest *request, Error *error)
{
    DataFile *file = memory_alloc(1, sizeof *file);
    file->type.element = request->element;
    if (infile_open(arena_string(&file->arena, request->path), spool_limit(request), &file->input,
                    error) &&
        open_by_format(file, request, error) && adopt_declared_shape(file, request->shape, error))
        return file;
    datafile_close(file);
    return NULL;
}

const ArrayType *datafile_type(const DataFile *file)
{
    return &file->type;
}

static void gather_fortran(const DataFile *file, uint64_t first, size_t count, char *items)
{
    const Shape *shape = &file->stored.shape;
    size_t size = file->stored.item.size;
    uint64_t length = shape->extents[shape->rank - 1];
    uint64_t step = shape_count(shape) / length * size;
    for (uint64_t index = first; index < first + count;) {
        uint64_t place = 0;
        uint64_t rest = index;
        for (unsigned axis = shape->rank; axis-- > 0; rest /= shape->extents[axis])
            place = place * shape->extents[axis] + rest % shape->extents[axis];
        const char *row = file->input.mapping + file->data_start + place * size;
        uint64_t run = MIN_OF(length - index % length, first + count - index);
        for (uint64_t i = 0; i < run; i++, items += size)
            memcpy(items, row + i * step, size);
        index += run;
    }
}

static void swap_bytes(const NpyItem *item, char *items, size_t count)
{
    for (size_t leaf = 0; leaf < item->type->leaf_count; leaf++) {
        size_t size = scalar_info(item->type->leaves[leaf].scalar)->size;
        char *at = items + item->places[leaf].offset;
        for (size_t i = 0; item->places[leaf].big_endian && i < count; i++, at += item->size) {
            // The scratch has room for the bytes that this reads beyond the last item.
            uint64_t bits = 0;
            memcpy(&bits, at, sizeof bits);
            bits = __builtin_bswap64(bits) >> (64 - 8 * size);
            memcpy(at, &bits, size);
        }
    }
}

// Reads the items that hold those elements, and returns where the first starts in `scratch`.
static char *fetch(const DataFile *file, uint64_t first, size_t count, char *scratch, Error *error)
{
    size_t size = file->stored.item.size;
    uint64_t first_item = first * file->stride / size;
    size_t lead = first * file->stride % size;
    size_t items = (lead + count * file->stride + size - 1) / size;
    if (file->stored.fortran_order)
        gather_fortran(file, first_item, items, scratch);
    else if (!infile_read(&file->input, file->data_start + first_item * size, scratch, items * size,
                          error))
        return NULL;
    if (file->has_big_endian)
        swap_bytes(&file->stored.item, scratch, items);
    return scratch + lead;
}

static bool refuse_element(const DataFile *file, uint64_t index, size_t leaf_index,
                           const char *stored, Error *error)
{
    const Leaf *source = &file->sources[leaf_index];
    const Leaf *leaf = &file->type.element->leaves[leaf_index];
    Text place = {0};
    shape_format_index(&file->type.shape, (int64_t)index, &place);
    error_set(error, STATUS_INVALID, NOWHERE, "%s%s%s%s ",
              scalar_format(source->scalar, stored + source->offset).text,
              place.length ? " at " : "", text_string(&place), leaf->path);
    text_free(&place);
    double value = scalar_real(source->scalar, stored + source->offset);
    convert_explain(leaf->scalar, value == trunc(value), error);
    return refuse_file(file, error);
}

static bool convert_elements(const DataFile *file, uint64_t first, size_t count, char *stored,
                             char *elements, Error *error)
{
    const Type *type = file->type.element;
    if (!file->sources) {
        memcpy(elements, stored, count * type->size);
        return true;
    }
    if (!type_is_uniform(type))
        memset(elements, 0, count * type->size);
    for (size_t i = 0; i < type->leaf_count; i++) {
        Strided from = {file->sources[i].scalar, stored + file->sources[i].offset, file->stride};
        Strided to = {type->leaves[i].scalar, elements + type->leaves[i].offset, type->size};
        size_t done = convert_scalars(from, to, count);
        if (done < count)
            return refuse_element(file, first + done, i, stored + done * file->stride, error);
    }
    return true;
}

static bool read_elements(DataFile *file, uint64_t first, size_t count, void *elements,
                          Error *error)
{
    size_t size = file->type.element->size;
    if (file->loaded) {
        memcpy(elements, file->loaded + first * size, count * size);
        return true;
    }
    if (!file->sources && !file->has_big_endian && !file->stored.fortran_order)
        return infile_read(&file->input, file->data_start + first * size, elements, count * size,
                           error);

    size_t step = MIN_OF(MAX_OF(SCRATCH_BYTES / file->stride, 1), count);
    char *scratch =
        memory_resize(NULL, step * file->stride + 2 * file->stored.item.size + sizeof(uint64_t));
    bool ok = true;
    for (size_t done = 0; ok && done < count; done += step) {
        size_t length = MIN_OF(count - done, step);
        char *stored = fetch(file, first + done, length, scratch, error);
        ok = stored && convert_elements(file, first + done, length, stored,
                                        (char *)elements + done * size, error);
    }
    free(scratch);
    return ok;
}

bool datafile_read(DataFile *file, uint64_t first, size_t count, void *elements, Error *error)
{
    if (file->numbers_per_byte == 0 || count == 0)
        return read_elements(file, first, count, elements, error);
    if (file->numbers_per_byte == 1) {
        if (!read_elements(file, first, count, elements, error))
            return false;
        nibbles_pack(elements, count, elements);
        first = 0;
    } else if (!read_elements(file, first / 2, (first + count + 1) / 2 - first / 2, elements,
                              error)) {
        return false;
    }
    nibbles_unpack(elements, first, count, elements);
    return true;
}

void datafile_close(DataFile *file)
{
    if (!file)
        return;
    infile_close(&file->input);
    free(file->loaded);
    arena_free(&file->arena);
    free(file);
}
