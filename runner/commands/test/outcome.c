#include "commands/test/outcome.h"

#include <string.h>

#include "plan/cases.h"

// Of a case's printed text, for the console and JUnit. The JSON record has all of it.
enum { KEPT_PRINTED = 64 << 10 };

// In the worker, so that the flood of a kernel that printed until its timeout is not sent along.
static void drop_early_printed(Text *printed)
{
    // One byte more shows that something is missing.
    size_t kept = KEPT_PRINTED + 1;
    if (printed->length <= kept)
        return;
    memmove(printed->bytes, printed->bytes + printed->length - kept, kept);
    text_truncate(printed, kept);
}

static json_t *make_reply(const SuiteCase *test, const SuiteOptions *options, const Spec *spec,
                          Result *result)
{
    bool skip_refused = options->no_skip && result->status == STATUS_SKIP;
    if (skip_refused) {
        result->status = result->error.status = STATUS_FAIL;
        error_prepend(&result->error, "--no-skip refuses to skip it: ");
    }
    // A case that went well shows its warnings only.
    bool went_well = result->status == STATUS_PASS || result->status == STATUS_SKIP;
    Report report = {.spec = spec, .verbosity = options->verbosity};
    if (went_well && options->verbosity != VERBOSITY_VERBOSE)
        report.verbosity = VERBOSITY_QUIET;
    for (size_t i = 0; i < result->notes.list.count; i++) {
        const Note *note = &result->notes.list.items[i];
        // What is said of the machine, not of the spec, was said once already.
        if (note->where.file || note->level != NOTE_INFO)
            report_note(&report, note);
    }
    if (result->status != STATUS_SKIP)
        report_findings(&report, result);

    json_t *reply =
        json_pack("{soso sb sb si}", "record", json_from_result(result, test->path), "report",
                  json_from_text(text_string(&report.text)), "skip_refused", skip_refused,
                  "fault_unplaced", result->fault_unplaced, "status", (int)result->status);
    text_free(&report.text);
    return reply;
}

// Reads the spec as the suite did, to meet the same mistake.
static bool read_case(const SuiteCase *test, Spec *spec, Error *error)
{
    if (!spec_read(test->path, spec, error))
        return false;
    Cases cases = {0};
    return !test->unreadable ||
           (cases_expand(spec, &test->defines, &(Assignments){0}, &spec->arena, &cases, error) &&
            INVALID(error, NOWHERE, "'%s' changed while the suite ran; run it again", test->path));
}

bool outcome_produce(const SuiteCase *test, const SuiteOptions *options, RunOptions run,
                     Workbench *bench, Text *reply)
{
    Spec spec = {0};
    Result result = {0};
    run.defines = test->defines;
    run.programs = bench->programs;
    if (read_case(test, &spec, &result.error))
        run_spec(&spec, &run, bench->backends, &result);
    else
        result.status = result.error.status;
    if (!options->json)
        drop_early_printed(&result.printed);
    json_format(make_reply(test, options, &spec, &result), reply);
    // Any failed call of the driver may have spoilt the context, as an ECC error does.
    bool can_go_on = !result.device_lost && result.status != STATUS_UNAVAILABLE;
    result_free(&result);
    spec_free(&spec);
    return can_go_on;
}

static json_t *reply_of_lost_worker(const SuiteCase *test, const SuiteOptions *options,
                                    const Error *error, double seconds)
{
    Result result = {.status = error->status, .error = *error, .seconds = seconds};
    error_locate(&result.error, (Location){.file = test->path});
    return make_reply(test, options, NULL, &result);
}

// NULL where the member is absent or null.
static const char *keep_string(Suite *suite, const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? arena_string(&suite->arena, string) : NULL;
}

static const char *keep_printed(Suite *suite, const json_t *record)
{
    const json_t *printed = json_object_get(record, "stdout");
    const char *text = json_string_value(printed);
    size_t length = json_string_length(printed);
    if (length <= KEPT_PRINTED)
        return arena_slice(&suite->arena, text, length);
    text += length - KEPT_PRINTED;
    const char *line_end = strchr(text, '\n');
    return arena_printf(&suite->arena, "...%s", line_end && line_end[1] ? line_end : text);
}

static void note_effects(Suite *suite, const json_t *record, const char *device)
{
    if (device)
        json_object_set(suite->devices, device, json_object_get(record, "device_info"));
    const json_t *updated = json_object_get(record, "updated");
    for (size_t i = 0; i < json_array_size(updated); i++)
        json_put(suite->updated, json_string_value(json_array_get(updated, i)), json_true());
}

static Outcome read_reply(Suite *suite, const json_t *reply)
{
    json_t *record = json_object_get(reply, "record");
    const json_t *error = json_object_get(record, "error");
    Outcome outcome = {
        .done = true,
        .status = (Status)json_integer_value(json_object_get(reply, "status")),
        .device = keep_string(suite, record, "device"),
        .kind = keep_string(suite, error, "kind"),
        .message = keep_string(suite, error, "message"),
        .where = {keep_string(suite, error, "file"),
                  (unsigned)json_integer_value(json_object_get(error, "line")), 0},
        .report = keep_string(suite, reply, "report"),
        .printed = "",
        .skip_refused = json_is_true(json_object_get(reply, "skip_refused")),
        .fault_unplaced = json_is_true(json_object_get(reply, "fault_unplaced")),
        .record = suite->options->json ? json_incref(record) : NULL,
    };
    if (outcome.status != STATUS_PASS || suite->options->junit)
        outcome.printed = keep_printed(suite, record);
    note_effects(suite, record, outcome.device);
    return outcome;
}

Outcome outcome_receive(Suite *suite, const SuiteCase *test, const JobOutcome *job)
{
    json_t *reply = job->reply ? json_loadb(job->reply->bytes, job->reply->length, 0, NULL) : NULL;
    if (!reply) {
        Error garbled;
        error_set(&garbled, STATUS_UNAVAILABLE, NOWHERE, "the worker's reply was garbled");
        reply = reply_of_lost_worker(test, suite->options, job->reply ? &garbled : job->error,
                                     job->seconds);
    }
    Outcome outcome = read_reply(suite, reply);
    outcome.seconds = job->seconds;
    json_decref(reply);
    return outcome;
}
