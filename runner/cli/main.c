#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/process.h"
#include "base/progress.h"
#include "cli/cli.h"
#include "commands/warm/resident.h"
#include "host/native.h"
#include "report/json.h"
#include "worker/backstop.h"
#include "worker/lease.h"
#include "worker/serve.h"

// A closed pipe or a file size limit becomes a failed write, which is reported. A closed standard
// stream is held by something that cannot be written, so that no file takes its number.
static void guard_streams(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return;
    }
}

// Jansson would drop a member in silence where memory runs out.
static void *allocate_json(size_t size)
{
    return memory_resize(NULL, size);
}

static Status run_command(const Arguments *arguments)
{
    progress_enable(!arguments->quiet);
    // For `test` and `bench` the limit is that of each case, which the workers keep, and for
    // `capture` that of the program.
    if (!(arguments->command->bit & (COMMAND_TEST | COMMAND_BENCH | COMMAND_CAPTURE)))
        cli_limit_time(arguments, arguments->run.timeout);
    backends_choose(arguments->workbench.backends, arguments->device, 0);
    Status status = arguments->command->run(arguments);
    backstop_disarm();
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    Error error;
    error_set(&error, STATUS_UNAVAILABLE, NOWHERE, "cannot write to standard output: %s",
              strerror(errno));
    return status == STATUS_UNAVAILABLE ? status : cli_complain(arguments, &error);
}

// Under `ptxrun warm` a worker runs the command, unless it starts programs or borrows workers.
// Tells whether that was done.
static bool hand_over(const Arguments *arguments, Status *status)
{
    const char *server = getenv(WARM_VARIABLE);
    unsigned handed = COMMAND_RUN | COMMAND_INSPECT | COMMAND_INIT | COMMAND_DEVICES;
    if (!server || !*server || !(arguments->command->bit & handed))
        return false;
    int ending = lease_run_command(arguments->argv);
    if (ending == LEASE_REFUSED) {
        cli_show_note((void *)arguments,
                      &(Note){NOTE_DETAIL, NOWHERE,
                              "running cold: `ptxrun warm` has ended, or has another executable, "
                              "other limits or other CUDA variables"});
        return false;
    }
    Error error;
    error_set(&error, STATUS_UNAVAILABLE, NOWHERE,
              "`ptxrun warm` ended during this run; have the script `wait` for what it starts");
    *status = ending == LEASE_CUT ? cli_fail(arguments, NULL, &error) : cli_end_like(ending);
    return true;
}

static Status run_command_line(char **argv, Workbench *workbench, bool may_hand_over)
{
    Arguments arguments = {.workbench = *workbench};
    Error error;
    Status status = STATUS_PASS;
    if (!arguments_parse(argv, &arguments, &error))
        status = cli_fail(&arguments, NULL, &error);
    else if (arguments.help || arguments.version)
        status = command_help(&arguments);
    else if (!may_hand_over || !hand_over(&arguments, &status))
        status = run_command(&arguments);
    arena_free(&arguments.arena);
    return status;
}

static Status run_for_client(char **argv, Workbench *workbench)
{
    return run_command_line(argv, workbench, false);
}

// ptxrun starts its workers as copies of itself, under these names.
static bool run_as_worker(int argc, char **argv, Status *status)
{
    bool is_resident = argc == 2 && string_equals(argv[0], RESIDENT_NAME);
    if (!is_resident && !(argc == 2 && string_equals(argv[0], WORKER_NAME)))
        return false;
    prctl(PR_SET_NAME, "ptxrun"); // not "exe"
    int socket = (int)strtol(argv[1], NULL, 10);
    if (is_resident)
        *status = resident_serve(socket, run_for_client);
    else
        serve_as_worker(socket);
    return true;
}

int main(int argc, char **argv)
{
    guard_streams();
    json_set_alloc_funcs(allocate_json, free);
    if (argc == 2 && string_equals(argv[0], NATIVE_CALLER_NAME))
        native_call_and_exit(argv[1]);
    Status status = STATUS_PASS;
    if (!run_as_worker(argc, argv, &status)) {
        Workbench workbench = workbench_create();
        status = run_command_line(argv, &workbench, true);
        workbench_free(&workbench);
    }
    if (interrupt_signal())
        process_die_of(interrupt_signal());
    process_exit((int)status);
}
