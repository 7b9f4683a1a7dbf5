#include "commands/warm/resident.h"

#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "worker/backstop.h"
#include "worker/serve.h"
#include "worker/surroundings.h"
#include "worker/turns.h"

typedef struct Resident {
    int server;
    int turns;
    Workbench workbench;
    CommandRunner run_command;
} Resident;

// As a fresh process has them. Ignoring a signal first drops one that is pending.
static void reset_signals(void (*handler)(int))
{
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCHLD};
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        signal(SIGNALS[i], handler);
}

// In a session of its own, no terminal signals it, or stops it for reading or writing.
static bool detach(Resident *resident)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    reset_signals(SIG_IGN);
    reset_signals(SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return surroundings_reserve(&resident->server);
}

// A device that does not open is tried again, and reported, by the first run that needs it.
static bool open_device(Resident *resident)
{
    Arena arena = {0};
    Wire wire = {.arena = &arena};
    MessageKind kind = MESSAGE_SETUP;
    DeviceChoice choice = {0};
    bool ok = message_receive(resident->server, &kind, &wire) &&
              descriptors_receive(resident->server, &resident->turns, 1);
    WIRE(&wire, choice);
    text_free(&wire.bytes);
    if (!ok)
        return false;
    Error error;
    turn_take(resident->turns, false);
    backends_choose(resident->workbench.backends, choice, 0);
    if (!backends_get(resident->workbench.backends, DEVICE_ANY, NULL, &error)) {
        workbench_free(&resident->workbench);
        resident->workbench = workbench_create();
    }
    turn_end(resident->turns);
    return true;
}

// Any failed call of the driver may have spoilt the context, as an ECC error does.
static bool serve_command(Resident *resident, int client, Status *status)
{
    Arena arena = {0};
    Wire wire = {.arena = &arena};
    MessageKind kind = MESSAGE_COMMAND;
    Strings words = {0};
    if (message_receive(client, &kind, &wire)) {
        wire_strings(&wire, &words);
        turn_take(resident->turns, false);
        *status = resident->run_command((char **)words.items, &resident->workbench);
        turn_end(resident->turns);
    }
    text_free(&wire.bytes);
    arena_free(&arena);
    return *status != STATUS_UNAVAILABLE;
}

// Tells whether the process can serve another.
static bool serve_lease(Resident *resident, int client, Status *status)
{
    Surroundings surroundings = {0};
    MessageKind first = MESSAGE_JOBS;
    bool is_fit = surroundings_enter(client, &surroundings);
    *status = is_fit ? STATUS_PASS : STATUS_UNAVAILABLE;
    parallel_limit_workers(UINT_MAX);
    if (is_fit && message_peek(client, &first) && first == MESSAGE_COMMAND) {
        is_fit = serve_command(resident, client, status);
    } else if (is_fit) {
        progress_enable(false);
        interrupts_catch(false);
        is_fit = serve_jobs(client, &resident->workbench, resident->turns);
    }
    program_cache_end_command(resident->workbench.programs);
    surroundings_leave(&surroundings);
    reset_signals(SIG_DFL);
    close(client);
    return is_fit && !interrupt_signal() && backends_are_sound(resident->workbench.backends);
}

Status resident_serve(int server, CommandRunner run_command)
{
    Resident resident = {server, -1, workbench_create(), run_command};
    Status status = STATUS_PASS;
    for (bool is_fit = detach(&resident) && open_device(&resident); is_fit;) {
        int ending = W_EXITCODE((int)status, 0);
        int client = -1;
        is_fit = send(resident.server, &ending, sizeof ending, MSG_NOSIGNAL) == sizeof ending &&
                 descriptors_receive(resident.server, &client, 1) &&
                 serve_lease(&resident, client, &status);
    }
    workbench_free(&resident.workbench);
    return status;
}
