// JUnit XML, in the part of the format that GitHub's reporters, GitLab and Jenkins all read.
#include <string.h>

#include "base/encoding.h"
#include "commands/test/views.h"

// A failure is a verdict on the kernel; an error is a case that came to none.
static bool is_failure(Status status)
{
    return status == STATUS_FAIL || status == STATUS_FAULT;
}

static void add_content(Text *out, const char *string)
{
    encoding_add_xml(out, string, strlen(string));
}

static void add_attribute(Text *out, const char *name, const char *value, size_t length)
{
    text_printf(out, " %s=\"", name);
    encoding_add_xml(out, value, length);
    text_add_char(out, '"');
}

static void add_verdict(Text *out, const SuiteCase *test, const SuiteOptions *options)
{
    const Outcome *outcome = &test->outcome;
    const char *element = outcome->status == STATUS_SKIP ? "skipped"
                          : is_failure(outcome->status)  ? "failure"
                                                         : "error";
    text_printf(out, "      <%s", element);
    add_attribute(out, "message", outcome->message, strcspn(outcome->message, "\n"));
    if (outcome->status == STATUS_SKIP) {
        text_add(out, "/>\n");
        return;
    }
    text_printf(out, " type=\"%s\">", outcome->kind);
    add_content(out, outcome->report);
    Text command = {0};
    case_format_rerun(test, options, &command);
    text_add(out, "rerun: ");
    add_content(out, text_string(&command));
    text_free(&command);
    text_printf(out, "</%s>\n", element);
}

static void add_warnings(Text *out, const char *indent, const Note *notes, size_t count)
{
    Report report = {.verbosity = VERBOSITY_QUIET};
    for (size_t i = 0; i < count; i++)
        report_note(&report, &notes[i]);
    if (report.text.length) {
        text_printf(out, "%s<system-err>", indent);
        add_content(out, report.text.bytes);
        text_add(out, "</system-err>\n");
    }
    text_free(&report.text);
}

static void add_case(Text *out, const SuiteCase *test, const SuiteOptions *options)
{
    const Outcome *outcome = &test->outcome;
    text_add(out, "    <testcase");
    // Jenkins splits a class name at its last dot, so the extension stays out.
    size_t length = strlen(test->path);
    add_attribute(out, "classname", test->path,
                  length - (string_ends_with(test->path, ".ini") ? strlen(".ini") : 0));
    add_attribute(out, "name", test->name, strlen(test->name));
    add_attribute(out, "file", test->path, length);
    if (outcome->where.line && outcome->where.file &&
        string_equals(outcome->where.file, test->path))
        text_printf(out, " line=\"%u\"", outcome->where.line);
    text_printf(out, " time=\"%.3f\">\n", outcome->seconds);
    if (outcome->status != STATUS_PASS)
        add_verdict(out, test, options);
    if (*outcome->printed) {
        text_add(out, "      <system-out>");
        add_content(out, outcome->printed);
        text_add(out, "</system-out>\n");
    }
    add_warnings(out, "      ", outcome->warnings.items, outcome->warnings.count);
    text_add(out, "    </testcase>\n");
}

// A case that stands for what went wrong outside the cases, so that the file reads as no success.
static void add_suite_error(Text *out, const char *name, const char *type, const char *message,
                            const char *detail)
{
    text_printf(out, "    <testcase classname=\"ptxrun\" name=\"%s\" time=\"0\">\n", name);
    text_printf(out, "      <error type=\"%s\"", type);
    add_attribute(out, "message", message, strcspn(message, "\n"));
    text_add_char(out, '>');
    add_content(out, message);
    add_content(out, detail ? detail : "");
    text_add(out, "</error>\n    </testcase>\n");
}

static void add_properties(Text *out, const Suite *suite)
{
    if (json_object_size(suite->devices) == 0)
        return;
    const char *id = NULL;
    json_t *device = NULL;
    text_add(out, "    <properties>\n");
    json_object_foreach(suite->devices, id, device)
    {
        text_printf(out, "      <property name=\"device\" value=\"%s (", id);
        add_content(out, json_string_value(json_object_get(device, "name")));
        text_add(out, ")\"/>\n");
    }
    text_add(out, "    </properties>\n");
}

void junit_format(const Suite *suite, Text *out)
{
    Tally tally = suite_tally(suite);
    size_t failures = 0;
    for (size_t i = 0; i < suite->cases.count; i++)
        failures += is_failure(suite->cases.items[i].outcome.status);
    const Note *fatal = suite_fatal_warning(suite);
    size_t suite_errors = (size_t)suite->cut_short + (fatal != NULL);
    Text counts = {0};
    text_printf(&counts,
                "name=\"ptxrun\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"",
                suite->cases.count - tally.not_run + suite_errors, failures,
                tally.failed - failures + suite_errors, suite->seconds);
    text_printf(out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
                "  <testsuite %s skipped=\"%zu\">\n",
                counts.bytes, counts.bytes, tally.skipped);
    text_free(&counts);
    add_properties(out, suite);
    for (size_t i = 0; i < suite->cases.count; i++) {
        if (suite->cases.items[i].outcome.done)
            add_case(out, &suite->cases.items[i], suite->options);
    }
    if (suite->cut_short)
        add_suite_error(out, "cases that did not run", "interrupted", suite->why_cut_short.message,
                        suite->interrupted);
    if (fatal)
        add_suite_error(out, "warnings under --strict", "warning", fatal->message, NULL);
    const Notes *notes = suite->options->notes;
    add_warnings(out, "    ", notes->list.items, notes->list.count);
    text_add(out, "  </testsuite>\n</testsuites>\n");
}
