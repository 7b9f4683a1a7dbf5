// From the result of a case to what the suite keeps of it.
#include <string.h>

#include "base/encoding.h"
#include "commands/test/state.h"

static const char *keep_report(Suite *suite, const SuiteCase *test, const Result *result)
{
    // A case that went well shows its warnings only.
    bool went_well = result->status == STATUS_PASS || result->status == STATUS_SKIP;
    Report report = {.spec = test->spec, .verbosity = suite->options->verbosity};
    if (went_well && report.verbosity != VERBOSITY_VERBOSE)
        report.verbosity = VERBOSITY_QUIET;
    for (size_t i = 0; i < result->notes.list.count; i++) {
        const Note *note = &result->notes.list.items[i];
        // What is said of the machine, not of the spec, was said once already.
        if (note->where.file || note->level != NOTE_INFO)
            report_note(&report, note);
    }
    if (result->status != STATUS_SKIP)
        report_findings(&report, result);
    return text_finish(&report.text, &suite->arena);
}

static const char *keep_printed(Suite *suite, const Text *printed)
{
    const char *text = text_string(printed);
    const char *end = text + printed->length;
    Text kept = {0};
    if (printed->length > KEPT_PRINTED) {
        text = end - KEPT_PRINTED;
        const char *line_end = memchr(text, '\n', KEPT_PRINTED - 1);
        text = line_end ? line_end : text;
        text_add(&kept, "...");
    }
    encoding_add_utf8(&kept, text, (size_t)(end - text));
    return text_finish(&kept, &suite->arena);
}

static void keep_warnings(Arena *arena, const Notes *notes, Outcome *outcome)
{
    for (size_t i = 0; i < notes->list.count; i++) {
        Note note = notes->list.items[i];
        if (note.level != NOTE_WARNING)
            continue;
        note.where.file = note.where.file ? arena_string(arena, note.where.file) : NULL;
        note.message = arena_string(arena, note.message);
        *LIST_ADD(arena, &outcome->warnings) = note;
    }
}

Outcome outcome_of(Suite *suite, const SuiteCase *test, Result *result)
{
    const SuiteOptions *options = suite->options;
    Arena *arena = &suite->arena;
    Outcome outcome = {.done = true, .seconds = result->seconds, .printed = ""};
    outcome.skip_refused = options->no_skip && result->status == STATUS_SKIP;
    if (outcome.skip_refused) {
        result->status = result->error.status = STATUS_FAIL;
        error_prepend(&result->error, "--no-skip refuses to skip it: ");
    }
    outcome.status = result->status;
    outcome.report = keep_report(suite, test, result);
    keep_warnings(arena, &result->notes, &outcome);
    if (result->status == STATUS_PASS && result->launches > 0) {
        Text checks = {0};
        report_coverage(&checks, result);
        outcome.checks = text_finish(&checks, arena);
    }
    if (result->status != STATUS_PASS) {
        const Error *error = &result->error;
        outcome.kind = result_error_kind(result);
        outcome.message = arena_string(arena, error->message);
        outcome.where =
            (Location){*error->file ? arena_string(arena, error->file) : NULL, error->line, 0};
    }
    if (result->status != STATUS_PASS || options->junit)
        outcome.printed = keep_printed(suite, &result->printed);
    if (options->json)
        outcome.record = json_from_result(result, test->path);

    if (result->has_device) {
        outcome.device = arena_string(arena, result->device.id);
        if (!json_object_get(suite->devices, outcome.device))
            json_put(suite->devices, outcome.device, json_from_device(&result->device));
    }
    for (size_t i = 0; i < result->updated.count; i++) {
        json_t *path = json_from_text(result->updated.items[i]);
        json_put(suite->updated, json_string_value(path), json_true());
        json_decref(path);
    }
    return outcome;
}
