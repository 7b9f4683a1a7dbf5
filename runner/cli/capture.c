// `ptxrun capture`
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/process.h"
#include "cli/cli.h"
#include "commands/capture/views.h"

// Whether anything has gone wrong apart from single launches, and what.
static bool find_failure(const Arguments *arguments, const Capture *capture, Error *error)
{
    size_t unsound = 0;
    for (size_t i = 0; i < capture->records.count; i++) {
        CaptureState state = capture->records.items[i]->state;
        unsound += state != CAPTURE_LISTED && state != CAPTURE_SAME && state != CAPTURE_VARIES;
    }
    if (capture->timed_out)
        error_set(error, STATUS_TIMEOUT, NOWHERE, "the program was stopped after %g s (--timeout)",
                  capture->options.timeout);
    else if (capture->why_blind)
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "%s", capture->why_blind);
    else if (arguments->run.strict && capture->records.count == 0)
        error_set(error, STATUS_FAIL, NOWHERE, "no launch was captured (--strict)");
    else if (arguments->run.strict && unsound)
        error_set(error, STATUS_FAIL, NOWHERE, "%zu of %zu launches did not replay (--strict)",
                  unsound, capture->records.count);
    else
        return false;
    return true;
}

// The program's own status comes first, unless ptxrun has stopped it.
static Status show(const Arguments *arguments, const Capture *capture)
{
    Error error;
    Report report = cli_report(arguments, stderr, NULL);
    capture_summarize(&report, capture);
    report_to_stderr(&report);
    bool has_failed = find_failure(arguments, capture, &error);
    Status status = has_failed ? cli_complain(arguments, &error) : STATUS_PASS;
    if (!has_failed && capture->wait_status != 0)
        error_set(&error, STATUS_FAIL, NOWHERE, "the program failed");
    has_failed |= capture->wait_status != 0;

    bool is_shown = true;
    if (arguments->json) {
        json_t *record =
            json_record(has_failed ? error.status : STATUS_PASS, NULL, has_failed ? &error : NULL);
        capture_put_json(record, capture);
        is_shown = json_print(record, &error);
    } else if (capture->options.only_lists) {
        report = cli_report(arguments, stdout, NULL);
        capture_list(&report, capture);
        is_shown = report_to_stdout(&report, &error);
    }
    if (!is_shown)
        return cli_complain(arguments, &error);
    int own = WIFEXITED(capture->wait_status) ? WEXITSTATUS(capture->wait_status) : 0;
    return own && !capture->timed_out ? (Status)own : status;
}

Status command_capture(const Arguments *arguments)
{
    CaptureOptions options = arguments->capture;
    options.command = arguments->operands;
    options.out_dir = arguments->run.out_dir;
    options.only_lists = arguments->suite.list;
    options.timeout = arguments->run.timeout;
    options.diverts_stdout = arguments->json;
    options.device = arguments->device;

    Capture capture = {0};
    Error error;
    Status status = capture_run(&options, &capture, &error) ? show(arguments, &capture)
                                                            : cli_fail(arguments, NULL, &error);
    int signal_number =
        WIFSIGNALED(capture.wait_status) && !capture.timed_out ? WTERMSIG(capture.wait_status) : 0;
    capture_free(&capture);
    if (signal_number) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // ptxrun's would replace the program's
        process_die_of(signal_number);
    }
    return status;
}
