// `ptxrun SPEC`
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "cli/cli.h"
#include "plan/cases.h"
#include "report/json.h"
#include "report/observed.h"
#include "worker/backstop.h"
#include "worker/rerun.h"

// Where the kernels' text goes as it comes.
typedef struct Echo {
    bool to_stderr;
    bool failed;
    Error error;
} Echo;

// A pipe or a file gets the very bytes; a terminal gets nothing that it would obey.
static ssize_t write_echo(void *context, const char *bytes, size_t size)
{
    Echo *echo = context;
    Report report = {0};
    if (isatty(echo->to_stderr ? STDERR_FILENO : STDOUT_FILENO))
        encoding_add_printable(&report.text, bytes, size);
    else
        text_append(&report.text, bytes, size);
    if (echo->to_stderr)
        report_to_stderr(&report);
    else if (!report_to_stdout(&report, &echo->error))
        echo->failed = true;
    return echo->failed ? 0 : (ssize_t)size;
}

static size_t count_saves_to_stdout(const RunOptions *options)
{
    size_t count = 0;
    for (size_t i = 0; i < options->saves.count; i++) {
        const char *file = options->saves.items[i].value;
        count += string_equals(file, "-") || string_starts_with(file, "-:") ||
                 string_starts_with(file, "/dev/stdout");
    }
    return count;
}

static bool check_save_formats(const Assignments *saves, Error *error)
{
    for (size_t i = 0; i < saves->count; i++) {
        if (string_equals(saves->items[i].value, "-"))
            return INVALID(error, NOWHERE, "standard output needs a format; write --save %s=-:npy",
                           saves->items[i].name);
    }
    return true;
}

static bool check_usage(const Arguments *arguments, Error *error)
{
    size_t saves = count_saves_to_stdout(&arguments->run);
    const char *rival = saves > 1                     ? "another --save"
                        : arguments->json             ? "--json"
                        : arguments->run.prints.count ? "--print"
                        : arguments->run.counts       ? "--counts"
                        : arguments->run.trace        ? "--trace"
                                                      : NULL;
    if (saves && rival)
        return INVALID(error, NOWHERE,
                       "--save and %s would both write to standard output; save to a file", rival);
    if (arguments->run.trace_limit && !arguments->run.trace)
        return INVALID(error, NOWHERE,
                       "--trace-limit needs --trace, to say which thread to follow");
    const char *path = arguments->operands.items[0];
    if (path_is_folder(path))
        return INVALID(error, NOWHERE, "'%s' is a folder; `ptxrun test` runs the specs in one",
                       path);
    return check_save_formats(&arguments->run.saves, error);
}

static void run_echoing(const Arguments *arguments, const Job *job, Result *result)
{
    Echo echo = {.to_stderr = count_saves_to_stdout(&arguments->run) > 0};
    RunOptions options = job->run;
    options.programs = arguments->workbench.programs;
    options.print_tables = !arguments->json && !echo.to_stderr;
    if (!arguments->json)
        options.echo = fopencookie(&echo, "w", (cookie_io_functions_t){.write = write_echo});
    if (options.echo)
        setvbuf(options.echo, NULL, _IONBF, 0);
    run_spec(job->spec, &options, arguments->workbench.backends, result);
    if (options.echo)
        fclose(options.echo);
    if (echo.failed && (result->status == STATUS_PASS || result->status == STATUS_UNAVAILABLE)) {
        result->status = echo.error.status;
        result->error = echo.error;
    }
}

static Status show_result(const Arguments *arguments, const Spec *spec, const Result *result)
{
    Report report = cli_report(arguments, stderr, spec);
    // Under --json the record has what went well.
    if (arguments->json && !arguments->verbose)
        report.verbosity = VERBOSITY_QUIET;
    if (!arguments->json)
        encoding_add_printable(&report.text, text_string(&result->tables), result->tables.length);
    report_findings(&report, result);
    report_summary(&report, result);
    report_to_stderr(&report);

    Error error;
    report_plan(&report, result);
    if (!arguments->json)
        report_observed(&report, result);
    bool printed = arguments->json ? json_print_result(result, spec->path, &error)
                                   : report_to_stdout(&report, &error);
    text_free(&report.text);
    return printed ? result->status : cli_complain(arguments, &error);
}

// Settles the values of the swept vars, and the time limit.
static bool choose_combination(const Arguments *arguments, Job *job, Result *result)
{
    Case chosen = {.defines = job->run.defines};
    if (!cases_choose_plain(job->spec, &arguments->run.defines, &result->arena, &chosen,
                            &result->error))
        return false;
    job->run.defines = chosen.defines;
    if (chosen.label)
        notes_add(&result->notes, NOTE_INFO, (Location){.file = job->spec->path},
                  "running %s, the first combination that 'where' allows", chosen.label);
    if (job->run.timeout == 0) {
        job->run.timeout = cases_plain_timeout(job->spec, &job->run.defines);
        cli_limit_time(arguments, job->run.timeout);
    }
    return true;
}

Status command_run(const Arguments *arguments)
{
    Result result = {.notes = {.listener = cli_show_note, .context = (void *)arguments}};
    if (!check_usage(arguments, &result.error))
        return cli_fail(arguments, NULL, &result.error);
    Backends *backends = arguments->workbench.backends;
    if (!arguments->run.dry_run)
        backends_warm_up(backends);

    const char *path = arguments->operands.items[0];
    Spec spec = {.path = path};
    Job job = {JOB_RUN, &spec, arguments->run, .explains_faults = !arguments->no_rerun};
    if (spec_read(path, &spec, &result.error) && choose_combination(arguments, &job, &result)) {
        interrupts_catch(false);
        run_echoing(arguments, &job, &result);
    } else {
        result.status = result.error.status;
    }
    backstop_disarm();
    if (interrupt_signal() && result.status == STATUS_TIMEOUT)
        result.status = result.error.status = STATUS_FAIL;
    rerun_explain_fault(&job, backends, &result);

    Status status = show_result(arguments, &spec, &result);
    result_free(&result);
    spec_free(&spec);
    return status;
}
