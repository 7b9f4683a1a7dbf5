// The server only matches clients with workers (worker/lease.h has the protocol), and never opens a
// device or reads a spec itself. So no run can take it down.
//
// A lease waits for a free worker that was started with the same library variables. If none comes
// free within a moment, another is started: parallel runs get as many contexts as they would have
// had cold. Those that then stay idle are ended, but for the one used last.
#include "commands/warm/server.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/warm/resident.h"
#include "worker/lease.h"

// In seconds.
static const double WAIT_FOR_FREE_WORKER = 0.02;
static const double IDLE_LIMIT = 10;
static const struct timeval REQUEST_LIMIT = {.tv_sec = 5};

typedef struct Lease Lease;

typedef struct WarmWorker {
    struct WarmWorker *next;
    Worker process;
    Text libraries; // as the request had them
    bool is_ready;  // it has opened its device
    bool is_spent;  // it was signalled or killed, so it gets no further lease
    Lease *lease;
    double idle_since;
} WarmWorker;

struct Lease {
    Lease *next;
    int client;
    int socket; // for the worker; -1 once it has it
    Text libraries;
    WarmWorker *worker;
    double since;
};

struct Server {
    DeviceChoice device;
    int listener;
    int turns;
    WarmWorker *workers;
    Lease *leases; // the oldest first
};

static bool texts_equal(const Text *a, const Text *b)
{
    return a->length == b->length && memcmp(text_string(a), text_string(b), a->length) == 0;
}

// This process's own, with the client's library variables in the place of its own.
static char **worker_environment(const Text *libraries, Arena *arena)
{
    Strings variables = {0};
    wire_strings(&(Wire){*libraries, .arena = arena}, &variables);
    for (char **variable = environ; *variable; variable++) {
        if (!is_library_variable(*variable))
            *LIST_ADD(arena, &variables) = *variable;
    }
    *LIST_ADD(arena, &variables) = NULL;
    return (char **)variables.items;
}

static bool start_worker(Server *server, const Text *libraries, Error *error)
{
    Arena arena = {0};
    Worker process;
    bool started =
        worker_spawn(&process, RESIDENT_NAME, worker_environment(libraries, &arena), error);
    arena_free(&arena);
    if (!started)
        return false;
    WarmWorker *worker = memory_alloc(1, sizeof *worker);
    *worker = (WarmWorker){.next = server->workers, .process = process};
    text_append(&worker->libraries, text_string(libraries), libraries->length);
    server->workers = worker;
    // If it has died, the next poll finds that out.
    Wire setup = {0};
    WIRE(&setup, server->device);
    message_send(process.socket, MESSAGE_SETUP, &setup);
    descriptors_send(process.socket, &server->turns, 1);
    return true;
}

static void end_lease(Server *server, Lease *lease, int ending)
{
    send(lease->client, &ending, sizeof ending, MSG_NOSIGNAL | MSG_DONTWAIT);
    Lease **link = &server->leases;
    for (; *link != lease; link = &(*link)->next)
        assert(*link);
    *link = lease->next;
    if (lease->worker)
        lease->worker->lease = NULL;
    if (lease->socket >= 0)
        close(lease->socket);
    close(lease->client);
    text_free(&lease->libraries);
    free(lease);
}

static void kill_worker(WarmWorker *worker)
{
    worker->is_spent = true;
    worker_signal(&worker->process, SIGKILL);
}

// The oldest lease that waits for such a worker.
static Lease *find_waiting(const Server *server, const Text *libraries)
{
    Lease *lease = server->leases;
    while (lease && (lease->worker || !texts_equal(&lease->libraries, libraries)))
        lease = lease->next;
    return lease;
}

// With `replaces`, the next run need not wait for all of a new worker's start.
static void bury_worker(Server *server, WarmWorker *worker, bool replaces)
{
    WarmWorker **link = &server->workers;
    for (; *link != worker; link = &(*link)->next)
        assert(*link);
    *link = worker->next;
    int ending = worker_wait(&worker->process);
    Lease *refused = worker->is_ready ? NULL : find_waiting(server, &worker->libraries);
    if (worker->lease)
        end_lease(server, worker->lease, ending);
    else if (refused)
        end_lease(server, refused, LEASE_REFUSED);
    Error ignored;
    if (replaces && worker->is_ready && !server->workers)
        start_worker(server, &worker->libraries, &ignored);
    text_free(&worker->libraries);
    free(worker);
}

static void hear_worker(Server *server, WarmWorker *worker)
{
    int ending = 0;
    if (recv(worker->process.socket, &ending, sizeof ending, MSG_WAITALL) != sizeof ending) {
        bury_worker(server, worker, true);
        return;
    }
    if (worker->lease)
        end_lease(server, worker->lease, ending);
    worker->is_ready = true;
    worker->idle_since = clock_now();
    // The signal may still be on its way, and must not hit the next client's run.
    if (worker->is_spent)
        kill_worker(worker);
}

static void hear_client(Server *server, Lease *lease)
{
    unsigned char signal_number = 0;
    if (recv(lease->client, &signal_number, 1, 0) != 1) {
        if (lease->worker)
            kill_worker(lease->worker);
        end_lease(server, lease, LEASE_CUT);
    } else if (lease->worker) {
        lease->worker->is_spent = true;
        worker_signal(&lease->worker->process, signal_number);
    } else if (signal_number != SIGSTOP && signal_number != SIGCONT) {
        end_lease(server, lease, W_EXITCODE(0, signal_number));
    }
}

static void accept_client(Server *server)
{
    int client = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
    if (client < 0)
        return;
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &REQUEST_LIMIT, sizeof REQUEST_LIMIT);
    Wire request = {0};
    MessageKind kind = MESSAGE_LEASE;
    int socket = -1;
    if (!peer_is_own(client) || !message_receive(client, &kind, &request) ||
        !descriptors_receive(client, &socket, 1)) {
        send(client, &(int){LEASE_REFUSED}, sizeof(int), MSG_NOSIGNAL | MSG_DONTWAIT);
        close(client);
        text_free(&request.bytes);
        return;
    }
    Lease **link = &server->leases;
    while (*link)
        link = &(*link)->next;
    *link = memory_alloc(1, sizeof **link);
    **link = (Lease){NULL, client, socket, request.bytes, .since = clock_now()};
}

static bool is_free(const WarmWorker *worker)
{
    return worker->is_ready && !worker->is_spent && !worker->lease;
}

// The one that was used last, so that the others can run out their time. `libraries` may be NULL.
static WarmWorker *find_free(const Server *server, const Text *libraries)
{
    WarmWorker *latest = NULL;
    for (WarmWorker *worker = server->workers; worker; worker = worker->next) {
        if (is_free(worker) && (!libraries || texts_equal(&worker->libraries, libraries)) &&
            (!latest || worker->idle_since > latest->idle_since))
            latest = worker;
    }
    return latest;
}

// Whether this lease, which waits, needs one more worker than are starting for those ahead of it.
static bool needs_new_worker(const Server *server, const Lease *lease)
{
    size_t all = 0;
    size_t starting = 0;
    size_t ahead = 0;
    for (const WarmWorker *worker = server->workers; worker; worker = worker->next) {
        bool suits = texts_equal(&worker->libraries, &lease->libraries);
        all += suits;
        starting += suits && !worker->is_ready;
    }
    for (const Lease *other = server->leases; other != lease; other = other->next)
        ahead += !other->worker && texts_equal(&other->libraries, &lease->libraries);
    return all == 0 || (starting <= ahead && clock_now() - lease->since > WAIT_FOR_FREE_WORKER);
}

// Returns the seconds after which to look again.
static double match(Server *server)
{
    double pause = IDLE_LIMIT;
    for (Lease *lease = server->leases, *next = NULL; lease; lease = next) {
        next = lease->next;
        WarmWorker *worker = lease->worker ? NULL : find_free(server, &lease->libraries);
        Error ignored;
        if (worker && descriptors_send(worker->process.socket, &lease->socket, 1)) {
            close(lease->socket);
            lease->socket = -1;
            lease->worker = worker;
            worker->lease = lease;
        } else if (!lease->worker) {
            pause = WAIT_FOR_FREE_WORKER / 2;
            if (needs_new_worker(server, lease) &&
                !start_worker(server, &lease->libraries, &ignored))
                end_lease(server, lease, LEASE_REFUSED);
        }
    }
    const WarmWorker *kept = find_free(server, NULL);
    for (WarmWorker *worker = server->workers; worker; worker = worker->next) {
        if (worker != kept && is_free(worker) && clock_now() - worker->idle_since > IDLE_LIMIT)
            kill_worker(worker);
    }
    return pause;
}

// Deals with one event, as that may end any of the others. Tells whether it was on `descriptor`.
static bool serve_event(Server *server, int descriptor, double pause, Arena *arena)
{
    LIST(struct pollfd) watched = {0};
    for (const WarmWorker *worker = server->workers; worker; worker = worker->next)
        *LIST_ADD(arena, &watched) = (struct pollfd){worker->process.socket, POLLIN, 0};
    for (const Lease *lease = server->leases; lease; lease = lease->next)
        *LIST_ADD(arena, &watched) = (struct pollfd){lease->client, POLLIN, 0};
    *LIST_ADD(arena, &watched) = (struct pollfd){descriptor, POLLIN, 0};
    *LIST_ADD(arena, &watched) = (struct pollfd){server->listener, POLLIN, 0};
    poll(watched.items, watched.count, (int)(pause * 1000));

    const struct pollfd *event = watched.items;
    for (WarmWorker *worker = server->workers; worker; worker = worker->next) {
        if (event++->revents) {
            hear_worker(server, worker);
            return false;
        }
    }
    for (Lease *lease = server->leases; lease; lease = lease->next) {
        if (event++->revents) {
            hear_client(server, lease);
            return false;
        }
    }
    if (event[1].revents)
        accept_client(server);
    return event[0].revents != 0;
}

void server_run(Server *server, int descriptor)
{
    for (bool is_over = false; !is_over;) {
        Arena arena = {0};
        is_over = serve_event(server, descriptor, match(server), &arena);
        arena_free(&arena);
    }
}

void server_signal_workers(const Server *server, int signal_number)
{
    for (const WarmWorker *worker = server->workers; worker; worker = worker->next)
        worker_signal(&worker->process, signal_number);
}

static bool listen_as(Server *server, const char *name)
{
    struct sockaddr_un address;
    socklen_t size = warm_address(name, &address);
    server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return server->listener >= 0 &&
           bind(server->listener, (struct sockaddr *)&address, size) == 0 &&
           listen(server->listener, SOMAXCONN) == 0 && setenv(WARM_VARIABLE, name, 1) == 0;
}

Server *server_start(DeviceChoice device, Error *error)
{
    Server *server = memory_alloc(1, sizeof *server);
    *server = (Server){device, .listener = -1, .turns = memfd_create("turns", MFD_CLOEXEC)};
    Arena arena = {0};
    Wire own = {0};
    Strings libraries = library_variables(&arena);
    wire_strings(&own, &libraries);
    uint64_t nonce = 0;
    bool ok = (server->turns >= 0 && getrandom(&nonce, sizeof nonce, 0) == sizeof nonce &&
               listen_as(server, arena_printf(&arena, "%016" PRIx64, nonce))) ||
              UNAVAILABLE(error, NOWHERE, "cannot make a socket for the runs: %s", strerror(errno));
    ok = ok && start_worker(server, &own.bytes, error);
    text_free(&own.bytes);
    arena_free(&arena);
    if (ok)
        return server;
    server_stop(server);
    return NULL;
}

void server_stop(Server *server)
{
    close(server->listener);
    for (WarmWorker *worker = server->workers; worker; worker = worker->next)
        kill_worker(worker);
    while (server->leases)
        end_lease(server, server->leases, server->leases->worker ? LEASE_CUT : LEASE_REFUSED);
    while (server->workers)
        bury_worker(server, server->workers, false);
    close(server->turns);
    free(server);
}
