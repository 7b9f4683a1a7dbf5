// Serves the program's processes until it ends, one message at a time, and then replays.
//
// A launch's folder appears as soon as the launch has ended, or has run for a second, so that a
// hang or a kill loses nothing that was taken.
#include "commands/capture/capture.h"

#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "commands/capture/child.h"
#include "commands/capture/intake.h"
#include "commands/capture/replay.h"
#include "inject/channel.h"
#include "worker/backstop.h"

enum { POLL_MILLISECONDS = 250, OWN_DESCRIPTORS = 2, DEFAULT_MAX_WAIT = 10 };

static const uint64_t DEFAULT_MAX_SIZE = 1ULL << 30;
static const uint64_t DEFAULT_MAX_TOTAL = 16ULL << 30;
static const double SECONDS_TO_PUBLISH = 1;

typedef struct CaptureServer {
    Capture *capture;
    Child child;
    Arena arena;
    LIST(Process) processes;
    LIST(struct pollfd) descriptors;
    Text message;
    bool has_ended;
    bool is_told_to_stop; // by a signal after which a replay would not be waited for
} CaptureServer;

static void drop_process(CaptureServer *server, size_t index)
{
    Process *process = &server->processes.items[index];
    if (process->running && process->running->state == CAPTURE_UNFINISHED)
        intake_publish(server->capture, process->running);
    peer_close(&process->peer);
    *process = server->processes.items[--server->processes.count];
}

static bool serve_message(CaptureServer *server, Process *process)
{
    Capture *capture = server->capture;
    const Text *body = &server->message;
    PacketKind kind = PACKET_ANSWER;
    if (!channel_receive(process->peer.socket, &kind, &server->message))
        return false;
    if (kind == PACKET_ATTACHED) {
        capture->processes++;
        if (body->length)
            capture->why_blind = arena_string(&capture->arena, body->bytes);
        return true;
    }
    if (kind == PACKET_OUTCOME && process->running && body->length == sizeof(Settled)) {
        Settled outcome;
        memcpy(&outcome, body->bytes, sizeof outcome);
        intake_outcome(capture, process, outcome);
        return true;
    }
    Arena arena = {0};
    OfferedLaunch launch;
    bool is_offer = kind == PACKET_OFFER && !process->running && offer_parse(body, &arena, &launch);
    if (is_offer)
        intake_offer(capture, process, &launch);
    arena_free(&arena);
    return is_offer;
}

static void read_signals(CaptureServer *server)
{
    struct signalfd_siginfo info;
    while (read(server->child.signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        // The terminal sends Ctrl-C to the program as well.
        if (info.ssi_code != SI_KERNEL)
            kill(server->child.pid, (int)info.ssi_signo);
        server->is_told_to_stop |= info.ssi_signo != SIGINT;
    }
    server->has_ended = waitpid(server->child.pid, &server->capture->wait_status, WNOHANG) != 0;
}

static void stop_program(CaptureServer *server)
{
    server->capture->timed_out = true;
    kill(server->child.pid, SIGKILL);
    for (size_t i = 0; i < server->processes.count; i++) {
        if (server->processes.items[i].peer.pid > 0)
            kill(server->processes.items[i].peer.pid, SIGKILL);
    }
}

static void watch(CaptureServer *server, int descriptor)
{
    *LIST_ADD(&server->arena, &server->descriptors) = (struct pollfd){descriptor, POLLIN, 0};
}

// Returns whether anything happened.
static bool serve_once(CaptureServer *server, int milliseconds)
{
    server->descriptors.count = 0;
    watch(server, server->child.listener);
    watch(server, server->has_ended ? -1 : server->child.signals);
    for (size_t i = 0; i < server->processes.count; i++)
        watch(server, server->processes.items[i].peer.socket);
    const struct pollfd *ready = server->descriptors.items;
    bool is_busy = poll(server->descriptors.items, server->descriptors.count, milliseconds) > 0;

    for (size_t i = server->processes.count; i-- > 0;) {
        Process *process = &server->processes.items[i];
        CaptureRecord *running = process->running;
        if (ready[OWN_DESCRIPTORS + i].revents) {
            if (!serve_message(server, process))
                drop_process(server, i);
        } else if (running && !running->folder && running->state == CAPTURE_UNFINISHED &&
                   clock_now() - running->started > SECONDS_TO_PUBLISH) {
            intake_publish(server->capture, running);
        }
    }
    pid_t pid = 0;
    int connection = ready[0].revents ? child_accept(&server->child, &pid) : -1;
    if (connection >= 0)
        *LIST_ADD(&server->arena, &server->processes) =
            (Process){.peer = {.socket = connection, .pid = pid}};
    if (ready[1].revents)
        read_signals(server);
    return is_busy;
}

static void serve(CaptureServer *server)
{
    Deadline deadline = deadline_after(server->capture->options.timeout);
    while (!server->has_ended) {
        serve_once(server, POLL_MILLISECONDS);
        if (!server->has_ended && !server->capture->timed_out && deadline_passed(deadline))
            stop_program(server);
    }
    // What was sent before the end is still heard. Processes that outlive the program go unwatched.
    deadline = deadline_after(SECONDS_TO_PUBLISH);
    while (serve_once(server, 0) && !deadline_passed(deadline))
        continue;
    while (server->processes.count)
        drop_process(server, 0);
    child_close(&server->child);
    text_free(&server->message);
    arena_free(&server->arena);
}

bool capture_run(const CaptureOptions *given, Capture *capture, Error *error)
{
    CaptureOptions *options = &capture->options;
    *options = *given;
    options->out_dir = options->out_dir ? options->out_dir : "captures";
    options->max_size = options->max_size ? options->max_size : DEFAULT_MAX_SIZE;
    options->max_total = options->max_total ? options->max_total : DEFAULT_MAX_TOTAL;
    options->max_wait = options->max_wait > 0 ? options->max_wait : DEFAULT_MAX_WAIT;
    capture->code.store = &capture->store;

    CaptureServer server = {.capture = capture};
    if ((!options->only_lists &&
         !store_open(&capture->store, options->out_dir, options->max_total, error)) ||
        !child_start(options, &server.child, error))
        return false;
    serve(&server);
    interrupts_catch(true);
    if (!server.is_told_to_stop)
        replay_records(&capture->records, &capture->store, options->device);
    return true;
}

void capture_free(Capture *capture)
{
    for (size_t i = 0; i < capture->records.count; i++)
        arena_free(&capture->records.items[i]->dump.arena);
    code_cache_free(&capture->code);
    store_close(&capture->store);
    arena_free(&capture->arena);
}
