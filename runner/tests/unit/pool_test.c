#include "tests/unit/support.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/pool.h"

enum { MOST_JOBS = 16, LONG_REPLY = 3 << 20 };

// Each job is a letter: (o)k, (l)ong reply, (s)pent worker, (c)rash, (e)xit, (h)ang, (t)erminate
// the pool's process, or (q)uit from `finished`.
typedef struct Script {
    const char *jobs;
    int times_finished[MOST_JOBS];
    pid_t worker[MOST_JOBS];
    size_t reply_size[MOST_JOBS];
    Status status[MOST_JOBS];
    int stop_signal;
} Script;

static bool work(void *context, size_t job, Workbench *bench, Text *reply)
{
    (void)bench;
    char action = ((Script *)context)->jobs[job];
    if (action == 'c')
        raise(SIGKILL);
    if (action == 'e')
        _exit(0);
    if (action == 't')
        kill(getppid(), SIGTERM);
    if (action == 'h' || action == 't')
        pause();
    pid_t self = getpid();
    text_append(reply, (const char *)&self, sizeof self);
    while (action == 'l' && reply->length < LONG_REPLY)
        text_add_char(reply, 'x');
    return action != 's';
}

static double time_limit(void *context, size_t job)
{
    return ((Script *)context)->jobs[job] == 'h' ? 0.01 : 0;
}

static bool finished(void *context, size_t job, const JobOutcome *outcome)
{
    Script *script = context;
    script->times_finished[job]++;
    if (outcome->reply) {
        memcpy(&script->worker[job], outcome->reply->bytes, sizeof(pid_t));
        script->reply_size[job] = outcome->reply->length;
    } else {
        script->status[job] = outcome->error->status;
    }
    return script->jobs[job] != 'q';
}

static Script run_script(const char *jobs, unsigned workers)
{
    Script script = {.jobs = jobs};
    Pool pool = {strlen(jobs), workers, {DEVICE_CPU, -1}, NULL,
                 &script,      work,    time_limit,       finished};
    Error error;
    assert_true(pool_run(&pool, &script.stop_signal, &error));
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
    return script;
}

TEST(keeps_a_worker_until_it_is_spent)
{
    Script script = run_script("olsoo", 1);
    assert_int_not_equal(script.worker[0], getpid());
    assert_int_equal(script.worker[0], script.worker[2]);
    assert_int_not_equal(script.worker[2], script.worker[3]);
    assert_int_equal(script.worker[3], script.worker[4]);
    assert_int_equal(script.reply_size[1], LONG_REPLY);
}

TEST(a_lost_worker_costs_one_job)
{
    static const char JOBS[] = "ochoeccooc";
    for (unsigned workers = 1; workers <= 4; workers += 3) {
        Script script = run_script(JOBS, workers);
        for (size_t job = 0; JOBS[job]; job++) {
            assert_int_equal(script.times_finished[job], 1);
            assert_int_equal(script.status[job], JOBS[job] == 'o'   ? STATUS_PASS
                                                 : JOBS[job] == 'h' ? STATUS_TIMEOUT
                                                                    : STATUS_UNAVAILABLE);
        }
    }
}

TEST(stops_for_a_signal_or_when_told)
{
    Script script = run_script("otoo", 1);
    assert_int_equal(script.stop_signal, SIGTERM);
    assert_memory_equal(script.times_finished, ((int[]){1, 0, 0, 0}), 4 * sizeof(int));

    script = run_script("oqoo", 1);
    assert_int_equal(script.stop_signal, 0);
    assert_memory_equal(script.times_finished, ((int[]){1, 1, 0, 0}), 4 * sizeof(int));
}

TEST(fails_where_no_worker_gets_a_device)
{
    Script script = {.jobs = "oo"};
    Pool pool = {2, 2, {DEVICE_GPU, 9999}, NULL, &script, work, time_limit, finished};
    Error error;
    assert_false(pool_run(&pool, &script.stop_signal, &error));
    assert_int_equal(error.status, STATUS_UNAVAILABLE);
    assert_int_equal(script.times_finished[0], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_a_worker_until_it_is_spent),
        cmocka_unit_test(a_lost_worker_costs_one_job),
        cmocka_unit_test(stops_for_a_signal_or_when_told),
        cmocka_unit_test(fails_where_no_worker_gets_a_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
