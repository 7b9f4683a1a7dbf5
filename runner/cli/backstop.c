#include "cli/backstop.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/litter.h"
#include "report/json.h"

// Lets a run that does watch the clock say where it was.
static const double GRACE_SECONDS = 0.5;

static struct {
    const Arguments *arguments;
    Deadline deadline;
    // Copies, because a back end may have the real ones redirected while a kernel runs.
    int output;
    int errors;
    bool armed;
    atomic_flag decided;
} backstop = {.decided = ATOMIC_FLAG_INIT};

static void give_up(int signal_number)
{
    (void)signal_number;
    _exit(STATUS_TIMEOUT);
}

static void report_timeout(void)
{
    litter_remove_all();
    // The streams may be what is stuck.
    signal(SIGALRM, give_up);
    alarm(1);
    Error error;
    deadline_check(backstop.deadline, "waiting for a file, a pipe or the driver", &error);
    Report report = {0};
    report_error(&report, &error);
    dprintf(backstop.errors, "%s", text_string(&report.text));
    text_free(&report.text);
    if (backstop.arguments->json)
        json_format(json_record(STATUS_TIMEOUT, NULL, &error), &report.text);
    dprintf(backstop.output, "%s", text_string(&report.text));
    give_up(0);
}

static void *watch(void *unused)
{
    double end = backstop.deadline.start + backstop.deadline.seconds + GRACE_SECONDS;
    while (clock_now() < end) {
        double nap = MIN_OF(end - clock_now(), GRACE_SECONDS);
        nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
    }
    if (!atomic_flag_test_and_set(&backstop.decided))
        report_timeout();
    return unused;
}

void backstop_arm(const Arguments *arguments, double seconds)
{
    if (seconds <= 0 || backstop.armed)
        return;
    backstop.arguments = arguments;
    backstop.deadline = deadline_after(seconds);
    backstop.output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    backstop.errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    pthread_t thread;
    backstop.armed = pthread_create(&thread, NULL, watch, NULL) == 0;
    if (backstop.armed)
        pthread_detach(thread);
}

void backstop_disarm(void)
{
    if (backstop.armed && atomic_flag_test_and_set(&backstop.decided)) {
        for (;;)
            pause();
    }
    backstop.armed = false;
}
