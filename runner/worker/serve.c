#include "worker/serve.h"

#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "worker/backstop.h"
#include "worker/turns.h"

static void arm_backstop(void *socket, const Job *job)
{
    Error error;
    backstop_describe(job->run.timeout, &error);
    JobResult stuck = {.number = job->number, .run.seconds = job->run.timeout, .ends_worker = true};
    job_fail(job, &error, &stuck);
    Wire wire = {0};
    LastWords words = {.descriptor = *(int *)socket};
    wire_job_result(&wire, &stuck);
    message_format(MESSAGE_RESULT, &wire, &words.text);
    backstop_arm(job->run.timeout, words, (LastWords){0});
}

// If the other side has gone, the next receive finds that out.
static void send_progress(void *socket, double jobs)
{
    Wire wire = {0};
    WIRE(&wire, jobs);
    backstop_disarm();
    message_send(*(int *)socket, MESSAGE_PROGRESS, &wire);
}

static void send_result(void *socket, JobResult *result)
{
    Wire wire = {0};
    backstop_disarm();
    wire_job_result(&wire, result);
    message_send(*(int *)socket, MESSAGE_RESULT, &wire);
}

// The sender has parsed the same text, so only a lack of memory could fail this.
static bool take_spec(Wire *wire, Spec *spec)
{
    const char *path = NULL;
    Text text = {0};
    Error error;
    wire_string(wire, &path);
    wire_text(wire, &text);
    spec_free(spec);
    bool parsed = spec_parse(path, text_string(&text), text.length, spec, &error);
    text_free(&text);
    return parsed;
}

static bool take_jobs(Wire *wire, const Spec *spec, Workbench *workbench, int socket, int turns)
{
    Jobs jobs = {0};
    WIRE_EACH (wire, job, jobs) {
        wire_job(wire, job);
        job->spec = job->kind == JOB_OPEN_DEVICE ? NULL : spec;
    }
    assert(jobs.count > 0 && !wire->is_short);
    JobListener listener = {&socket, arm_backstop, send_progress, send_result};
    turn_take(turns, jobs.items[0].kind == JOB_TIME);
    bool can_go_on = jobs_perform(&jobs, workbench, &listener);
    turn_end(turns);
    return can_go_on;
}

bool serve_jobs(int socket, Workbench *workbench, int turns)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);

    Spec spec = {0};
    bool can_go_on = true;
    for (bool has_message = true; has_message && can_go_on;) {
        Arena arena = {0};
        Wire wire = {.arena = &arena};
        MessageKind kind = MESSAGE_JOBS;
        has_message = message_receive(socket, &kind, &wire);
        if (has_message)
            can_go_on = kind == MESSAGE_SPEC ? take_spec(&wire, &spec)
                                             : take_jobs(&wire, &spec, workbench, socket, turns);
        can_go_on &= !interrupt_signal();
        text_free(&wire.bytes);
        arena_free(&arena);
    }
    spec_free(&spec);
    return can_go_on;
}

void serve_as_worker(int socket)
{
    // Not even a SIGKILL of the parent leaves a worker behind.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    // A terminal sends these to the whole group, but it is the parent that decides.
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    interrupts_catch(false);
    Workbench workbench = workbench_create();
    serve_jobs(socket, &workbench, -1);
    workbench_free(&workbench);
}
