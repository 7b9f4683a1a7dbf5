#include "commands/warm/warm.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/warm/server.h"
#include "report/text.h"

// As a shell has them.
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const int PASSED_ON[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGUSR1, SIGUSR2};

static _Noreturn void become_command(const Strings *words, const sigset_t *mask, pid_t parent)
{
    // A shell that is hung up on hangs up on its jobs.
    prctl(PR_SET_PDEATHSIG, words->count ? SIGKILL : SIGHUP);
    if (getppid() != parent)
        _exit(STATUS_UNAVAILABLE);
    signal(SIGPIPE, SIG_DFL); // main ignores these two
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);

    const char *shell = getenv("SHELL");
    const char **argv = (const char **)memory_alloc(words->count + 2, sizeof *argv);
    argv[0] = shell && *shell ? shell : "/bin/sh";
    for (size_t i = 0; i < words->count; i++)
        argv[i] = words->items[i];
    execvp(argv[0], (char **)argv);

    int cause = errno;
    Error error;
    Report report = {.coloured = stream_takes_colour(stderr)};
    error_set(&error, STATUS_INVALID, NOWHERE, "cannot run '%s': %s%s", argv[0], strerror(cause),
              cause != ENOENT        ? ""
              : strchr(argv[0], ' ') ? "; give a line of shell as: sh -c 'LINE'"
              : access(argv[0], F_OK) == 0 && !strchr(argv[0], '/') ? "; write ./ before it"
                                                                    : "");
    report_error(&report, &error);
    report_to_stderr(&report);
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int serve_until_end(Server *server, int signals, pid_t command)
{
    int ending = 0;
    while (waitpid(command, &ending, WNOHANG) == 0) {
        server_run(server, signals);
        struct signalfd_siginfo caught;
        if (read(signals, &caught, sizeof caught) != sizeof caught || caught.ssi_signo == SIGCHLD)
            continue;
        // What a terminal sends, the command has had already.
        if (caught.ssi_code != SI_KERNEL || caught.ssi_signo == SIGHUP)
            kill(command, (int)caught.ssi_signo);
        // The workers are beyond the terminal's reach, and a stopped server could pass nothing on.
        if (caught.ssi_signo == SIGTSTP) {
            server_signal_workers(server, SIGSTOP);
            raise(SIGSTOP);
            server_signal_workers(server, SIGCONT);
        }
    }
    return ending;
}

bool warm_run(const Strings *words, DeviceChoice device, int *ending, Error *error)
{
    sigset_t caught;
    sigset_t before;
    sigemptyset(&caught);
    sigaddset(&caught, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++)
        sigaddset(&caught, PASSED_ON[i]);
    sigprocmask(SIG_BLOCK, &caught, &before);
    int signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        return UNAVAILABLE(error, NOWHERE, "cannot watch for signals: %s", strerror(errno));
    Server *server = server_start(device, error);
    pid_t self = getpid();
    pid_t command = server ? fork() : -1;
    if (command == 0)
        become_command(words, &before, self);
    if (command > 0)
        *ending = serve_until_end(server, signals, command);
    else if (server)
        error_set(error, STATUS_UNAVAILABLE, NOWHERE, "cannot start a process: %s",
                  strerror(errno));
    if (server)
        server_stop(server);
    close(signals);
    return command > 0;
}
