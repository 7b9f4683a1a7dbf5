// The JSON record of a suite.
#include "commands/test/views.h"

// The record of its run, if it ran, with what names the case.
static json_t *from_case(const SuiteCase *test, const SuiteOptions *options)
{
    json_t *object = json_object();
    json_put(object, "name", json_from_text(test->name));
    json_put(object, "spec", json_from_text(test->path));
    json_put(object, "vars", json_from_assignments(&test->swept));
    Text command = {0};
    case_format_rerun(test, options, &command);
    json_put(object, "rerun", json_from_text(text_string(&command)));
    text_free(&command);
    if (test->outcome.record)
        json_object_update(object, test->outcome.record);
    return object;
}

static json_t *summarize_error(const Suite *suite, Status status, Tally tally)
{
    if (suite->cut_short)
        return json_pack("{ssso}", "kind", "interrupted", "message",
                         json_from_text(suite->why_cut_short.message));
    if (suite_fatal_warning(suite) && tally.failed == 0)
        return json_pack("{ssso}", "kind", status_name(status), "message",
                         json_from_text(suite_fatal_warning(suite)->message));
    json_t *message = status == STATUS_SKIP
                          ? json_string("every case was skipped")
                          : json_sprintf("%zu of %zu case%s failed", tally.failed,
                                         suite->cases.count, plural(suite->cases.count));
    return json_pack("{ssso}", "kind", status_name(status), "message", message);
}

static void put_effects(json_t *record, const Suite *suite)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_t *devices = json_array();
    json_object_foreach(suite->devices, key, value) json_array_append(devices, value);
    json_t *first = json_array_get(devices, 0);
    if (first) {
        json_object_set(record, "device", json_object_get(first, "id"));
        json_object_set(record, "device_info", first);
    }
    json_put(record, "devices", devices);
    json_t *updated = json_array();
    json_object_foreach(suite->updated, key, value)
        json_array_append_new(updated, json_string(key));
    json_put(record, "updated", updated);
}

json_t *json_from_suite(const Suite *suite, Status status)
{
    Tally tally = suite_tally(suite);
    json_t *record = json_record(status, NULL, NULL);
    if (status != STATUS_PASS)
        json_put(record, "error", summarize_error(suite, status, tally));
    json_put(record, "passed", json_from_count(tally.passed));
    json_put(record, "failed", json_from_count(tally.failed));
    json_put(record, "skipped", json_from_count(tally.skipped));
    json_put(record, "not_run", json_from_count(tally.not_run));
    json_put(record, "seconds", json_from_real(suite->seconds));
    put_effects(record, suite);
    json_put(record, "notes", json_from_notes(suite->options->notes));
    json_t *cases = json_array();
    for (size_t i = 0; i < suite->cases.count; i++) {
        if (suite->options->list || suite->cases.items[i].outcome.done)
            json_array_append_new(cases, from_case(&suite->cases.items[i], suite->options));
    }
    json_put(record, "cases", cases);
    return record;
}
