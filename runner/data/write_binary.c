// Tables as .npy and raw files. Several columns become the fields of a struct.
#include <stdlib.h>
#include <string.h>

#include "data/npy.h"
#include "data/writer.h"
#include "value/convert.h"
#include "value/packed.h"

enum { SCRATCH_BYTES = 1 << 20 };

typedef struct Binary {
    const Type *row; // with a leaf for each scalar column
    uint64_t data_start;
    uint8_t held; // of a packed type: a number that waits for the other half of its byte
    bool is_holding;
} Binary;

// The same type with f32 for each bf16, fp8 and fp4, which NumPy lacks.
static const Type *widen_for_numpy(Arena *arena, const Type *type, Error *error)
{
    Scalar first = type->leaves[0].scalar;
    if (type_is_scalar(type))
        return first == SCALAR_BF16 || first == SCALAR_E4M3 || first == SCALAR_E5M2 ||
                       first == SCALAR_E2M1
                   ? type_of_scalar(SCALAR_F32)
                   : type;
    if (type == type_find_builtin("bfloat162"))
        return type_find_builtin("float2");
    Field *fields = arena_copy(arena, type->fields, type->field_count * sizeof *fields);
    bool changed = false;
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i].type = widen_for_numpy(arena, fields[i].type, error);
        if (!fields[i].type)
            return NULL;
        changed |= fields[i].type != type->fields[i].type;
    }
    return changed ? type_make_struct(arena, type->name, fields, type->field_count, error) : type;
}

static const Type *row_type(TableWriter *writer, Error *error)
{
    const Table *table = writer->table;
    if (table->column_count == 1)
        return table->columns[0].type;
    Field *fields = ARENA_ARRAY(&writer->arena, Field, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        fields[i] = (Field){.name = table->columns[i].name, .type = table->columns[i].type};
        if (type_is_packed(fields[i].type) && table->format == TABLE_RAW) {
            error_set(error, STATUS_INVALID, NOWHERE,
                      "%s is e2m1, two numbers to a byte; give it a .bin file of its own",
                      fields[i].name);
            return NULL;
        }
    }
    return type_make_struct(&writer->arena, "the output", fields, table->column_count, error);
}

static bool prepare_binary(TableWriter *writer, Error *error)
{
    bool is_npy = writer->table->format == TABLE_NPY;
    const Type *row = row_type(writer, error);
    if (row && is_npy)
        row = widen_for_numpy(&writer->arena, row, error);
    if (!row)
        return false;
    if (is_npy)
        npy_format_header(&(ArrayType){row, writer->table->shape}, &writer->text);
    Binary *binary = writer->state = ARENA_NEW(&writer->arena, Binary);
    *binary = (Binary){.row = row, .data_start = writer->text.length};
    writer->any_order = writer->file && outfile_can_seek(writer->file) && !type_is_packed(row);
    return true;
}

static bool put_rows(TableWriter *writer, uint64_t first, size_t count, const void *bytes,
                     Error *error)
{
    const Binary *binary = writer->state;
    size_t size = binary->row->size;
    if (!writer->any_order)
        return outfile_write(writer->file, bytes, count * size, error);
    return outfile_write_at(writer->file, binary->data_start + first * size, bytes, count * size,
                            error);
}

static bool write_packed(TableWriter *writer, Rows rows, Error *error)
{
    Binary *binary = writer->state;
    size_t count = binary->is_holding + rows.count;
    uint8_t *numbers = memory_alloc(count + 1, 1);
    numbers[0] = binary->held;
    memcpy(numbers + binary->is_holding, rows.columns[0], rows.count);
    binary->is_holding = count % 2;
    binary->held = binary->is_holding ? numbers[count - 1] & 0x0F : 0;
    nibbles_pack(numbers, count, numbers);
    bool ok = outfile_write(writer->file, numbers, count / 2, error);
    free(numbers);
    return ok;
}

static bool finish_binary(TableWriter *writer, Error *error)
{
    const Binary *binary = writer->state;
    return !binary->is_holding || outfile_write(writer->file, &binary->held, 1, error);
}

static bool write_binary(TableWriter *writer, Rows rows, Error *error)
{
    const Type *row = ((const Binary *)writer->state)->row;
    if (type_is_packed(row))
        return write_packed(writer, rows, error);
    if (row == writer->table->columns[0].type)
        return put_rows(writer, rows.first, rows.count, rows.columns[0], error);

    size_t step = MIN_OF(MAX_OF(SCRATCH_BYTES / row->size, 1), rows.count);
    char *scratch = memory_alloc(step, row->size);
    bool ok = true;
    for (size_t done = 0; ok && done < rows.count; done += step) {
        size_t count = MIN_OF(rows.count - done, step);
        for (size_t i = 0; i < row->leaf_count; i++) {
            const ScalarColumn *source = &writer->scalars.items[i];
            Strided from = {source->scalar, (void *)scalar_at(source, rows, done), source->stride};
            Strided to = {row->leaves[i].scalar, scratch + row->leaves[i].offset, row->size};
            convert_scalars(from, to, count);
        }
        ok = put_rows(writer, rows.first + done, count, scratch, error);
    }
    free(scratch);
    return ok;
}

const FormatOps WRITE_BINARY = {prepare_binary, write_binary, finish_binary};
