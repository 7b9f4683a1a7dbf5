#include "commands/test/suite.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/outfile.h"
#include "base/progress.h"
#include "commands/precompile.h"
#include "commands/reports.h"
#include "commands/test/views.h"
#include "worker/backstop.h"
#include "worker/pool.h"

// A suite while it runs.
typedef struct SuiteRun {
    Suite suite;
    Pool *pool;
    Map settled_goldens; // by golden_key: those that a case has passed with under --update
    LIST(SuiteCase *) queue;
    bool is_confirming; // the queue holds cases that passed while --update wrote files
    Progress *progress;
    size_t shown; // cases, whose lines come in their order
    bool write_failed;
    Error write_error;
} SuiteRun;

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

const Note *suite_fatal_warning(const Suite *suite)
{
    const Notes *notes = suite->options->notes;
    for (size_t i = 0; suite->run.strict && i < notes->list.count; i++) {
        if (notes->list.items[i].level == NOTE_WARNING)
            return &notes->list.items[i];
    }
    return NULL;
}

static Report new_report(const SuiteOptions *options)
{
    return (Report){.verbosity = options->verbosity, .coloured = stream_takes_colour(stdout)};
}

// After one failed write, nothing more is tried.
static void print(SuiteRun *run, Report *report)
{
    if (report->text.length && !run->write_failed) {
        progress_hide(run->progress);
        run->write_failed = !report_to_stdout(report, &run->write_error);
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
static void show_cases(SuiteRun *run, bool is_end)
{
    const Suite *suite = &run->suite;
    for (; !suite->options->json && run->shown < suite->cases.count; run->shown++) {
        const SuiteCase *test = &suite->cases.items[run->shown];
        if (!is_end && !(test->outcome.done && stdout_has_room()))
            return;
        Report report = new_report(suite->options);
        if (test->outcome.done)
            console_add_case(&report, test);
        if (github_is_watching())
            github_disarm(&report.text);
        print(run, &report);
    }
}

static void describe_job(void *context, size_t number, Job *job)
{
    const SuiteRun *run = context;
    const SuiteOptions *options = run->suite.options;
    const SuiteCase *test = run->queue.items[number];
    *job = (Job){JOB_RUN, test->spec, run->suite.run, .explains_faults = options->explain_faults,
                 .most_printed = options->json ? 0 : KEPT_PRINTED};
    job->run.defines = test->defines;
    job->run.timeout = test->timeout;
    job->run.settled_goldens = test->settled_goldens;
}

static void note_interrupted(Suite *suite, const SuiteCase *test, Result *result)
{
    Outcome outcome = outcome_of(suite, test, result);
    Report report = {0};
    text_add(&report.text, suite->interrupted ? suite->interrupted : "");
    console_add_interrupted(&report, test, &outcome);
    suite->interrupted = text_finish(&report.text, &suite->arena);
    json_decref(outcome.record);
}

// NULL where --update has no part in the failure.
static const char *explain_update(const SuiteRun *run, const SuiteCase *test)
{
    if (run->is_confirming)
        return "it fails on the files that --update has just written: its result varies from run "
               "to run, or differs from that of a case which names the same file\n";
    if (test->outcome.status == STATUS_FAIL && test->settled_goldens.count > 0)
        return "an earlier case passed with the same golden file, so --update leaves it as it is; "
               "if the cases should differ, put ${VAR} in its name\n";
    return NULL;
}

static bool take_result(void *context, JobResult *result)
{
    SuiteRun *run = context;
    Suite *suite = &run->suite;
    SuiteCase *test = run->queue.items[result->number];
    if (result->is_interrupted) {
        note_interrupted(suite, test, &result->run);
    } else if (!run->is_confirming || result->run.status != STATUS_PASS) {
        json_decref(test->outcome.record);
        test->outcome = outcome_of(suite, test, &result->run);
        const char *why = explain_update(run, test);
        if (why)
            test->outcome.report = arena_printf(&suite->arena, "%s%s", test->outcome.report, why);
    }
    if (!suite->options->update)
        show_cases(run, false);
    progress_advance(run->progress, 1);
    return !run->write_failed;
}

static void run_queue(SuiteRun *run, const char *label)
{
    Suite *suite = &run->suite;
    if (run->queue.count > 0 && !suite->cut_short) {
        JobQueue jobs = {run->queue.count, run, describe_job, .finished = take_result};
        run->progress = progress_start(label, jobs.count);
        suite->cut_short = !pool_run(run->pool, &jobs, &suite->why_cut_short);
        progress_finish(run->progress);
        run->progress = NULL;
    }
    if (interrupt_signal())
        error_set(&suite->why_cut_short, STATUS_FAIL, NOWHERE, "stopped by a signal (%s)",
                  strsignal(interrupt_signal()));
    else if (run->write_failed)
        suite->why_cut_short = run->write_error;
    suite->cut_short |= interrupt_signal() || run->write_failed;
}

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

// NULL for another kind of file. By its real path, as rewriting a file gives it another inode.
static const char *golden_key(Arena *arena, const FileUse *use)
{
    if (use->role != ROLE_GOLDEN)
        return NULL;
    char *real = realpath(use->path, NULL);
    const char *key = real ? arena_string(arena, real) : outfile_identity(arena, use->path);
    free(real);
    return key;
}

// Under --update the first case that passes with a golden file settles it, and the others that name
// it are held to that. So they take turns: tells whether the case can run beside those that have
// `claimed` theirs, and if so claims its own.
static bool claim_goldens(SuiteRun *run, SuiteCase *test, Map *claimed, Arena *scratch)
{
    Strings own = {0};
    test->settled_goldens.count = 0;
    for (size_t i = 0; i < test->files.count; i++) {
        const FileUse *use = &test->files.items[i];
        const char *identity = run->suite.options->update ? golden_key(scratch, use) : NULL;
        if (!identity)
            continue;
        if (map_get(&run->settled_goldens, identity))
            *LIST_ADD(&run->suite.arena, &test->settled_goldens) = use->path;
        else if (map_get(claimed, identity))
            return false;
        else
            *LIST_ADD(scratch, &own) = identity;
    }
    for (size_t i = 0; i < own.count; i++)
        map_put(claimed, scratch, own.items[i], test);
    return true;
}

static void settle_goldens(SuiteRun *run, const SuiteCase *test)
{
    for (size_t i = 0; test->outcome.status == STATUS_PASS && i < test->files.count; i++) {
        const char *identity = golden_key(&run->suite.arena, &test->files.items[i]);
        if (identity)
            map_put(&run->settled_goldens, &run->suite.arena, identity, run);
    }
}

// Runs those that have not run and can. Tells whether some had to wait.
static bool run_round(SuiteRun *run)
{
    Suite *suite = &run->suite;
    Arena scratch = {0};
    Map claimed = {0};
    bool some_wait = false;
    run->queue.count = 0;
    for (SuiteCase *test = suite->cases.items; test < suite->cases.items + suite->cases.count;
         test++) {
        if (!test->outcome.done && claim_goldens(run, test, &claimed, &scratch))
            *LIST_ADD(&suite->arena, &run->queue) = test;
        else
            some_wait |= !test->outcome.done;
    }
    arena_free(&scratch);
    run_queue(run, "testing");
    for (size_t i = 0; some_wait && i < run->queue.count; i++)
        settle_goldens(run, run->queue.items[i]);
    return some_wait;
}

static void confirm_updates(SuiteRun *run)
{
    Suite *suite = &run->suite;
    run->is_confirming = true;
    run->queue.count = 0;
    suite->run.update_roots.count = 0;
    suite->run.skip_outputs = true;
    for (size_t i = 0; i < suite->cases.count; i++) {
        if (suite->cases.items[i].outcome.status == STATUS_PASS)
            *LIST_ADD(&suite->arena, &run->queue) = &suite->cases.items[i];
    }
    run_queue(run, "confirming updates");
}

// On the CPU device every core has a worker, which compiles for itself.
static void compile_cases(SuiteRun *run)
{
    Suite *suite = &run->suite;
    for (size_t i = 0; i < suite->cases.count; i++) {
        if (!suite->cases.items[i].outcome.done)
            *LIST_ADD(&suite->arena, &run->queue) = &suite->cases.items[i];
    }
    Error left_for_the_run;
    const DeviceInfo *device = run->queue.count > 1 && suite->options->device.kind != DEVICE_CPU
                                   ? pool_device(run->pool, run->queue.count, &left_for_the_run)
                                   : NULL;
    if (!device || !device->is_gpu)
        return;
    Precompiler *precompiler = precompiler_create(run->pool, device);
    precompile(precompiler, &(JobQueue){run->queue.count, run, .describe = describe_job});
    precompiler_free(precompiler);
}

static void run_cases(SuiteRun *run)
{
    drop_stdin();
    interrupts_catch(true);
    compile_cases(run);
    while (run_round(run) && !run->suite.cut_short)
        continue;
    if (json_object_size(run->suite.updated) > 0)
        confirm_updates(run);
}

static Status overall_status(const Suite *suite)
{
    Tally tally = suite_tally(suite);
    if (suite->cut_short)
        return suite->why_cut_short.status;
    return tally.failed || suite_fatal_warning(suite) ? STATUS_FAIL
           : tally.passed                             ? STATUS_PASS
                                                      : STATUS_SKIP;
}

static void print_closing(SuiteRun *run, Status status)
{
    const Suite *suite = &run->suite;
    show_cases(run, true);
    Report annotations = {0};
    if (github_is_watching())
        github_add_annotations(&annotations.text, suite);
    Report report = new_report(suite->options);
    if (suite->options->json) {
        report_to_stderr(&annotations);
        json_format(json_from_suite(suite, status), &report.text);
    } else {
        print(run, &annotations);
        console_add_closing(&report, suite);
        if (github_is_watching())
            github_disarm(&report.text);
    }
    print(run, &report);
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

// Before the specs' files are known, only what is a report already can safely be replaced.
static bool is_absent_or_junit(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    char head[256] = {0};
    FILE *file = S_ISREG(status.st_mode) && path_descriptor(path) < 0 ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool is_empty = fread(head, 1, sizeof head - 1, file) == 0;
    fclose(file);
    return is_empty || strstr(head, "<testsuite");
}

void suite_void_junit(const SuiteOptions *options, const Error *why)
{
    Error ignored;
    const char *path = options->junit;
    if (!path || !*path || options->list || string_equals(path, "-") || !is_absent_or_junit(path) ||
        (access(path, F_OK) != 0 && !path_has_extension(path, ".xml")))
        return;
    Text xml = {0};
    Notes none = {0};
    SuiteOptions bare = {.notes = &none};
    junit_format(&(Suite){.options = &bare, .cut_short = true, .why_cut_short = *why}, &xml);
    outfile_save(NULL, path, xml.bytes, xml.length, &ignored);
    text_free(&xml);
}

// A suite that is killed can write nothing more, so its report says so from the start.
static bool start_junit(const SuiteOptions *options, Error *error)
{
    if (options->junit && string_equals(options->junit, "-"))
        return INVALID(error, NOWHERE,
                       "standard output has the report; give --junit the name of a file");
    if (!report_check_name("--junit", options->junit, error))
        return false;
    error_set(error, STATUS_FAIL, NOWHERE, "the suite was killed, or has not finished yet");
    suite_void_junit(options, error);
    return true;
}

static void list_cases(SuiteRun *run)
{
    const Suite *suite = &run->suite;
    Report report = {0};
    if (suite->options->json)
        json_format(json_from_suite(suite, STATUS_PASS), &report.text);
    for (size_t i = 0; !suite->options->json && i < suite->cases.count; i++) {
        report_add(&report, suite->cases.items[i].name);
        text_add_char(&report.text, '\n');
    }
    print(run, &report);
}

// So that their order does not tell which worker finished first.
static void sort_keys(json_t **object)
{
    char *sorted = json_dumps(*object, JSON_SORT_KEYS);
    json_decref(*object);
    *object = json_loads(sorted, 0, NULL);
    free(sorted);
}

static bool run_and_report(SuiteRun *run, double start, Status *status, Error *error)
{
    Suite *suite = &run->suite;
    run_cases(run);
    pool_free(run->pool);
    run->pool = NULL;
    suite->seconds = clock_now() - start;
    sort_keys(&suite->devices);
    sort_keys(&suite->updated);
    *status = overall_status(suite);
    if (suite->options->junit)
        save_junit(suite, status);
    if (!interrupt_signal() && suite_tally(suite).not_run == suite->cases.count) {
        *error = suite->why_cut_short;
        return false;
    }
    print_closing(run, *status);
    return true;
}

// Reading many specs takes long enough for the driver to start meanwhile. With few, a mistake on
// the command line is better told without waking a GPU.
static void start_device_early(SuiteRun *run, size_t spec_count)
{
    enum { MANY_SPECS = 100 };
    const SuiteOptions *options = run->suite.options;
    if (spec_count < MANY_SPECS || options->list || options->device.kind == DEVICE_CPU)
        return;
    // One of the specs may come on standard input, which the worker must not get.
    int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    drop_stdin();
    pool_start(run->pool);
    dup2(input, STDIN_FILENO);
    close(input);
}

static bool collect(SuiteRun *run, Error *error)
{
    Suite *suite = &run->suite;
    SpecFiles files = {0};
    if (!discover_specs(&suite->options->paths, &suite->arena, &files, error))
        return false;
    start_device_early(run, files.count);
    return suite_collect(suite, &files, error);
}

bool suite_run(const SuiteOptions *options, Status *status, Error *error)
{
    double start = clock_now();
    SuiteRun run = {
        .suite = {.options = options, .devices = json_object(), .updated = json_object()},
        .pool =
            pool_create(&(PoolOptions){options->jobs, options->device, .notes = options->notes})};
    Suite *suite = &run.suite;
    *status = STATUS_PASS;
    suite->run = options->run;
    if (options->update)
        suite->run.update_roots = update_roots(options, &suite->arena);
    bool ok = start_junit(options, error) && collect(&run, error);
    if (ok && options->list)
        list_cases(&run);
    else if (ok)
        ok = run_and_report(&run, start, status, error);
    if (run.write_failed)
        complain(&run.write_error, status);

    if (run.pool)
        pool_free(run.pool);
    for (size_t i = 0; i < suite->cases.count; i++)
        json_decref(suite->cases.items[i].outcome.record);
    json_decref(suite->devices);
    json_decref(suite->updated);
    arena_free(&suite->arena);
    return ok;
}
