#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/quota.h"

enum { MOST_WORKERS = 256, STACK_SIZE = 4 << 20 };

static unsigned worker_limit = MOST_WORKERS;

typedef struct ParallelLoop {
    ParallelTask task;
    void *context;
    uint64_t count;
    atomic_uint_fast64_t next;
    atomic_bool failed;
} ParallelLoop;

typedef struct LoopThread {
    ParallelLoop *job;
    unsigned index;
    pthread_t thread;
    uint64_t failed_item;
    Error error;
} LoopThread;

static unsigned usable_cores;

// A container sees every core of its host, however few it is granted.
static void count_cores(void)
{
    unsigned granted = quota_cores("/sys/fs/cgroup");
    cpu_set_t cores;
    unsigned count =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
    usable_cores = granted ? MIN_OF(count, granted) : count;
}

unsigned parallel_cores(void)
{
    static pthread_once_t counted = PTHREAD_ONCE_INIT;
    pthread_once(&counted, count_cores);
    const char *setting = getenv("PTXRUN_THREADS");
    long count = setting ? strtol(setting, NULL, 10) : 0;
    if (count < 1)
        count = usable_cores;
    return (unsigned)MIN_OF(count, MOST_WORKERS);
}

unsigned parallel_workers(void)
{
    unsigned cores = parallel_cores();
    return MIN_OF(cores, worker_limit);
}

void parallel_limit_workers(unsigned most)
{
    worker_limit = MIN_OF(MAX_OF(most, 1), MOST_WORKERS);
}

static void *work(void *argument)
{
    LoopThread *worker = argument;
    ParallelLoop *job = worker->job;
    while (!atomic_load(&job->failed)) {
        uint64_t item = atomic_fetch_add(&job->next, 1);
        if (item >= job->count)
            break;
        if (!job->task(job->context, worker->index, item, &worker->error)) {
            worker->failed_item = item;
            atomic_store(&job->failed, true);
        }
    }
    return NULL;
}

// Returns how many workers there are. Where threads run short, fewer share the items.
static unsigned start_threads(LoopThread *team, unsigned wanted)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    unsigned started = 1;
    while (started < wanted &&
           pthread_create(&team[started].thread, &attributes, work, &team[started]) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    return started;
}

bool parallel_for(uint64_t count, unsigned workers, ParallelTask task, void *context, Error *error)
{
    if (count <= 1 || workers <= 1) {
        for (uint64_t item = 0; item < count; item++) {
            if (!task(context, 0, item, error))
                return false;
        }
        return true;
    }

    ParallelLoop job = {.task = task, .context = context, .count = count};
    workers = (unsigned)MIN_OF(workers, count);
    LoopThread *team = memory_alloc(workers, sizeof *team);
    for (unsigned i = 0; i < workers; i++) {
        team[i].job = &job;
        team[i].index = i;
        team[i].failed_item = UINT64_MAX;
    }
    workers = start_threads(team, workers);
    work(&team[0]);

    const LoopThread *first = &team[0];
    for (unsigned i = 1; i < workers; i++) {
        pthread_join(team[i].thread, NULL);
        if (team[i].failed_item < first->failed_item)
            first = &team[i];
    }
    bool ok = first->failed_item == UINT64_MAX;
    if (!ok)
        *error = first->error;
    free(team);
    return ok;
}
