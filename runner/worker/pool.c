// Each worker has a slot, which goes round these states:
//
//     EMPTY -> STARTING -> IDLE <-> BUSY
//       ^                   |        |
//       +----- LEAVING <----+--------+
//
// A worker keeps the time limits of its jobs itself (backstop.h), so the pool only waits for
// messages. One that cannot open its device is RETIRED, and gets no successor.
#include "worker/pool.h"

#include <assert.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parallel.h"
#include "worker/backstop.h"
#include "worker/lease.h"
#include "worker/perform.h"

enum { MOST_WORKERS = 256, POLL_MILLISECONDS = 200 };
// In seconds. Many GPUs that are not kept initialised take long to come up.
static const double STARTUP_LIMIT = 120;
static const double LEAVING_LIMIT = 2;

static const JobQueue NO_JOBS;

typedef enum SlotState {
    SLOT_EMPTY,
    SLOT_STARTING,
    SLOT_IDLE,
    SLOT_BUSY,
    SLOT_LEAVING,
    SLOT_RETIRED,
} SlotState;

typedef LIST(size_t) JobNumbers;

typedef struct PoolSlot {
    SlotState state;
    Worker worker;
    const Spec *spec; // the one that the worker holds
    JobNumbers jobs;  // that it has not answered yet
    double since;     // when it got them, or was told to leave
} PoolSlot;

struct Pool {
    Arena arena;
    PoolOptions options;
    PoolSlot slots[MOST_WORKERS];
    unsigned size;       // 1 until a worker has counted the GPUs, if it depends on that
    Workbench workbench; // for `in_process`
    bool has_device;
    DeviceInfo device;
    Error startup_error;
    size_t jobs_expected; // as pool_device was told

    // The rest is for the queue at hand.
    const JobQueue *queue;
    size_t next_job;
    JobNumbers returned; // jobs whose worker ended over another one, the first last
    size_t group;
    bool is_stopping;
};

static unsigned worker_count(const PoolOptions *options, unsigned gpus)
{
    return MIN_OF(options->workers ? options->workers
                  : gpus           ? gpus
                                   : parallel_workers(),
                  MOST_WORKERS);
}

Pool *pool_create(const PoolOptions *options)
{
    Pool *pool = memory_alloc(1, sizeof *pool);
    pool->options = *options;
    pool->size =
        options->workers || options->device.kind == DEVICE_CPU ? worker_count(options, 0) : 1;
    return pool;
}

static bool has_process(const PoolSlot *slot)
{
    return slot->state != SLOT_EMPTY && slot->state != SLOT_RETIRED;
}

static size_t jobs_waiting(const Pool *pool)
{
    return pool->is_stopping ? 0 : pool->queue->count - pool->next_job + pool->returned.count;
}

static Job describe_job(const Pool *pool, const PoolSlot *slot, size_t number, bool opens_device)
{
    Job job = {.kind = JOB_OPEN_DEVICE, .run.timeout = opens_device ? STARTUP_LIMIT : 0};
    if (!opens_device)
        pool->queue->describe(pool->queue->context, number, &job);
    unsigned busy = (unsigned)MAX_OF(MIN_OF(pool->size, pool->queue->count), 1);
    job.number = number;
    job.device = pool->options.device;
    job.worker = (unsigned)(slot - pool->slots);
    job.threads = (parallel_workers() + busy - 1) / busy;
    return job;
}

// If the worker has died, the next poll finds that out.
static void send_jobs(PoolSlot *slot, Jobs jobs)
{
    assert(jobs.count > 0);
    Wire wire = {0};
    const Spec *spec = jobs.items[0].spec;
    if (spec && spec != slot->spec) {
        const char *path = string_equals(spec->path, "<stdin>") ? "-" : spec->path;
        wire_string(&wire, &path);
        wire_text(&wire, &(Text){.bytes = (char *)spec->text, .length = strlen(spec->text)});
        message_send(slot->worker.socket, MESSAGE_SPEC, &wire);
        slot->spec = spec;
    }
    WIRE_EACH (&wire, job, jobs) {
        assert(job->spec == spec);
        wire_job(&wire, job);
    }
    message_send(slot->worker.socket, MESSAGE_JOBS, &wire);
}

static Jobs take_jobs(Pool *pool, PoolSlot *slot, Arena *arena)
{
    Jobs jobs = {0};
    while (jobs.count < pool->group && jobs_waiting(pool) > 0) {
        size_t number =
            pool->returned.count ? pool->returned.items[--pool->returned.count] : pool->next_job++;
        *LIST_ADD(&pool->arena, &slot->jobs) = number;
        *LIST_ADD(arena, &jobs) = describe_job(pool, slot, number, false);
    }
    slot->state = SLOT_BUSY;
    slot->since = clock_now();
    return jobs;
}

static void give_jobs(Pool *pool, PoolSlot *slot)
{
    if (slot->state != SLOT_IDLE || jobs_waiting(pool) == 0)
        return;
    Arena arena = {0};
    send_jobs(slot, take_jobs(pool, slot, &arena));
    arena_free(&arena);
}

static void return_jobs(Pool *pool, PoolSlot *slot)
{
    while (slot->jobs.count > 0)
        *LIST_ADD(&pool->arena, &pool->returned) = slot->jobs.items[--slot->jobs.count];
}

static void start_worker(Pool *pool, PoolSlot *slot)
{
    slot->spec = NULL;
    bool started = (!pool->options.is_cold && lease_worker(&slot->worker)) ||
                   worker_spawn(&slot->worker, WORKER_NAME, environ, &pool->startup_error);
    slot->state = started ? SLOT_STARTING : SLOT_RETIRED;
    Job job = describe_job(pool, slot, 0, true);
    if (started)
        send_jobs(slot, (Jobs){&job, 1, 1});
}

// The worker ends when it finds its socket shut. SIGTERM makes one that is at work say where it
// was, and leave no unfinished file.
static void dismiss(PoolSlot *slot)
{
    if (!has_process(slot) || slot->state == SLOT_LEAVING)
        return;
    if (slot->jobs.count > 0 || (slot->state == SLOT_STARTING && slot->worker.process))
        worker_signal(&slot->worker, SIGTERM);
    shutdown(slot->worker.socket, SHUT_WR);
    slot->state = SLOT_LEAVING;
    slot->since = clock_now();
}

static void stop_all(Pool *pool)
{
    pool->is_stopping = true;
    for (PoolSlot *slot = pool->slots; slot < pool->slots + pool->size; slot++)
        dismiss(slot);
}

static void take_opened_device(Pool *pool, PoolSlot *slot, const JobResult *result)
{
    const Result *run = &result->run;
    if (run->status != STATUS_PASS) {
        pool->startup_error = run->error;
        if (run->status == STATUS_TIMEOUT)
            error_set(&pool->startup_error, STATUS_UNAVAILABLE, NOWHERE,
                      "the driver did not start within %g s", STARTUP_LIMIT);
        if (!pool->options.in_process)
            worker_wait(&slot->worker);
        slot->state = SLOT_RETIRED;
        return;
    }
    slot->state = SLOT_IDLE;
    if (pool->has_device)
        return;
    pool->has_device = true;
    pool->device = run->device;
    pool->size = worker_count(&pool->options, result->gpu_count);
    for (size_t i = 0; i < run->notes.list.count; i++) {
        const Note *note = &run->notes.list.items[i];
        notes_add(pool->options.notes, note->level, note->where, "%s", note->message);
    }
}

static void take_result(Pool *pool, PoolSlot *slot, JobResult *result)
{
    if (slot->state == SLOT_STARTING) {
        take_opened_device(pool, slot, result);
        return;
    }
    if (slot->jobs.count == 0)
        return; // from a worker that was dismissed while it started
    assert(pool->queue->finished);
    if (result->is_interim) {
        pool->queue->finished(pool->queue->context, result);
        return;
    }
    size_t others = 0;
    for (size_t i = 0; i < slot->jobs.count; i++) {
        if (slot->jobs.items[i] != result->number)
            slot->jobs.items[others++] = slot->jobs.items[i];
    }
    assert(others + 1 == slot->jobs.count);
    slot->jobs.count = others;
    if (result->ends_worker)
        return_jobs(pool, slot);
    if (slot->state == SLOT_BUSY && slot->jobs.count == 0)
        slot->state = SLOT_IDLE;
    // The worker goes on while its result is looked at.
    if (!pool->options.in_process && result->ends_worker)
        dismiss(slot);
    else if (!pool->options.in_process)
        give_jobs(pool, slot);
    if (!pool->queue->finished(pool->queue->context, result))
        pool->is_stopping = true;
}

static void describe_end(int status, Error *error)
{
    error_set(error, STATUS_UNAVAILABLE, NOWHERE, "the worker process ");
    if (status == LEASE_CUT)
        error_append(error, "was lost, as `ptxrun warm` has ended");
    else if (!WIFSIGNALED(status))
        error_append(error, "ended with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGKILL)
        error_append(error, "was killed, perhaps because the machine ran out of memory");
    else
        error_append(error, "crashed: %s", strsignal(WTERMSIG(status)));
}

// The worker has closed its socket.
static void bury(Pool *pool, PoolSlot *slot)
{
    Error error;
    SlotState was = slot->state;
    int ending = worker_wait(&slot->worker);
    describe_end(ending, &error);
    slot->state = SLOT_EMPTY;
    if (ending == LEASE_REFUSED) {
        pool->options.is_cold = true;
    } else if (was == SLOT_STARTING) {
        slot->state = SLOT_RETIRED;
        pool->startup_error = error;
    } else if (was == SLOT_BUSY && slot->jobs.count == 1) {
        Job job = describe_job(pool, slot, slot->jobs.items[0], false);
        JobResult result = {.number = job.number, .run.seconds = clock_now() - slot->since};
        job_fail(&job, &error, &result);
        take_result(pool, slot, &result);
        result_free(&result.run);
    } else if (was == SLOT_BUSY) {
        pool->group = 1; // to find out which of them it was
    }
    return_jobs(pool, slot);
}

static void read_message(Pool *pool, PoolSlot *slot)
{
    JobResult result = {0};
    Wire wire = {.arena = &result.run.arena};
    MessageKind kind = MESSAGE_RESULT;
    double progress = 0;
    if (!message_receive(slot->worker.socket, &kind, &wire)) {
        bury(pool, slot);
    } else if (kind == MESSAGE_PROGRESS) {
        WIRE(&wire, progress);
        assert(pool->queue->advanced);
        pool->queue->advanced(pool->queue->context, progress);
    } else {
        wire_job_result(&wire, &result);
        take_result(pool, slot, &result);
    }
    text_free(&wire.bytes);
    result_free(&result.run);
}

static void wait_for_messages(Pool *pool)
{
    unsigned size = pool->size;
    struct pollfd watched[MOST_WORKERS];
    for (unsigned i = 0; i < size; i++) {
        const PoolSlot *slot = &pool->slots[i];
        watched[i] = (struct pollfd){has_process(slot) ? slot->worker.socket : -1, POLLIN, 0};
    }
    // By the time before the poll, so that a message which came meanwhile is never overlooked.
    double now = clock_now();
    poll(watched, size, POLL_MILLISECONDS);
    for (unsigned i = 0; i < size; i++) {
        PoolSlot *slot = &pool->slots[i];
        if (watched[i].revents)
            read_message(pool, slot);
        else if (slot->state == SLOT_LEAVING && now - slot->since > LEAVING_LIMIT)
            worker_signal(&slot->worker, SIGKILL);
    }
}

// Hands out jobs, and starts workers for the rest. Tells whether there is anything to wait for.
static bool staff(Pool *pool)
{
    // Looking at a deadline also tells the backstop that this process is winding up.
    if (pool->is_stopping || deadline_passed((Deadline){0}))
        stop_all(pool);
    size_t coming = 0;
    bool is_at_work = false;
    for (PoolSlot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
        give_jobs(pool, slot);
        coming += slot->state == SLOT_STARTING;
        is_at_work |= slot->jobs.count > 0 || slot->state == SLOT_LEAVING;
    }
    size_t wanted = pool->has_device || pool->is_stopping
                        ? jobs_waiting(pool)
                        : MAX_OF(jobs_waiting(pool), MAX_OF(pool->jobs_expected, 1));
    for (PoolSlot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
        if (slot->state == SLOT_EMPTY && coming < wanted) {
            start_worker(pool, slot);
            coming += slot->state == SLOT_STARTING;
        }
    }
    return is_at_work || (wanted > 0 && coming > 0);
}

static void finish_in_process(void *context, JobResult *result)
{
    Pool *pool = context;
    take_result(pool, pool->slots, result);
}

static void advance_in_process(void *context, double jobs)
{
    const JobQueue *queue = ((Pool *)context)->queue;
    queue->advanced(queue->context, jobs);
}

static void run_in_process(Pool *pool)
{
    PoolSlot *slot = pool->slots;
    JobListener listener = {pool, NULL, advance_in_process, finish_in_process};
    if (slot->state == SLOT_EMPTY) {
        Job job = describe_job(pool, slot, 0, true);
        pool->workbench = workbench_create();
        slot->state = SLOT_STARTING;
        jobs_perform(&(Jobs){&job, 1, 1}, &pool->workbench, &listener);
    }
    while (slot->state == SLOT_IDLE && jobs_waiting(pool) > 0) {
        Arena arena = {0};
        Jobs jobs = take_jobs(pool, slot, &arena);
        if (!jobs_perform(&jobs, &pool->workbench, &listener)) {
            slot->state = SLOT_RETIRED;
            error_set(&pool->startup_error, STATUS_FAIL, NOWHERE,
                      "a combination faulted or overran, and --profile cannot go on after that; "
                      "run without it to see which");
        }
        pool->is_stopping |= interrupt_signal() != 0;
        arena_free(&arena);
    }
}

void pool_start(Pool *pool)
{
    assert(!pool->options.in_process && pool->slots->state == SLOT_EMPTY);
    pool->queue = &NO_JOBS;
    start_worker(pool, pool->slots);
}

bool pool_run(Pool *pool, const JobQueue *queue, Error *error)
{
    pool->queue = queue;
    pool->next_job = pool->returned.count = 0;
    pool->group = MAX_OF(queue->group, 1);
    pool->is_stopping = false;
    if (pool->options.in_process)
        run_in_process(pool);
    while (!pool->options.in_process && staff(pool))
        wait_for_messages(pool);

    if (jobs_waiting(pool) > 0 || (!pool->has_device && !pool->is_stopping)) {
        *error = pool->startup_error;
        return false;
    }
    for (unsigned i = 0; i < pool->size && !pool->options.in_process; i++) {
        if (pool->slots[i].state == SLOT_RETIRED)
            notes_add(pool->options.notes, NOTE_WARNING, NOWHERE,
                      "a worker could not start, so the others did its share: %s",
                      pool->startup_error.message);
    }
    return true;
}

const DeviceInfo *pool_device(Pool *pool, size_t jobs, Error *error)
{
    pool->jobs_expected = jobs;
    if (pool_run(pool, &NO_JOBS, error) && !pool->has_device)
        error_set(error, STATUS_FAIL, NOWHERE, "interrupted while opening the device");
    return pool->has_device ? &pool->device : NULL;
}

void pool_free(Pool *pool)
{
    if (pool->workbench.backends) {
        workbench_free(&pool->workbench);
    } else {
        pool->queue = &NO_JOBS;
        pool->is_stopping = true;
        while (staff(pool))
            wait_for_messages(pool);
    }
    arena_free(&pool->arena);
    free(pool);
}
