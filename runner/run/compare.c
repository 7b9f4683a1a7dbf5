#include "run/compare.h"

#include <math.h>
#include <string.h>

#include "run/pass.h"

// What one thread has found.
typedef struct Part {
    Comparison comparison;
    IndexSummary wrong;
    double largest_expected;
    bool has_undef_bits;
} Part;

typedef struct Walk {
    const Check *check;
    DataFile *file;
    Part parts[MOST_PASS_WORKERS];
} Walk;

static const void *read_subject(const ExpectStep *expect, const Chunk *chunk, Error *error)
{
    return reader_elements(chunk->reader, &expect->subject->array, expect->type.element,
                           chunk->span, error);
}

static bool is_all(const unsigned char *bytes, unsigned char value, size_t size)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static bool has_undef_bits(const Type *type, const unsigned char *elements, Span span)
{
    for (size_t l = 0; l < type->leaf_count; l++) {
        size_t size = scalar_info(type->leaves[l].scalar)->size;
        const unsigned char *scalar = elements + type->leaves[l].offset;
        for (size_t k = 0; k < span.count; k++, scalar += type->size) {
            if (is_all(scalar, 0xFF, size) && (!span.selected || span.selected[k]))
                return true;
        }
    }
    return false;
}

static double largest_magnitude(const Type *type, const unsigned char *elements, Span span)
{
    enum { AT_ONCE = 512 };
    double values[AT_ONCE];
    double largest = 0;
    for (const Leaf *leaf = type->leaves; leaf < type->leaves + type->leaf_count; leaf++) {
        for (size_t first = 0; first < span.count; first += AT_ONCE) {
            size_t count = MIN_OF(AT_ONCE, span.count - first);
            scalar_load_reals(leaf->scalar, elements + first * type->size + leaf->offset,
                              type->size, count, values);
            for (size_t k = 0; k < count; k++) {
                if (fabs(values[k]) > largest && (!span.selected || span.selected[first + k]))
                    largest = fabs(values[k]);
            }
        }
    }
    return largest;
}

static bool finish_chunk(const Check *check, const Chunk *chunk, const void *got, Part *part,
                         Error *error)
{
    if (check->seeks_undef_bits && !part->has_undef_bits)
        part->has_undef_bits = has_undef_bits(check->expect->type.element, got, chunk->span);
    return !(check->stops_at_difference && part->comparison.different > 0) ||
           FAIL(error, STATUS_FAIL, NOWHERE, "an element differs");
}

static bool produce_expected(const Walk *walk, const Chunk *chunk, void *want, Error *error)
{
    const Check *check = walk->check;
    Device *device = chunk->reader->storage->device;
    size_t size = check->expect->type.element->size;
    if (check->expected_at)
        return elements_read(device, check->expect->type.element, check->expected_at,
                             chunk->span.first * size, chunk->span.count * size, want, error);
    return contents_produce(check->expect->equals, walk->file, &chunk->reader->evaluator,
                            chunk->span, want, error);
}

static bool compare_chunk(void *context, const Chunk *chunk, Error *error)
{
    Walk *walk = context;
    const ExpectStep *expect = walk->check->expect;
    const Type *type = expect->type.element;
    Span span = chunk->span;
    void *want = reader_scratch(chunk->reader, 0, span.count * type->size, error);
    const void *got = want && produce_expected(walk, chunk, want, error)
                          ? read_subject(expect, chunk, error)
                          : NULL;
    if (!got)
        return false;
    Part *part = &walk->parts[chunk->worker];
    CompareBlock block = {type, span.first,    span.count,        got,
                          want, span.selected, index_summary_add, &part->wrong};
    compare_block(&block, &expect->tolerance, &part->comparison);
    if (walk->check->measures_expected && part->comparison.different == 0)
        part->largest_expected = fmax(part->largest_expected, largest_magnitude(type, want, span));
    return finish_chunk(walk->check, chunk, got, part, error);
}

static void count_broken(const Type *type, const unsigned char *element, uint64_t index,
                         Comparison *part)
{
    part->different++;
    part->different_zero += is_all(element, 0, type->size);
    part->different_undef += is_all(element, 0xFF, type->size);
    if (part->first_count < SHOWN_DIFFERENCES) {
        Difference *difference = &part->first[part->first_count++];
        *difference = (Difference){.index = index, .leaf = type->leaves};
        part->largest = part->first[0];
    }
}

static bool test_chunk(void *context, const Chunk *chunk, Error *error)
{
    Walk *walk = context;
    const ExpectStep *expect = walk->check->expect;
    const Type *type = expect->type.element;
    Span span = chunk->span;
    uint8_t *truth = reader_scratch(chunk->reader, 0, span.count, error);
    if (!truth || !evaluate_condition(&chunk->reader->evaluator, expect->holds, span, truth, error))
        return false;
    const unsigned char *got = read_subject(expect, chunk, error);
    Part *part = &walk->parts[chunk->worker];
    uint64_t selected = 0;
    for (size_t k = 0; got && k < span.count; k++) {
        bool counts = !span.selected || span.selected[k];
        selected += counts;
        if (counts && !truth[k]) {
            count_broken(type, got + k * type->size, span.first + k, &part->comparison);
            index_summary_add(&part->wrong, span.first + k);
        }
    }
    part->comparison.compared += selected;
    return got && finish_chunk(walk->check, chunk, got, part, error);
}

bool check_run(Storage *storage, const Check *check, CheckResult *result, Error *error)
{
    const ExpectStep *expect = check->expect;
    const Contents *equals = expect->equals;
    *result = (CheckResult){0};
    if (shape_count(&expect->type.shape) == 0)
        return true;
    Walk walk = {.check = check};
    for (Part *part = walk.parts; part < walk.parts + MOST_PASS_WORKERS; part++)
        part->wrong.shape = &expect->type.shape;
    Pass pass = {.verb = "checking",
                 .name = expect->subject->array.name,
                 .shape = &expect->type.shape,
                 .element_size = expect->type.element->size,
                 .where = expect->where,
                 .limit = check->limit,
                 .is_costly = equals ? equals->is_costly : expect->holds->is_costly,
                 .task = equals ? compare_chunk : test_chunk,
                 .context = &walk};
    storage->stand_in = check->stand_in;
    bool ok =
        (!equals || check->expected_at || storage_open_file(storage, equals, &walk.file, error)) &&
        pass_run(storage, &pass, error);
    storage->stand_in = (StandIn){0};
    storage_close_file(equals, walk.file);
    for (const Part *part = walk.parts; part < walk.parts + MOST_PASS_WORKERS; part++) {
        if (part->comparison.compared > 0)
            comparison_merge(&result->comparison, &part->comparison);
        result->largest_expected = fmax(result->largest_expected, part->largest_expected);
        index_summary_merge(&result->wrong, &part->wrong);
        result->has_undef_bits |= part->has_undef_bits;
    }
    return ok;
}
