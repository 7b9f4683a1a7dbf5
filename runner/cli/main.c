#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "base/progress.h"
#include "cli/backstop.h"
#include "report/json.h"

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
    if (!(arguments->command->bit & COMMANDS_THAT_RUN))
        backstop_arm(arguments, arguments->run.timeout);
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
    (void)argc;
    guard_streams();
    json_set_alloc_funcs(allocate_json, free);
    Arguments arguments = {0};
    Error error;
    Status status = arguments_parse(argv, &arguments, &error) ? run_command(&arguments)
                                                              : cli_fail(&arguments, NULL, &error);
    arena_free(&arguments.arena);
    process_exit((int)status);
}
