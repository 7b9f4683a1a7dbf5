#include "commands/test/suite.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"
#include "base/process.h"
#include "base/progress.h"
#include "commands/test/outcome.h"
#include "commands/test/views.h"

// How long a suite that was told to stop waits for the reader of its report.
enum { LAST_WORDS_SECONDS = 3 };

typedef struct Driver Driver;

// One time through some of the cases.
typedef struct Pass {
    const char *label;
    bool (*selects)(const Driver *driver, const SuiteCase *test);
    // Decides what the case keeps of a new outcome.
    void (*adopt)(Driver *driver, SuiteCase *test, Outcome *outcome);
} Pass;

struct Driver {
    Suite suite;
    const Pass *pass;
    RunOptions run;
    LIST(SuiteCase *) queue;
    Progress *progress;
    bool streaming; // whether a case's line may be shown as soon as those above it have been
    size_t shown;
    int stop_signal;
    bool write_failed;
    Error write_error;
};

Tally suite_tally(const Suite *suite)
{
    Tally tally = {0};
    for (size_t i = 0; i < suite->cases.count; i++) {
        const SuiteCase *test = &suite->cases.items[i];
        if (!test->outcome.done)
            tally.not_run++;
        else if (case_failed(test))
            tally.failed++;
        else if (test->outcome.status == STATUS_SKIP)
            tally.skipped++;
        else
            tally.passed++;
    }
    return tally;
}

static Report new_report(const SuiteOptions *options)
{
    return (Report){.verbosity = options->verbosity, .coloured = stream_takes_colour(stdout)};
}

// After one failed write, nothing more is tried.
static void print(Driver *driver, Report *report)
{
    if (report->text.length && !driver->write_failed) {
        progress_hide(driver->progress);
        driver->write_failed = !report_to_stdout(report, &driver->write_error);
    }
    text_free(&report->text);
}

static bool stdout_has_room(void)
{
    return poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, 0) != 0;
}

// In the order of the cases, whichever finished first. At the end, gaps are passed over. Before
// that, lines wait for a slow reader, since a blocked write would keep the pool from its workers
// and from signals.
static void show_cases(Driver *driver, bool is_end)
{
    const Suite *suite = &driver->suite;
    for (; !suite->options->json && driver->shown < suite->cases.count; driver->shown++) {
        const SuiteCase *test = &suite->cases.items[driver->shown];
        if (!is_end && !(test->outcome.done && stdout_has_room()))
            return;
        Report report = new_report(suite->options);
        if (test->outcome.done)
            console_add_case(&report, test);
        if (github_is_watching())
            github_disarm(&report.text);
        print(driver, &report);
    }
}

// The run that explains a fault has only what the first one left.
static double time_limit(void *context, size_t job)
{
    const Driver *driver = context;
    const SuiteCase *test = driver->queue.items[job];
    return test->timeout - (test->outcome.status == STATUS_FAULT ? test->outcome.seconds : 0);
}

static bool work(void *context, size_t job, Workbench *bench, Text *reply)
{
    const Driver *driver = context;
    RunOptions run = driver->run;
    run.timeout = time_limit(context, job);
    return outcome_produce(driver->queue.items[job], driver->suite.options, run, bench, reply);
}

static bool finished(void *context, size_t job, const JobOutcome *ended)
{
    Driver *driver = context;
    SuiteCase *test = driver->queue.items[job];
    Outcome outcome = outcome_receive(&driver->suite, test, ended);
    driver->pass->adopt(driver, test, &outcome);
    json_decref(outcome.record);
    if (driver->streaming)
        show_cases(driver, false);
    progress_advance(driver->progress, 1);
    return !driver->write_failed;
}

static void run_pass(Driver *driver, const Pass *pass, Notes *notes)
{
    Suite *suite = &driver->suite;
    driver->pass = pass;
    driver->queue.count = 0;
    for (size_t i = 0; !suite->cut_short && i < suite->cases.count; i++) {
        if (pass->selects(driver, &suite->cases.items[i]))
            *LIST_ADD(&suite->arena, &driver->queue) = &suite->cases.items[i];
    }
    if (driver->queue.count == 0)
        return;
    Pool pool = {.job_count = driver->queue.count,
                 .workers = suite->options->jobs,
                 .device = suite->options->device,
                 .notes = notes,
                 .context = driver,
                 .work = work,
                 .time_limit = time_limit,
                 .finished = finished};
    driver->progress = progress_start(pass->label, pool.job_count);
    suite->cut_short = !pool_run(&pool, &driver->stop_signal, &suite->why_cut_short);
    progress_finish(driver->progress);
    driver->progress = NULL;
    if (driver->stop_signal)
        error_set(&suite->why_cut_short, STATUS_FAIL, NOWHERE, "stopped by a signal (%s)",
                  strsignal(driver->stop_signal));
    else if (driver->write_failed)
        suite->why_cut_short = driver->write_error;
    suite->cut_short |= driver->stop_signal || driver->write_failed;
}

static bool is_any(const Driver *driver, const SuiteCase *test)
{
    (void)driver, (void)test;
    return true;
}

static void replace(Driver *driver, SuiteCase *test, Outcome *outcome)
{
    (void)driver;
    Outcome old = test->outcome;
    test->outcome = *outcome;
    *outcome = old;
}

static bool may_rest_on_update(const Driver *driver, const SuiteCase *test)
{
    return json_object_size(driver->suite.updated) > 0 && test->outcome.status == STATUS_PASS;
}

static void replace_if_failed(Driver *driver, SuiteCase *test, Outcome *outcome)
{
    if (outcome->status == STATUS_PASS)
        return;
    outcome->report = arena_printf(
        &driver->suite.arena,
        "%sit fails on the files that --update has just written: either cases that differ share a "
        "file (put ${VAR} in its name), or its result varies from run to run\n",
        outcome->report);
    replace(driver, test, outcome);
}

static bool has_unplaced_fault(const Driver *driver, const SuiteCase *test)
{
    (void)driver;
    const Outcome *outcome = &test->outcome;
    return outcome->status == STATUS_FAULT && outcome->fault_unplaced &&
           outcome->seconds < test->timeout;
}

static void replace_if_explained(Driver *driver, SuiteCase *test, Outcome *outcome)
{
    if (outcome->status == STATUS_FAULT && !outcome->fault_unplaced)
        replace(driver, test, outcome);
}

static const Pass FIRST = {"testing", is_any, replace};
static const Pass CONFIRMING = {"confirming updates", may_rest_on_update, replace_if_failed};
static const Pass EXPLAINING = {"explaining faults", has_unplaced_fault, replace_if_explained};

static Strings update_roots(const SuiteOptions *options, Arena *arena)
{
    Strings roots = {0};
    *LIST_ADD(arena, &roots) = ".";
    for (size_t i = 0; i < options->paths.count; i++) {
        const char *path = options->paths.items[i];
        *LIST_ADD(arena, &roots) = path_is_folder(path) ? path : path_folder(arena, path);
    }
    return roots;
}

// Whichever case came first would get all of standard input, or wait on the terminal.
static void drop_stdin(void)
{
    int nothing = open("/dev/null", O_RDONLY);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
}

static void run_cases(Driver *driver)
{
    const SuiteOptions *options = driver->suite.options;
    drop_stdin();
    driver->run = options->run;
    driver->streaming = !options->update;
    if (options->update)
        driver->run.update_roots = update_roots(options, &driver->suite.arena);
    run_pass(driver, &FIRST, options->notes);

    driver->run = options->run;
    driver->run.skip_outputs = true;
    run_pass(driver, &CONFIRMING, NULL);
    driver->run.check = true;
    if (options->explain_faults && !options->run.check)
        run_pass(driver, &EXPLAINING, NULL);
}

static Status overall_status(const Suite *suite)
{
    Tally tally = suite_tally(suite);
    if (suite->cut_short)
        return suite->why_cut_short.status;
    return tally.failed ? STATUS_FAIL : tally.passed ? STATUS_PASS : STATUS_SKIP;
}

static void print_closing(Driver *driver, Status status)
{
    const Suite *suite = &driver->suite;
    show_cases(driver, true);
    Report annotations = {0};
    if (github_is_watching())
        github_add_annotations(&annotations.text, suite);
    Report report = new_report(suite->options);
    if (suite->options->json) {
        report_to_stderr(&annotations);
        json_format(json_from_suite(suite, status), &report.text);
    } else {
        print(driver, &annotations);
        console_add_closing(&report, suite);
        if (github_is_watching())
            github_disarm(&report.text);
    }
    print(driver, &report);
}

static void complain(const Error *error, Status *status)
{
    Report report = {.coloured = stream_takes_colour(stderr)};
    report_error(&report, error);
    report_to_stderr(&report);
    *status = error->status;
}

static void save_junit(const Suite *suite, Status *status)
{
    Text xml = {0};
    Error error;
    junit_format(suite, &xml);
    if (!outfile_save(NULL, suite->options->junit, xml.bytes, xml.length, &error))
        complain(&error, status);
    text_free(&xml);
}

static void list_cases(Driver *driver)
{
    const Suite *suite = &driver->suite;
    Report report = {0};
    if (suite->options->json)
        json_format(json_from_suite(suite, STATUS_PASS), &report.text);
    for (size_t i = 0; !suite->options->json && i < suite->cases.count; i++) {
        report_add(&report, suite->cases.items[i].name);
        text_add_char(&report.text, '\n');
    }
    print(driver, &report);
}

// So that their order does not tell which worker finished first.
static void sort_keys(json_t **object)
{
    char *sorted = json_dumps(*object, JSON_SORT_KEYS);
    json_decref(*object);
    *object = json_loads(sorted, 0, NULL);
    free(sorted);
}

static bool run_and_report(Driver *driver, double start, Status *status, Error *error)
{
    Suite *suite = &driver->suite;
    run_cases(driver);
    suite->seconds = clock_now() - start;
    sort_keys(&suite->devices);
    sort_keys(&suite->updated);
    *status = overall_status(suite);
    if (suite->options->junit)
        save_junit(suite, status);
    if (!driver->stop_signal && suite_tally(suite).not_run == suite->cases.count) {
        *error = suite->why_cut_short;
        return false;
    }
    if (driver->stop_signal)
        process_die_later(driver->stop_signal, LAST_WORDS_SECONDS);
    print_closing(driver, *status);
    return true;
}

bool suite_run(const SuiteOptions *options, Status *status, Error *error)
{
    double start = clock_now();
    Driver driver = {
        .suite = {.options = options, .devices = json_object(), .updated = json_object()}};
    Suite *suite = &driver.suite;
    *status = STATUS_PASS;
    bool ok = suite_collect(suite, error);
    if (ok && options->list)
        list_cases(&driver);
    else if (ok)
        ok = run_and_report(&driver, start, status, error);
    if (driver.write_failed)
        complain(&driver.write_error, status);

    for (size_t i = 0; i < suite->cases.count; i++)
        json_decref(suite->cases.items[i].outcome.record);
    json_decref(suite->devices);
    json_decref(suite->updated);
    arena_free(&suite->arena);
    if (driver.stop_signal)
        process_die_of(driver.stop_signal);
    return ok;
}
