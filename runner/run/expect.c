// Checks a buffer or symbol against what the spec expects of it.
#include "run/expect.h"

#include <string.h>

#include "run/pass.h"

typedef struct Check {
    const ExpectStep *expect;
    DataFile *file;
    bool against_itself; // which finds the NaNs
    Comparison parts[MOST_PASS_WORKERS];
} Check;

static const void *read_subject(const ExpectStep *expect, const Chunk *chunk, Error *error)
{
    return reader_elements(chunk->reader, &expect->subject->array, expect->type.element,
                           chunk->span, error);
}

static bool compare_chunk(void *context, const Chunk *chunk, Error *error)
{
    Check *check = context;
    const ExpectStep *expect = check->expect;
    const Type *type = expect->type.element;
    void *want = reader_scratch(chunk->reader, 0, chunk->span.count * type->size, error);
    if (!want || (!check->against_itself &&
                  !contents_produce(expect->equals, check->file, &chunk->reader->evaluator,
                                    chunk->span, want, error)))
        return false;
    const void *got = read_subject(expect, chunk, error);
    if (!got)
        return false;
    CompareBlock block = {type,
                          chunk->span.first,
                          chunk->span.count,
                          got,
                          check->against_itself ? got : want,
                          chunk->span.selected};
    compare_block(&block, &expect->tolerance, &check->parts[chunk->worker]);
    return true;
}

static bool is_all(const unsigned char *bytes, unsigned char value, size_t size)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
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
    Check *check = context;
    const ExpectStep *expect = check->expect;
    const Type *type = expect->type.element;
    Span span = chunk->span;
    uint8_t *truth = reader_scratch(chunk->reader, 0, span.count, error);
    if (!truth || !evaluate_condition(&chunk->reader->evaluator, expect->holds, span, truth, error))
        return false;
    const unsigned char *got = read_subject(expect, chunk, error);
    Comparison *part = &check->parts[chunk->worker];
    uint64_t selected = 0;
    for (size_t k = 0; got && k < span.count; k++) {
        bool counts = !span.selected || span.selected[k];
        selected += counts;
        if (counts && !truth[k])
            count_broken(type, got + k * type->size, span.first + k, part);
    }
    part->compared += selected;
    return got != NULL;
}

static bool run_check(Session *session, Check *check, Comparison *total, Error *error)
{
    const ExpectStep *expect = check->expect;
    Pass pass = {.verb = "checking",
                 .name = expect->subject->array.name,
                 .shape = &expect->type.shape,
                 .element_size = expect->type.element->size,
                 .where = expect->where,
                 .is_costly = expect->equals ? expect->equals->is_costly : expect->holds->is_costly,
                 .task = expect->equals ? compare_chunk : test_chunk,
                 .context = check};
    if (!pass_run(&session->storage, &pass, error))
        return false;
    *total = (Comparison){0};
    for (size_t i = 0; i < MOST_PASS_WORKERS; i++) {
        if (check->parts[i].compared > 0)
            comparison_merge(total, &check->parts[i]);
    }
    return total->compared > 0 || refuse_empty_selection(expect, error);
}

static bool compare(Session *session, const ExpectStep *expect, Comparison *total, Error *error)
{
    Check check = {.expect = expect};
    bool ok = (!expect->equals ||
               storage_open_file(&session->storage, expect->equals, &check.file, error)) &&
              run_check(session, &check, total, error);
    if (expect->equals)
        storage_close_file(expect->equals, check.file);
    return ok;
}

static bool write_golden(Session *session, const ExpectStep *expect, const char *path, Error *error)
{
    const FileCall *call = &expect->equals->call;
    Column column = {expect->subject->array.name, expect->type.element};
    OutputStep output = {
        .table = {.columns = &column, .column_count = 1, .shape = expect->type.shape},
        .whole = expect->subject};
    if (!table_find_format(path, call->format, &output.table.format, error))
        return false;
    if (output.table.format == TABLE_PNG || output.table.format == TABLE_SVG)
        return INVALID(error, NOWHERE,
                       "a picture cannot be read back; name a .npy, .bin or .csv file");
    OutFile *file = table_check(&output.table, error) ? rewrite_start(session, path, error) : NULL;
    return file && output_write(session, &output, file, error);
}

// Contents that would fail even against themselves are not recorded.
static bool update(Session *session, const ExpectStep *expect, const char *path, Comparison *total,
                   Error *error)
{
    Check check = {.expect = expect, .against_itself = true};
    return run_check(session, &check, total, error) &&
           (total->different > 0 || write_golden(session, expect, path, error));
}

bool run_expect(Session *session, const Step *step, Error *error)
{
    const ExpectStep *expect = &step->expect;
    Comparison comparison;
    bool ok = compare(session, expect, &comparison, error);
    bool is_stale = ok ? comparison.different > 0 : error->status == STATUS_INVALID;
    if (is_stale && expect->equals && expect->equals->kind == CONTENTS_FILE) {
        const char *path =
            contents_path(expect->equals, session->storage.counters, &session->plan.arena);
        if (rewrite_is_allowed(session, path))
            ok = update(session, expect, path, &comparison, error);
    }
    if (!ok)
        return false;

    Verdict *verdict = verdict_start(session, step, expect->subject->array.name);
    if (verdict) {
        Text message = {0};
        expect_explain(session, expect, &comparison, verdict, &message);
        verdict_finish(session, step, verdict, comparison.different == 0, &message);
    }
    return true;
}
