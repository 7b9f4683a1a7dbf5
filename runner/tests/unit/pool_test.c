// The pool's workers are this program again, in which each job does what a letter says.
#include "tests/unit/support.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/pool.h"
#include "worker/worker.h"

enum { MOST_JOBS = 16, LONG_TEXT = 3 << 20 };

// The letters are (o)k, (l)ong text, (s)pend the worker, (c)rash, (e)xit, and (q)uit from
// `finished`.
typedef struct Script {
    const char *jobs;
    int times_finished[MOST_JOBS];
    uint64_t worker[MOST_JOBS];
    size_t printed[MOST_JOBS];
    Status status[MOST_JOBS];
} Script;

static bool act(int socket, const Job *job)
{
    char action = (char)(job->kind == JOB_RUN ? job->run.out_dir[job->number] : 'o');
    if (action == 'c')
        raise(SIGKILL);
    if (action == 'e')
        _exit(0);
    JobResult result = {
        job->number, {.launches = (uint64_t)getpid()}, .ends_worker = action == 's'};
    if (job->device.kind == DEVICE_GPU)
        result.run.status = result.run.error.status = STATUS_UNAVAILABLE;
    result.ends_worker |= result.run.status != STATUS_PASS;
    while (action == 'l' && result.run.printed.length < LONG_TEXT)
        text_add_char(&result.run.printed, 'x');
    Wire wire = {0};
    wire_job_result(&wire, &result);
    result_free(&result.run);
    return message_send(socket, MESSAGE_RESULT, &wire) && !result.ends_worker;
}

static _Noreturn void be_worker(int socket)
{
    Arena arena = {0};
    for (;;) {
        Wire wire = {.arena = &arena};
        MessageKind kind = MESSAGE_JOBS;
        Jobs jobs = {0};
        if (!message_receive(socket, &kind, &wire))
            _exit(0);
        WIRE_EACH (&wire, job, jobs) {
            wire_job(&wire, job);
            if (!act(socket, job))
                _exit(0);
        }
        text_free(&wire.bytes);
    }
}

static void describe(void *script, size_t number, Job *job)
{
    (void)number;
    *job = (Job){.kind = JOB_RUN, .run.out_dir = ((Script *)script)->jobs};
}

static bool finished(void *context, JobResult *result)
{
    Script *script = context;
    size_t job = result->number;
    script->times_finished[job]++;
    script->worker[job] = result->run.launches;
    script->printed[job] = result->run.printed.length;
    script->status[job] = result->run.status;
    return script->jobs[job] != 'q';
}

static Script run_script(const char *jobs, unsigned workers, size_t group, DeviceNeed device)
{
    Script script = {.jobs = jobs};
    Pool *pool =
        pool_create(&(PoolOptions){.workers = workers, .device = {device, -1}, .is_cold = true});
    JobQueue queue = {strlen(jobs), &script, describe, finished, .group = group};
    Error error;
    assert_int_equal(pool_run(pool, &queue, &error), device == DEVICE_CPU);
    pool_free(pool);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
    return script;
}

TEST(keeps_a_worker_until_it_is_spent)
{
    for (size_t group = 1; group <= 5; group += 4) {
        Script script = run_script("olsoo", 1, group, DEVICE_CPU);
        assert_int_not_equal(script.worker[0], getpid());
        assert_int_equal(script.worker[0], script.worker[2]);
        assert_int_not_equal(script.worker[2], script.worker[3]);
        assert_int_equal(script.worker[3], script.worker[4]);
        assert_int_equal(script.printed[1], LONG_TEXT);
    }
}

TEST(a_lost_worker_costs_one_job)
{
    static const char JOBS[] = "ocoeccooc";
    static const unsigned WORKERS_AND_GROUP[][2] = {{1, 1}, {4, 1}, {1, 4}};
    for (size_t i = 0; i < COUNT_OF(WORKERS_AND_GROUP); i++) {
        const unsigned *sizes = WORKERS_AND_GROUP[i];
        Script script = run_script(JOBS, sizes[0], sizes[1], DEVICE_CPU);
        for (size_t job = 0; JOBS[job]; job++) {
            assert_int_equal(script.times_finished[job], 1);
            assert_int_equal(script.status[job],
                             JOBS[job] == 'o' ? STATUS_PASS : STATUS_UNAVAILABLE);
        }
    }
}

// The job after it was already under way.
TEST(stops_when_told)
{
    Script script = run_script("oqoo", 1, 1, DEVICE_CPU);
    assert_int_equal(script.times_finished[1], 1);
    assert_int_equal(script.times_finished[3], 0);
}

TEST(fails_where_no_worker_gets_a_device)
{
    assert_int_equal(run_script("oo", 2, 1, DEVICE_GPU).times_finished[0], 0);
}

int main(int argc, char **argv)
{
    if (argc == 2 && string_equals(argv[0], WORKER_NAME))
        be_worker((int)strtol(argv[1], NULL, 10));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_a_worker_until_it_is_spent),
        cmocka_unit_test(a_lost_worker_costs_one_job),
        cmocka_unit_test(stops_when_told),
        cmocka_unit_test(fails_where_no_worker_gets_a_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
