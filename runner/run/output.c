// Writes [output], --print and --save.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "run/pass.h"
#include "run/steps.h"

// What --print and tables may hold in memory, where they go into the result.
enum { MOST_KEPT_BYTES = 64 << 20 };

typedef struct Writing {
    const OutputStep *output;
    TableWriter *writer;
    atomic_uint_fast64_t rows; // that `where` has selected so far
} Writing;

static size_t row_size(const Table *table)
{
    size_t size = table->columns[0].type->size;
    for (size_t i = 1; i < table->column_count; i++)
        size += table->columns[i].type->size;
    return size;
}

static size_t count_selected(Span span)
{
    size_t count = 0;
    for (size_t k = 0; k < span.count; k++)
        count += span.selected[k];
    return count;
}

static bool count_chunk(void *context, const Chunk *chunk, Error *error)
{
    (void)error;
    atomic_fetch_add(&((Writing *)context)->rows, count_selected(chunk->span));
    return true;
}

static void close_gaps(unsigned char *elements, size_t size, Span span)
{
    for (size_t k = 0, kept = 0; k < span.count; k++) {
        if (span.selected[k])
            memmove(elements + kept++ * size, elements + k * size, size);
    }
}

static const void *produce_column(const OutputStep *output, size_t index, const Chunk *chunk,
                                  Error *error)
{
    const Type *type = output->table.columns[index].type;
    if (output->whole)
        return reader_elements(chunk->reader, &output->whole->array, type, chunk->span, error);
    const Contents *contents = output->columns[index];
    void *elements = reader_scratch(chunk->reader, index, chunk->span.count * type->size, error);
    if (!elements || !contents_produce(contents, contents->file, &chunk->reader->evaluator,
                                       chunk->span, elements, error))
        return NULL;
    if (chunk->span.selected)
        close_gaps(elements, type->size, chunk->span);
    return elements;
}

static bool write_chunk(void *context, const Chunk *chunk, Error *error)
{
    Writing *writing = context;
    const OutputStep *output = writing->output;
    const void **columns = memory_alloc(output->table.column_count, sizeof *columns);
    bool ok = true;
    for (size_t i = 0; ok && i < output->table.column_count; i++) {
        columns[i] = produce_column(output, i, chunk, error);
        ok = columns[i] != NULL;
    }
    size_t count = output->where ? count_selected(chunk->span) : chunk->span.count;
    uint64_t first = output->where ? atomic_fetch_add(&writing->rows, count) : chunk->span.first;
    ok = ok && (count == 0 || table_write(writing->writer, first, count, columns, error));
    free((void *)columns);
    return ok;
}

bool output_write(Session *session, const OutputStep *output, OutFile *file, Error *error)
{
    Table table = output->table;
    Writing writing = {.output = output};
    Pass pass = {.verb = "writing",
                 .name = table.columns[0].name,
                 .shape = &output->table.shape,
                 .element_size = row_size(&table),
                 .where = output->where,
                 .task = count_chunk,
                 .context = &writing};
    // A header holds the number of rows, so they are counted first.
    if (output->where) {
        if (!pass_run(&session->storage, &pass, error))
            return false;
        table.shape = (Shape){1, {atomic_exchange(&writing.rows, 0)}};
    }
    writing.writer = table_start(&table, file, error);
    if (!writing.writer)
        return false;
    pass.task = write_chunk;
    pass.in_order = output->where || !table_takes_any_order(writing.writer);
    bool ok = pass_run(&session->storage, &pass, error) && table_finish(writing.writer, error);
    table_free(writing.writer);
    return ok;
}

static bool check_can_keep(const Table *table, Error *error)
{
    if (shape_count(&table->shape) <= MOST_KEPT_BYTES / row_size(table))
        return true;
    return INVALID(error, NOWHERE,
                   "%s is above the %s that a report can hold; write it to a file instead",
                   table->columns[0].name, byte_size(MOST_KEPT_BYTES).text);
}

static bool keep_value(Session *session, const OutputStep *output, Error *error)
{
    Result *result = session->result;
    Device *device = session->storage.device;
    const Array *array = &output->whole->array;
    if (!check_can_keep(&output->table, error))
        return false;
    size_t size = array_host_bytes(&array->type);
    KeptValue *value = LIST_ADD(&result->arena, &result->values);
    value->name = arena_string(&result->arena, output->table.columns[0].name);
    value->type = array->type;
    value->elements = arena_alloc(&result->arena, 1, size);
    return elements_read(device, array->type.element, session->storage.addresses[array->index], 0,
                         size, value->elements, error);
}

static bool write_and_commit(Session *session, const OutputStep *output, OutFile *file,
                             Error *error)
{
    if (file && output_write(session, output, file, error))
        return outfile_commit(file, error);
    outfile_discard(file);
    return false;
}

// The files of a [repeat] whose count was not known beforehand come up only now.
static bool claim_file(Session *session, const Step *step, const char *path, Error *error)
{
    if (step->output.path.count == 1)
        return true;
    size_t uses = 0;
    const FileUse *first = ledger_find(&session->files, path, &uses);
    FileUse use = {.role = ROLE_OUTPUT, .is_written = true, .path = path, .where = step->where};
    return (first && first->role == ROLE_OUTPUT) || ledger_add(&session->files, &use, error);
}

static bool write_file(Session *session, const Step *step, Error *error)
{
    const OutputStep *output = &step->output;
    Result *result = session->result;
    const char *path = template_render(&output->path, session->storage.counters, &result->arena);
    const char *shown = string_equals(path, "-")
                            ? path
                            : path_join(&result->arena, output->root ? output->root : ".", path);
    if (!claim_file(session, step, shown, error) ||
        !write_and_commit(session, output, outfile_open(output->root, path, error), error))
        return false;
    size_t count = result->written.count;
    if (!string_equals(path, "-") &&
        !(count && string_equals(result->written.items[count - 1], shown)))
        *LIST_ADD(&result->arena, &result->written) = shown;
    return true;
}

// A line that a kernel left open is ended, or its last digits would join the first number.
static bool print_table(Session *session, const OutputStep *output, Error *error)
{
    const Text *printed = &session->result->printed;
    bool line_is_open = printed->length > session->printed_before_table &&
                        printed->bytes[printed->length - 1] != '\n';
    session->printed_before_table = printed->length;
    return (!line_is_open || outfile_save(NULL, "-", "\n", 1, error)) &&
           write_and_commit(session, output, outfile_open(NULL, "-", error), error);
}

// Either reading could be a wrong number.
static bool check_sign(Session *session, const Array *array, Error *error)
{
    Device *device = session->storage.device;
    Scalar scalar = array->type.element->leaves[0].scalar;
    Scalar with = scalar_as_signed(scalar);
    Scalar without = scalar_as_unsigned(scalar);
    uint64_t bits = 0;
    if (!device->ops->read(device, &bits, session->storage.addresses[array->index],
                           array->type.element->size, error))
        return false;
    if (scalar_has_top_bit(scalar, bits))
        return INVALID(
            error, NOWHERE,
            "'%s' is %s if signed and %s if not, and PTX does not tell which; to choose, "
            "show %s(%s) or %s(%s) in an [output]",
            array->name, scalar_format(with, &bits).text, scalar_format(without, &bits).text,
            scalar_info(with)->name, array->name, scalar_info(without)->name, array->name);
    return true;
}

bool run_output(Session *session, const Step *step, Error *error)
{
    const OutputStep *output = &step->output;
    if (output->whole && output->whole->array.is_sign_unknown &&
        !check_sign(session, &output->whole->array, error))
        return false;
    if (output->path.count > 0)
        return write_file(session, step, error);
    if (session->plan.options->print_tables)
        return print_table(session, output, error);
    if (output->whole)
        return keep_value(session, output, error);
    return (output->where || check_can_keep(&output->table, error)) &&
           write_and_commit(session, output, outfile_open_memory(&session->result->tables), error);
}
