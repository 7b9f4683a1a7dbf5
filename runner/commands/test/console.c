// The report of a suite as people read it. Without -v it has no times, so equal runs read alike.
#include <string.h>

#include "commands/test/views.h"

enum { SHOWN_PRINTED_LINES = 20 };

static const char *verdict_word(Status status)
{
    switch (status) {
    case STATUS_PASS:
        return "ok";
    case STATUS_SKIP:
        return "skipped";
    case STATUS_FAIL:
        return "FAILED";
    case STATUS_FAULT:
        return "FAULT";
    case STATUS_TIMEOUT:
        return "TIMEOUT";
    case STATUS_INVALID:
        return "INVALID";
    default:
        return "ERROR";
    }
}

void console_add_case(Report *report, const SuiteCase *test)
{
    const Outcome *outcome = &test->outcome;
    bool failed = case_failed(test);
    bool skipped = outcome->status == STATUS_SKIP;
    if (report->verbosity == VERBOSITY_QUIET && !failed && !*outcome->report)
        return;
    const char *word = verdict_word(outcome->status);
    report_add_coloured(report, failed ? COLOUR_RED : skipped ? COLOUR_YELLOW : COLOUR_GREEN, word);
    text_printf(&report->text, "%*s", (int)(sizeof "skipped" - strlen(word)), "");
    report_add(report, test->name);
    if (report->verbosity == VERBOSITY_VERBOSE)
        text_printf(&report->text, " (%.3f s)", outcome->seconds);
    text_add(&report->text, skipped ? ": " : "");
    report_add_lines(report, "          ", skipped ? outcome->message : "");
    if (!failed)
        report_add_indented(report, "          ", outcome->report);
}

static void add_printed(Report *report, const char *printed)
{
    if (!*printed)
        return;
    const char *start = printed + strlen(printed) - 1;
    for (int lines = 0; start > printed; start--) {
        if (start[-1] == '\n' && ++lines == SHOWN_PRINTED_LINES)
            break;
    }
    text_add(&report->text,
             start > printed ? "the end of what the kernels printed:\n" : "the kernels printed:\n");
    report_add_indented(report, "  | ", start);
}

static void add_failure(Report *report, const SuiteCase *test, const SuiteOptions *options)
{
    text_add(&report->text, "\n---- ");
    report_add_coloured(report, COLOUR_RED, test->name);
    text_add(&report->text, " ----\n");
    report_add_indented(report, "", test->outcome.report);
    add_printed(report, test->outcome.printed);
    Text command = {0};
    case_format_rerun(test, options, &command);
    text_printf(&report->text, "rerun: %s\n", text_string(&command));
    text_free(&command);
}

void console_add_interrupted(Report *report, const SuiteCase *test, const Outcome *outcome)
{
    text_add(&report->text, "\n---- ");
    report_add(report, test->name);
    text_add(&report->text, " ----\n");
    report_add_indented(report, "", outcome->report);
    add_printed(report, outcome->printed);
}

// A line for each way in which the cases that passed were checked.
static void add_checks(Report *report, const Suite *suite)
{
    json_t *counts = json_object();
    for (size_t i = 0; i < suite->cases.count; i++) {
        const char *checks = suite->cases.items[i].outcome.checks;
        if (checks)
            json_put(counts, checks,
                     json_integer(json_integer_value(json_object_get(counts, checks)) + 1));
    }
    const char *checks = NULL;
    json_t *value = NULL;
    json_object_foreach(counts, checks, value)
    {
        size_t count = (size_t)json_integer_value(value);
        text_printf(&report->text, "%zu passing case%s %s\n", count, plural(count), checks);
    }
    json_decref(counts);
}

static void add_effects(Report *report, const Suite *suite)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(suite->updated, key, value)
    {
        text_add(&report->text, "updated ");
        report_add(report, key);
        text_add_char(&report->text, '\n');
    }
    json_object_foreach(suite->devices, key, value)
    {
        text_printf(&report->text, "device: %s (", key);
        report_add(report, json_string_value(json_object_get(value, "name")));
        text_add(&report->text, ")\n");
    }
}

void console_add_closing(Report *report, const Suite *suite)
{
    Tally tally = suite_tally(suite);
    for (size_t i = 0; i < suite->cases.count; i++) {
        if (case_failed(&suite->cases.items[i]))
            add_failure(report, &suite->cases.items[i], suite->options);
    }
    text_add(&report->text, suite->interrupted ? suite->interrupted : "");
    if (tally.failed || report->verbosity != VERBOSITY_QUIET)
        text_add_char(&report->text, '\n');
    add_effects(report, suite);
    add_checks(report, suite);
    const Note *fatal = suite_fatal_warning(suite);
    if (fatal) {
        text_add(&report->text, "--strict takes a warning for a failure: ");
        report_add_lines(report, "  ", fatal->message);
    }
    if (report->verbosity == VERBOSITY_VERBOSE)
        text_printf(&report->text, "time: %.3f s\n", suite->seconds);
    if (suite->cut_short) {
        text_printf(&report->text, "%zu case%s did not run: ", tally.not_run,
                    plural(tally.not_run));
        report_add_lines(report, "  ", suite->why_cut_short.message);
    }
    Text counts = {0};
    text_printf(&counts, "%zu passed, %zu failed, %zu skipped", tally.passed, tally.failed,
                tally.skipped);
    Colour well = tally.passed ? COLOUR_GREEN : COLOUR_YELLOW;
    report_add_coloured(report, tally.failed || suite->cut_short || fatal ? COLOUR_RED : well,
                        counts.bytes);
    text_add_char(&report->text, '\n');
    text_free(&counts);
}
