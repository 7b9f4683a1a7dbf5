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
#include "report/json.h"
#include "worker/backstop.h"
#include "worker/serve.h"
#include "worker/worker.h"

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
    if (arguments->help || arguments->version)
        return command_help(arguments);
    progress_enable(!arguments->quiet);
    // For `test` and `bench` the limit is that of each case, which the workers keep.
    if (!(arguments->command->bit & (COMMAND_TEST | COMMAND_BENCH)))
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

int main(int argc, char **argv)
{
    guard_streams();
    json_set_alloc_funcs(allocate_json, free);
    if (argc == 2 && string_equals(argv[0], WORKER_NAME)) {
        prctl(PR_SET_NAME, "ptxrun"); // not "exe"
        serve_as_worker((int)strtol(argv[1], NULL, 10));
        process_exit(STATUS_PASS);
    }
    Arguments arguments = {.workbench = workbench_create()};
    Error error;
    Status status = arguments_parse(argv, &arguments, &error) ? run_command(&arguments)
                                                              : cli_fail(&arguments, NULL, &error);
    workbench_free(&arguments.workbench);
    arena_free(&arguments.arena);
    if (interrupt_signal())
        process_die_of(interrupt_signal());
    process_exit((int)status);
}
