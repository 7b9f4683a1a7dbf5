#include "worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/process.h"
#include "base/progress.h"

unsigned worker_team_size(const Pool *pool, unsigned gpus)
{
    size_t wanted = pool->workers ? pool->workers : gpus ? gpus : parallel_workers();
    return (unsigned)MAX_OF(MIN_OF(MIN_OF(wanted, pool->job_count), MOST_POOL_WORKERS), 1);
}

bool worker_send(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX_OF(count, 0);
    }
    return true;
}

// In one piece, so that the pool wakes once.
static bool send_message(int socket, WorkerMessage message, const void *bytes)
{
    Text whole = {0};
    text_append(&whole, (const char *)&message, sizeof message);
    text_append(&whole, bytes, message.size);
    bool sent = worker_send(socket, whole.bytes, whole.length);
    text_free(&whole);
    return sent && message.can_go_on;
}

static bool receive_job(int socket, size_t *job)
{
    ssize_t count = 0;
    do
        count = recv(socket, job, sizeof *job, MSG_WAITALL);
    while (count < 0 && errno == EINTR);
    return count == sizeof *job;
}

static bool open_device(const Pool *pool, Backends *backends, Notes *notes, int socket)
{
    Error error;
    bool opened = backends_get(backends, DEVICE_ANY, notes, &error) != NULL;
    unsigned team_size = worker_team_size(pool, backends_gpu_count(backends));
    parallel_limit_workers((parallel_workers() + team_size - 1) / team_size);
    return send_message(socket, (WorkerMessage){opened ? 0 : sizeof error, opened, team_size},
                        &error);
}

static bool do_job(const Pool *pool, size_t job, Workbench *bench, int socket)
{
    Text reply = {0};
    bool can_go_on = pool->work(pool->context, job, bench, &reply);
    can_go_on = send_message(socket, (WorkerMessage){reply.length, can_go_on, 0}, reply.bytes);
    text_free(&reply);
    return can_go_on;
}

void worker_main(const Pool *pool, unsigned number, bool first, int socket)
{
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
    progress_enable(false);

    Workbench bench = {backends_create(pool->device), program_cache_create()};
    backends_spread(bench.backends, number);
    bool going = open_device(pool, bench.backends, first ? pool->notes : NULL, socket);
    for (size_t job = 0; going && receive_job(socket, &job);)
        going = do_job(pool, job, &bench, socket);
    backends_free(bench.backends);
    program_cache_free(bench.programs);
    process_exit(STATUS_PASS);
}
