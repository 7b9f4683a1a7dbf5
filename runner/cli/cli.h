// The command line, parsed. To add a command: a bit here, a row in commands.c and a file with its
// function. To add a flag: a member of Arguments, a row in flags.c and a row in docs/cli.md.
#ifndef PTXRUN_CLI_CLI_H
#define PTXRUN_CLI_CLI_H

#include "commands/bench/bench.h"
#include "commands/capture/options.h"
#include "commands/test/suite.h"
#include "worker/perform.h"

// Bits, so that a flag can name the commands that take it.
enum {
    COMMAND_RUN = 1 << 0,
    COMMAND_TEST = 1 << 1,
    COMMAND_BENCH = 1 << 2,
    COMMAND_INSPECT = 1 << 3,
    COMMAND_INIT = 1 << 4,
    COMMAND_DEVICES = 1 << 5,
    COMMAND_WARM = 1 << 6,
    COMMAND_CAPTURE = 1 << 7,
    COMMANDS_THAT_RUN = COMMAND_RUN | COMMAND_TEST | COMMAND_BENCH,
    COMMANDS_ALL = (1 << 8) - 1,
};

typedef struct Command Command;

typedef struct Arguments {
    Arena arena;
    char **argv;
    const Command *command;
    Strings operands; // as many as the command takes

    RunOptions run;
    const char *device_name; // as typed
    DeviceChoice device;
    bool no_rerun;
    bool json;
    bool quiet;
    bool verbose;
    bool help;
    bool version;
    const char *compile_options; // for `inspect` and `init`

    SuiteOptions suite; // the flags of `test` alone
    BenchOptions bench; // ... and of `bench`
    CaptureOptions capture;

    Workbench workbench; // the devices and programs of this process
} Arguments;

struct Command {
    unsigned bit;
    const char *name; // NULL for the plain run
    const char *operands;
    size_t fewest_operands;
    size_t most_operands;
    const char *help;
    // Prints all that there is to say, failures included.
    Status (*run)(const Arguments *arguments);
};

extern const Command COMMANDS[]; // the first is the plain run
extern const size_t COMMAND_COUNT;

// `arguments` starts zeroed; the caller frees its arena either way. On failure it still holds
// all that could be read.
bool arguments_parse(char **argv, Arguments *arguments, Error *error);

// An empty report for `stream`, as verbose as was asked. `spec` may be NULL.
Report cli_report(const Arguments *arguments, FILE *stream, const Spec *spec);
// Tells of the error on standard error, and under --json as the record too. Returns its status.
Status cli_fail(const Arguments *arguments, const Spec *spec, const Error *error);
// The same on standard error alone, where it is standard output that failed.
Status cli_complain(const Arguments *arguments, const Error *error);
// A listener for Notes, whose context is the Arguments: shows the note on standard error.
void cli_show_note(void *arguments, const Note *note);

// Gives the exit status in another process's wait status, or dies of the same signal as that did.
Status cli_end_like(int ending);
// Arms the backstop (worker/backstop.h) to report a timeout, as text and under --json.
void cli_limit_time(const Arguments *arguments, double seconds);

Status command_help(const Arguments *arguments);
Status command_run(const Arguments *arguments);
Status command_test(const Arguments *arguments);
Status command_inspect(const Arguments *arguments);
Status command_init(const Arguments *arguments);
Status command_bench(const Arguments *arguments);
Status command_warm(const Arguments *arguments);
Status command_capture(const Arguments *arguments);
Status command_devices(const Arguments *arguments);

#endif
