#include "worker/pool.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/worker.h"

// How long a job may overrun, and a worker may take to end, before it is killed.
static const double GRACE_SECONDS = 1;
// Many GPUs that are not kept initialised take long to come up.
static const double STARTUP_SECONDS = 120;

enum { READ_STEP = 64 << 10, LONGEST_POLL_MS = 60000 };

typedef enum SlotState {
    SLOT_EMPTY,
    SLOT_STARTING,
    SLOT_BUSY,
    SLOT_LEAVING, // nothing is left for it, or it can do no more
    SLOT_RETIRED, // its worker could not start, and gets no successor
} SlotState;

// The place of one worker and its successors.
typedef struct Slot {
    SlotState state;
    pid_t process;
    int socket;
    Text inbox;
    size_t job;
    Deadline deadline; // without the grace
} Slot;

typedef struct Team {
    const Pool *pool;
    Slot slots[MOST_POOL_WORKERS];
    unsigned size;
    size_t next_job;
    bool has_started;
    bool stopping;
    int signals; // a signalfd
    int stop_signal;
    sigset_t old_mask;
    Error *startup_error;
} Team;

static bool has_process(const Slot *slot)
{
    return slot->state != SLOT_EMPTY && slot->state != SLOT_RETIRED;
}

static bool has_jobs(const Team *team)
{
    return !team->stopping && team->next_job < team->pool->job_count;
}

static _Noreturn void become_worker(Team *team, Slot *slot, pid_t parent, int socket)
{
    // Not even a SIGKILL of the parent leaves a worker behind.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(STATUS_UNAVAILABLE);
    // A terminal sends these to the whole group, but it is the parent that decides.
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &team->old_mask, NULL);
    close(team->signals);
    for (unsigned i = 0; i < team->size; i++) {
        if (has_process(&team->slots[i]))
            close(team->slots[i].socket);
    }
    worker_main(team->pool, (unsigned)(slot - team->slots), !team->has_started, socket);
}

static void start_worker(Team *team, Slot *slot)
{
    int ends[2] = {-1, -1};
    pid_t parent = getpid();
    fflush(stdout);
    pid_t process = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (process == 0) {
        close(ends[0]);
        become_worker(team, slot, parent, ends[1]);
    }
    if (process < 0) {
        error_set(team->startup_error, STATUS_UNAVAILABLE, NOWHERE,
                  "cannot start a worker process: %s", strerror(errno));
        close(ends[0]);
        slot->state = SLOT_RETIRED;
    } else {
        *slot =
            (Slot){SLOT_STARTING, process, ends[0], .deadline = deadline_after(STARTUP_SECONDS)};
        team->has_started = true;
    }
    close(ends[1]);
}

// The worker ends when it finds its socket shut.
static void dismiss(Slot *slot)
{
    shutdown(slot->socket, SHUT_WR);
    slot->state = SLOT_LEAVING;
    slot->deadline = deadline_after(GRACE_SECONDS);
}

static void give_job(Team *team, Slot *slot)
{
    if (!has_jobs(team)) {
        dismiss(slot);
        return;
    }
    const Pool *pool = team->pool;
    slot->state = SLOT_BUSY;
    slot->job = team->next_job++;
    slot->deadline = deadline_after(pool->time_limit(pool->context, slot->job));
    // If the worker has died, the next poll finds that out.
    worker_send(slot->socket, &slot->job, sizeof slot->job);
}

// SIGTERM comes before SIGKILL, so that the worker leaves no unfinished file.
static void terminate(Slot *slot)
{
    kill(slot->process, SIGTERM);
    dismiss(slot);
}

static void stop_all(Team *team)
{
    team->stopping = true;
    for (Slot *slot = team->slots; slot < team->slots + team->size; slot++) {
        if (has_process(slot))
            terminate(slot);
    }
}

static void finish_job(Team *team, const Slot *was, const Text *reply, const Error *error)
{
    JobOutcome outcome = {reply, error, clock_now() - was->deadline.start};
    if (!team->pool->finished(team->pool->context, was->job, &outcome))
        stop_all(team);
}

// Returns the wait status.
static int bury(Slot *slot, SlotState state)
{
    int status = 0;
    kill(slot->process, SIGKILL);
    while (waitpid(slot->process, &status, 0) < 0 && errno == EINTR)
        continue;
    close(slot->socket);
    text_free(&slot->inbox);
    slot->state = state;
    return status;
}

static void describe_end(int status, Error *error)
{
    error_set(error, STATUS_UNAVAILABLE, NOWHERE, "the worker process ");
    if (!WIFSIGNALED(status))
        error_append(error, "ended with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGKILL)
        error_append(error, "was killed, perhaps because the machine ran out of memory");
    else
        error_append(error, "crashed: %s", strsignal(WTERMSIG(status)));
}

// The worker has closed its socket.
static void lose_worker(Team *team, Slot *slot)
{
    Slot was = *slot;
    Error error;
    describe_end(bury(slot, was.state == SLOT_STARTING ? SLOT_RETIRED : SLOT_EMPTY), &error);
    if (was.state == SLOT_STARTING)
        *team->startup_error = error;
    else if (was.state == SLOT_BUSY)
        finish_job(team, &was, NULL, &error);
}

// The worker has stayed silent too long.
static void give_up_on(Team *team, Slot *slot)
{
    Slot was = *slot;
    if (was.state == SLOT_BUSY) {
        Error error;
        deadline_check(was.deadline, "waiting for a file, a pipe or the driver", &error);
        terminate(slot);
        finish_job(team, &was, NULL, &error);
    } else if (was.state == SLOT_STARTING) {
        error_set(team->startup_error, STATUS_UNAVAILABLE, NOWHERE,
                  "the driver did not start within %g s", STARTUP_SECONDS);
        bury(slot, SLOT_RETIRED);
    } else {
        bury(slot, SLOT_EMPTY);
    }
}

static void take_message(Team *team, Slot *slot, WorkerMessage message)
{
    Slot was = *slot;
    slot->inbox = (Text){0};
    Text reply = {.bytes = was.inbox.bytes + sizeof message, .length = message.size};
    // The worker goes on while its reply is looked at.
    if (message.can_go_on)
        give_job(team, slot);
    else
        dismiss(slot);

    if (was.state == SLOT_BUSY) {
        finish_job(team, &was, &reply, NULL);
    } else if (message.can_go_on) {
        team->size = MAX_OF(team->size, message.team_size);
    } else {
        memcpy(team->startup_error, reply.bytes, sizeof(Error));
        bury(slot, SLOT_RETIRED);
    }
    text_free(&was.inbox);
}

static void read_from(Team *team, Slot *slot)
{
    char bytes[READ_STEP];
    ssize_t count = read(slot->socket, bytes, sizeof bytes);
    if (count == 0 || (count < 0 && errno != EINTR))
        lose_worker(team, slot);
    if (count <= 0 || slot->state == SLOT_LEAVING)
        return;
    text_append(&slot->inbox, bytes, (size_t)count);
    WorkerMessage message;
    if (slot->inbox.length < sizeof message)
        return;
    memcpy(&message, slot->inbox.bytes, sizeof message);
    if (slot->inbox.length - sizeof message >= message.size)
        take_message(team, slot, message);
}

static double seconds_left(const Slot *slot, double now)
{
    if (!has_process(slot) || slot->deadline.seconds <= 0)
        return LONGEST_POLL_MS;
    return slot->deadline.start + slot->deadline.seconds + GRACE_SECONDS - now;
}

static void wait_for_news(Team *team)
{
    unsigned size = team->size;
    struct pollfd watched[MOST_POOL_WORKERS + 1];
    double now = clock_now();
    double wait_ms = LONGEST_POLL_MS;
    for (unsigned i = 0; i < size; i++) {
        const Slot *slot = &team->slots[i];
        watched[i] = (struct pollfd){has_process(slot) ? slot->socket : -1, POLLIN, 0};
        wait_ms = MIN_OF(wait_ms, seconds_left(slot, now) * 1000 + 1);
    }
    watched[size] = (struct pollfd){team->signals, POLLIN, 0};
    if (poll(watched, size + 1, (int)MAX_OF(wait_ms, 0)) < 0)
        return;

    struct signalfd_siginfo caught;
    if (watched[size].revents && read(team->signals, &caught, sizeof caught) > 0) {
        team->stop_signal = (int)caught.ssi_signo;
        stop_all(team);
    }
    // By the time before the poll, so that a reply which came meanwhile is never overlooked.
    for (unsigned i = 0; i < size; i++) {
        if (watched[i].revents)
            read_from(team, &team->slots[i]);
        else if (seconds_left(&team->slots[i], now) < 0)
            give_up_on(team, &team->slots[i]);
    }
}

// Starts workers while there are jobs for them, and tells whether any worker lives.
static bool staff(Team *team)
{
    bool any = false;
    for (Slot *slot = team->slots; slot < team->slots + team->size; slot++) {
        if (slot->state == SLOT_EMPTY && has_jobs(team))
            start_worker(team, slot);
        any |= has_process(slot);
    }
    return any;
}

static int catch_signals(sigset_t *old_mask)
{
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // not under nohup
        sigaddset(&caught, SIGHUP);
    signal(SIGCHLD, SIG_DFL); // if it came ignored, waitpid would learn nothing
    sigprocmask(SIG_BLOCK, &caught, old_mask);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool pool_run(const Pool *pool, int *stop_signal, Error *error)
{
    // Only a worker can count the GPUs, so the first one may have to say how many follow.
    bool size_is_known = pool->workers || pool->device.kind == DEVICE_CPU;
    Team team = {.pool = pool, .startup_error = error};
    team.size = size_is_known ? worker_team_size(pool, 0) : 1;
    team.signals = catch_signals(&team.old_mask);
    while (staff(&team))
        wait_for_news(&team);
    close(team.signals);
    sigprocmask(SIG_SETMASK, &team.old_mask, NULL);
    *stop_signal = team.stop_signal;
    for (unsigned i = 0; !has_jobs(&team) && i < team.size; i++) {
        if (team.slots[i].state == SLOT_RETIRED)
            notes_add(pool->notes, NOTE_WARNING, NOWHERE,
                      "a worker could not start, so the others did its share: %s", error->message);
    }
    return !has_jobs(&team);
}
