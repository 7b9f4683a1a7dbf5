// Runs an [expect NAME]: compares, records a golden file under --update, and gives the verdict.
#include "run/expect.h"

#include "run/expect_origin.h"
#include "run/golden.h"
#include "run/vacuity.h"

static bool write_golden(Session *session, const ExpectStep *expect, Golden *golden, Error *error)
{
    Column column = {expect->subject->array.name, expect->type.element};
    OutputStep output = {
        .table = {.columns = &column, .column_count = 1, .shape = expect->type.shape},
        .whole = expect->subject};
    if (!table_find_format(golden->path, expect->equals->call.format, &output.table.format, error))
        return false;
    if (output.table.format == TABLE_PNG || output.table.format == TABLE_SVG)
        return INVALID(error, NOWHERE,
                       "a picture cannot be read back; name a .npy, .bin or .csv file");
    return table_check(&output.table, error) && golden_start(session, golden, error) &&
           output_write(session, &output, golden->file, error) &&
           (!golden->is_shared ||
            storage_snapshot(&session->storage, &expect->subject->array, &golden->elements, error));
}

// Compares with a file that --update may record. The first expectation that names it decides what
// it holds, and later ones are held to that.
static bool check_or_record(Session *session, Golden *golden, Check *check, CheckResult *found,
                            Error *error)
{
    Storage *storage = &session->storage;
    const ExpectStep *expect = check->expect;
    if (golden->file) {
        check->expected_at = golden->elements.address;
        if (!check->expected_at ||
            array_bytes(&golden->elements.type) != array_bytes(&expect->type))
            return golden_refuse_other_kind(golden, error);
    }
    bool ok = check_run(storage, check, found, error);
    bool is_stale = ok ? found->comparison.different > 0 : error->status == STATUS_INVALID;
    bool may_record = !golden->is_settled;
    golden->is_settled = true;
    if (!is_stale || !may_record)
        return ok;

    // Contents that would fail even against themselves, as a NaN does, are not recorded.
    check->expected_at = storage->addresses[expect->subject->array.index];
    return check_run(storage, check, found, error) &&
           (found->comparison.different > 0 || write_golden(session, expect, golden, error));
}

bool run_expect(Session *session, const Step *step, Error *error)
{
    const ExpectStep *expect = &step->expect;
    bool has_file = expect->equals && expect->equals->kind == CONTENTS_FILE;
    Golden *golden = has_file ? golden_find(session, step, &expect->equals->call) : NULL;
    Check check = {.expect = expect, .seeks_undef_bits = vacuity_compares_undef(session, step)};
    CheckResult found = {0};
    if (!(golden ? check_or_record(session, golden, &check, &found, error)
                 : check_run(&session->storage, &check, &found, error)) ||
        !check_selection(step, found.comparison.compared > 0, error))
        return false;

    Verdict *verdict = verdict_start(session, step, expect->subject->array.name);
    if (!verdict)
        return true;
    Text message = {0};
    bool passed = found.comparison.different == 0;
    expect_explain(session, expect, &found.comparison, verdict, &message);
    if (found.comparison.different < found.comparison.compared)
        index_summary_describe(&found.wrong, &message);
    if (!passed)
        origin_note_failure(session, step, &found.comparison.first[0]);
    if (!passed && has_file)
        golden_explain(session, &expect->equals->call, &message);
    bool ok = !passed || vacuity_examine(session, step, &check, &found, &passed, &message, error);
    verdict_finish(session, step, verdict, passed, &message);
    return ok;
}
