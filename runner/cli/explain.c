// The rerun gets the spec's text on standard input, as the first run may have read it from a pipe,
// and answers with its JSON record.
#include "cli/explain.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "report/json.h"

// In the rerun's environment.
#define RERUN_MARK "PTXRUN_INTERNAL_RERUN"

// With a bad access suppressed, a kernel may never end. So even without a time limit, the rerun
// gets only this long, plus a multiple of what the first run took.
static const double LEAST_SECONDS = 30;
static const double TIMES_FIRST_RUN = 50;

bool explain_is_rerun(void)
{
    return getenv(RERUN_MARK) != NULL;
}

Status explain_rerun(const Arguments *arguments)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Backends *backends = backends_create(arguments->device);
    backends_warm_up(backends);
    RunOptions options = {.defines = arguments->run.defines, .check = true, .skip_outputs = true};
    options.timeout = arguments->run.timeout;
    Text text = {0};
    Spec spec = {0};
    Result result = {.status = STATUS_INVALID};
    if (file_read("-", "spec", SIZE_MAX / 2, &text, &result.error) &&
        spec_parse(arguments->operands.items[0], text_string(&text), text.length, &spec,
                   &result.error)) {
        result.status = STATUS_PASS;
        run_spec(&spec, &options, backends, &result);
    }
    Error unwritten;
    bool printed = json_print(json_from_result(&result, spec.path), &unwritten);
    Status status = printed ? result.status : unwritten.status;
    result_free(&result);
    spec_free(&spec);
    text_free(&text);
    backends_free(backends);
    return status;
}

static char **rerun_words(Arena *arena, const Arguments *arguments, const Result *result,
                          double seconds)
{
    Strings words = {0};
    *LIST_ADD(arena, &words) = arguments->argv[0];
    *LIST_ADD(arena, &words) = arena_printf(arena, "--device=%s", result->device.id);
    *LIST_ADD(arena, &words) = arena_printf(arena, "--timeout=%s", real_format(seconds).text);
    const Assignments *defines = &arguments->run.defines;
    for (size_t i = 0; i < defines->count; i++)
        *LIST_ADD(arena, &words) =
            arena_printf(arena, "--define=%s=%s", defines->items[i].name, defines->items[i].value);
    *LIST_ADD(arena, &words) = "--";
    *LIST_ADD(arena, &words) = arguments->operands.items[0];
    *LIST_ADD(arena, &words) = NULL;
    return (char **)words.items;
}

// setenv is not safe beside the driver's threads.
static char **rerun_environment(Arena *arena)
{
    Strings variables = {0};
    for (char **variable = environ; *variable; variable++)
        *LIST_ADD(arena, &variables) = *variable;
    *LIST_ADD(arena, &variables) = RERUN_MARK "=1";
    *LIST_ADD(arena, &variables) = NULL;
    return (char **)variables.items;
}

// Gives 0, or the error's number.
static int spawn(char **words, char **environment, const char *input, int output, pid_t *child)
{
    int file = memfd_create("spec", MFD_CLOEXEC);
    size_t size = strlen(input);
    int failure = file >= 0 && pwrite(file, input, size, 0) == (ssize_t)size ? 0 : errno;
    posix_spawn_file_actions_t actions;
    if (!failure && !(failure = posix_spawn_file_actions_init(&actions))) {
        posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
        failure = posix_spawn(child, "/proc/self/exe", &actions, NULL, words, environment);
        posix_spawn_file_actions_destroy(&actions);
    }
    if (file >= 0)
        close(file);
    return failure;
}

// Reads one line, or what has come by the deadline.
static void read_reply(int from, Deadline deadline, Text *reply)
{
    enum { POLL_MILLISECONDS = 20 };
    while (!deadline_passed(deadline) &&
           (reply->length == 0 || reply->bytes[reply->length - 1] != '\n')) {
        struct pollfd wanted = {.fd = from, .events = POLLIN};
        if (poll(&wanted, 1, POLL_MILLISECONDS) <= 0)
            continue;
        char bytes[BUFSIZ];
        ssize_t size = read(from, bytes, sizeof bytes);
        if (size <= 0)
            return;
        text_append(reply, bytes, (size_t)size);
    }
}

static json_t *ask_rerun(const Arguments *arguments, const Spec *spec, const Result *result,
                         double seconds, Error *error)
{
    // What the rerun has found by its own limit must still arrive within ours.
    const double own_share = 0.9;
    Deadline deadline = deadline_after(seconds);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "%s", strerror(errno));
        return NULL;
    }
    Arena arena = {0};
    pid_t child = 0;
    int failure = spawn(rerun_words(&arena, arguments, result, seconds * own_share),
                        rerun_environment(&arena), spec->text, ends[1], &child);
    arena_free(&arena);
    close(ends[1]);
    Text reply = {0};
    if (!failure) {
        read_reply(ends[0], deadline, &reply);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    close(ends[0]);
    json_t *record = json_loadb(text_string(&reply), reply.length, JSON_ALLOW_NUL, NULL);
    text_free(&reply);
    error_set(error, STATUS_UNAVAILABLE, NOWHERE, "%s",
              failure                     ? strerror(failure)
              : deadline_passed(deadline) ? "it ran out of time"
                                          : "it gave no answer");
    return record;
}

static bool is_explanation(const LaunchFault *fault)
{
    return !fault->expected && (fault->fault.site.ptx.line || fault->fault.target.space);
}

// Tells whether the record had anything to add.
static bool adopt_faults(const json_t *record, Result *result)
{
    const json_t *faults = json_object_get(record, "faults");
    bool explains = false;
    for (size_t i = 0; i < json_array_size(faults); i++) {
        LaunchFault fault = json_to_fault(json_array_get(faults, i));
        explains |= is_explanation(&fault);
    }
    if (!explains)
        return false;

    result->faults.count = 0;
    for (size_t i = 0; i < json_array_size(faults); i++) {
        LaunchFault fault = json_to_fault(json_array_get(faults, i));
        Faults *store = &result->fault_store;
        faults_add(store, &fault.fault);
        fault.fault = store->list.items[store->list.count - 1];
        fault.where = result_location(result, fault.where);
        *LIST_ADD(&result->arena, &result->faults) = fault;
    }
    const json_t *error = json_object_get(record, "error");
    if (json_is_string(json_object_get(error, "message")))
        error_set(&result->error, STATUS_FAULT, json_to_location(error), "%s",
                  json_string_value(json_object_get(error, "message")));
    result->fault_unplaced = false;
    return true;
}

static const char *why_unexplained(const json_t *record)
{
    const char *status = json_string_value(json_object_get(record, "status"));
    const char *message =
        json_string_value(json_object_get(json_object_get(record, "error"), "message"));
    if (status && string_equals(status, status_name(STATUS_FAULT)))
        return "no check saw it; `--check` names what is not checked, and `--device cpu` sees more";
    if (!status || !message || string_equals(status, status_name(STATUS_FAIL)))
        return "it did not happen again";
    return message;
}

bool explain_is_wanted(const Arguments *arguments, const Result *result)
{
    return result->status == STATUS_FAULT && result->fault_unplaced && !result->checked &&
           result->device.is_gpu && !arguments->no_rerun;
}

void explain_faults(const Arguments *arguments, const Spec *spec, double time_limit, Result *result)
{
    double seconds = time_limit > 0 ? time_limit - result->seconds
                                    : LEAST_SECONDS + TIMES_FIRST_RUN * result->seconds;
    if (result->read_stdin || seconds <= 0) {
        notes_add(&result->notes, NOTE_INFO, NOWHERE,
                  "%s, so the spec is not run again to place the fault; --check does that",
                  result->read_stdin ? "standard input has been read" : "no time is left");
        return;
    }

    Error error;
    json_t *record = ask_rerun(arguments, spec, result, seconds, &error);
    if (record && adopt_faults(record, result))
        notes_add(
            &result->notes, NOTE_INFO, NOWHERE,
            "the GPU faulted, so the spec was run again with --check; --no-rerun prevents that");
    else
        notes_add(&result->notes, NOTE_INFO, NOWHERE,
                  "running the spec again with --check did not place the fault: %s",
                  record ? why_unexplained(record) : error.message);
    json_decref(record);
}
